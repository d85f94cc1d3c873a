#!/usr/bin/env bash
# Runs the README's two commands in fresh roots of Debian 12 and 13, or of the suites that are
# named. Needs root. A root in which they fail is kept, for another look with scripts/in-debian.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

(($#)) || set -- bookworm trixie
for suite; do
    root=$(mktemp -d --tmpdir "pprof-upload-$suite.XXXXXX")
    chmod 755 "$root"
    if ! scripts/in-debian.sh "$suite" "$root" sh -c 'scripts/demo.sh && scripts/test.sh'; then
        echo "Failed on $suite, whose root is kept in $root" >&2
        exit 1
    fi
    rm -rf --one-file-system "$root"
    echo "Passed on $suite"
done
