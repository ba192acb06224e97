# stage NAME COMMAND...: runs the command under a heading, and prints how long it took.
stage() {
  local name=$1 start=$SECONDS
  shift
  echo "==> $name"
  "$@"
  echo "<== $name: $((SECONDS - start)) s"
}

# side_by_side FIRST SECOND: runs two functions at once, and marks the second's lines.
# The pipe between them carries nothing. Unlike `&`, it lets an interrupt reach both.
side_by_side() {
  { "$1" >&3 | { "$2" 2>&1 | sed -u 's/^/| /'; }; } 3>&1
}

# on_loopback COMMAND...: runs the command where loopback is the whole network.
on_loopback() {
  unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
