"""The official MCP clients call a server on the official SDK, through `sayso mcp`."""

import asyncio
import base64
import json
import re
import secrets
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from mcp import Client, MCPError, StdioServerParameters

SUPPORT = Path(__file__).parent / "support"
PAGE = Path(__file__).parents[2] / "docs/frameworks/mcp.md"
CLIENTS = {
    "python": "2026-07-28",
    "python-legacy": "2025-11-25",
    "typescript-1": "2025-11-25",
    "typescript-2": "2025-11-25",
    "typescript-2-newest": "2026-07-28",
}
PATIENCE = 90
APPROVE = {"action": "approve"}


class Shop:
    """The server behind its gate, and the person who decides."""

    def __init__(self, binary, folder, url, secret, token):
        self.url, self.token, self.log = url, token, folder / "executions"
        self.log.touch()
        self.server = {
            "command": str(binary),
            "args": ["mcp", "--", sys.executable, str(SUPPORT / "mcp_shop.py"), str(self.log)],
            "env": {"SAYSO_URL": url, "SAYSO_AGENT": "shop", "SAYSO_SECRET": secret},
        }

    def executions(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def api(self, path, body=None):
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        request = Request(f"{self.url}/admin/v1{path}", body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def decide(self, decisions):
        deadline = time.monotonic() + PATIENCE
        for decision in decisions:
            while not (pending := self.api("/requests?status=pending")["items"]):
                assert time.monotonic() < deadline, "nothing was asked"
                time.sleep(0.05)
            self.api(f"/requests/{pending[0]['id']}/decisions", {"decisions": {"0": decision}})

    def call(self, client, calls, decisions):
        with ThreadPoolExecutor() as pool:
            decided = pool.submit(self.decide, decisions)
            if client.startswith("python"):
                results = asyncio.run(self.call_from_python(client, calls))
            else:
                job = json.dumps({"server": self.server, "calls": calls})
                command = ["node", SUPPORT / "mcp-client.js", client, job]
                results = json.loads(subprocess.check_output(command, timeout=PATIENCE))
            decided.result()
        return [
            (bool(result.get("isError")), " ".join(block["text"] for block in result["content"]))
            for result in results
        ]

    async def call_from_python(self, name, calls):
        mode = "legacy" if name == "python-legacy" else "auto"
        server = StdioServerParameters(**self.server)
        async with Client(server, mode=mode, read_timeout_seconds=PATIENCE) as client:
            return [(await client.call_tool(*call)).model_dump(by_alias=True) for call in calls]


@pytest.fixture
def shop(binary, tmp_path):
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    token = secrets.token_hex(32)
    documented = re.search(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    (tmp_path / "sayso.toml").write_text(f"""
        listen = "127.0.0.1:0"
        people = [{{ email = "mia@example.com", tier = "manager" }}]
        tokens.mia = {{ token = "{token}", scopes = ["read", "decide"], person = "mia@example.com" }}
        {documented}
    """)
    with subprocess.Popen(
        [binary, "serve"], cwd=tmp_path, env={"SHOP_SECRET": secret}, stdout=subprocess.PIPE
    ) as server:
        yield Shop(binary, tmp_path, server.stdout.readline().decode().split()[-1], secret, token)
        server.terminate()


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
            APPROVE,
            {"action": "reject", "comment": "Keep them."},
            {"action": "edit", "arguments": {"order": 2**53 + 1, "amount": 250}},
        ],
    )

    assert (looked_up, refunded) == ((False, "get_order done"), (False, "issue_refund done"))
    assert deleted[0]
    assert re.search("was not run.*Keep them", deleted[1])
    assert not edited[0]
    assert re.match("issue_refund done.*edited.*250", edited[1])
    assert shop.executions() == [
        ["get_order", {"order": 1}, revision],
        ["issue_refund", {"order": 2, "amount": 400}, revision],
        ["issue_refund", {"order": 2**53 + 1, "amount": 250}, revision],
    ]


@pytest.mark.parametrize("client", ["python", "typescript-2-newest"])
def test_a_continuation_is_not_asked_about_again(shop, client):
    edit = {"action": "edit", "arguments": {"order": 2}}
    [(is_error, _)] = shop.call(client, [("ship", {"order": 1})], [edit])

    assert not is_error
    assert shop.executions() == [["ship", {"order": 2}, "2026-07-28"]]
    assert len(shop.api("/requests")["items"]) == 1


def test_a_client_that_times_out_withdraws_its_call(shop):
    async def give_up():
        async with Client(StdioServerParameters(**shop.server)) as client:
            with pytest.raises(MCPError, match="timed out"):
                await client.call_tool("delete_customer", {"customer": 3}, read_timeout_seconds=3)
            async with asyncio.timeout(PATIENCE):
                while not (decided := shop.api("/requests?status=decided")["items"]):
                    await asyncio.sleep(0.05)
            return decided

    [request] = asyncio.run(give_up())

    assert request["calls"][0]["status"] == "cancelled"
    assert shop.executions() == []


def test_the_draft_holds_every_tool(binary, shop):
    command = [binary, "mcp", "--print-tools", "--trust-hints", *shop.server["args"][1:]]
    draft = tomllib.loads(subprocess.check_output(command, env={}, text=True, timeout=PATIENCE))

    assert {name: tool["effect"] for name, tool in draft["tools"].items()} == {
        "get_order": "read",
        "issue_refund": "write",
        "delete_customer": "destructive",
        "ship": "write",
    }
