#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing for one job, such as build or test.
set -euo pipefail

libraries=(libgrpc-dev libabsl-dev libc-ares-dev libre2-dev libprotobuf-c-dev libssl-dev
    libjansson-dev libdeflate-dev zlib1g-dev libpcre2-dev libzstd-dev liblz4-dev libarchive-dev
    libxxhash-dev libdw-dev libiberty-dev libunistring-dev)
build=(build-essential cmake ninja-build pkg-config ca-certificates protobuf-compiler
    protobuf-c-compiler rapidjson-dev libcurl4-openssl-dev dpkg-dev file "${libraries[@]}")
tests=(libcmocka-dev python3-pytest python3-pytest-xdist python3-grpcio python3-protobuf
    python3-cryptography python3-botocore tinyproxy-bin golang-go llvm strace libgoogle-perftools-dev
    graphviz openssh-server openssh-client zstd lz4 git curl man-db zsh fish default-jdk-headless
    libbenchmark-dev python3-pytest-benchmark)
# Ubuntu has these only as snaps or per kernel. Their tests are skipped without them.
debian_tests=(linux-perf chromium chromium-driver chromium-sandbox python3-selenium
    fonts-dejavu-core)
lint=(clang clang-format clang-tidy libclang-rt-dev shellcheck flake8 mypy eslint node-typescript)

if grep -qx 'ID=debian' /etc/os-release; then
    tests+=("${debian_tests[@]}")
fi
# Many machines have these from other sources, which Debian's packages would conflict with.
for need in node:nodejs npm:npm tsc:node-typescript javac:default-jdk-headless cargo:cargo; do
    command -v "${need%:*}" >/dev/null || tests+=("${need#*:}")
done
case "${1:-}" in
build) wanted=("${build[@]}") ;;
test) wanted=("${build[@]}" "${tests[@]}") ;;
lint) wanted=("${build[@]}" libcmocka-dev "${lint[@]}") ;;
fuzz) wanted=("${build[@]}" "${tests[@]}" clang libclang-rt-dev) ;;
roots) wanted=(debootstrap debian-archive-keyring git) ;;
release)
    # A static link also needs what libcurl and libarchive use.
    libraries+=(libnghttp2-dev nettle-dev libacl1-dev libbz2-dev libxml2-dev)
    wanted=("${build[@]}" g++-aarch64-linux-gnu pkgconf:arm64 "${libraries[@]/%/:amd64}"
        "${libraries[@]/%/:arm64}")
    ;;
test-release) wanted=("${build[@]}" "${tests[@]}" qemu-user-static) ;;
*)
    echo "usage: $0 build|test|lint|fuzz|roots|release|test-release" >&2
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
