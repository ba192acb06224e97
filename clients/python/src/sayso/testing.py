"""A stand-in for the server, for your own tests."""

from datetime import UTC, datetime
from typing import Any, Self
from uuid import uuid4

import httpx

from ._json import decode, encode
from .client import BaseClient
from .models import Request


class FakeSayso:
    """Inside its `with` block, answers for `client` at once and without a network.

    It has no policy. A tool that you gave no answer for is rejected.
    """

    def __init__(self, client: BaseClient) -> None:
        self.requests: list[Request] = []
        self.outcomes: list[tuple[str, str]] = []
        """The tool and the status of each report."""
        self._client = client
        self._answers: dict[str, dict[str, Any]] = {}
        self._resumes: list[Any] = []
        self._keys: dict[str, tuple[bytes, Request]] = {}
        self._claimants: dict[tuple[str, str], str] = {}
        self._resumers: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._outer = self._client._runner.transport
        self._client._runner.transport = httpx.MockTransport(self._serve)
        return self

    def __exit__(self, *_: object) -> None:
        self._client._runner.transport = self._outer

    def approve(self, tool: str, arguments: dict[str, Any] | None = None) -> None:
        """Approves calls of `tool`. `arguments` replace the submitted ones, as an edit does."""
        edit = {} if arguments is None else {"arguments": arguments, "edited": True}
        message = f"The tool {tool} may run: the call was approved."
        self._answers[tool] = {"status": "approved", "message": message, **edit}

    def reject(self, tool: str, comment: str | None = None, *, stop: bool = False) -> None:
        message = f"The tool {tool} was not run: the call was rejected."
        message += f' Comment: "{comment}"' if comment else ""
        self._answers[tool] = {"status": "rejected", "message": message, "comment": comment}
        self._answers[tool]["stop"] = stop

    def ask_back(self, tool: str, question: str) -> None:
        message = f'The tool {tool} was not run: the call was sent back. Question: "{question}"'
        self._answers[tool] = {
            "status": "rejected",
            "message": f"{message} Answer the question and ask again.",
            "comment": question,
            "question": question,
        }

    def expire(self, tool: str) -> None:
        message = f"The tool {tool} was not run: the call expired."
        self._answers[tool] = {"status": "expired", "message": message, "via": "expiry", "by": []}

    def resume_with(self, value: Any) -> None:
        """Queues the `resume` for the next framework pause, which the fake cannot read."""
        self._resumes.append(value)

    def callback(self, request: Request) -> tuple[bytes, dict[str, str]]:
        """The signed body and headers to post to your resume endpoint."""
        now = datetime.now(UTC).isoformat()
        body = encode({"type": "request.decided", "timestamp": now, "data": request.raw})
        return body.encode(), self._client._gateway.sign(f"msg_{request.id}", body)

    def _serve(self, http: httpx.Request) -> httpx.Response:
        # Each route has its own form of webhook-id.
        webhook_id = http.headers["webhook-id"]
        if http.url.path.endswith("/requests"):
            return self._submit(webhook_id, http.content)
        if webhook_id == "cancel":
            return httpx.Response(200, json={"cancelled": []})
        route, _, request_id = webhook_id.partition(":")
        request = next((known for known in self.requests if known.id == request_id), None)
        if request is None:
            return _problem(404, "not_found")
        if route == "cancel":
            return self._cancel(request)
        if route == "resume":
            return self._claim_resume(request, decode(http.content)["claimant"])
        if route == "get":
            return httpx.Response(200, text=encode(request.raw))
        return self._spend(route, request, decode(http.content))

    def _submit(self, key: str, content: bytes) -> httpx.Response:
        if key not in self._keys:
            raw = decode(content)
            if "pause" in raw:
                if not self._resumes:
                    raise AssertionError("call resume_with() before a pause is submitted")
                raw["resume"] = self._resumes.pop(0)
            calls = [self._decide(*each) for each in enumerate(raw.get("calls", []))]
            stops = [call.pop("stop", False) for call in calls]
            raw |= {
                "id": f"req_{uuid4().hex}",
                "agent": self._client._gateway.agent,
                "status": "decided",
                "stop": any(stops),
                "expires_at": datetime.now(UTC).isoformat(),
                "calls": calls,
            }
            self.requests.append(Request.parse(raw))
            self._keys[key] = content, self.requests[-1]
        first, request = self._keys[key]
        if first != content:
            return _problem(409, "key_reused")
        return httpx.Response(200, text=encode(request.raw))

    def _decide(self, position: int, call: dict[str, Any]) -> dict[str, Any]:
        if call["tool"] not in self._answers:
            self.reject(call["tool"], "FakeSayso has no answer for this tool.")
        arguments = call.get("arguments") or {}
        return {
            "id": str(position),
            **call,
            "arguments": decode(arguments) if isinstance(arguments, str) else arguments,
            "edited": False,
            "via": "person",
            "by": ["reviewer@example.com"],
            "comment": None,
            "question": None,
            **self._answers[call["tool"]],
        }

    def _cancel(self, request: Request) -> httpx.Response:
        for call in request.raw["calls"]:
            if call["status"] == "approved" and (request.id, call["id"]) not in self._claimants:
                message = f"The tool {call['tool']} was not run: the approval was withdrawn."
                call.update(status="withdrawn", message=message)
        return httpx.Response(200, text=encode(request.raw))

    def _claim_resume(self, request: Request, claimant: str) -> httpx.Response:
        if any(call["status"] == "approved" for call in request.raw["calls"]):
            return _problem(422, "invalid")
        if self._resumers.setdefault(request.id, claimant) != claimant:
            return _problem(409, "already_claimed")
        return httpx.Response(204)

    def _spend(self, route: str, request: Request, body: dict[str, Any]) -> httpx.Response:
        call = next((call for call in request.raw["calls"] if call["id"] == body["call"]), None)
        if call is None:
            return _problem(409, "unknown_call")
        if call["status"] != "approved":
            return _problem(409, "not_approved")
        claimant = body.get("claimant", "")
        winner = self._claimants.setdefault((request.id, call["id"]), claimant)
        if route == "outcome":
            self.outcomes.append((call["tool"], body["status"]))
            return httpx.Response(204)
        if winner != claimant:
            return _problem(409, "already_claimed")
        return httpx.Response(200, text=encode({"arguments": call["arguments"]}))


def _problem(status: int, code: str) -> httpx.Response:
    return httpx.Response(status, json={"code": code, "detail": "FakeSayso refused."})
