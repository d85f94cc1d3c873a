#!/usr/bin/env bash
# Tests the files that scripts/release.sh left in dist/. Needs root, on x86-64.
# The aarch64 program runs under qemu. Arguments go to pytest.
set -euo pipefail
shopt -s extglob
cd "$(dirname "$0")/.."

scripts/install-packages.sh test-release
(cd dist && sha256sum --check --quiet SHA256SUMS)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
pytest=(/usr/bin/python3 -m pytest -q -rfEs -n "$(nproc)" "$@")

"${pytest[@]}" tests/e2e/check_tarballs.py

# Writes a script that runs the words after the first, followed by its own arguments.
wrap() {
    printf '#!/bin/sh\nexec %s "$@"\n' "${*:2}" | install /dev/stdin "$1"
}

for arch in x86_64 aarch64; do
    root=$work/$arch
    mkdir -p "$root/tmp" "$root$work"
    tar -xf dist/*-linux-$arch.tar.gz -C "$root" --strip-components=1
    command=(/bin/pprof-upload)
    if [[ $arch == aarch64 ]]; then
        cp /usr/bin/qemu-aarch64-static "$root/bin/qemu"
        command=(/bin/qemu /bin/pprof-upload)
    fi

    echo "$arch, in an empty root"
    # With this link, the paths of the tests' files are the same inside the root and outside.
    ln -s / "$root$root"
    wrap "$work/inside" /usr/bin/unshare --root="$root" --wd="\"\$PWD\"" "${command[@]}"
    # This is the upload of scripts/demo.sh.
    cp examples/cpu.pprof "$root/tmp"
    (cd "$root/tmp" && "$work/inside" -local demo -service demo cpu.pprof)
    PPU_BINARY=$work/inside "${pytest[@]}" --basetemp="$root/tmp/tests" \
        tests/e2e/test_{upload,merge,meaning}.py tests/e2e/test_formats!(_perf).py

    echo "$arch, on this machine, for the tests that need its other programs and files"
    wrap "$work/outside" "${command[@]/#/$root}"
    PPU_BINARY=$work/outside "${pytest[@]}" \
        tests/e2e/test_{formats_perf,credentials,network,proxy,fetch,sources,symbolize}.py
done
