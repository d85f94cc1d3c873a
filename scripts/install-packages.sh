#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing for: build, test, lint or fuzz.
set -euo pipefail

build=(build-essential cmake ninja-build pkg-config ca-certificates libgrpc-dev libabsl-dev
    libc-ares-dev libre2-dev libprotobuf-c-dev protobuf-c-compiler libssl-dev libcurl4-openssl-dev
    libjansson-dev libdeflate-dev zlib1g-dev libpcre2-dev libzstd-dev liblz4-dev libarchive-dev
    libxxhash-dev libdw-dev libiberty-dev liblzma-dev libbz2-dev nettle-dev rapidjson-dev dpkg-dev
    file)
tests=(libcmocka-dev python3-pytest python3-pytest-xdist python3-grpcio python3-protobuf
    python3-cryptography python3-botocore tinyproxy-bin golang-go llvm strace libgoogle-perftools-dev
    graphviz openssh-server openssh-client zstd lz4 git man-db zsh fish default-jdk-headless)
# Ubuntu has these only as snaps or per kernel. Their tests are skipped without them.
debian_tests=(linux-perf chromium chromium-driver chromium-sandbox python3-selenium
    fonts-dejavu-core)
lint=(clang clang-format clang-tidy libclang-rt-dev shellcheck flake8 mypy eslint node-typescript)

if grep -qx 'ID=debian' /etc/os-release; then
    tests+=("${debian_tests[@]}")
fi
# Many machines have these from other sources, which Debian's packages would conflict with.
for need in node:nodejs npm:npm javac:default-jdk-headless cargo:cargo; do
    command -v "${need%:*}" >/dev/null || tests+=("${need#*:}")
done
case "${1:-}" in
build) wanted=("${build[@]}") ;;
test) wanted=("${build[@]}" "${tests[@]}") ;;
lint) wanted=("${build[@]}" libcmocka-dev "${lint[@]}") ;;
fuzz) wanted=("${build[@]}" "${tests[@]}" clang libclang-rt-dev) ;;
*)
    echo "usage: $0 build|test|lint|fuzz" >&2
    exit 2
    ;;
esac

missing=()
for package in "${wanted[@]}"; do
    if [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
        missing+=("$package")
    fi
done
if ((${#missing[@]})); then
    echo "Installing ${missing[*]}" >&2
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get -qq update >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" \
        >/dev/null
fi
