#!/usr/bin/env bash
# Runs all tests under ASan and UBSan, and those of threads and the library under TSan too.
# Tests of packaging and of memory caps, which sanitizers would disturb, use the optimised build.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh test
# Debian's Python, since that is where the packages install to.
pytest=(/usr/bin/python3 -m pytest -q -rfEs -p no:benchmark -n "$(($(nproc) + 1))")

cmake -B build >/dev/null
cmake --build build --parallel "$(nproc)" >/dev/null
cmake -B build-asan -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DCMAKE_CXX_FLAGS=-O1 \
    -DPPU_TESTS=ON -DPPU_SANITIZE=address,undefined >/dev/null
cmake --build build-asan -- --quiet
(cd build-asan && ctest --output-on-failure --parallel "$(nproc)")
PPU_BINARY=build-asan/pprof-upload "${pytest[@]}" tests/e2e "$@"
PPU_BUILD_DIR=build-asan "${pytest[@]}" tests/e2e/test_library.py

cmake -B build-tsan -G Ninja -DCMAKE_BUILD_TYPE=Debug -DPPU_SANITIZE=thread >/dev/null
cmake --build build-tsan --target pprof-upload -- --quiet
# gRPC and what it calls are not instrumented, so TSan sees their calls into libc but not their
# locks. This ignores only calls that those libraries make, and never an access by our code.
ldd build-tsan/pprof-upload | grep -oE 'lib(grpc|gpr|absl_\w+|stdc\+\+|ssl|crypto)\.so' | sort -u |
    sed 's/^/called_from_lib:/' >build-tsan/suppressions
# The same goes for the unwinder in gperftools' signal handler.
echo called_from_lib:libunwind.so >>build-tsan/suppressions
# Older TSan cannot start where addresses are randomized widely.
launcher=(env)
build-tsan/pprof-upload -version &>/dev/null || launcher=(setarch -R)
"${launcher[@]}" cmake --build build-tsan -- --quiet
PPU_BINARY=build-tsan/pprof-upload TSAN_OPTIONS="suppressions='$PWD/build-tsan/suppressions'" \
    PPU_BUILD_DIR=build-tsan "${launcher[@]}" "${pytest[@]}" \
    tests/e2e/test_threads.py tests/e2e/test_library.py
