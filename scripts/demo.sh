#!/usr/bin/env bash
# Builds the program, and uploads the sample profile to the built-in emulator.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build
cmake -B build >/dev/null
cmake --build build --parallel "$(nproc)" --target pprof-upload >&2
build/pprof-upload -local build/demo -service demo examples/cpu.pprof
