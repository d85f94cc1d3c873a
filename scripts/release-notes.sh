#!/usr/bin/env bash
# Prints the changelog's section for a tag such as v1.2.0. The tag must name the version of the
# sources, since the GitHub Action looks for a release's files under that version.
set -euo pipefail
cd "$(dirname "$0")/.."

tag=${1:?usage: $0 TAG}
if [[ $tag != v* ]] || ! grep -qF "project(pprof-upload VERSION ${tag#v} " CMakeLists.txt; then
    echo "Error: the tag $tag is not v and the version in CMakeLists.txt" >&2
    exit 1
fi
notes=$(awk -v version="${tag#v}" '/^## / { wanted = $2 == version; next } wanted' CHANGELOG.md)
if [[ -z $notes ]]; then
    echo "Error: CHANGELOG.md has no section for ${tag#v}" >&2
    exit 1
fi
echo "$notes"
