# with_tools: installs prebuilt checkers with micromamba, and puts them on the PATH.
with_tools() {
  micromamba create --yes --quiet --prefix "$PWD/target/tools" --channel conda-forge \
    actionlint=1.7.12 cargo-deny=0.19.0 docker-compose=5.5.1 kubernetes-helm=4.2.0 shellcheck=0.11.0
  PATH=$PWD/target/tools/bin:$PATH
}
