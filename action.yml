name: pprof-upload
description: Fail a pull request that is slower than its base, and upload profiles to Google Cloud Profiler
branding: {icon: activity, color: blue}

inputs:
  sources:
    description: Files, globs, folders, archives or URLs, one a line
  run:
    description: A command to profile, instead of sources; it may have quotes, but no shell runs it
  against:
    description: Run it here and in this branch or commit, such as HEAD^1, and compare the two
  build:
    description: Under `against`, a shell command that runs once in each tree
  runs:
    description: How often to run it; `against` decides that itself
    default: "1"
  run-flags:
    description: Flags for recording, such as -heap
  upload:
    description: Whether to upload (default, true except under `against`)
  project-id:
    description: The Google Cloud project (default, that of the credentials)
  service:
    description: The service shown in the console
  service-version:
    description: Its version
    default: ${{ github.sha }}
  flags:
    description: Further flags for the upload, one a line, such as -type cpu
  baseline:
    description: The folder or gs:// prefix to compare with
  fail-over:
    description: Fail if something grew by more than this, such as 10%
  fail-undecided:
    description: Whether to fail if such a slowdown is neither proven nor ruled out
    default: "true"
  compare-flags:
    description: Further flags for the comparison, such as -min_share 2%
  program:
    description: A pprof-upload program to use instead of the release's

outputs:
  links:
    description: The links to the uploaded profiles, one a line
    value: ${{ steps.upload.outputs.links }}
  profiles:
    description: The folder that `run` wrote, which can serve as a baseline
    value: ${{ steps.upload.outputs.profiles }}

runs:
  using: composite
  steps:
    - id: release
      if: inputs.program == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-download.sh"'
    - id: key
      if: steps.release.outputs.found == 'false'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-build.sh" key >>"$GITHUB_OUTPUT"'
    - id: cache
      if: steps.release.outputs.found == 'false'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/pprof-upload-program
        key: ${{ steps.key.outputs.key }}
    - if: steps.release.outputs.found == 'false'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-build.sh"'
    # Saved here, since a regression fails the job before the usual saving at its end.
    - if: steps.release.outputs.found == 'false' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/pprof-upload-program
        key: ${{ steps.key.outputs.key }}
    - id: upload
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
      env:
        INPUT_SOURCES: ${{ inputs.sources }}
        INPUT_PROJECT_ID: ${{ inputs.project-id }}
        INPUT_SERVICE: ${{ inputs.service }}
        INPUT_SERVICE_VERSION: ${{ inputs.service-version }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_RUNS: ${{ inputs.runs }}
        INPUT_RUN_FLAGS: ${{ inputs.run-flags }}
        INPUT_UPLOAD: ${{ inputs.upload }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_OVER: ${{ inputs.fail-over }}
        INPUT_FAIL_UNDECIDED: ${{ inputs.fail-undecided }}
        INPUT_COMPARE_FLAGS: ${{ inputs.compare-flags }}
        INPUT_PROGRAM: ${{ inputs.program }}
