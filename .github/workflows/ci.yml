name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      TEST_CACHE_DIR: /home/runner/.cache/cannpkg
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
          cache: pip
          cache-dependency-path: tests/*requirements.txt
      # A saved cache never changes, so each commit saves its own and starts from the latest.
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/cannpkg
            ~/.cache/cannpkg-tests
          key: test-${{ github.sha }}
          restore-keys: test-
      # The installer's tests mount file systems in a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test.sh

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      # A tag can read only the default branch's caches, and the tests have filled those.
      - uses: actions/cache/restore@v6
        with:
          path: |
            ~/.cache/cannpkg
            ~/.cache/cannpkg-tests
          key: test-${{ github.sha }}
          restore-keys: test-
      - run: scripts/release.sh
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: release/
          if-no-files-found: error
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: release-logs
          path: build/release/
