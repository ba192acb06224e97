"""The Python in the docs works as printed: an agent claims a call, and PyJWT checks its receipt."""

import base64
import json
import re
import secrets
import socket
import sqlite3
import subprocess
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import jwt
import pytest

DOCS = Path(__file__).parents[2] / "docs"
ARGUMENTS = '{"order": 18446744073709551617, "amount": 0.10000000000000000001, "note": "Grüße 🙂"}'


def new_secret(prefix):
    return prefix + base64.b64encode(secrets.token_bytes(32)).decode()


def run_examples(page, **names):
    for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        exec(code, names)
    return names


@pytest.fixture(autouse=True)
def sayso(binary, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    secret = new_secret("whsec_")
    (tmp_path / "sayso.toml").write_text(f"""
        listen = "{address}"
        public_url = "http://{address}"
        signing_key = ["{new_secret("whsk_")}", "{new_secret("whsk_")}"]
        rules = [{{ name = "refunds", tools = ["issue_refund"], verdict = "allow" }}]
        agents.my-agent.secret = "{secret}"
    """)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAYSO_URL", f"http://{address}")
    monkeypatch.setenv("SAYSO_SECRET", secret)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with subprocess.Popen([binary, "serve"], env={}, stdout=subprocess.PIPE, text=True) as server:
        assert address in server.stdout.readline()
        yield
        server.terminate()


@pytest.fixture
def claim():
    """Gives a function that claims one call, as the same claimant, and returns the receipt."""
    send = run_examples("gateway.md", issue_refund=lambda order, amount: None)["send"]
    submission = {"calls": [{"tool": "issue_refund", "arguments": ARGUMENTS}]}
    request = send("POST", "/requests", "key", json.dumps(submission))["id"]
    body = json.dumps({"call": "0", "claimant": "worker"})
    return lambda: send("POST", f"/requests/{request}/claim", f"claim:{request}", body)["receipt"]


@pytest.fixture
def check():
    example = run_examples("receipts.md")
    yield lambda receipt, tool="issue_refund": example["approved_arguments"](
        receipt, "my-agent", tool
    )
    example["spent"].close()


def test_a_receipt_gives_the_exact_arguments_once(claim, check):
    assert check(claim()) == json.loads(ARGUMENTS, parse_float=Decimal)
    with pytest.raises(sqlite3.IntegrityError):
        check(claim())


def test_a_receipt_for_another_tool_is_refused(claim, check):
    with pytest.raises(PermissionError):
        check(claim(), "close_account")


def test_an_altered_receipt_is_refused(claim, check):
    header, claims, signature = claim().split(".")
    altered = jwt.utils.base64url_decode(claims).replace(b"551617", b"551618")
    with pytest.raises(jwt.InvalidSignatureError):
        check(f"{header}.{jwt.utils.base64url_encode(altered).decode()}.{signature}")


def test_an_expired_receipt_is_refused(claim, check, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(minutes=5, seconds=10)

    receipt = claim()
    monkeypatch.setattr(jwt.api_jwt, "datetime", Later)
    with pytest.raises(jwt.ExpiredSignatureError):
        check(receipt)
