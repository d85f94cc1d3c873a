#!/usr/bin/env bash
# The part of scripts/release.sh that runs in its root of Debian 12. It changes apt's settings
# there, so do not run it on a machine of your own.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build-release
dist=$PWD/dist

prepare_system() {
    dpkg --add-architecture arm64
    sed 's/^deb /deb-src /' /etc/apt/sources.list >/etc/apt/sources.list.d/source.list
    apt-get -qq update
    # What is linked in gets no later updates, so it must have every one so far.
    DEBIAN_FRONTEND=noninteractive apt-get -qq upgrade >/dev/null
    scripts/install-packages.sh release
}

# Takes the source folder, the build folder and CMake's options.
build() {
    cmake -S "$1" -B "$2" -G Ninja -DCMAKE_BUILD_TYPE=Release "${@:3}" >/dev/null
    cmake --build "$2" -- --quiet
}

# Prints NAME=VERSION of the source of each package that is named.
sources_of() {
    dpkg-query -W -f '${source:Package}=${source:Version}\n' "$@" | sort -u
}

# Debian's libcurl.a needs Kerberos, which has no archive. So its source is built for HTTP alone.
build_curl() {
    local package source
    package=$(sources_of libcurl4-openssl-dev)
    source=$work/${package/=/-}
    if [[ ! -d $source ]]; then
        # apt has checked the files against Debian's signed index.
        (cd "$work" && apt-get -qq -o APT::Sandbox::User=root source --download-only "$package" &&
            dpkg-source --no-check -x "${package/=/_}.dsc" "$source") >/dev/null
    fi
    build "$source" "$source/$arch" "${cross[@]}" -DCMAKE_INSTALL_PREFIX="$work/$arch/curl" \
        -DCMAKE_C_FLAGS_RELEASE="-w -O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong" \
        -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DHTTP_ONLY=ON \
        -DCURL_USE_OPENSSL=ON -DUSE_NGHTTP2=ON -DUSE_LIBIDN2=OFF -DCURL_USE_LIBPSL=OFF \
        -DCURL_USE_LIBSSH2=OFF -DCURL_DISABLE_NETRC=ON \
        -DCURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt -DCURL_CA_PATH=none
    cmake --install "$source/$arch" >/dev/null
    # curl's own file names shared libraries, and -lcurl would find Debian's archive first.
    sed -i -e "s|^Libs:.*|Libs: $work/$arch/curl/lib/libcurl.a|" \
        -e 's|^Libs.private:.*|Requires.private: libssl libnghttp2 zlib|' \
        "$work/$arch/curl/lib/pkgconfig/libcurl.pc"
}

# Copies the notice of every package that has code in the program, and lists their versions.
add_notices() {
    local notices=$1 packages package
    # The link map names each archive that a member was taken from. Three packages have none there.
    packages=$(grep -oE '^/(usr|lib)/[^(]+\.a' "$work/$arch/pprof-upload.map" | sort -u |
        xargs realpath | xargs dpkg-query -S | sed 's/: .*//')
    packages+=" libcurl4-openssl-dev libxxhash-dev rapidjson-dev"
    for package in $packages; do
        cp "/usr/share/doc/${package%:*}/copyright" "$notices/${package%:*}"
    done
    # Debian's notices refer to these for the full texts.
    cp -rL /usr/share/common-licenses "$notices"
    # shellcheck disable=SC2086 # The list is split on purpose.
    sources_of $packages >"$notices/VERSIONS"
}

build_tarball() {
    local arch=$1
    local triplet=$arch-linux-gnu top=pprof-upload-$version-linux-$arch
    local cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$arch"
        -DCMAKE_C_COMPILER="$triplet-gcc" -DPKG_CONFIG_EXECUTABLE="/usr/bin/$triplet-pkg-config")
    echo "Building $top" >&2
    build_curl
    build . "$work/$arch" "${cross[@]}" -DCMAKE_PREFIX_PATH="$work/$arch/curl" \
        -DCMAKE_CXX_COMPILER="$triplet-g++" -DPPU_STANDALONE=ON -DPPU_WERROR=ON

    # The manual and the completions are the same for all, so they come from the ordinary build.
    rm -rf "${work:?}/$top"
    cmake --install "$work/deb" --prefix "$work/$top" >/dev/null
    "$triplet-strip" -o "$work/$top/bin/pprof-upload" "$work/$arch/pprof-upload"
    add_notices "$work/$top/share/doc/pprof-upload/notices"
    tar -czf "$dist/$top.tar.gz" -C "$work" --sort=name "$top/bin" "$top/share"
}

prepare_system
# The build would not notice a library's update, since installed files keep their packages' times.
installed=$(dpkg-query -W)
cmp -s - "$work/packages" <<<"$installed" || rm -rf "$work"
mkdir -p "$work" "$dist"
echo "$installed" >"$work/packages"
echo "Building the .deb" >&2
build . "$work/deb" -DPPU_WERROR=ON
version=$("$work/deb/pprof-upload" -version | cut -d' ' -f2)
(cd "$work/deb" && cpack >/dev/null && mv ./*.deb "$dist")
build_tarball x86_64
build_tarball aarch64
cd "$dist"
sha256sum pprof-upload* >SHA256SUMS
