# Runs the action against the built-in emulator, so it needs no credentials.
name: action
on: [push, pull_request]
permissions:
  contents: read

jobs:
  upload:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - id: profile
        uses: ./
        with:
          sources: examples/cpu.pprof
          service: demo
          flags: -local=${{ runner.temp }}/store
      - run: test -f "${LINK#file://}"
        env:
          LINK: ${{ steps.profile.outputs.links }}
