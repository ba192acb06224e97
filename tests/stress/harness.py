"""A server whose log is kept, and a session that authenticates whatever it is given to send."""

import base64
import hmac
import os
import re
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import requests
from servers import REVIEWER, SECRET, TOKEN, free_port

AGENT = "/v1/agents/shop"
ADMIN = "/admin/v1"
REFUND = {"tool": "refund", "arguments": {"amount": 40000, "token": "a-secret-value"}}
CONFIG = """
listen = "127.0.0.1:{port}"
database = "sqlite:{database}"
signing_key = "whsk_{signing_key}"

[agents.shop]
secret = "{secret}"
resume_url = "{inbox}/resume"
format = "langchain"

[agents.laptops]
secret = "whsec_{signing_key}"
personal_keys = true

[[rules]]
name = "refunds"
tools = ["refund"]
when = "args.amount > 20000"
verdict = "ask"
grants = ["1h"]
"""


def webhook_id(path):
    match [unquote(part) for part in path.partition("?")[0].split("/")[4:]]:
        case ["cancel"]:
            return "cancel"
        case ["requests", request]:
            return f"get:{request}"
        case ["requests", request, verb]:
            return f"{verb}:{request}"
    return str(uuid.uuid4())


def authenticate(request):
    if not request.path_url.startswith("/v1/"):
        request.headers["authorization"] = f"Bearer {TOKEN}"
        return request
    # A generated id may hold what no header can.
    sendable = re.sub(r"[^!-~]", "_", webhook_id(request.path_url))
    key, now = request.headers.setdefault("webhook-id", sendable), str(int(time.time()))
    body = request.body.encode() if isinstance(request.body, str) else request.body or b""
    secret = base64.b64decode(SECRET.removeprefix("whsec_"))
    mac = hmac.digest(secret, f"{key}.{now}.".encode() + body, "sha256")
    request.headers["webhook-timestamp"] = now
    request.headers["webhook-signature"] = "v1," + base64.b64encode(mac).decode()
    return request


class Server:
    def __init__(self, port, process):
        self.port, self.process, self.url = port, process, f"http://127.0.0.1:{port}"

    def send(self, method, path, **options):
        with session() as client:
            return client.request(method, self.url + path, timeout=120, **options)

    def ok(self, method, path, **options):
        reply = self.send(method, path, **options)
        assert reply.ok, reply.text
        return reply.json()

    def submit(self):
        return self.ok("POST", f"{AGENT}/requests", json={"calls": [REFUND]})["id"]

    def peak_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def session():
    client = requests.Session()
    client.auth, client.trust_env = authenticate, False
    return client


@contextmanager
def serving(folder, inbox, database="sayso.db", wrapper=()):
    """Fails on the way out if the server has died or panicked."""
    port, stand_in, log = free_port(), f"http://127.0.0.1:{inbox.server_port}", folder / "log"
    signing_key = base64.b64encode(os.urandom(32)).decode()
    config = CONFIG.format(
        port=port, database=database, signing_key=signing_key, secret=SECRET, inbox=stand_in
    )
    (folder / "sayso.toml").write_text(config + REVIEWER)
    command = [*wrapper, os.environ["SAYSO_TEST_BINARY"], "serve"]
    # With the stand-in as its proxy, the server can call no other address. Each worker thread may
    # hold a parsed body, so their number is fixed.
    env = {"ALL_PROXY": stand_in, "TOKIO_WORKER_THREADS": "2"}
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True
        ) as process,
    ):
        try:
            assert "is listening" in process.stdout.readline(), log.read_text()
            yield Server(port, process)
            assert process.poll() is None, log.read_text()[-2000:]
        finally:
            process.kill()
    assert not re.findall(r".*panicked.*\n.*", log.read_text())
