"""The agents in examples/frameworks, on their real frameworks and the real sayso."""

import importlib.util
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from langchain.agents.middleware import HumanInTheLoopMiddleware
from scripted import IN_TURN, ORDER, TOGETHER, LangChainModel, openai_model, pydantic_model
from servers import APPROVE, REJECT, SECRET, Server, edit
from standardwebhooks import Webhook

ROOT = Path(__file__).parents[3]
EXAMPLES = {
    "batched": ("langchain", "langchain_agent.py"),
    "per_call": ("langchain", "langchain_agent.py"),
    "openai": ("openai-agents", "openai_agent.py"),
    "pydantic": ("pydantic-ai", "pydantic_agent.py"),
}
REFUNDED, CLOSED = ("refund", ORDER, 400), ("close", "c7")


@pytest.fixture(scope="module")
def server(binary, inbox, tmp_path_factory):
    config = """
        rules = [
            { name = "hasty", agents = ["hasty-*"], verdict = "ask", expires = "1s" },
        ]
    """
    for name, (format, _) in EXAMPLES.items():
        for agent in (name, f"hasty-{name}"):
            config += f"""
                [agents.{agent}]
                secret = "{SECRET}"
                format = "{format}"
                resume_url = "{inbox.resume_url}"
            """
    with Server(binary, tmp_path_factory.mktemp("sayso"), config) as server:
        yield server


class Example:
    """Loads an example as workers of one application, and collects what they print."""

    def __init__(self, name, monkeypatch, thread):
        self.name, self.patch, self.thread = name, monkeypatch, thread
        self.ran, self.answers, self.saver = [], [], None

    def worker(self, turns=TOGETHER):
        format, file = EXAMPLES[self.name]
        if format == "langchain":
            model = LangChainModel(turns=turns)
            middleware = partial(HumanInTheLoopMiddleware, interrupt_mode=self.name)
            self.patch.setattr("langchain.chat_models.init_chat_model", lambda _: model)
            self.patch.setattr("langchain.agents.middleware.HumanInTheLoopMiddleware", middleware)
        spec = importlib.util.spec_from_file_location(file, ROOT / "examples/frameworks" / file)
        module = importlib.util.module_from_spec(spec)
        module.print = self.note
        spec.loader.exec_module(module)
        if format == "langchain":
            self.saver = module.agent.checkpointer = self.saver or module.agent.checkpointer
        else:
            module.agent.model = (openai_model if self.name == "openai" else pydantic_model)(turns)
        return TestClient(module.app)

    def note(self, first, *rest):
        if rest:
            self.ran.append((first, *rest))
        else:
            self.answers.append(first)

    def pause(self, turns=TOGETHER):
        worker = self.worker(turns)
        worker.post(f"/chat/{self.thread}", params={"prompt": "Go."}).raise_for_status()
        assert (self.ran, self.answers) == ([], [])
        return worker


@pytest.fixture(params=EXAMPLES)
def example(request, server, monkeypatch, thread):
    monkeypatch.setenv("SAYSO_URL", server.url)
    monkeypatch.setenv("SAYSO_AGENT", request.param)
    monkeypatch.setenv("SAYSO_SECRET", SECRET)
    return Example(request.param, monkeypatch, thread)


def deliver(worker, callback):
    body, headers = callback
    return worker.post("/resume", content=body, headers=headers).status_code


def test_one_call_is_approved_and_one_rejected(example, server, inbox, thread):
    worker = example.pause()
    shown = {call["tool"]: call["arguments"] for call in server.pending(thread)["calls"]}
    assert shown == {tool: arguments for _, tool, arguments in TOGETHER[0]}

    server.decide(thread, issue_refund=APPROVE, close_account=REJECT)
    body, headers = inbox.next(thread)
    assert deliver(worker, (body.replace(b"rejected", b"approved"), headers)) == 401
    assert deliver(worker, (body, headers)) == 200
    assert example.ran == [REFUNDED]
    [answer] = example.answers
    assert "Refunded." in answer
    assert "close_account was not run" in answer
    assert REJECT["comment"] in answer


def test_an_edit_runs_or_is_refused_where_the_framework_has_none(example, server, inbox, thread):
    worker = example.pause()
    smaller = edit(order=ORDER, amount=250)
    if example.name == "openai":
        reply = server.try_decide(thread, issue_refund=smaller, close_account=APPROVE)
        assert reply.is_client_error
        assert {call["status"] for call in server.pending(thread)["calls"]} == {"pending"}
    else:
        server.decide(thread, issue_refund=smaller, close_account=APPROVE)
        deliver(worker, inbox.next(thread))
        assert sorted(example.ran) == [CLOSED, ("refund", ORDER, 250)]


def test_expiry_resumes_the_agent_once_and_runs_nothing(example, inbox, thread, monkeypatch):
    monkeypatch.setenv("SAYSO_AGENT", f"hasty-{example.name}")
    worker = example.pause()
    callback = inbox.next(thread)
    assert [deliver(worker, callback), deliver(worker, callback)] == [200, 200]
    assert example.ran == []
    [answer] = example.answers
    assert answer.count("was not run") == 2


def test_a_stopped_run_is_not_resumed(example, server, inbox, thread):
    worker = example.pause()
    server.decide(thread, issue_refund=REJECT, close_account=REJECT)
    body, headers = inbox.next(thread)
    # Reviewers are offered no stop on these frameworks' own pauses, so the test sets it.
    stopped = body.decode().replace('"stop":false', '"stop":true')
    now = datetime.fromtimestamp(int(headers["webhook-timestamp"]), UTC)
    signature = Webhook(SECRET).sign(headers["webhook-id"], now, stopped)
    assert deliver(worker, (stopped, headers | {"webhook-signature": signature})) == 200
    assert (example.ran, example.answers) == ([], [])


def test_a_callback_sent_twice_to_two_workers_runs_each_tool_once(example, server, inbox, thread):
    example.pause()
    inbox.fail_once.add(thread)
    server.decide(thread, issue_refund=APPROVE, close_account=APPROVE)
    assert [deliver(example.worker(), inbox.next(thread)) for _ in range(2)] == [200, 200]
    assert (sorted(example.ran), len(example.answers)) == ([CLOSED, REFUNDED], 1)


def test_a_repeat_does_not_answer_the_next_pause(example, server, inbox, thread):
    worker = example.pause(IN_TURN)
    server.decide(thread, issue_refund=APPROVE)
    first = inbox.next(thread)
    assert [deliver(worker, first), deliver(worker, first)] == [200, 200]
    assert (example.ran, len(server.requests(thread))) == ([REFUNDED], 2)

    server.decide(thread, close_account=APPROVE)
    deliver(worker, inbox.next(thread))
    assert (example.ran, len(example.answers)) == ([REFUNDED, CLOSED], 1)


@pytest.mark.parametrize(
    ("page", "file"),
    [
        *sorted(set(EXAMPLES.values())),
        ("langchain", "langgraph_server.toml"),
        ("langchain", "langgraph_start.py"),
        ("ag-ui", "ag_ui.toml"),
        ("ag-ui", "ag_ui_start.py"),
    ],
)
def test_the_manual_shows_the_file_that_runs(page, file):
    text = (ROOT / "examples/frameworks" / file).read_text()
    language = "toml" if file.endswith(".toml") else "python"
    assert f"```{language}\n{text}```\n" in (ROOT / f"docs/frameworks/{page}.md").read_text()
