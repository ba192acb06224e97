"""A minimal Slack and an agent's resume endpoint, which throttle, fail and hang."""

import asyncio
import itertools
import json
import socket
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from hashlib import sha256
from random import Random
from urllib.parse import parse_qsl

import uvicorn
from seen import statuses
from settings import AGENT_SECRET
from standardwebhooks import Webhook, WebhookVerificationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

# With "lose", the work is done and the reply is an error.
FAULTS = ["throttle", "fail", "hang", "lose"]
HANG_SECONDS = 3
# This is longer than sayso's timeout for Slack. It is rare, since it stalls later cards.
LONG_HANG_SECONDS, LONG_HANG_EVERY = 11, 4


def deal(seed, clean):
    """Each fault once among `clean` good turns, over and over, so that a short run meets all."""
    random = Random(seed)
    while True:
        yield from random.sample(FAULTS + [None] * clean, len(FAULTS) + clean)


class Slack:
    def __init__(self, seen, faults):
        self.seen, self.faults = seen, faults
        self.messages, self.cards = {}, defaultdict(list)
        # When each post arrived, and its headline.
        self.posts = []
        # By the id of the click that led to it.
        self.dialogs, self.whispers = {}, set()
        self.hangs = itertools.count(1)

    async def api(self, request):
        method, form = request.path_params["method"], dict(parse_qsl(await text_of(request)))
        if method == "views.open":
            self.dialogs[form["trigger_id"]] = json.loads(form["view"])
            return JSONResponse({"ok": True})
        if method not in ("chat.postMessage", "chat.update"):
            return JSONResponse({"ok": False, "error": "unknown_method"})
        if method == "chat.postMessage":
            self.posts.append((time.monotonic(), form["text"]))
        if fault := next(self.faults):
            self.seen.count(f"Slack: {fault}")
        if fault == "throttle":
            return Response(status_code=429, headers={"retry-after": "1"})
        if fault == "fail":
            return JSONResponse({"ok": False, "error": "internal_error"})
        if fault == "hang":
            is_long = next(self.hangs) % LONG_HANG_EVERY == 0
            await asyncio.sleep(LONG_HANG_SECONDS if is_long else HANG_SECONDS)
            return Response(status_code=504)
        reply = self.write(form)
        return Response(status_code=502) if fault == "lose" else JSONResponse(reply)

    def write(self, form):
        ts = form.get("ts", f"1800000000.{len(self.messages):06}")
        if "ts" in form and ts not in self.messages:
            return {"ok": False, "error": "message_not_found"}
        parts = list(walk(json.loads(form["blocks"])))
        words = [part["text"] for part in parts if isinstance(part.get("text"), str)]
        buttons = [part for part in parts if part["type"] == "button"]
        if "ts" not in form and words[-1].startswith("req_"):
            self.cards[words[-1]].append(ts)
        self.messages[ts] = {
            "text": "".join(words),
            "buttons": [(button["text"]["text"], button["value"]) for button in buttons],
        }
        return {"ok": True, "channel": form["channel"], "ts": ts}

    async def respond(self, request):
        self.whispers.add(request.path_params["click"])
        return Response()

    def shown(self):
        return {id: [self.messages[ts] for ts in copies] for id, copies in self.cards.items()}


def walk(blocks):
    for block in blocks:
        yield block
        yield from walk(block.get("elements", []))


async def text_of(request):
    return (await request.body()).decode()


class Agent:
    # So that the backoff between tries stays short.
    MOST_FAULTS_PER_CALLBACK = 2

    def __init__(self, seen, faults):
        self.seen, self.faults, self.tries = seen, faults, Counter()
        # By request, what to do to the replica that next calls back. That try then fails.
        self.ambushes = {}

    async def resume(self, request):
        body, id = await request.body(), request.headers["webhook-id"]
        try:
            Webhook(AGENT_SECRET).verify(body, dict(request.headers))
            is_signed = True
        except WebhookVerificationError:
            is_signed = False
        self.tries[id] += 1
        fault = next(self.faults) if self.tries[id] <= self.MOST_FAULTS_PER_CALLBACK else None
        data = json.loads(body)["data"]
        if ambush := self.ambushes.pop(data["id"], None):
            ambush(request.query_params["from"])
            fault = "fail"
        self.seen.callbacks.append(
            {
                "request": data["id"],
                "id": id,
                "digest": sha256(body).hexdigest(),
                "statuses": statuses(data),
                "is_signed": is_signed,
                "accepted": fault is None,
                "at": time.monotonic(),
            }
        )
        if fault is None:
            return Response(status_code=204)
        self.seen.count(f"agent: {fault}")
        if fault == "throttle":
            return Response(status_code=429, headers={"retry-after": "1"})
        if fault == "hang":
            await asyncio.sleep(HANG_SECONDS)
        return Response(status_code=500)


async def ignore(*_):
    return Response(status_code=204)


@asynccontextmanager
async def serving(slack, agent):
    """Gives the address of both."""
    routes = {
        "/api/{method}": slack.api,
        "/respond/{click}": slack.respond,
        "/resume": agent.resume,
        "/observe": ignore,
    }
    app = Starlette(
        routes=[Route(path, handler, methods=["POST"]) for path, handler in routes.items()],
        # A replica can be killed halfway through a body.
        exception_handlers={ClientDisconnect: ignore},
    )
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_keep_alive=600))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task
