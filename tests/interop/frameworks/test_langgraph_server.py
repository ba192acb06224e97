"""sayso resumes a real LangGraph development server by itself."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from scripted import ORDER
from servers import APPROVE, REJECT, SECRET, Server, edit, eventually, free_port

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[2] / "examples/frameworks"
MODES = ["batched", "per_call"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("langgraph")


@pytest.fixture(scope="module")
def langgraph(folder):
    graphs = {mode: f"{HERE}/graphs.py:{mode}" for mode in MODES}
    config = {"dependencies": [str(HERE)], "graphs": graphs}
    (folder / "langgraph.json").write_text(json.dumps(config))
    port = free_port()
    command = f"-m langgraph_cli dev --host 127.0.0.1 --port {port} --no-browser --no-reload"
    process = subprocess.Popen([sys.executable, *command.split()], cwd=folder)
    with process, httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as http:

        def ready():
            assert process.poll() is None, "the LangGraph server ended"
            try:
                return http.get("/ok").is_success
            except httpx.ConnectError:
                return False

        try:
            eventually(ready, patience=180)
            yield http
        finally:
            process.kill()


@pytest.fixture(params=MODES)
def server(request, binary, langgraph, tmp_path):
    config = (EXAMPLES / "langgraph_server.toml").read_text()
    config = config.replace("2024", str(langgraph.base_url.port))
    config = config.replace('assistant_id = "agent"', f'assistant_id = "{request.param}"')
    with Server(binary, tmp_path, config) as server:
        server.graph = request.param
        yield server


def test_a_pause_and_its_follow_up_are_resumed(langgraph, folder, server, monkeypatch):
    monkeypatch.setenv("SAYSO_URL", server.url)
    monkeypatch.setenv("SAYSO_AGENT", "support")
    monkeypatch.setenv("SAYSO_SECRET", SECRET)
    start = runpy.run_path(str(EXAMPLES / "langgraph_start.py"))["start"]
    thread = start(str(langgraph.base_url), server.graph, "Go.", "sam@example.com")
    log = folder / thread
    assert not log.exists()

    server.decide(thread, issue_refund=edit(order=ORDER, amount=250), close_account=REJECT)
    follow_up = server.pending(thread)
    assert follow_up["requested_by"] == "sam@example.com"
    assert [call["arguments"] for call in follow_up["calls"]] == [{"order": 2, "amount": 5}]
    assert log.read_text() == f'["refund", {ORDER}, 250]\n'

    server.decide(thread, issue_refund=APPROVE)
    delivered = [{"status": "delivered"}] * 2
    eventually(lambda: [each["delivery"] for each in server.requests(thread)] == delivered)
    assert log.read_text() == f'["refund", {ORDER}, 250]\n["refund", 2, 5]\n'
    state = langgraph.get(f"/threads/{thread}").json()
    assert state["status"] == "idle"
    assert REJECT["comment"] in state["values"]["messages"][-1]["content"]
