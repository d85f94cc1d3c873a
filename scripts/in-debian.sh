#!/usr/bin/env bash
# Runs a command in a Debian root of its own, where /src is a copy of this checkout's tracked files.
# The root is made unless the folder holds one already. Needs root. For example:
#
#     scripts/in-debian.sh trixie /var/tmp/trixie scripts/demo.sh
#
# Packages come from the mirrors that this machine's apt uses. On a machine that is not Debian, set
# DEBIAN_MIRROR and DEBIAN_SECURITY_MIRROR to their URLs.
set -euo pipefail
if (($# < 3 || EUID != 0)); then
    echo "usage, as root: $0 SUITE FOLDER COMMAND..." >&2
    exit 2
fi
suite=$1
root=$(realpath -m "$2")
shift 2
cd "$(dirname "$0")/.."

mirror_of() {
    # shellcheck disable=SC2016 # apt expands this.
    apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

make_root() {
    scripts/install-packages.sh roots
    local mirror=${DEBIAN_MIRROR:-$(mirror_of Debian)}
    local security=${DEBIAN_SECURITY_MIRROR:-$(mirror_of Debian-Security)}
    : "${mirror:?apt knows none, so run apt-get update or set DEBIAN_MIRROR}"
    : "${security:?apt knows none, so run apt-get update or set DEBIAN_SECURITY_MIRROR}"
    echo "Making a root of Debian $suite in $root" >&2
    debootstrap --variant=minbase --force-check-gpg "$suite" "$root" "$mirror" | sed -n '/^[EW]:/p'
    printf '%s %s %s main\n' deb "$mirror" "$suite" deb "$security" "$suite-security" \
        >"$root/etc/apt/sources.list"
    # The root reaches the mirrors as this machine does, through its proxy for example.
    apt-config dump | sed -nE '/^Acquire::(https?::|Check-)/p' >"$root/etc/apt/apt.conf.d/machine"
    cp /etc/hosts "$root/etc/hosts"
    # Packages must not start their servers, and need not wait for the disk.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
    mkdir "$root/src"
}

# Build folders stay, so a second run in the same root compiles only what has changed. Content decides
# that: a changed file's own time may be before the last build, as when it is from another checkout.
copy_sources() {
    local fresh=$root/src.new file
    rm -rf "$fresh"
    mkdir "$fresh"
    git ls-files -z | tar -c --null -T - | tar -x --touch -C "$fresh"
    git ls-files -z | while IFS= read -rd '' file; do
        if cmp -s "$root/src/$file" "$fresh/$file"; then
            touch -hr "$root/src/$file" "$fresh/$file"
        fi
    done
    find "$root/src" -mindepth 1 -maxdepth 1 ! -name 'build*' -exec rm -rf {} +
    find "$fresh" -mindepth 1 -maxdepth 1 -exec mv -t "$root/src" {} +
    rmdir "$fresh"
}

[[ -d $root/src ]] || make_root
copy_sources

# The mounts and the processes end with these namespaces, so the folder is always safe to remove.
# shellcheck disable=SC2016 # The inner shell expands these.
unshare --mount --pid --fork --kill-child bash -euc '
    mount --bind "$0" "$0"
    mount -t proc proc "$0/proc"
    mount --rbind /dev "$0/dev"
    mount --rbind /sys "$0/sys"
    chroot "$0" env -i -C /src HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin "$@"
    exit' "$root" "$@"
