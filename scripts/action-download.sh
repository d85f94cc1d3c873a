#!/usr/bin/env bash
# For the GitHub Action: downloads the program of the release that the action's own ref names, and
# sets the output `found`. Only "there is no such release" leads to a build; a fault is an error.
set -euo pipefail

fail() {
    echo "Error: $1" >&2
    echo "Hint: run the job again, or name a program in the input \`program\`" >&2
    exit 1
}

leave_to_build() {
    echo "Building pprof-upload, since $1"
    echo found=false >>"$GITHUB_OUTPUT"
    exit
}

# Saves the URL $1 as the file $2. False if the server has no such thing, or hides it from strangers.
fetch() {
    local status
    status=$(curl --silent --show-error --location --proto-redir =https --retry 2 \
        --connect-timeout 30 --max-time 600 --output "$2" --write-out '%{http_code}' "$1") ||
        fail "$1 cannot be fetched"
    [[ $status =~ ^(200|401|404)$ ]] || fail "$1 answers with the status $status"
    [[ $status == 200 ]]
}

# The runner unpacks an action into _actions/OWNER/REPOSITORY/REF. github.action_ref would not do:
# inside another composite action it is that action's ref.
[[ $GITHUB_ACTION_PATH =~ /_actions/([^/]+/[^/]+)/(.*[^/])/*$ ]] ||
    leave_to_build "the action is a local copy"
repository=$GITHUB_SERVER_URL/${BASH_REMATCH[1]}
ref=${BASH_REMATCH[2]}
version=$(sed -n 's/^project(pprof-upload VERSION \([0-9.]*\).*/\1/p' "$GITHUB_ACTION_PATH/CMakeLists.txt")
tag=v$version
machine=$(uname -m)
[[ $machine =~ ^(x86_64|aarch64)$ ]] || leave_to_build "no release has a program for $machine"

downloads=$(mktemp -d "$RUNNER_TEMP/pprof-upload-download.XXXXXX")
trap 'rm -rf "$downloads"' EXIT
cd "$downloads"

# Git's list of refs gives the commit of a plain tag as TAG, and of an annotated one as TAG^{}.
is_commit_of_tag() {
    [[ $ref =~ ^[0-9a-f]{40}$ ]] && fetch "$repository.git/info/refs?service=git-upload-pack" refs &&
        grep -qaE "$ref refs/tags/${tag//./\\.}(\^\{\})?\$" refs
}

[[ $ref == "$tag" ]] || is_commit_of_tag || leave_to_build "$ref is not a release"
release=$repository/releases/download/$tag
fetch "$release/SHA256SUMS" SHA256SUMS || leave_to_build "$repository has no public release $tag"

name=pprof-upload-$version-linux-$machine
expected=$(awk -v file="$name.tar.gz" '$2 == file || $2 == "*" file { print $1 }' SHA256SUMS)
[[ -n $expected ]] || fail "$release/SHA256SUMS does not list $name.tar.gz"
fetch "$release/$name.tar.gz" tarball || fail "the release $tag lacks $name.tar.gz"
[[ $(sha256sum <tarball) == "$expected  -" ]] || fail "$release/$name.tar.gz has the wrong checksum"

tar -xzf tarball --no-same-owner "$name/bin/pprof-upload"
install -D "$name/bin/pprof-upload" "$RUNNER_TEMP/pprof-upload-program/pprof-upload"
echo "Using pprof-upload $version from $release"
echo found=true >>"$GITHUB_OUTPUT"
