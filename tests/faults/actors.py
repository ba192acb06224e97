"""An agent, reviewers and Slack's side of a click. Each notes what it saw."""

import asyncio
import hmac
import itertools
import json
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlencode

import httptools
from seen import statuses
from settings import AGENT_SECRET, CHANNEL, OPERATOR, PEOPLE, SLACK_SECRET, TOKENS
from standardwebhooks import Webhook

WEBHOOK = Webhook(AGENT_SECRET)
EVENTS = {"approve": "approved", "reject": "rejected"}
RETRY_SECONDS = 0.3
# Slack's refusals follow the acknowledgement, so a kill this soon after it can swallow one.
WHISPER_SECONDS = 1
# After this long, sayso acknowledges a press whether or not it is stored.
ACKNOWLEDGED_ANYWAY_SECONDS = 2


class Surprise(Exception):
    """A reply that the API does not promise."""


@dataclass
class Reply:
    status: int = 0
    body: bytes = b""
    is_whole: bool = False

    def on_body(self, chunk):
        self.body += chunk

    def on_message_complete(self):
        self.is_whole = True

    def json(self):
        return json.loads(self.body)


async def exchange(replica, method, path, headers, body=""):
    """None if no whole reply came. Not httpx, which would take more CPU than the replicas do."""
    headers = {"host": "127.0.0.1", "connection": "close", "content-length": len(body), **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", replica.port)
        try:
            writer.write(f"{method} {path} HTTP/1.1\r\n{head}\r\n{body}".encode())
            received = await reader.read()
        finally:
            writer.close()
    except OSError:
        return None
    reply = Reply()
    parser = httptools.HttpResponseParser(reply)
    parser.feed_data(received)
    reply.status = parser.get_status_code()
    return reply if reply.is_whole else None


async def eventually(probe, patience):
    deadline = time.monotonic() + patience
    while not (found := probe()) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
    return found


class Clients:
    """`at` picks a replica, and each retry goes to the next."""

    def __init__(self, replicas, slack, stand_ins, seen, agent="shop"):
        self.agent = agent
        self.replicas, self.slack, self.stand_ins, self.seen = replicas, slack, stand_ins, seen
        self.click_ids = map(str, itertools.count())
        self.buttons = []

    def replica(self, at):
        return self.replicas[at % len(self.replicas)]

    async def insist(self, at, attempt, expected):
        for turn in itertools.count(at):
            reply = await attempt(turn)
            if reply and reply.status in expected:
                return reply
            if reply and reply.status not in (429, 503):
                raise Surprise(f"HTTP {reply.status}: {reply.body.decode()}")
            self.seen.count(f"client: {reply.status if reply else 'no reply'}")
            await asyncio.sleep(RETRY_SECONDS)

    async def as_agent(self, at, method, path, webhook_id, body, expected):
        text = json.dumps(body) if body else ""

        def attempt(turn):
            now = datetime.now(UTC)
            headers = {
                "webhook-id": webhook_id,
                "webhook-timestamp": int(now.timestamp()),
                "webhook-signature": WEBHOOK.sign(webhook_id, now, text),
            }
            route = f"/v1/agents/{self.agent}{path}"
            return exchange(self.replica(turn), method, route, headers, text)

        return await self.insist(at, attempt, expected)

    def try_as(self, person, at, method, path, body=""):
        headers = {"authorization": f"Bearer {TOKENS[person]}"}
        return exchange(self.replica(at), method, f"/admin/v1{path}", headers, body)

    async def as_operator(self, at, method, path):
        reply = await self.insist(at, lambda it: self.try_as(OPERATOR, it, method, path), [200])
        return reply.json()

    def note(self, request):
        settled = {call: it for call, it in statuses(request).items() if it != "pending"}
        if settled:
            self.seen.readings.append({"request": request["id"], "statuses": settled})
        return request

    async def submit(self, at, key, pause):
        request = (await self.as_agent(at, "POST", "/requests", key, pause, [200, 201])).json()
        self.seen.accepted.append(
            {
                "key": key,
                "request": request["id"],
                "calls": {call["id"]: call["arguments"] for call in pause["calls"]},
                "callback": pause["callback"],
            }
        )
        return self.note(request)

    async def read(self, at, id, wait=0):
        path = f"/requests/{id}?wait={wait}"
        reply = await self.as_agent(at, "GET", path, f"get:{id}", None, [200, 404])
        return self.note(reply.json()) if reply.status == 200 else None

    async def wait(self, at, id):
        while (request := await self.read(at, id, wait=30)) and request["status"] == "pending":
            pass
        return request

    async def cancel(self, at, id, by):
        path = f"/requests/{id}/cancel"
        if by == "agent":
            request = (await self.as_agent(at, "POST", path, f"cancel:{id}", None, [200])).json()
        else:
            request = await self.as_operator(at, "POST", path)
        self.seen.cancels.append({"request": id, "by": by})
        self.note(request)

    async def claim(self, at, id, call, claimant):
        path, body = f"/requests/{id}/claim", {"call": call, "claimant": claimant}
        reply = await self.as_agent(at, "POST", path, f"claim:{id}", body, [200, 409])
        won, arguments = reply.status == 200, reply.json().get("arguments")
        self.seen.claims.append({"request": id, **body, "won": won, "arguments": arguments})

    def begin_click(self, at, id, call, person, action, surface):
        click = {
            "request": id,
            "call": call,
            "person": person,
            "event": EVENTS[action],
            "surface": surface,
            "replica": at % len(self.replicas),
            "sent": time.monotonic(),
            "answered": None,
            "heard": "unknown",
        }
        self.seen.clicks.append(click)
        return click

    async def decide(self, at, id, call, person, action):
        body = json.dumps({"decisions": {call: {"action": action}}})

        async def attempt(turn):
            click = self.begin_click(turn, id, call, person, action, "api")
            reply = await self.try_as(person, turn, "POST", f"/requests/{id}/decisions", body)
            if reply and reply.status in (200, 409):
                heard = "accepted" if reply.status == 200 else "refused"
                click.update(heard=heard, answered=time.monotonic())
            return reply

        await self.insist(at, attempt, [200, 409])

    async def from_slack(self, at, person, payload):
        """Slack does not repeat a click."""
        body = urlencode({"payload": json.dumps({"user": {"id": PEOPLE[person]}, **payload})})
        now = int(time.time())
        signature = hmac.new(SLACK_SECRET.encode(), f"v0:{now}:{body}".encode(), "sha256")
        headers = {
            "content-type": "application/x-www-form-urlencoded",
            "x-slack-request-timestamp": now,
            "x-slack-signature": f"v0={signature.hexdigest()}",
        }
        reply = await exchange(self.replica(at), "POST", "/slack/interactions", headers, body)
        if reply and reply.status not in (200, 429, 503):
            raise Surprise(f"HTTP {reply.status} to Slack: {reply.body.decode()}")
        return reply if reply and reply.status == 200 else None

    async def press(self, at, person, ts, value):
        """Returns the click's id if it was acknowledged."""
        click_id = next(self.click_ids)
        payload = {
            "type": "block_actions",
            "container": {"type": "message", "channel_id": CHANNEL, "message_ts": ts},
            "actions": [{"type": "button", "value": value}],
            "trigger_id": click_id,
            "response_url": f"{self.stand_ins}/respond/{click_id}",
        }
        return await self.from_slack(at, person, payload) and click_id

    async def approve_in_slack(self, at, id, person, ts, value):
        click = self.begin_click(at, id, "0", person, "approve", "slack")
        if click_id := await self.press(at, person, ts, value):
            click["answered"] = time.monotonic()
            self.buttons.append((click_id, click))

    async def open_form(self, at, person, ts, value):
        click_id = await self.press(at, person, ts, value)
        form = click_id and await eventually(lambda: self.slack.dialogs.get(click_id), 2)
        return form if form and "submit" in form else None

    async def reject_in_slack(self, at, id, person, form):
        click = self.begin_click(at, id, "0", person, "reject", "slack")
        # Without the id that Slack gives a form, a refusal is whispered and the form just closes.
        view = {**form, "id": "V0FORM", "state": {"values": {}}}
        payload = {"type": "view_submission", "view": view}
        if reply := await self.from_slack(at, person, payload):
            # An empty answer closes the form. Any other is a refusal, or says that saving failed.
            click.update(heard="unknown" if reply.body else "accepted", answered=time.monotonic())

    def hear_buttons(self):
        """Slack acknowledges every press alike: it was accepted if no whisper followed."""
        for click_id, click in self.buttons:
            kills = self.replicas[click["replica"]].killed_at
            was_cut = any(click["sent"] < at < click["answered"] + WHISPER_SECONDS for at in kills)
            is_early = click["answered"] - click["sent"] < ACKNOWLEDGED_ANYWAY_SECONDS
            if click_id not in self.slack.whispers and not was_cut and is_early:
                click["heard"] = "accepted"
