"""The reference MCP server `server-everything` behind sayso's gateway."""

import http.client
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conftest import TOKEN, Server, free_port
from hosts import PACKAGES, PATH

AGENT_TOKEN = "made-up-token-of-the-agent-0123456789"
CREDENTIAL = "Bearer made-up-credential-of-the-server"
CONFIG = """
[agents.support]
token = "{AGENT_TOKEN}"

[mcp.everything]
url = "{url}"
headers = {{ Authorization = "{CREDENTIAL}" }}
agents = ["support"]

[[people]]
email = "developer@example.com"
tier = "admin"

[tokens.developer]
token = "{TOKEN}"
person = "developer@example.com"
scopes = ["read", "decide"]
"""


def eventually(probe):
    deadline = time.monotonic() + 90
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Relay(ThreadingHTTPServer):
    """Passes requests on to a port, and notes each tool call. It can demand or add a credential."""

    def __init__(self, port, path, demands=None, adds=None):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.to, self.path, self.demands, self.adds, self.calls = port, path, demands, adds, []
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class RelayHandler(BaseHTTPRequestHandler):
    def relay(self):
        relay = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if relay.demands and self.headers["authorization"] != relay.demands:
            return self.send_error(401)
        if body and (message := json.loads(body)).get("method") == "tools/call":
            relay.calls.append((message["params"]["name"], message["params"].get("arguments")))
        headers = dict(self.headers) | ({"authorization": relay.adds} if relay.adds else {})
        connection = http.client.HTTPConnection("127.0.0.1", relay.to)
        connection.request(self.command, relay.path, body, headers)
        with connection.getresponse() as reply, suppress(OSError, http.client.HTTPException):
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() not in ("connection", "keep-alive", "transfer-encoding"):
                    self.send_header(name, value)
            self.end_headers()
            while chunk := reply.read1():
                self.wfile.write(chunk)

    do_DELETE = do_GET = do_POST = relay

    def log_message(self, *_):
        pass


class Everything:
    def __init__(self):
        self.port = free_port()
        command = [PACKAGES / ".bin/mcp-server-everything", "streamableHttp"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(
            command, env={"PATH": PATH, "PORT": str(self.port)}, **quiet
        )
        eventually(self.is_open)

    def is_open(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()


class Gateway(Server):
    """`executions` has each call that reached the server, which only its credential can."""

    def __init__(self, folder, everything, policy):
        self.relay = Relay(everything.port, "/mcp", demands=CREDENTIAL)
        self.executions, self.clock, self.seconds_ahead = self.relay.calls, folder / "clock", 0
        self.advance(0)
        secrets = {"AGENT_TOKEN": AGENT_TOKEN, "CREDENTIAL": CREDENTIAL, "TOKEN": TOKEN}
        config = policy + CONFIG.format(url=self.relay.url, **secrets)
        super().__init__(folder, config, {"SAYSO_TEST_CLOCK": str(self.clock)})
        self.address = f"{self.url}/mcp/everything"
        self.headers = {"Authorization": f"Bearer {AGENT_TOKEN}"}

    def advance(self, seconds):
        self.seconds_ahead += seconds
        self.clock.with_suffix(".new").write_text(str(self.seconds_ahead * 10**6))
        os.replace(self.clock.with_suffix(".new"), self.clock)

    def crash(self):
        self.stop()
        self.start()

    def requests(self):
        return self.call("requests?order=asc")["items"]

    def pending(self):
        [request] = eventually(lambda: self.call("requests?status=pending")["items"])
        return request

    def decide(self, action, **fields):
        request = self.pending()
        decisions = {"decisions": {"0": {"action": action, **fields}}}
        return self.call(f"requests/{request['id']}/decisions", decisions)

    def outcomes(self, request):
        rows = self.call(f"audit?request={request['id']}&event=executed")["items"]
        return [row["detail"]["status"] for row in rows]
