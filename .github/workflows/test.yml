name: test
on:
  push: {branches: [main]}
  pull_request:
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {image: "debian:12", flags: ""}
          - {image: "debian:13", flags: --no-lint}
          - {image: "ubuntu:latest", flags: --no-lint} # The current long-term release.
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: ${{ matrix.image }}
      # The tests wait for orphans to be reaped, and use strace, perf and the sanitizers.
      options: --init --cap-add SYS_PTRACE --security-opt seccomp=unconfined --shm-size 1g
    steps:
      # Without git, checkout leaves no repository, and the linters list their files from it.
      - run: |
          apt-get -qq update
          apt-get -qq install --no-install-recommends ca-certificates curl git
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
        env:
          DEBIAN_FRONTEND: noninteractive
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: .ci/run ${{ matrix.flags }}
