name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binary:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      matrix:
        include:
          # A binary needs a C library at least as new as the one that it was built with.
          - { platform: linux-x86_64, runner: ubuntu-22.04 }
          - { platform: linux-aarch64, runner: ubuntu-22.04-arm }
          - { platform: macos-aarch64, runner: macos-15 }
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --profile dist
      - name: Check that the binary has the tag's version
        run: test "$(target/dist/sayso --version)" = "sayso ${GITHUB_REF_NAME#v}"
      - run: tar -czf "sayso-$GITHUB_REF_NAME-$PLATFORM.tar.gz" LICENSE CHANGELOG.md -C target/dist sayso
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: sayso-*.tar.gz

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --file deploy/Dockerfile --tag "sayso:${GITHUB_REF_NAME#v}" .
      - run: docker run --rm "sayso:${GITHUB_REF_NAME#v}" --version
      - shell: bash
        run: docker save "sayso:${GITHUB_REF_NAME#v}" | gzip >"sayso-$GITHUB_REF_NAME-image.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image
          path: sayso-*.tar.gz

  draft:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum sayso-*.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." sayso-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
