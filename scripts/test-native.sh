#!/bin/sh
# Builds and runs the C++ tests: as released, then under the address and undefined-behaviour
# sanitisers. Needs a compiler and CMake, and no Python.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
for sanitize in OFF ON; do
  build=${1:-$root/build}/native-tests-$sanitize
  cmake -S "$root/lib/tests" -B "$build" -DNEURALPHY_SANITIZE=$sanitize
  cmake --build "$build" --parallel "$(getconf _NPROCESSORS_ONLN)"
  (cd "$build" && ctest --output-on-failure)
done
