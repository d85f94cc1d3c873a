#!/usr/bin/env bash
# Builds the program, and uploads the sample profile to the built-in emulator.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build
echo "Building build/pprof-upload; the first time takes a minute or so" >&2
cmake -B build >/dev/null
# Of make's or ninja's lines only the percentage is shown. Errors come on stderr, or with ninja here.
NINJA_STATUS='[%p] ' cmake --build build --parallel "$(nproc)" --target pprof-upload | tee build/demo.log |
    awk -F'[][ %]+' '/^\[ *[0-9]+%\]/ && $2 >= due { print "  " $2 "%"; fflush(); due = $2 + 20 }' >&2 ||
    { cat build/demo.log >&2 && exit 1; }
echo "Uploading examples/cpu.pprof to the built-in emulator" >&2
build/pprof-upload -local build/demo -service demo examples/cpu.pprof
