"""sayso resumes Pydantic AI's AG-UI adapter by itself."""

import json
import runpy
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn
from fastapi import FastAPI, Request
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from scripted import CLOSE, ORDER, REFUND
from servers import APPROVE, REJECT, SECRET, Server, edit, eventually

EXAMPLES = Path(__file__).parents[3] / "examples/frameworks"
LOOKUP = ("call_lookup", "look_up", {})
AGAIN = ("call_again", "issue_refund", {"order": 2, "amount": 5})


@pytest.fixture
def agent():
    """An endpoint whose model streams `turns`. It notes what ran, and what the model was told."""
    seen = SimpleNamespace(turns=[], ran=[], results=None)

    async def respond(messages, _):
        turn = sum(message.kind == "response" for message in messages)
        if turn == len(seen.turns):
            parts = [part for message in messages for part in message.parts]
            results = [part for part in parts if part.part_kind == "tool-return"]
            seen.results = {part.tool_call_id: part.content for part in results}
            yield "Done."
            return
        if isinstance(seen.turns[turn], Exception):
            raise seen.turns[turn]
        yield "One moment."
        for index, (id, name, arguments) in enumerate(seen.turns[turn]):
            text = json.dumps(arguments)
            yield {index: DeltaToolCall(name, text[:9], tool_call_id=id)}
            yield {index: DeltaToolCall(json_args=text[9:])}

    agent = Agent(FunctionModel(stream_function=respond), output_type=[str, DeferredToolRequests])
    app = FastAPI()

    @agent.tool_plain(requires_approval=True)
    def issue_refund(order: int, amount: int) -> str:
        seen.ran.append(("refund", order, amount))
        return "Refunded."

    @agent.tool_plain(requires_approval=True)
    def close_account(customer: str) -> str:
        seen.ran.append(("close", customer))
        return "Closed."

    @agent.tool_plain
    def look_up() -> str:
        seen.ran.append(("look up",))
        return "Found."

    @app.post("/agent")
    async def run(request: Request):
        return await AGUIAdapter.dispatch_request(request, agent=agent)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        seen.url = f"http://127.0.0.1:{listener.getsockname()[1]}/agent"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, loop="asyncio", ws="none"))
        serving = threading.Thread(target=server.run, args=([listener],))
        serving.start()
        yield seen
        server.should_exit = True
        serving.join()


@pytest.fixture
def server(binary, agent, tmp_path, monkeypatch):
    config = (EXAMPLES / "ag_ui.toml").read_text().replace("http://127.0.0.1:8000/agent", agent.url)
    with Server(binary, tmp_path, config) as server:
        monkeypatch.setenv("SAYSO_URL", server.url)
        monkeypatch.setenv("SAYSO_AGENT", "support")
        monkeypatch.setenv("SAYSO_SECRET", SECRET)
        yield server


def start(agent, thread, *turns):
    agent.turns = turns
    example = runpy.run_path(str(EXAMPLES / "ag_ui_start.py"))
    example["start"](agent.url, thread, "Go.", "sam@example.com")


def deliveries(server, thread):
    return [request["delivery"]["status"] for request in server.requests(thread)]


def test_a_pause_and_its_follow_up_are_resumed(agent, server, thread):
    start(agent, thread, [REFUND, LOOKUP, CLOSE], [AGAIN])
    shown = {call["tool"]: call["arguments"] for call in server.pending(thread)["calls"]}
    assert shown == {tool: arguments for _, tool, arguments in (REFUND, CLOSE)}
    assert agent.ran == [("look up",)]

    server.decide(thread, issue_refund=edit(order=ORDER, amount=250), close_account=REJECT)
    follow_up = server.pending(thread)
    assert follow_up["requested_by"] == "sam@example.com"
    assert [call["arguments"] for call in follow_up["calls"]] == [AGAIN[2]]

    server.decide(thread, issue_refund=APPROVE)
    eventually(lambda: deliveries(server, thread) == ["delivered"] * 2)
    assert agent.ran == [("look up",), ("refund", ORDER, 250), ("refund", 2, 5)]
    assert REJECT["comment"] in agent.results.pop("call_close")
    assert agent.results == {
        "call_lookup": "Found.",
        "call_refund": "Refunded.",
        "call_again": "Refunded.",
    }


def test_a_run_that_fails_after_its_tool_is_unknown_and_runs_it_once(agent, server, thread):
    start(agent, thread, [REFUND], RuntimeError("The model is down"))
    server.decide(thread, issue_refund=APPROVE)
    eventually(lambda: deliveries(server, thread) == ["unknown"])
    assert agent.ran == [("refund", ORDER, 400)]
