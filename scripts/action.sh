#!/usr/bin/env bash
# The body of the GitHub Action, which turns its inputs into command lines. Inputs
# arrive in INPUT_ variables, and are never evaluated.
set -euo pipefail
shopt -s globstar nullglob

program=${INPUT_PROGRAM:-$RUNNER_TEMP/pprof-upload-program/pprof-upload}
sources=()
flags=()

fail() {
    echo "Error: $1" >&2
    exit 2
}

lines_of() {
    tr -d '\r' <<<"$1" | sed -E 's/^\s+|\s+$//g; /^$/d'
}

# Sets `flags`. A line that starts as -flag=value is one argument, whatever spaces it has.
read_flags() {
    flags=()
    local line name
    while IFS= read -r line; do
        while [[ $line =~ ^(-[^=[:space:]]+)[[:space:]]+(.*)$ ]]; do
            name=${BASH_REMATCH[1]} line=${BASH_REMATCH[2]}
            if [[ $line == -* ]]; then
                flags+=("$name")
            elif [[ $line =~ ^\"([^\"]*)\"[[:space:]]*(.*)$ || $line =~ ^\'([^\']*)\'[[:space:]]*(.*)$ ]]; then
                flags+=("$name=${BASH_REMATCH[1]}") line=${BASH_REMATCH[2]}
            else
                flags+=("$name=${line%% -[a-z-]*}")
                line=${line#"${line%% -[a-z-]*}"}
                line=${line# }
            fi
        done
        [[ -z $line ]] || flags+=("$line")
    done < <(lines_of "$1")
}

# What is a file's name, or matches nothing, stays as it is.
read_sources() {
    local line matches IFS=
    while read -r line; do
        # shellcheck disable=SC2206 # It is a glob, and IFS is empty.
        matches=($line)
        if [[ -e $line || ${#matches[@]} == 0 ]]; then
            matches=("$line")
        fi
        sources+=("${matches[@]}")
    done < <(lines_of "$1")
}

# Sets `command` to the words of the input `run`.
read_command() {
    local words
    words=$(mktemp "$RUNNER_TEMP/command.XXXXXX")
    xargs -r printf '%s\0' <<<"$INPUT_RUN" >"$words" || fail "run has an open quote"
    mapfile -d '' command <"$words"
    rm "$words"
}

# Sets `destination` to the flags that say where an upload goes.
read_destination() {
    destination=()
    [[ -z ${INPUT_PROJECT_ID:-} ]] || destination+=("-project_id=$INPUT_PROJECT_ID")
    [[ -z ${INPUT_SERVICE:-} ]] || destination+=("-service=$INPUT_SERVICE")
    [[ -z ${INPUT_SERVICE_VERSION:-} || -n ${INPUT_AGAINST:-} ]] ||
        destination+=("-service_version=$INPUT_SERVICE_VERSION")
    read_flags "${INPUT_FLAGS:-}"
    destination+=("${flags[@]}")
}

set_links() {
    local delimiter=links-$RANDOM$RANDOM$RANDOM
    printf 'links<<%s\n%s\n%s\n' "$delimiter" "$1" "$delimiter" >>"$GITHUB_OUTPUT"
}

record() {
    local number profiles
    [[ ${INPUT_RUNS:-1} =~ ^[1-9][0-9]*$ ]] || fail "runs must be a whole number from 1"
    profiles=$(mktemp -d "$RUNNER_TEMP/profiles.XXXXXX")
    echo "profiles=$profiles" >>"$GITHUB_OUTPUT"
    read_flags "${INPUT_RUN_FLAGS:-}"
    for ((number = 1; number <= ${INPUT_RUNS:-1}; number++)); do
        "$program" run -upload=false "-save=$profiles/$number" "${flags[@]}" -- "${command[@]}"
    done
    rm -f "$profiles"/*/*.html
    sources=("$profiles"/*/)
}

upload() {
    local links status=0
    read_destination
    # A run that is done in part still has links.
    links=$("$program" upload "-summary=$GITHUB_STEP_SUMMARY" "${destination[@]}" -- "${sources[@]}") ||
        status=$?
    echo "$links"
    set_links "$links"
    return "$status"
}

# Takes the flags that name the base, then `--` and the new side.
compare() {
    local arguments=(compare -allow_no_base "-summary=$GITHUB_STEP_SUMMARY")
    [[ -z ${INPUT_FAIL_OVER:-} ]] || arguments+=("-fail_over=$INPUT_FAIL_OVER")
    read_flags "${INPUT_COMPARE_FLAGS:-}"
    "$program" "${arguments[@]}" "${flags[@]}" "$@"
}

compare_against() {
    local arguments=("-against=$INPUT_AGAINST") table status=0
    [[ -z ${INPUT_BUILD:-} ]] || arguments+=("-build=$INPUT_BUILD")
    if [[ ${INPUT_UPLOAD:-} == true ]]; then
        read_destination
        arguments+=(-upload "${destination[@]}")
    fi
    read_flags "${INPUT_RUN_FLAGS:-}"
    table=$(compare "${arguments[@]}" "${flags[@]}" -- "${command[@]}") || status=$?
    echo "$table"
    set_links "$(grep -E '^(https?|file)://' <<<"$table")"
    return "$status"
}

# GitHub shows only "exit code 5" by itself, so an annotation says what that means.
explain() {
    local undecided="A slowdown is neither proven nor ruled out. The summary says what would decide."
    if (($1 == 4)); then
        echo "::error title=Slower::The cost grew by more than the limit. The summary says where."
    elif (($1 == 5)) && [[ ${INPUT_FAIL_UNDECIDED:-} == false ]]; then
        echo "::warning title=Undecided::$undecided"
        return 0
    elif (($1 == 5)); then
        echo "::error title=Undecided::$undecided To let this pass, set fail-undecided: false."
    fi
    return "$1"
}

[[ ${INPUT_UPLOAD:-} =~ ^(true|false|)$ ]] || fail "upload must be true or false"
[[ ${INPUT_FAIL_UNDECIDED:-} =~ ^(true|false|)$ ]] || fail "fail-undecided must be true or false"
[[ -z ${INPUT_FAIL_OVER:-} || -n ${INPUT_AGAINST:-}${INPUT_BASELINE:-} ]] ||
    fail "fail-over needs against or a baseline"
[[ -z ${INPUT_AGAINST:-} || -z ${INPUT_BASELINE:-} ]] || fail "give either against or a baseline"
[[ -z ${INPUT_AGAINST:-} || -n ${INPUT_RUN:-} ]] || fail "against needs run"
[[ -z ${INPUT_BUILD:-} || -n ${INPUT_AGAINST:-} ]] || fail "build needs against"
if [[ -n ${INPUT_RUN:-} ]]; then
    [[ -z ${INPUT_SOURCES:-} ]] || fail "give either run or sources"
    read_command
fi

if [[ -n ${INPUT_AGAINST:-} ]]; then
    compare_against || explain $?
    exit
elif [[ -n ${INPUT_RUN:-} ]]; then
    record
else
    read_sources "${INPUT_SOURCES:-}"
fi

# A failed upload does not hide a regression.
status=0
[[ ${INPUT_UPLOAD:-} == false ]] || upload || status=$?
if [[ -n ${INPUT_BASELINE:-} ]]; then
    compare "-base=$INPUT_BASELINE" -- "${sources[@]}" || explain $? || status=$?
fi
exit "$status"
