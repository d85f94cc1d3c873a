#!/usr/bin/env bash
# The body of the GitHub Action. Inputs arrive in INPUT_ variables, and are never evaluated.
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

record() {
    local command number
    [[ ${INPUT_RUNS:-1} =~ ^[1-9][0-9]*$ ]] || fail "runs must be a whole number from 1"
    profiles=$(mktemp -d "$RUNNER_TEMP/profiles.XXXXXX")
    xargs -r printf '%s\0' <<<"$INPUT_RUN" >"$profiles/command" || fail "run has an open quote"
    mapfile -d '' command <"$profiles/command"
    rm "$profiles/command"
    echo "profiles=$profiles" >>"$GITHUB_OUTPUT"
    read_flags "${INPUT_RUN_FLAGS:-}"
    for ((number = 1; number <= ${INPUT_RUNS:-1}; number++)); do
        "$program" run -upload=false "-save=$profiles/$number" "${flags[@]}" -- "${command[@]}" |
            tee -a "$profiles/output.txt"
    done
    rm -f "$profiles"/*/*.html
    sources=("$profiles"/*/)
}

upload() {
    local arguments=(upload "-summary=$GITHUB_STEP_SUMMARY") links status=0
    [[ -z ${INPUT_PROJECT_ID:-} ]] || arguments+=("-project_id=$INPUT_PROJECT_ID")
    [[ -z ${INPUT_SERVICE:-} ]] || arguments+=("-service=$INPUT_SERVICE")
    [[ -z ${INPUT_SERVICE_VERSION:-} ]] || arguments+=("-service_version=$INPUT_SERVICE_VERSION")
    read_flags "${INPUT_FLAGS:-}"
    # A run that is done in part still has links.
    links=$("$program" "${arguments[@]}" "${flags[@]}" -- "${sources[@]}") || status=$?
    echo "$links"
    local delimiter=links-$RANDOM$RANDOM$RANDOM
    printf 'links<<%s\n%s\n%s\n' "$delimiter" "$links" "$delimiter" >>"$GITHUB_OUTPUT"
    return "$status"
}

compare() {
    local arguments=(compare "-summary=$GITHUB_STEP_SUMMARY" "-base=$INPUT_BASELINE")
    [[ -z ${INPUT_FAIL_OVER:-} ]] || arguments+=("-fail_over=$INPUT_FAIL_OVER")
    if [[ -n ${profiles:-} ]] && grep -q ' ns/op' "$profiles/output.txt"; then
        arguments+=("-bench=$profiles/output.txt" "-base_bench=${INPUT_BASELINE%/}/output.txt")
    fi
    read_flags "${INPUT_COMPARE_FLAGS:-}"
    "$program" "${arguments[@]}" "${flags[@]}" -- "${sources[@]}"
}

[[ ${INPUT_UPLOAD:-true} =~ ^(true|false)$ ]] || fail "upload must be true or false"
[[ -z ${INPUT_FAIL_OVER:-} || -n ${INPUT_BASELINE:-} ]] || fail "fail-over needs a baseline"
if [[ -n ${INPUT_RUN:-} ]]; then
    [[ -z ${INPUT_SOURCES:-} ]] || fail "give either run or sources"
    record
else
    read_sources "${INPUT_SOURCES:-}"
fi

# A failed upload does not hide a regression.
status=0
[[ ${INPUT_UPLOAD:-true} == false ]] || upload || status=$?
[[ -z ${INPUT_BASELINE:-} ]] || compare || status=$?
exit "$status"
