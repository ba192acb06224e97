# stage NAME COMMAND...: runs the command under a heading, and prints how long it took.
stage() {
  local name=$1 start=$SECONDS
  shift
  echo "==> $name"
  "$@"
  echo "<== $name: $((SECONDS - start)) s"
}
