name: Set up
description: Adds what the scripts in .ci expect to the Rust image, and restores the build cache.

inputs:
  cache:
    description: Jobs with the same name here share compiled dependencies.
    required: true

runs:
  using: composite
  steps:
    - name: Install rustfmt, Clippy and Python
      shell: bash
      run: |
        rustup component add rustfmt clippy
        apt-get update -qq
        apt-get install -y -qq --no-install-recommends python3-venv zstd
    - uses: actions/setup-node@v4
      with:
        node-version: 20
    - uses: Swatinem/rust-cache@v2
      with:
        shared-key: ${{ inputs.cache }}
    - uses: actions/cache@v4
      with:
        path: |
          ~/.cache/pip
          ~/.npm
        key: packages-${{ hashFiles('tests/*/requirements.txt', 'tests/interop/package-lock.json', 'clients/typescript/package-lock.json') }}
