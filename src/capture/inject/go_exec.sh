#!/bin/sh
# What `go test` and `go run` start instead of the program that they built, which is $1.
folder=${0%/*}
program=$1
shift

# Has the test write a profile by the flag $1 to our file $2. If the user's arguments, which
# follow, already name a file, ours becomes a link to it.
ask_for() {
    flag=$1 ours=$(mktemp "$folder/$2-$$-XXXXXX") theirs='' output=$PWD
    shift 2
    for argument; do
        case $argument in
        "$flag"=*) theirs=${argument#*=} ;;
        -test.outputdir=*) output=${argument#*=} ;;
        esac
    done
    case $theirs in
    '') ;;
    /*) ln -sf "$theirs" "$ours" ;;
    *) ln -sf "$output/$theirs" "$ours" ;;
    esac
    printf '%s=%s' "$flag" "$ours"
}

case $program in
*.test)
    # Of two equal flags the later one counts, which is the user's.
    [ -z "$PPU_RUN_HEAP" ] || set -- "$(ask_for -test.memprofile heap "$@")" "$@"
    set -- "$(ask_for -test.cpuprofile cpu "$@")" "$@"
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
