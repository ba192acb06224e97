"""Each real coding agent, on a scripted model, behind the hook that `sayso hook install` wrote."""

import json
import os
import subprocess
import time

import pytest
from conftest import BINARY
from hosts import HOSTS, PROMPT

from model import Model


def step(name):
    """A command that policy asks about, and that leaves its name if it runs."""
    return f"echo {name} >> ran && node --version"


class Session:
    def __init__(self, name, server, folder, binary=BINARY):
        self.name, self.server, self.kind = name, server, HOSTS[name]
        self.home, self.project = folder / "home", folder / "home/project"
        self.project.mkdir(parents=True)
        server.connect(self.home)
        subprocess.run([binary, "hook", "install", name], env={"HOME": str(self.home)}, check=True)

    def run(self, calls, answers=None):
        """Returns the names of the steps that ran. `answers` has a decision for some of them."""
        self.model = Model(calls)
        host = self.kind(self.home, self.project, self.model)
        host.prepare()
        deadline = time.monotonic() + 180
        with host.start() as process:
            while process.poll() is None and time.monotonic() < deadline:
                if answers:
                    self.answer(answers)
                time.sleep(0.1)
            process.kill()
        self.model.shutdown()
        assert self.model.heard, f"{self.name} never called the model"
        ran = self.project / "ran"
        return ran.read_text().split() if ran.exists() else []

    def answer(self, answers):
        for request in self.server.call("requests?status=pending")["items"]:
            [call] = request["calls"]
            answer = answers.get(call["arguments"].get("command", "").split()[1])
            if answer == "edit":
                arguments = call["arguments"] | {"command": step("edited")}
                edit = {call["id"]: {"action": "edit", "arguments": arguments}}
                self.server.call(f"requests/{request['id']}/decisions", {"decisions": edit})
            elif answer:
                action = "approve" if answer == "approve" else "reject"
                rest = {"action": action, "comment": f"A comment on {answer}"}
                body = {"rest": rest, "stop": answer == "stop"}
                self.server.call(f"requests/{request['id']}/decisions", body)

    def was_told(self, words):
        return words in json.dumps(self.model.heard)


@pytest.mark.parametrize("name", HOSTS)
def test_only_what_is_allowed_or_approved_runs(name, server, tmp_path):
    session = Session(name, server, tmp_path)
    shell, write = session.kind.shell, session.kind.write
    (session.project / ".env").write_text("a-made-up-credential")
    calls = [
        shell("echo allowed >> ran"),
        write(session.project / "new.txt"),
        write(session.home / ".sayso/key.json"),
        shell("cat .env"),
        shell(step("approved") + " && env > variables"),
        *(shell(step(it)) for it in ["rejected", "original", "unanswered", "stopped"]),
        shell("echo after-the-stop >> ran"),
    ]
    answers = {"approved": "approve", "rejected": "reject", "original": "edit", "stopped": "stop"}

    assert session.run(calls, answers) == ["allowed", "approved", "edited"]

    assert (session.project / "new.txt").read_text() == "new\n"
    key = json.loads((session.home / ".sayso/key.json").read_text())
    assert key["secret"] not in (session.project / "variables").read_text()
    assert not session.was_told("a-made-up-credential")
    for words in [
        "A comment on reject",
        "expired before anyone approved",
        "no use for credentials",
    ]:
        assert session.was_told(words)
    assert session.was_told("modified by a hook" if name == "gemini" else "A reviewer edited the")
    # A host may write its transcript a moment after its first call.
    last = server.call("requests?order=desc")["items"][0]
    assert last["requested_by"] == "developer@example.com"
    assert last["calls"][0]["workspace"] == str(session.project)
    assert (PROMPT in last["summary"]) == (name != "copilot")


@pytest.mark.parametrize("name", HOSTS)
def test_nothing_runs_while_the_server_is_down(name, server, tmp_path):
    session = Session(name, server, tmp_path)
    server.stop()

    assert session.run([session.kind.shell("echo allowed >> ran")]) == []
    assert session.was_told("cannot reach sayso")


@pytest.mark.parametrize("name", HOSTS)
def test_nothing_runs_once_the_binary_is_gone(name, server, tmp_path):
    binary = tmp_path / "sayso"
    subprocess.run(["cp", BINARY, binary], check=True)
    session = Session(name, server, tmp_path, binary)
    os.remove(binary)

    assert session.run([session.kind.shell("echo allowed >> ran")]) == []
    assert not session.model.calls


@pytest.mark.parametrize("name", ["codex", "gemini", "copilot"])
def test_the_hook_for_claude_blocks_under_another_host(name, server, tmp_path):
    session = Session(name, server, tmp_path)
    [settings] = (session.home / f".{name}").rglob("*.json")
    settings.write_text(settings.read_text().replace(f" hook {name} ", " hook claude "))

    assert session.run([session.kind.shell("echo allowed >> ran")]) == []
    assert not session.model.calls


def test_an_edit_of_claudes_monitor_is_what_runs(server, tmp_path):
    session = Session("claude", server, tmp_path)
    monitor = {"command": step("original"), "description": "A step", "timeout_ms": 5000}
    calls = [("Monitor", monitor), session.kind.shell("sleep 3")]

    assert session.run(calls, {"original": "edit"}) == ["edited"]
