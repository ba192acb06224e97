"""`sayso review` on a real pseudo-terminal, where it wraps lines and asks for confirmation."""

import os
import pty
import subprocess
import termios

import pytest
from sayso import Sayso
from servers import SECRET, TOKEN, Server

CONFIG = """
[defaults]
grants = ["1h"]

[agents.ops]
secret = { env = "SAYSO_SECRET" }

[tools.drop_table]
effect = "destructive"
"""
COLUMNS = 50


@pytest.fixture
def server(binary, tmp_path):
    with Server(binary, tmp_path, CONFIG) as server:
        yield server


def submit(server, thread, tool, arguments):
    agent = Sayso(url=server.url, agent="ops", secret=SECRET)
    agent.submit([{"tool": tool, "arguments": arguments}], thread=thread, run=thread)


def review(server, typed):
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, COLUMNS))
    env = {"SAYSO_URL": server.url, "SAYSO_TOKEN": TOKEN, "NO_COLOR": "1"}
    os.write(keyboard, typed.encode())
    command = [server.binary, "review"]
    subprocess.run(command, env=env, stdin=terminal, stdout=terminal, timeout=60, check=True)
    printed = os.read(keyboard, 65536).decode()
    os.close(terminal)
    os.close(keyboard)
    return printed


def status(server, thread):
    [request] = server.requests(thread)
    return request["calls"][0]["status"]


def test_a_wrapped_line_cannot_pass_for_a_new_one(server, thread):
    submit(server, thread, "query", {"sql": "DELETE FROM t\n--" + " " * 60 + "WHERE id = 7"})

    lines = review(server, "s\n").splitlines()

    [wrapped] = [line for line in lines if "WHERE" in line]
    assert wrapped.strip() == "↳ WHERE id = 7"
    assert max(len(line) for line in lines if "┊" in line or "↳" in line) <= COLUMNS


@pytest.mark.parametrize(
    ("tool", "key", "confirmed", "result"),
    [
        ("drop_table", "a", "y\n", "approved"),
        ("query", "1", "y\n", "approved"),
        ("query", "x", "y\n\n", "rejected"),
    ],
)
def test_a_far_reaching_choice_takes_a_confirmation(server, thread, tool, key, confirmed, result):
    submit(server, thread, tool, {"table": "orders"})

    assert "[y/N]" in review(server, f"{key}\n\nq\n")
    assert status(server, thread) == "pending"
    review(server, f"{key}\n{confirmed}")
    assert status(server, thread) == result
