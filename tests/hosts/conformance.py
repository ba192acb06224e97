"""Runs the MCP conformance suite on `server-everything`, directly and through the gateway.

It prints each check that differs, and fails if the gateway breaks one that passes directly.
The suite needs Node 22. Run it where only loopback is up.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from gateway import Everything, Gateway, Relay
from hosts import PACKAGES

ALLOW_ALL = '[[rules]]\nname = "all"\nverdict = "allow"\n'
# The gateway sends a prompt answer as plain JSON, so the suite has no stream to check.
KNOWN_DIFFERENCES = {"server-sse-streams-functional"}


def checks(url: str, folder: Path) -> dict[str, str]:
    command = [
        PACKAGES / ".bin/conformance",
        "server",
        "--suite",
        "all",
        "--url",
        url,
        "-o",
        folder,
    ]
    subprocess.run(command, stdout=subprocess.DEVNULL, timeout=600)
    found = [it for path in folder.glob("*/checks.json") for it in json.loads(path.read_text())]
    assert found, "the suite did not run"
    return {check["id"]: check["status"] for check in found if check["status"] != "INFO"}


def compare(folder: Path, everything: Everything) -> bool:
    direct = checks(f"http://127.0.0.1:{everything.port}/mcp", folder / "direct")
    # The suite cannot send a token, so a relay adds it, as the gateway's public address.
    relay = Relay(None, "/mcp/everything")
    public_url = f'public_url = "{relay.url.removesuffix("/mcp")}"\n'
    gateway = Gateway(folder, everything, public_url + ALLOW_ALL)
    try:
        relay.to, relay.adds = gateway.port, gateway.headers["Authorization"]
        through = checks(relay.url, folder / "through")
    finally:
        gateway.stop()
    print(f"directly: {dict(Counter(direct.values()))}")
    print(f"through the gateway: {dict(Counter(through.values()))}")
    differing = sorted(it for it in direct | through if direct.get(it) != through.get(it))
    for check in differing:
        print(f"{check}: {direct.get(check)} directly, {through.get(check)} through the gateway")
    return all(direct.get(it) != "SUCCESS" or it in KNOWN_DIFFERENCES for it in differing)


if __name__ == "__main__":
    server = Everything()
    try:
        with tempfile.TemporaryDirectory() as temporary:
            sys.exit(not compare(Path(temporary), server))
    finally:
        server.stop()
