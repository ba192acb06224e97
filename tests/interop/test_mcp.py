"""The official MCP clients call a server on the official SDK, through `sayso mcp`."""

import asyncio
import json
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mcp import Client, MCPError, StdioServerParameters
from servers import APPROVE, REJECT, SECRET, Server, edit, eventually

SUPPORT = Path(__file__).parent / "support"
PAGE = Path(__file__).parents[2] / "docs/frameworks/mcp.md"
CLIENTS = {
    "python": "2026-07-28",
    "python-legacy": "2025-11-25",
    "typescript-1": "2025-11-25",
    "typescript-2": "2025-11-25",
    "typescript-2-newest": "2026-07-28",
}
WAIT_LIMIT = 90


class Shop:
    """The server behind its gate, and the person who decides."""

    def __init__(self, sayso, thread):
        self.sayso, self.thread, self.log = sayso, thread, sayso.folder / thread
        self.log.touch()
        settings = {"URL": sayso.url, "AGENT": "shop", "SECRET": SECRET, "THREAD": thread}
        self.server = {
            "command": str(sayso.binary),
            "args": ["mcp", "--", sys.executable, str(SUPPORT / "mcp_shop.py"), str(self.log)],
            "env": {f"SAYSO_{name}": value for name, value in settings.items()},
        }

    def executions(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def decide(self, decisions):
        for tool, decision in decisions:
            self.sayso.decide(self.thread, **{tool: decision})

    def call(self, client, calls, decisions):
        with ThreadPoolExecutor() as pool:
            decided = pool.submit(self.decide, decisions)
            if client.startswith("python"):
                results = asyncio.run(self.call_from_python(client, calls))
            else:
                job = json.dumps({"server": self.server, "calls": calls})
                command = ["node", SUPPORT / "mcp-client.js", client, job]
                results = json.loads(subprocess.check_output(command, timeout=WAIT_LIMIT))
            decided.result()
        return [
            (bool(result.get("isError")), " ".join(block["text"] for block in result["content"]))
            for result in results
        ]

    async def call_from_python(self, name, calls):
        mode = "legacy" if name == "python-legacy" else "auto"
        server = StdioServerParameters(**self.server)
        async with Client(server, mode=mode, read_timeout_seconds=WAIT_LIMIT) as client:
            return [(await client.call_tool(*call)).model_dump(by_alias=True) for call in calls]


@pytest.fixture(scope="module")
def sayso(binary, tmp_path_factory):
    documented = re.search(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    config = documented.replace("SHOP_SECRET", "SAYSO_SECRET")
    with Server(binary, tmp_path_factory.mktemp("mcp"), config) as server:
        yield server


@pytest.fixture
def shop(sayso, thread):
    return Shop(sayso, thread)


@pytest.mark.parametrize(("client", "revision"), CLIENTS.items())
def test_only_what_was_approved_runs(shop, client, revision):
    looked_up, refunded, deleted, edited = shop.call(
        client,
        calls=[
            ("get_order", {"order": 1}),
            ("issue_refund", {"order": 2, "amount": 400}),
            ("delete_customer", {"customer": 3}),
            ("issue_refund", {"order": 4, "amount": 900}),
        ],
        decisions=[
            ("issue_refund", APPROVE),
            ("delete_customer", REJECT),
            ("issue_refund", edit(order=2**53 + 1, amount=250)),
        ],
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


@pytest.mark.parametrize("client", ["python", "typescript-2-newest"])
def test_a_continuation_is_not_asked_about_again(shop, client):
    [(is_error, _)] = shop.call(client, [("ship", {"order": 1})], [("ship", edit(order=2))])

    assert not is_error
    assert shop.executions() == [["ship", {"order": 2}, "2026-07-28"]]
    assert shop.sayso.outcomes(shop.thread) == [("succeeded", None)]


def test_a_client_that_times_out_withdraws_its_call(shop):
    async def give_up():
        async with Client(StdioServerParameters(**shop.server)) as client:
            with pytest.raises(MCPError, match="timed out"):
                await client.call_tool("delete_customer", {"customer": 3}, read_timeout_seconds=3)
            return await asyncio.to_thread(
                eventually,
                lambda: shop.sayso.list("requests", thread=shop.thread, status="decided"),
            )

    [request] = asyncio.run(give_up())

    assert request["calls"][0]["status"] == "cancelled"
    assert shop.executions() == []


def test_the_draft_holds_every_tool(binary, shop):
    command = [binary, "mcp", "--print-tools", "--trust-hints", *shop.server["args"][1:]]
    draft = tomllib.loads(subprocess.check_output(command, env={}, text=True, timeout=WAIT_LIMIT))

    assert {name: tool["effect"] for name, tool in draft["tools"].items()} == {
        "get_order": "read",
        "issue_refund": "write",
        "delete_customer": "destructive",
        "ship": "write",
    }
