name: pprof-upload
description: Upload performance profiles to Google Cloud Profiler
branding: {icon: activity, color: blue}

inputs:
  sources:
    description: Files, folders, archives or URLs, one a line
    required: true
  project-id:
    description: The Google Cloud project (default, that of the credentials)
  service:
    description: The service shown in the console
  service-version:
    description: Its version
    default: ${{ github.sha }}
  flags:
    description: Further flags, one a line, such as -type=cpu
  program:
    description: A pprof-upload program to use instead of building one

outputs:
  links:
    description: The links to the uploaded profiles, one a line
    value: ${{ steps.upload.outputs.links }}

runs:
  using: composite
  steps:
    - id: upload
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
      env:
        INPUT_SOURCES: ${{ inputs.sources }}
        INPUT_PROJECT_ID: ${{ inputs.project-id }}
        INPUT_SERVICE: ${{ inputs.service }}
        INPUT_SERVICE_VERSION: ${{ inputs.service-version }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_PROGRAM: ${{ inputs.program }}
