"""What `docs/audit.md` specifies is enough to check an export and a checkpoint without sayso."""

import base64
import json
import os
import pty
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import jwt
import pytest
from servers import SECRET, TOKEN, Server, eventually

SCRIPT = Path(__file__).parents[2] / "examples/audit/verify_export.py"
CONFIG = """
rules = [{ name = "refunds", tools = ["issue_refund"], verdict = "allow" }]
agents.shop.secret = { env = "SAYSO_SECRET" }
"""
ARGUMENTS = """{
  "order": 18446744073709551617, "amount": 1.10, "detail": 1e2, "prev_hash": "\\u00e9",
  "note": "Grüße 🙂 \u2028 \u202e \\" ,\\"detail\\":"
}"""


@pytest.fixture(scope="module")
def sayso(binary, tmp_path_factory):
    key = f'signing_key = "whsk_{base64.b64encode(secrets.token_bytes(32)).decode()}"'
    with Server(binary, tmp_path_factory.mktemp("audit"), key + CONFIG) as server:
        yield server


@pytest.fixture(scope="module")
def lines(sayso):
    names = {"SAYSO_URL": sayso.url, "SAYSO_TOKEN": TOKEN}
    names |= {"SAYSO_AGENT": "shop", "SAYSO_SECRET": SECRET}
    for _ in range(2):
        ask = [sayso.binary, "ask", "issue_refund", "--args", ARGUMENTS]
        subprocess.check_output(ask, env=names)
    export = [sayso.binary, "audit", "export", "--format", "jsonl"]
    return subprocess.check_output(export, env=names).splitlines(keepends=True)


@pytest.fixture
def verify(tmp_path):
    def run(lines, *checkpoints):
        (tmp_path / "audit.jsonl").write_bytes(b"".join(lines))
        command = [sys.executable, SCRIPT, tmp_path / "audit.jsonl", *checkpoints]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.returncode, (done.stdout + done.stderr).strip()

    return run


def test_the_script_agrees_with_the_server(sayso, lines, verify):
    verdict = sayso.admin.get("/audit/verify").json()
    rows, head = verdict["rows"], verdict["head"]
    whole = (0, f"whole from row 1 to {rows}, head {head}")

    assert len(SCRIPT.read_text().splitlines()) < 60
    assert verify(lines, f"{rows}:{head}") == whole
    assert verify([b"\xef\xbb\xbf", *(line[:-1] + b"\r\n\r\n" for line in lines)]) == whole
    assert verify(lines[2:]) == (0, f"whole from row 3 to {rows}, head {head}")
    assert verify(lines[:-1], f"{rows}:{head}") == (1, f"no row matches {rows}:{head}")


def test_the_script_names_the_row_that_was_tampered_with(lines, verify):
    for third in [
        [lines[2].replace(b"1.10", b"1.1")],
        [lines[2].replace(b'"approved"', b'"rejected"')],
        [lines[2][:-2] + b',"detail":{}}\n'],
        [],
        [lines[3], lines[2]],
    ]:
        assert verify([*lines[:2], *third, *lines[3:]]) == (1, "broken at row 3")


@pytest.mark.parametrize(("file", "counter"), [([], b" rows"), (["audit.jsonl"], b"iB")])
def test_verifying_draws_progress_only_on_a_terminal(sayso, lines, tmp_path, file, counter):
    (tmp_path / "audit.jsonl").write_bytes(b"".join(lines))
    names = {"SAYSO_URL": sayso.url, "SAYSO_TOKEN": TOKEN, "TERM": "xterm"}
    # The progress bar moves between ranges of rows, and a checkpoint ends a range.
    checkpoint = f"1:{json.loads(lines[0])['hash']}"

    def run(stderr):
        command = [sayso.binary, "audit", "verify", *file, "--checkpoint", checkpoint]
        return subprocess.run(
            command, cwd=tmp_path, env=names, stdout=subprocess.PIPE, stderr=stderr, check=True
        )

    screen, terminal = pty.openpty()
    run(terminal)
    os.close(terminal)
    drawn = b""
    # Linux ends a closed terminal's output with an error.
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            drawn += chunk
    os.close(screen)

    erase_line = b"\x1b[2K"
    assert counter in drawn
    assert erase_line in drawn
    assert erase_line not in run(subprocess.PIPE).stderr


def test_another_library_accepts_a_checkpoint_s_signature(sayso):
    checkpoint = eventually(lambda: sayso.list("audit/checkpoints"))[0]
    keys = jwt.PyJWKSet.from_dict(httpx.get(f"{sayso.url}/.well-known/jwks.json").json())
    key, signature = keys[checkpoint["kid"]], bytes.fromhex(checkpoint["signature"])
    text = "sayso-checkpoint-1/{seq}/{hash}/{at}/{kid}".format(**checkpoint).encode()

    assert key.Algorithm.verify(text, key.key, signature)
    assert not key.Algorithm.verify(text + b"0", key.key, signature)
