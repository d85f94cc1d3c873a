#!/usr/bin/env bash
# Writes the files of a release to dist/. Needs root, on x86-64.
# They are built in a fresh root of Debian 12, so they do not depend on what this machine has.
# Name a folder to keep that root there, and to build in it again next time.
set -euo pipefail
root=${1:+$(realpath -m "$1")}
cd "$(dirname "$0")/.."

if [[ -z $root ]]; then
    root=$(mktemp -d --tmpdir=/var/tmp pprof-upload-release.XXXXXX)
    trap 'rm -rf --one-file-system "$root"' EXIT
    chmod 755 "$root"
fi
scripts/in-debian.sh bookworm "$root" scripts/release-build.sh
rm -rf dist
cp -r "$root/src/dist" dist
cat dist/SHA256SUMS
