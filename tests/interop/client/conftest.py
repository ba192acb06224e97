"""The `sayso` package, as installed, against the real binary."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sayso import AsyncSayso, Sayso
from servers import SECRET, Server


@pytest.fixture(scope="session")
def server(binary, inbox, tmp_path_factory):
    config = f"""
        signing_key = "whsk_{"A" * 43}="
        rules = [
            {{ name = "lookups", tools = ["get_*"], verdict = "allow" }},
            {{ name = "low", tools = ["pay"], when = "args.line.price <= 20", verdict = "allow" }},
            {{ name = "never", tools = ["drop_*"], verdict = "deny" }},
            {{ name = "hasty", tools = ["hasty"], verdict = "ask", valid_for = "1s" }},
        ]
        agents.support = {{ secret = "{SECRET}", resume_url = "{inbox.resume_url}" }}
    """
    with Server(binary, tmp_path_factory.mktemp("sayso"), config) as server:
        yield server


class Awaited:
    """Lets the same test drive the asyncio client."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, name):
        member = getattr(self.client, name)
        if not asyncio.iscoroutinefunction(member):
            return member
        return lambda *args, **kwargs: asyncio.run(member(*args, **kwargs))


@pytest.fixture(params=["sync", "async"])
def connect(request, server):
    def connect(url=server.url, agent="support", secret=SECRET, **options):
        if request.param == "sync":
            return Sayso(url, agent, secret, **options)
        return Awaited(AsyncSayso(url, agent, secret, **options))

    return connect


@pytest.fixture
def sayso(connect):
    return connect()


@pytest.fixture
def background():
    with ThreadPoolExecutor(8) as pool:
        yield pool.submit


@pytest.fixture
def lose_replies():
    """The server handles each request whose path has this ending, but its reply is lost."""

    def lose(client, ending, times):
        lost = []

        def forward(request):
            with httpx.Client() as http:
                reply = http.send(request)
            if request.url.path.endswith(ending) and len(lost) < times:
                lost.append(reply)
                raise httpx.ReadError("connection reset")
            return httpx.Response(reply.status_code, content=reply.content)

        client._runner.transport = httpx.MockTransport(forward)
        return lost

    return lose
