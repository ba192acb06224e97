"""The real sayso with a reviewer at its admin API, and an endpoint that collects its callbacks."""

import base64
import queue
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

SECRET = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
TOKEN = secrets.token_hex(32)
REVIEWER = f"""
[[people]]
email = "ada@example.com"
tier = "admin"

[tokens.ada]
token = "{TOKEN}"
scopes = ["read", "decide", "manage"]
person = "ada@example.com"
"""
APPROVE = {"action": "approve"}
REJECT = {"action": "reject", "comment": "Ask the customer first."}


def edit(**arguments):
    return {"action": "edit", "arguments": arguments}


def eventually(probe, patience=60):
    deadline = time.monotonic() + patience
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, binary, folder, config):
        port = free_port()
        self.binary, self.folder, self.url = binary, folder, f"http://127.0.0.1:{port}"
        (folder / "sayso.toml").write_text(f'listen = "127.0.0.1:{port}"\n{config}{REVIEWER}')

    def __enter__(self):
        headers = {"authorization": f"Bearer {TOKEN}"}
        self.admin = httpx.Client(base_url=f"{self.url}/admin/v1", headers=headers)
        self.process = subprocess.Popen(
            [self.binary, "serve"],
            cwd=self.folder,
            env={"SAYSO_SECRET": SECRET},
            stdout=subprocess.PIPE,
            text=True,
        )
        assert "is listening" in self.process.stdout.readline()
        return self

    def __exit__(self, *_):
        self.admin.close()
        self.process.kill()
        self.process.communicate()

    @contextmanager
    def down(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def list(self, what, **filters):
        return self.admin.get(f"/{what}", params=filters).raise_for_status().json()["items"]

    def requests(self, thread):
        return self.list("requests", thread=thread, order="asc")

    def pending(self, thread):
        [request] = eventually(lambda: self.list("requests", thread=thread, status="pending"))
        return request

    def try_decide(self, thread, **by_tool):
        request = self.pending(thread)
        calls = [call for call in request["calls"] if call["status"] == "pending"]
        decisions = {call["id"]: by_tool[call["tool"]] for call in calls}
        path = f"/requests/{request['id']}/decisions"
        return self.admin.post(path, json={"decisions": decisions})

    def decide(self, thread, **by_tool):
        reply = self.try_decide(thread, **by_tool)
        assert reply.is_success, reply.text

    def outcomes(self, thread):
        [request] = self.requests(thread)
        rows = self.list("audit", request=request["id"], event="executed")
        return [(row["detail"]["status"], row["detail"]["detail"]) for row in rows]


class Inbox(ThreadingHTTPServer):
    """Files each callback under its thread."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), InboxHandler)
        self.resume_url = f"http://127.0.0.1:{self.server_port}/{{thread}}"
        self.queues, self.fail_once = {}, set()

    def of(self, thread):
        return self.queues.setdefault(thread, queue.Queue())

    def next(self, thread):
        """The body and headers."""
        return self.of(thread).get(timeout=60)


class InboxHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        thread, body = self.path[1:], self.rfile.read(int(self.headers["content-length"]))
        self.send_response(500 if thread in self.server.fail_once else 204)
        self.server.fail_once.discard(thread)
        self.end_headers()
        self.server.of(thread).put((body, dict(self.headers)))
