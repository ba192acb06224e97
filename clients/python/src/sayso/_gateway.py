"""The gateway's routes, with signing and retries."""

import logging
import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx
from standardwebhooks import Webhook

from ._json import decode, encode
from ._steps import Steps
from .errors import Refused, SaysoError, StillPending, Unavailable
from .models import Claim, Outcome, Request

T = TypeVar("T")
Calls = Sequence[Mapping[str, Any]] | None
Read = Callable[[bytes], Any]
log = logging.getLogger("sayso")

HOLD_SECONDS = 30
REPLY_SECONDS = 10


class Gateway:
    def __init__(self, url: str, agent: str, secret: str, retry_for: float) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError("sayso's URL must start with http:// or https://")
        if not secret.startswith("whsec_"):
            raise ValueError("the agent's secret must start with whsec_")
        self.agent, self.webhook, self.retry_for = agent, Webhook(secret), retry_for
        self._base = f"{url.rstrip('/')}/v1/agents/{quote(agent, safe='')}"

    def submit(self, calls: Calls, fields: Mapping[str, Any]) -> Steps[Request]:
        body: dict[str, Any] = {**fields} if calls is None else {"calls": calls, **fields}
        key = body.pop("key", None) or uuid4().hex
        # The server would answer 401, which points at the secret instead.
        if not all("!" <= letter <= "~" and letter not in ":." for letter in key):
            raise ValueError("a key is printable ASCII without spaces, ':' or '.'")
        return self._send("POST", "/requests", key, Request.parse, body)

    def get(self, request_id: str, hold: int = 0, until: float | None = None) -> Steps[Request]:
        path = f"{_path(request_id)}?wait={hold}"
        return self._send("GET", path, f"get:{request_id}", Request.parse, hold=hold, until=until)

    def wait(self, request: Request | str, timeout: float | None) -> Steps[Request]:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        if isinstance(request, str):
            until = min(deadline, time.monotonic() + self.retry_for)
            request = yield from self.get(request, until=until)
        while True:
            now = time.monotonic()
            # Keep retrying through an outage for as long as someone could still decide.
            open_for = max(0, request.expires_at.timestamp() - time.time())
            until = min(deadline, now + open_for + self.retry_for)
            hold = math.ceil(max(0, min(HOLD_SECONDS, deadline - now)))
            request = yield from self.get(request.id, hold, until)
            if request.status == "decided":
                return request
            if time.monotonic() >= deadline:
                raise StillPending(f"nobody decided {request.id} within {timeout} s")

    def ask(self, calls: Calls, fields: Mapping[str, Any], timeout: float | None) -> Steps[Request]:
        request = yield from self.submit(calls, {"callback": False, **fields})
        if request.status == "decided":
            return request
        try:
            return (yield from self.wait(request, timeout))
        except GeneratorExit:
            raise
        except BaseException:
            # Nobody will read the answer, so cancel. Try only once, since the caller is leaving.
            try:
                yield from self.cancel(request.id, until=0)
            except SaysoError as error:
                log.warning("could not cancel %s: %s", request.id, error)
            raise

    def cancel(self, request_id: str, until: float | None = None) -> Steps[Request]:
        path = f"{_path(request_id)}/cancel"
        return self._send("POST", path, f"cancel:{request_id}", Request.parse, until=until)

    def cancel_all(self, run: str | None, thread: str | None) -> Steps[list[str]]:
        body = {"run": run, "thread": thread}
        return self._send("POST", "/cancel", "cancel", lambda raw: list(raw["cancelled"]), body)

    def claim(
        self, request_id: str, call_id: str, claimant: str | None = None, read: Read = decode
    ) -> Steps[Claim]:
        def parse(raw: dict[str, Any]) -> Claim:
            return Claim(raw["arguments"], raw.get("receipt"))

        body = {"call": call_id, "claimant": claimant or uuid4().hex}
        path = f"{_path(request_id)}/claim"
        return self._send("POST", path, f"claim:{request_id}", parse, body, read=read)

    def claim_resume(self, request_id: str, claimant: str) -> Steps[None]:
        path, body = f"{_path(request_id)}/resume", {"claimant": claimant}
        return self._send("POST", path, f"resume:{request_id}", lambda _: None, body)

    def report(
        self, request_id: str, call_id: str, status: Outcome, detail: str | None
    ) -> Steps[None]:
        body = {"call": call_id, "status": status, "detail": detail}
        path = f"{_path(request_id)}/outcome"
        return self._send("POST", path, f"outcome:{request_id}", lambda _: None, body)

    def try_report(
        self, request_id: str, call_id: str, status: Outcome, detail: str | None = None
    ) -> Steps[None]:
        """Never raises: a caller who saw an error here might run the tool again."""
        try:
            yield from self.report(request_id, call_id, status, detail)
        except SaysoError as error:
            log.warning("could not report the outcome of %s: %s", request_id, error)

    def sign(self, webhook_id: str, body: str) -> dict[str, str]:
        now = datetime.now(UTC)
        return {
            "content-type": "application/json",
            "webhook-id": webhook_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self.webhook.sign(webhook_id, now, body),
        }

    def _send(
        self,
        method: str,
        path: str,
        webhook_id: str,
        parse: Callable[[Any], T],
        body: object = None,
        hold: int = 0,
        until: float | None = None,
        read: Read = decode,
    ) -> Steps[T]:
        """Every try has the same id and bytes, which makes each route safe to repeat."""
        content = "" if body is None else encode(body)
        until = time.monotonic() + self.retry_for if until is None else until
        timeout = httpx.Timeout(REPLY_SECONDS, read=REPLY_SECONDS + hold).as_dict()
        backoff = 0.1
        while True:
            delay = backoff * random.uniform(1, 2)
            try:
                reply: httpx.Response = yield httpx.Request(
                    method,
                    self._base + path,
                    content=content,
                    headers=self.sign(webhook_id, content),
                    extensions={"timeout": timeout},
                )
            except httpx.RequestError as error:
                cause = f"{type(error).__name__}: {error}"
            else:
                if reply.status_code not in (408, 429) and not reply.is_server_error:
                    return _read(reply, read, parse)
                cause = str(_refusal(reply))
                if (after := reply.headers.get("retry-after", "")).isdecimal():
                    delay += int(after)
            if time.monotonic() + delay > until:
                raise Unavailable(f"sayso is unavailable: {cause}")
            yield delay
            backoff = min(backoff * 2, 5)


def _path(request_id: str) -> str:
    return f"/requests/{quote(request_id, safe='')}"


def _read(reply: httpx.Response, read: Read, parse: Callable[[Any], T]) -> T:
    if not reply.is_success:
        raise _refusal(reply)
    try:
        return parse(None if reply.status_code == 204 else read(reply.content))
    except (ValueError, LookupError, TypeError) as error:
        raise Unavailable(f"the {reply.status_code} reply is not sayso's; check the URL") from error


def _refusal(reply: httpx.Response) -> Refused:
    try:
        problem = reply.json()
        return Refused(reply.status_code, problem["code"], problem["detail"])
    except (ValueError, LookupError, TypeError):
        return Refused(reply.status_code, "unexpected_reply", "The reply is not sayso's.")
