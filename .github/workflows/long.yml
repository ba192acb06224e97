name: Long checks

on:
  schedule:
    - cron: "41 2 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    container:
      image: rust:1.95-bookworm
      # The full-disk test mounts a file system in a namespace of its own.
      options: --init --shm-size 1g --privileged
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: long
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install PostgreSQL
        run: DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
      - name: Let `cargo install --git` read the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/long
