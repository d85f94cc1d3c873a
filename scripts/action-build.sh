#!/usr/bin/env bash
# For the GitHub Action, where it has no release: builds the program unless the cache has restored one
# that runs. With `key`, prints the cache's key instead, which follows the sources and the system.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1:-} == key ]]; then
    digest=$(find CMakeLists.txt auth cmake cmd include proto src /etc/os-release -xtype f -print0 |
        LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
    echo "key=pprof-upload-$(uname -m)-${digest:0:32}"
    exit
fi

program=$RUNNER_TEMP/pprof-upload-program/pprof-upload
runs() {
    "$program" -version &>/dev/null
}

# A fresh runner lacks the shared libraries of a cached program.
runs || scripts/install-packages.sh build
if ! runs; then
    build=$RUNNER_TEMP/pprof-upload-build
    cmake -B "$build" >/dev/null
    cmake --build "$build" --parallel "$(nproc)" --target pprof-upload >/dev/null
    install -Ds "$build/pprof-upload" "$program"
fi
