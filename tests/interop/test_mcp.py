"""The official MCP clients call a server on the official SDK, through both gates."""

import json
import re
import socket
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from mcp_clients import SUPPORT, McpClient
from servers import APPROVE, REJECT, SECRET, Server, edit, eventually, free_port

PAGE = Path(__file__).parents[2] / "docs/frameworks/mcp.md"
CLIENTS = {
    "python": "2026-07-28",
    "python-legacy": "2025-11-25",
    "typescript-1": "2025-11-25",
    "typescript-2": "2025-11-25",
    "typescript-2-newest": "2026-07-28",
}
SHOP = [sys.executable, str(SUPPORT / "mcp_shop.py")]


class Shop:
    """The server behind one of the gates."""

    def __init__(self, sayso, thread, gate):
        self.log = sayso.folder / "executions"
        self.log.write_text("")
        settings = {"URL": sayso.url, "AGENT": "shop", "SECRET": SECRET, "THREAD": thread}
        self.server = {
            "stdio": {
                "command": str(sayso.binary),
                "args": ["mcp", "--", *SHOP, str(self.log)],
                "env": {f"SAYSO_{name}": value for name, value in settings.items()},
            },
            "http": {
                "url": f"{sayso.url}/mcp/shop",
                "headers": {"Authorization": f"Bearer {SECRET}", "Sayso-Thread": thread},
            },
        }[gate]

    def executions(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


def is_open(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def sayso(binary, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("mcp"), free_port()
    documented = "".join(re.findall(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL))
    config = re.sub(r'env = "\w+"', 'env = "SAYSO_SECRET"', documented)
    config = config.replace("https://shop.example.com", f"http://127.0.0.1:{port}")
    with subprocess.Popen([*SHOP, folder / "executions", str(port)]) as shop:
        try:
            eventually(lambda: is_open(port))
            with Server(binary, folder, config) as server:
                yield server
        finally:
            shop.kill()


@pytest.fixture(params=["stdio", "http"])
def shop(sayso, thread, request):
    return Shop(sayso, thread, request.param)


@pytest.mark.parametrize(("name", "revision"), CLIENTS.items())
def test_only_what_was_approved_runs(sayso, thread, shop, name, revision):
    with McpClient(name, shop.server) as client:

        def decided(tool, arguments, decision):
            client.begin(tool, arguments)
            sayso.decide(thread, **{tool: decision})
            return client.result()

        looked_up = client.call("get_order", {"order": 1})
        refunded = decided("issue_refund", {"order": 2, "amount": 400}, APPROVE)
        deleted = decided("delete_customer", {"customer": 3}, REJECT)
        edited = decided(
            "issue_refund", {"order": 4, "amount": 900}, edit(order=2**53 + 1, amount=250)
        )

    assert (looked_up, refunded) == ((False, "get_order done"), (False, "issue_refund done"))
    assert deleted[0]
    assert re.search("was not run.*Ask the customer first", deleted[1])
    assert not edited[0]
    assert re.match("issue_refund done.*edited.*250", edited[1])
    assert shop.executions() == [
        ["get_order", {"order": 1}, revision],
        ["issue_refund", {"order": 2, "amount": 400}, revision],
        ["issue_refund", {"order": 2**53 + 1, "amount": 250}, revision],
    ]


@pytest.mark.parametrize("name", ["python", "typescript-2-newest"])
def test_a_continuation_is_not_asked_about_again(sayso, thread, shop, name):
    with McpClient(name, shop.server) as client:
        client.begin("ship", {"order": 1})
        sayso.decide(thread, ship=edit(order=2))
        is_error, _ = client.result()

    assert not is_error
    assert shop.executions() == [["ship", {"order": 2}, "2026-07-28"]]
    assert sayso.outcomes(thread) == [("succeeded", None)]


@pytest.mark.parametrize("name", ["python", "typescript-1", "typescript-2-newest"])
def test_a_client_that_times_out_withdraws_its_call(sayso, thread, shop, name):
    with McpClient(name, shop.server) as client:
        client.call("get_order", {"order": 1})
        assert "timed out" in client.call("delete_customer", {"customer": 3}, timeout=3)[1]

        eventually(lambda: sayso.requests(thread)[-1]["calls"][0]["status"] == "cancelled")

    assert [tool for tool, *_ in shop.executions()] == ["get_order"]


def test_the_draft_holds_every_tool(binary, tmp_path):
    command = [binary, "mcp", "--print-tools", "--trust-hints", "--", *SHOP, tmp_path / "log"]
    draft = tomllib.loads(subprocess.check_output(command, env={}, text=True, timeout=90))

    assert {name: tool["effect"] for name, tool in draft["tools"].items()} == {
        "get_order": "read",
        "issue_refund": "write",
        "delete_customer": "destructive",
        "ship": "write",
    }
