# Builds and enters the environment for ./run, which sets $root.

say() { echo "run: $*" >&2; }
fail() {
  say "$*"
  exit 1
}

# quietly COMMAND...: shows an installer's output only if it fails. It is held in memory, so that
# the cause is shown on a full disk too.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  echo "$output" >&2
  fail "this failed: $*"
}

# record FILE TEXT: writes only a change, and never leaves the file empty or cut short.
record() {
  [[ -f $1 && $(<"$1") == "$2" ]] && return
  { echo "$2" >"$1.new" && mv "$1.new" "$1"; } 2>/dev/null && return
  rm -f "$1.new"
  fail "cannot write $1; is the disk full or read-only?"
}

# Prints the first Python that imports GNU Radio 3.10. A distribution's GNU Radio is seen only by
# the distribution's Python, which need not be the first on PATH.
gnuradio_python() {
  local config python
  config=$(command -v gnuradio-config-info || true)
  for python in $(command -v python3) ${config:+"${config%/*}/python3"} /usr/bin/python3; do
    if "$python" -c 'from gnuradio import gr; assert gr.version().lstrip("v").startswith("3.10")' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  return 1
}

conda_program() { command -v micromamba || command -v mamba || command -v conda; }

apt_install() {
  local sudo=()
  command -v apt-get >/dev/null || fail "please install these or their equivalents, then try again: $*"
  [[ $EUID -eq 0 ]] || sudo=(sudo)
  say "installing with apt: $*"
  quietly "${sudo[@]}" apt-get update -qq
  quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

choose_route() {
  if [[ -n ${NEURALPHY_ENV:-} ]]; then
    echo "$NEURALPHY_ENV"
  elif [[ -s $root/.env/route ]]; then
    cat "$root/.env/route"
  elif ! gnuradio_python >/dev/null && conda_program >/dev/null; then
    echo conda
  else
    echo system
  fi
}

create_conda() {
  local conda
  conda=$(conda_program) || fail "NEURALPHY_ENV=conda needs micromamba, mamba or conda"
  say "installing GNU Radio, torch and Python from conda-forge into $prefix"
  quietly "$conda" env create --yes --quiet --prefix "$prefix" --file "$root/environment.yml"
}

create_system() {
  local python
  gnuradio_python >/dev/null || apt_install gnuradio gir1.2-gtk-3.0 libopenblas0
  python=$(gnuradio_python) || fail "GNU Radio 3.10 does not import; try NEURALPHY_ENV=conda"
  "$python" -c 'import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' \
    2>/dev/null || apt_install python3-venv python3-dev
  say "making a venv in $prefix on top of the GNU Radio of $python"
  quietly "$python" -m venv --system-site-packages "$prefix"
}

install_dependencies() {
  say "installing Python packages into $prefix"
  # GNU Radio is compiled against the NumPy that it came with, so pip must keep to that series.
  # Only Ubuntu 22.04's 1.21.5 moves, to the 1.21.6 that ONNX Runtime asks for.
  local numpy
  numpy=$(python -c 'import numpy; print("numpy~=" + numpy.__version__)')
  record "$prefix/numpy.txt" "$numpy"
  pip_install --constraint "$prefix/numpy.txt" scikit-build-core pybind11 cmake ninja
  build "$root[dev]"
}

pip_install() {
  PIP_ROOT_USER_ACTION=ignore quietly python -m pip install --quiet --disable-pip-version-check \
    --no-warn-conflicts "$@"
}

build() {
  command -v "${CXX:-c++}" >/dev/null || apt_install g++
  say "building neuralphy"
  pip_install --constraint "$prefix/numpy.txt" --no-build-isolation \
    --config-settings=build-dir="$prefix/build" --editable "$@"
}

# refresh NAME SUM COMMAND...: runs COMMAND unless it last succeeded with the same SUM.
refresh() {
  local stamp=$prefix/$1.stamp
  [[ -f $stamp && $(<"$stamp") == "$2" ]] && return
  rm -f "$stamp"
  "${@:3}" >&2 </dev/null
  record "$stamp" "$2"
}

sum_of() { (cd "$root" && { pwd && find "$@" -type f -print0 | sort -z | xargs -0 cksum; } | cksum); }

create() {
  rm -rf "$prefix"
  "create_$route"
}

enter_environment() {
  route=$(choose_route)
  [[ $route == system || $route == conda ]] || fail "NEURALPHY_ENV is system or conda, not '$route'"
  prefix=$root/.env/$route
  mkdir -p "$root/.env"
  # Two first calls at once must not build over each other.
  exec 9>>"$root/.env/$route.lock"
  if command -v flock >/dev/null; then flock 9; fi

  refresh base "$([[ $route == conda ]] && sum_of environment.yml || echo "$root")" create
  export PATH=$prefix/bin:$PATH
  if [[ $route == conda ]]; then export CONDA_PREFIX=$prefix; else export VIRTUAL_ENV=$prefix; fi
  local sources
  sources=$(sum_of CMakeLists.txt include lib)
  [[ -f $prefix/packages.stamp ]] || record "$prefix/native.stamp" "$sources"
  refresh packages "$(sum_of pyproject.toml)" install_dependencies
  refresh native "$sources" build "$root" --no-deps
  [[ -n ${NEURALPHY_ENV:-} ]] || record "$root/.env/route" "$route"
  exec 9>&-
}
