"""What the gateway takes and returns."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Required, Self, TypedDict

Outcome = Literal["succeeded", "failed", "unknown"]


class _SharedHints(TypedDict, total=False):
    reason: str
    effect: Literal["read", "write", "destructive"]
    risk: Literal["low", "medium", "high", "critical"]
    schema: Mapping[str, Any]


class Hints(_SharedHints, total=False):
    annotations: Mapping[str, Any]


class GateHints(_SharedHints, total=False):
    annotations: Mapping[str, Any] | Callable[[dict[str, Any]], Mapping[str, Any]]
    """Or a function of the call's arguments that gives them."""


class NewCall(Hints, total=False):
    tool: Required[str]
    id: str
    arguments: Mapping[str, Any] | str
    editable: bool


class Context(TypedDict, total=False):
    summary: str
    thread: str
    run: str
    parent_run: str
    tenant: str
    requested_by: str
    expires_in: int
    annotations: Mapping[str, Any]
    """For each call that has none of its own."""


class Submission(Context, total=False):
    pause: Any
    """A framework's own pause, in place of calls."""
    call_annotations: Mapping[str, Mapping[str, Any]]
    """By the id of a call of the pause, its annotations."""
    callback: bool
    state: Any
    key: str
    """The idempotency key. Random by default."""


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any] = field(repr=False)
    status: Literal["pending", "approved", "rejected", "expired", "cancelled", "withdrawn"]
    edited: bool
    via: str | None
    by: list[str]
    comment: str | None
    message: str | None
    question: str | None = None
    """Set if a reviewer sent the call back, as `rejected`. Answer it in a new call's `reason`."""

    @property
    def approved(self) -> bool:
        return self.status == "approved"


@dataclass(frozen=True)
class Request:
    id: str
    status: Literal["pending", "decided"]
    stop: bool
    expires_at: datetime
    calls: list[Call]
    thread: str | None
    state: Any = field(repr=False)
    resume: Any = field(repr=False)
    """For a decided `pause`: the value to hand back to the framework."""
    raw: dict[str, Any] = field(repr=False)
    """Every field, as the gateway sent it."""

    @classmethod
    def parse(cls, raw: dict[str, Any]) -> Self:
        names = [member.name for member in dataclasses.fields(Call) if member.name != "question"]
        # A callback that was queued before the server's upgrade has no `question`.
        calls = [
            Call(**{name: call[name] for name in names}, question=call.get("question"))
            for call in raw["calls"]
        ]
        return cls(
            id=raw["id"],
            status=raw["status"],
            stop=raw["stop"],
            expires_at=datetime.fromisoformat(raw["expires_at"]),
            calls=calls,
            thread=raw.get("thread"),
            state=raw.get("state"),
            resume=raw.get("resume"),
            raw=raw,
        )


@dataclass(frozen=True)
class Claim:
    """The one right to run a call. Neither field is masked, so keep them out of logs."""

    arguments: dict[str, Any] = field(repr=False)
    receipt: str | None = field(repr=False)
