#!/bin/sh
# Records one program that a build tool starts, so that the tool itself stays out of the profile.
folder=${0%/*}
program=$1
eval "set -- $PPU_RUN_LAUNCHER"' "$@"'

case $program in
*/rustdoctest*) exec "$@" ;; # It is deleted before its names could be read.
esac
if [ -n "$PPU_RUN_CALL_GRAPH" ]; then
    exec perf record --quiet --event=cpu-clock --freq="$PPU_RUN_HZ" \
        --call-graph="$PPU_RUN_CALL_GRAPH" --no-buildid --no-buildid-cache --no-bpf-event \
        --output="$(mktemp "$folder/perf-$$-XXXXXX")" -- "$@"
fi
CPUPROFILE=$(mktemp "$folder/cpu.prof-$$-XXXXXX")
export CPUPROFILE LD_PRELOAD="$PPU_RUN_PRELOAD"
exec "$@"
