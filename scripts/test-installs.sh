#!/usr/bin/env bash
# Installs the committed tree in each documented way, and uses it from a clean shell elsewhere.
# Run it as `./run scripts/test-installs.sh [wheel|git|cmake|conda]...`. The conda package needs
# rattler-build and micromamba, so it is tested only when named.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$root" "$work/source"
export PIP_DISABLE_PIP_VERSION_CHECK=1

# A venv that borrows this environment's packages, which saves fetching torch again. Their .pth
# files are not read, so the checkout's editable install stays out of sight.
new_venv() {
  python -m venv --system-site-packages "$1"
  local packages='import sysconfig; print(sysconfig.get_path("purelib"))'
  mkdir "$1/borrowed"
  find "$(python -c "$packages")" -mindepth 1 -maxdepth 1 ! -name '*neuralphy*' -exec ln -s {} "$1/borrowed" \;
  echo "$1/borrowed" >"$("$1/bin/python" -c "$packages")/borrowed.pth"
}

# use PREFIX: the demo runs, and GRC finds the blocks and runs an example.
use() {
  local home
  home=$(mktemp -d "$work/home.XXXX")
  env -i -C "$home" HOME="$home" PATH="$1/bin:/usr/bin:/bin" bash -euo pipefail -c '
    neuralphy demo
    neuralphy grcc --run "$0/share/gnuradio/examples/neuralphy/1-symbols/loopback.grc" |
      grep -a "Hello from a learned link"' "$1"
}

test_wheel() {
  (cd "$work/source" && python -c 'import scikit_build_core.build as b; b.build_sdist("../dist")')
  python -m pip wheel --quiet --no-deps --wheel-dir "$work/dist" "$work"/dist/*.tar.gz
  new_venv "$work/wheel"
  "$work/wheel/bin/pip" install --quiet "$work"/dist/*.whl
  use "$work/wheel"
}

test_git() {
  new_venv "$work/git"
  "$work/git/bin/pip" install --quiet "git+file://$work/source"
  use "$work/git"
}

test_cmake() {
  new_venv "$work/python"
  cmake -S "$work/source" -B "$work/build" -G "Unix Makefiles" \
    -DCMAKE_INSTALL_PREFIX="$work/prefix" -DPython_EXECUTABLE="$work/python/bin/python"
  make --silent -C "$work/build" -j"$(nproc)" install >/dev/null
  ctest --test-dir "$work/build" --output-on-failure
  use "$work/prefix"
  make --silent -C "$work/build" uninstall
  if find "$work/prefix" -type f | grep .; then
    echo "make uninstall left those files behind" >&2
    return 1
  fi
}

test_conda() {
  rattler-build build --recipe "$work/source/packaging/conda" --channel conda-forge \
    --output-dir "$work/channel" --test skip
  micromamba create --yes --prefix "$work/conda" \
    --channel "$work/channel" --channel conda-forge gnuradio-neuralphy pytorch-cpu
  use "$work/conda"
}

[[ $# -gt 0 ]] || set -- wheel git cmake
for way in "$@"; do
  echo "== $way"
  "test_$way"
done
