#!/usr/bin/env bash
# Fuzzes the named targets, or all, under ASan and UBSan: scripts/fuzz.sh [TARGET...]
# FUZZ_SECONDS (default 300) is the time for each, and FUZZ_JOBS (the cores) how many run at once.
# Corpora, logs and failing inputs stay in build-fuzz. Once an input's fault is mended, copy it to
# tests/fuzz/findings/TARGET/, where CTest replays it.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh fuzz
cmake -B build-fuzz -G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DCMAKE_CXX_FLAGS=-O1 \
    -DPPU_TESTS=ON -DPPU_SANITIZE=address,undefined,fuzzer-no-link >/dev/null
cmake --build build-fuzz --target fuzzer
/usr/bin/python3 tests/fuzz/seeds.py build-fuzz/corpus
cd build-fuzz

fuzz() {
    if tests/fuzzer "--target=$1" "-max_total_time=${FUZZ_SECONDS:-300}" -max_len=8192 -timeout=25 \
        "-artifact_prefix=$1-" "corpus/$1" >"$1.log" 2>&1; then
        echo "$1: $(tail -n 1 "$1.log")"
    else
        echo "$1: FAILED, see build-fuzz/$1.log"
        return 1
    fi
}
export -f fuzz

targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(ls corpus)
printf '%s\n' "${targets[@]}" | xargs -P "${FUZZ_JOBS:-$(nproc)}" -I{} bash -c 'fuzz {}'
