#!/usr/bin/env bash
# Runs all tests under ASan and UBSan. Tests of packaging and of memory caps, which sanitizers
# would disturb, use the optimised build. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh test

cmake -B build >/dev/null
cmake --build build --parallel "$(nproc)" >/dev/null
cmake -B build-asan -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DPPU_TESTS=ON \
    -DPPU_SANITIZE=address,undefined >/dev/null
cmake --build build-asan

(cd build-asan && ctest --output-on-failure --parallel "$(nproc)")
# Debian's Python, since that is where the packages install to.
PPU_BINARY=build-asan/pprof-upload /usr/bin/python3 -m pytest -q -n "$(($(nproc) + 1))" tests/e2e "$@"
