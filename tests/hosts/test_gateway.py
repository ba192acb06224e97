"""The official clients and two coding agents call a third-party MCP server through the gateway."""

import json
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Queue
from urllib.error import HTTPError

import pytest
from conftest import ROOT
from gateway import Everything, Gateway, eventually
from hosts import HOSTS

from model import Model

sys.path.append(str(ROOT / "tests/interop"))
from mcp_clients import McpClient  # noqa: E402

POLICY = """
[[rules]]
name = "echoes"
tools = ["echo"]
when = "args.message != 'forbidden'"
verdict = "allow"

[[rules]]
name = "forbidden-words"
tools = ["echo"]
when = "args.message == 'forbidden'"
verdict = "deny"

[[rules]]
name = "no-environment"
tools = ["get-env"]
verdict = "deny"
"""
LONG = ("trigger-long-running-operation", {"duration": 20, "steps": 5})


def add(number):
    return "get-sum", {"a": number, "b": 0}


@pytest.fixture(scope="module")
def everything():
    server = Everything()
    yield server
    server.stop()


@pytest.fixture
def gateway(tmp_path, everything):
    gateway = Gateway(tmp_path, everything, POLICY)
    yield gateway
    gateway.stop()


def connect(name, gateway):
    return McpClient(name, {"url": gateway.address, "headers": gateway.headers})


def decide_after_five_minutes(gateway):
    """The steps are shorter than a wait, so the client is told to call again as it would be."""
    gateway.pending()
    for _ in range(10):
        gateway.advance(30)
        time.sleep(0.3)
    gateway.decide("approve")


def crash_once_the_stream_is_open(gateway):
    """The Python client ends altogether if a connection breaks before the reply has begun."""
    time.sleep(1.5)
    gateway.crash()


def play(gateway, client):
    """Takes a client through every ending of a call, and through a crash at each step."""
    assert "Echo: allowed" in client.call("echo", {"message": "allowed"})[1]
    assert "denied by policy" in client.call("echo", {"message": "forbidden"})[1]

    for number, decision, words in [
        (1, {"action": "approve"}, "The sum of 1 and 0"),
        (2, {"action": "edit", "arguments": add(20)[1]}, "(?s)The sum of 20 and 0.*edited"),
        (3, {"action": "reject", "comment": "Not today."}, "was not run.*Not today"),
    ]:
        client.begin(*add(number))
        gateway.decide(**decision)
        assert re.search(words, client.result()[1])

    with ThreadPoolExecutor() as pool:
        client.begin(*add(4))
        decided = pool.submit(decide_after_five_minutes, gateway)
        while "Call it again" in (text := client.result()[1]):
            client.begin(*add(4))
        decided.result()
    assert "The sum of 4 and 0" in text

    client.begin(*LONG)
    request = gateway.pending()
    crash_once_the_stream_is_open(gateway)
    assert client.result()[0]
    gateway.decide("approve")
    gateway.crash()
    client.begin(*LONG)
    eventually(lambda: LONG in gateway.executions)
    crash_once_the_stream_is_open(gateway)
    assert client.result()[0]
    assert "may have run" in client.call(*LONG)[1]
    gateway.advance(90)
    assert eventually(lambda: gateway.outcomes(request)) == ["unknown"]

    assert len(gateway.requests()) == 7
    assert gateway.executions == [("echo", {"message": "allowed"}), add(1), add(20), add(4), LONG]


@pytest.mark.parametrize("name", ["python", "typescript-1", "typescript-2"])
def test_an_official_client_runs_only_what_is_approved_and_only_once(name, gateway):
    with connect(name, gateway) as client:
        assert "echo" in client.tools
        assert "get-env" not in client.tools
        play(gateway, client)

        assert "timed out" in client.call(*add(5), timeout=2)[1]
        eventually(lambda: gateway.requests()[-1]["calls"][0]["status"] == "cancelled")
    assert add(5) not in gateway.executions


def test_the_server_can_ask_the_client_while_an_approved_call_runs(gateway):
    with connect("typescript-1", gateway) as client:
        client.begin("trigger-elicitation-request", {})
        gateway.decide("approve")
        assert "declined" in client.result()[1]


def test_a_task_gets_its_result_or_the_reason(gateway):
    research = ("simulate-research-query", {"topic": "refunds"})
    with connect("typescript-1", gateway) as client:
        client.begin(*research, as_task=True)
        gateway.decide("reject", comment="Not today.")
        assert "Not today." in client.result()[1]

        client.begin(*research, as_task=True)
        gateway.pending()
        gateway.advance(300)
        request = gateway.decide("approve")
        assert "Research Report" in client.result()[1]

    assert eventually(lambda: gateway.outcomes(request)) == ["succeeded"]
    assert gateway.executions == [research]


class CodingAgent:
    """A coding agent with the verbs of `McpClient`. Its model waits to be told the next call."""

    def __init__(self, name, gateway, home):
        self.next_calls, self.requests = Queue(), Queue()
        self.model = Model([self.take_turn] * 100)
        home.mkdir()
        self.host = HOSTS[name](home, home, self.model)
        self.host.prepare()
        self.host.add_mcp_server(gateway.address, gateway.headers)

    def __enter__(self):
        self.process = self.host.start()
        self.tools = re.findall(r'"name": "(mcp_[^"]*)"', json.dumps(self.next_request()["tools"]))
        return self

    def __exit__(self, *_):
        self.next_calls.put(None)
        self.process.kill()
        self.process.wait()
        self.model.shutdown()

    def take_turn(self, request):
        self.requests.put(request)
        return self.next_calls.get()

    def next_request(self):
        return self.requests.get(timeout=120)

    def begin(self, tool, arguments):
        [name] = [name for name in self.tools if name.endswith(tool)]
        self.next_calls.put((name, arguments))

    def result(self):
        request = self.next_request()
        turns = [
            it for it in request.get("messages") or request["contents"] if it["role"] == "user"
        ]
        told = json.dumps(turns[-1])
        return bool(re.search(r'"is_error": true|"error":', told)), told

    def call(self, *call):
        self.begin(*call)
        return self.result()


@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_a_coding_agent_runs_only_what_is_approved_and_only_once(name, gateway, tmp_path):
    with CodingAgent(name, gateway, tmp_path / "home") as agent:
        assert agent.tools
        assert not [tool for tool in agent.tools if "get-env" in tool]
        play(gateway, agent)

        agent.begin(*add(5))
        request = gateway.pending()
        agent.process.send_signal(signal.SIGINT)
        agent.process.wait(60)

    with suppress(HTTPError):
        gateway.call(f"requests/{request['id']}/decisions", {"rest": {"action": "approve"}})
    time.sleep(2)
    assert add(5) not in gateway.executions
