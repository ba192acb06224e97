name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    name: ${{ matrix.stages }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { stages: lint, cache: lint }
          # The interop stage reads what the tests on SQLite recorded.
          - { stages: sqlite interop, cache: tests }
          - { stages: postgres, cache: tests }
          - { stages: faults hosts adk typescript, cache: binary }
    # .ci/run expects root on Debian.
    container:
      image: rust:1.95-bookworm
      options: --init --shm-size 1g
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: ${{ matrix.cache }}
      - run: .ci/run ${{ matrix.stages }}
