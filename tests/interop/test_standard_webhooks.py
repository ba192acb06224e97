"""An agent that uses only the `standardwebhooks` library can call sayso and trust its callbacks."""

import base64
import json
import queue
import secrets
import subprocess
import threading
from datetime import UTC, datetime
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError


def new_secret(size):
    return "whsec_" + base64.b64encode(secrets.token_bytes(size)).decode()


# The longest and the shortest that the specification allows.
SECRET, OLD_SECRET = new_secret(64), new_secret(24)
ARGUMENTS = {"order": 18446744073709551617, "note": "Grüße 🙂"}
SUBMISSION = json.dumps(
    {"calls": [{"tool": "get_order", "arguments": ARGUMENTS}]}, ensure_ascii=False
)


class ResumeHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.callbacks.put((body, dict(self.headers)))
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def resume_endpoint():
    with HTTPServer(("127.0.0.1", 0), ResumeHandler) as server:
        server.callbacks = queue.Queue()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture
def gateway(binary, resume_endpoint, tmp_path):
    """Starts sayso, and gives a function that makes one signed call to it."""
    (tmp_path / "sayso.toml").write_text(f"""
        listen = "127.0.0.1:0"
        rules = [{{ name = "lookups", tools = ["get_*"], verdict = "allow" }}]

        [agents.support]
        secret = ["{SECRET}", "{OLD_SECRET}"]
        resume_url = "http://127.0.0.1:{resume_endpoint.server_port}/resume"
    """)

    def call(method, path, webhook_id, body="", secret=SECRET):
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": webhook_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(webhook_id, now, body),
        }
        connection = HTTPConnection(address, timeout=30)
        connection.request(method, f"/v1/agents/support{path}", body.encode(), headers)
        response = connection.getresponse()
        return response.status, json.load(response)

    command = [binary, "serve"]
    with subprocess.Popen(
        command, cwd=tmp_path, env={}, stdout=subprocess.PIPE, text=True
    ) as sayso:
        address = sayso.stdout.readline().strip().removeprefix("sayso is listening on http://")
        yield call
        sayso.terminate()


@pytest.mark.parametrize("secret", [SECRET, OLD_SECRET], ids=["current", "old"])
def test_sayso_accepts_the_librarys_signatures(gateway, secret):
    status, request = gateway("POST", "/requests", "key", SUBMISSION, secret)
    assert status == 201

    status, fetched = gateway("GET", f"/requests/{request['id']}", f"get:{request['id']}")
    assert (status, fetched["calls"][0]["status"]) == (200, "approved")


def test_sayso_refuses_a_signature_made_with_another_secret(gateway):
    status, _ = gateway("POST", "/requests", "key", SUBMISSION, new_secret(32))
    assert status == 401


def test_the_library_verifies_a_callback_and_notices_a_change(gateway, resume_endpoint):
    gateway("POST", "/requests", "key", SUBMISSION)
    body, headers = resume_endpoint.callbacks.get(timeout=30)

    for secret in (SECRET, OLD_SECRET):
        event = Webhook(secret).verify(body, headers)
        assert event["type"] == "request.decided"
        assert event["data"]["calls"][0]["arguments"] == ARGUMENTS
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"approved", b"rejected"), headers)
