# stage NAME COMMAND...: runs the command under a heading, and prints how long it took.
stage() {
  local name=$1 start=$SECONDS
  shift
  echo "==> $name"
  "$@"
  echo "<== $name: $((SECONDS - start)) s"
}

# on_loopback COMMAND...: runs the command where loopback is the whole network.
on_loopback() {
  unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
