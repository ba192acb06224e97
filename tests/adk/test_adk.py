"""The Google ADK example, on the real package and the real sayso.

ADK needs older versions of some packages than tests/interop does, so it has its own environment.
"""

import os
import runpy
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import Content, Part
from servers import APPROVE, REJECT, SECRET, Inbox, Server, edit

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/frameworks/adk_agent.py"
# One more than a double can hold.
ORDER = 2**53 + 1
REFUND = ("issue_refund", {"order": ORDER, "amount": 400})
CLOSE = ("close_account", {"customer": "c7"})
REFUNDED, CLOSED = ("refund", ORDER, 400), ("close", "c7")


class Scripted(BaseLlm):
    """Asks for the given calls, turn by turn, and then repeats what the tools said."""

    turns: list

    async def generate_content_async(self, llm_request, stream=False):
        if self.turns:
            calls = self.turns.pop(0)
            parts = [Part.from_function_call(name=name, args=args) for name, args in calls]
        else:
            seen = [part for content in llm_request.contents for part in content.parts]
            results = [part.function_response.response for part in seen if part.function_response]
            parts = [Part(text=str(results))]
        yield LlmResponse(content=Content(role="model", parts=parts))


@pytest.fixture
def inbox():
    with Inbox() as inbox:
        threading.Thread(target=inbox.serve_forever).start()
        yield inbox
        inbox.shutdown()


@pytest.fixture
def server(inbox, tmp_path, monkeypatch):
    binary = os.environ.get("SAYSO_TEST_BINARY", ROOT / "target/debug/sayso")
    config = f"""
        [agents.support]
        secret = "{SECRET}"
        format = "google-adk"
        resume_url = "{inbox.resume_url}"
    """
    with Server(binary, tmp_path, config) as server:
        monkeypatch.setenv("SAYSO_URL", server.url)
        monkeypatch.setenv("SAYSO_AGENT", "support")
        monkeypatch.setenv("SAYSO_SECRET", SECRET)
        yield server


def pause(*turns):
    ran, answers = [], []

    def note(*words):
        (ran if len(words) > 1 else answers).append(words)

    example = runpy.run_path(str(EXAMPLE), {"print": note})
    example["agent"].model = Scripted(model="scripted", turns=list(turns))
    worker = TestClient(example["app"])
    worker.post("/chat/t", params={"prompt": "Go."}).raise_for_status()
    assert (ran, answers) == ([], [])

    def deliver(callback):
        worker.post("/resume", content=callback[0], headers=callback[1]).raise_for_status()

    return SimpleNamespace(ran=ran, answers=answers, deliver=deliver)


def test_one_call_is_approved_and_one_rejected(server, inbox):
    agent = pause([REFUND, CLOSE])
    shown = {call["tool"]: call["arguments"] for call in server.pending("t")["calls"]}
    assert shown == dict([REFUND, CLOSE])
    smaller = edit(order=ORDER, amount=1)
    assert server.try_decide("t", issue_refund=smaller, close_account=REJECT).is_client_error

    server.decide("t", issue_refund=APPROVE, close_account=REJECT)
    agent.deliver(inbox.next("t"))
    assert agent.ran == [REFUNDED]
    [(answer,)] = agent.answers
    assert "Refunded." in answer
    assert REJECT["comment"] in answer


def test_adk_itself_runs_nothing_on_a_rejection(server, inbox, monkeypatch):
    monkeypatch.setattr("google.adk.agents.LlmAgent.canonical_before_tool_callbacks", [])
    agent = pause([REFUND])
    server.decide("t", issue_refund=REJECT)
    agent.deliver(inbox.next("t"))
    [(answer,)] = agent.answers
    assert agent.ran == []
    assert "rejected" in answer
    assert REJECT["comment"] not in answer


def test_a_repeat_does_not_answer_the_next_pause(server, inbox):
    agent = pause([REFUND], [CLOSE])
    server.decide("t", issue_refund=APPROVE)
    first = inbox.next("t")
    agent.deliver(first)
    agent.deliver(first)
    assert (agent.ran, len(server.requests("t"))) == ([REFUNDED], 2)

    server.decide("t", close_account=APPROVE)
    agent.deliver(inbox.next("t"))
    assert (agent.ran, len(agent.answers)) == ([REFUNDED, CLOSED], 1)


def test_the_manual_shows_the_file_that_runs():
    page = (ROOT / "docs/frameworks/google-adk.md").read_text()
    assert f"```python\n{EXAMPLE.read_text()}```\n" in page
