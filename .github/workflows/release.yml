name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    container:
      image: debian:12
      # The script builds in a fresh root, for which it mounts /proc and /dev.
      options: --privileged
    steps:
      - run: |
          apt-get -qq update
          apt-get -qq install --no-install-recommends ca-certificates git
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
        env:
          DEBIAN_FRONTEND: noninteractive
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - name: Check the tag, and take its notes from the changelog
        run: scripts/release-notes.sh "$GITHUB_REF_NAME" >notes.md
      - run: scripts/release.sh
      - run: scripts/test-release.sh
      - uses: actions/upload-artifact@v7
        with:
          name: release
          if-no-files-found: error
          path: |
            dist/
            notes.md

  # Only this job may write, and it runs none of the repository's code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: {name: release}
      - run: sha256sum --check --strict SHA256SUMS
        working-directory: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file notes.md
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
