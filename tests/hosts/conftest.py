"""A server with the example policy for coding agents. Run these tests where only loopback is up."""

import base64
import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("SAYSO_TEST_BINARY", ROOT / "target/debug/sayso"))
POLICY = ROOT / "examples/policies/coding-agent/sayso.toml"
SECRET = "whsec_" + base64.b64encode(b"made up for the tests of the hosts").decode()
TOKEN = "made-up-token-of-the-developer-0123456789"
ADDITIONS = f"""
[[rules]]
name = "nobody-answers"
tools = ["Bash", "run_shell_command"]
when = "args.command.contains('unanswered')"
verdict = "ask"
expires = "2s"

[tokens.developer]
token = "{TOKEN}"
person = "developer@example.com"
scopes = ["read", "decide"]
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Server:
    def __init__(self, folder, config, environment):
        self.folder, self.environment, self.port = folder, environment, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        (folder / "sayso.toml").write_text(f'listen = "127.0.0.1:{self.port}"\n{config}')
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [BINARY, "serve"], cwd=self.folder, env=self.environment, stderr=subprocess.DEVNULL
        )
        for _ in range(300):
            try:
                self.call("requests")
                return
            except OSError:
                time.sleep(0.1)
        raise TimeoutError("the server did not start")

    def call(self, path, body=None):
        headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/admin/v1/{path}", data, headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    def connect(self, home):
        environment = {"HOME": str(home), "SAYSO_URL": self.url, "SAYSO_TOKEN": TOKEN}
        subprocess.run([BINARY, "connect", "coder"], env=environment, check=True)

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session", autouse=True)
def _no_network():
    routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
    assert not routes, "this needs a network namespace of its own: use `.ci/run hosts`"


@pytest.fixture
def server(tmp_path):
    policy = POLICY.read_text().replace("[agents.coder]", "[agents.coder]\npersonal_keys = true")
    server = Server(tmp_path, policy + ADDITIONS, {"CODER_SECRET": SECRET})
    yield server
    server.stop()
