#!/usr/bin/env bash
# The body of the GitHub Action. Inputs arrive in INPUT_ variables, and are never evaluated.
set -euo pipefail

program=${INPUT_PROGRAM:-}
if [[ -z $program ]]; then
    checkout=$(dirname "$0")/..
    build=$RUNNER_TEMP/pprof-upload-build
    "$checkout/scripts/install-packages.sh" build
    cmake -S "$checkout" -B "$build" >/dev/null
    cmake --build "$build" --parallel "$(nproc)" --target pprof-upload >/dev/null
    program=$build/pprof-upload
fi

arguments=(upload "-summary=$GITHUB_STEP_SUMMARY")
add_lines() {
    while read -r line; do
        line=${line%$'\r'}
        [[ -z $line ]] || arguments+=("$line")
    done <<<"$1"
}
[[ -z ${INPUT_PROJECT_ID:-} ]] || arguments+=("-project_id=$INPUT_PROJECT_ID")
[[ -z ${INPUT_SERVICE:-} ]] || arguments+=("-service=$INPUT_SERVICE")
[[ -z ${INPUT_SERVICE_VERSION:-} ]] || arguments+=("-service_version=$INPUT_SERVICE_VERSION")
add_lines "${INPUT_FLAGS:-}"
arguments+=(--)
add_lines "${INPUT_SOURCES:-}"

# A run that is done in part still has links.
status=0
links=$("$program" "${arguments[@]}") || status=$?
echo "$links"
delimiter=links-$RANDOM$RANDOM$RANDOM
printf 'links<<%s\n%s\n%s\n' "$delimiter" "$links" "$delimiter" >>"$GITHUB_OUTPUT"
exit "$status"
