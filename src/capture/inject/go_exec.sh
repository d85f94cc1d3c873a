#!/bin/sh
# What `go test` and `go run` start instead of the program that they built, which is $1.
folder=${0%/*}
program=$1
shift

# Sets $value to what the arguments after $1 give the test's flag $1. Of two, the later counts.
find_flag() {
    wanted=$1 value='' before=''
    shift
    for argument; do
        case $before in -"$wanted" | --"$wanted") value=$argument ;; esac
        case $argument in -"$wanted"=* | --"$wanted"=*) value=${argument#*=} ;; esac
        before=$argument
    done
}

# Has the test write a profile by the flag $1 to our file $2. If the user's arguments, which
# follow, already name a file, ours becomes a link to it.
ask_for() {
    flag=$1 ours=$(mktemp "$folder/$2-$$-XXXXXX" 2>/dev/null)
    shift 2
    find_flag test.outputdir "$@"
    case $value in
    /*) output=$value ;;
    *) output=$PWD/$value ;;
    esac
    find_flag "$flag" "$@"
    case $value in
    '') ;;
    /*) ln -sf "$value" "$ours" ;;
    *) ln -sf "$output/$value" "$ours" ;;
    esac
    printf -- '-%s=%s' "$flag" "$ours"
}

# A process has only one CPU profiler, so a test that starts it would fail beside ours. Tests run in
# their package's folder. A command's own call is passed over, since it is usually behind a flag.
starts_profiler() {
    call='^[^/]*\<StartCPUProfile\('
    grep -Eqs "$call|^[^/]*\<pprof\.Profile\(|pprof/profile" ./*_test.go ||
        { grep -Eqs "$call" ./*.go && ! grep -qs '^package main$' ./*.go; }
}

# The empty file has the test's time counted, as not sampled.
spare() {
    {
        true >"$folder/cpu-$$-none"
        echo "${program##*/} is not sampled, since $1" >>"$folder/spared"
    } 2>/dev/null
}

case $program in
*.test)
    find_flag test.fuzz "$@"
    if [ -n "$value" ]; then
        spare "the workers of -fuzz would all write one file"
    else
        # Of two equal flags the later one counts, which is the user's.
        [ -z "$PPU_RUN_HEAP" ] || set -- "$(ask_for test.memprofile heap "$@")" "$@"
        find_flag test.cpuprofile "$@"
        if [ -z "$value" ] && starts_profiler; then
            spare "its package starts Go's CPU profiler itself"
        else
            set -- "$(ask_for test.cpuprofile cpu "$@")" "$@"
        fi
    fi
    ;;
*)
    if [ -n "$PPU_RUN_CALL_GRAPH" ]; then
        # Go deletes the program before its names are read.
        copy=$(mktemp -d "$folder/program-XXXXXX")/${program##*/}
        cp -p "$program" "$copy" && exec /bin/sh "$folder/native.sh" "$copy" "$@"
    fi
    ;;
esac
eval "exec $PPU_RUN_LAUNCHER"' "$program" "$@"'
