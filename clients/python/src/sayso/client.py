"""The blocking and the asyncio client."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import ParamSpec, TypeVar, Unpack

from ._callbacks import Callbacks
from ._gate import Gate
from ._gateway import Gateway
from ._steps import Runner
from .models import Claim, Context, GateHints, NewCall, Outcome, Request, Submission

P = ParamSpec("P")
R = TypeVar("R")


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        agent: str | None = None,
        secret: str | None = None,
        *,
        retry_for: float = 30,
    ) -> None:
        """Settings default to SAYSO_URL, SAYSO_AGENT and SAYSO_SECRET. `retry_for` is seconds."""
        self._gateway = Gateway(
            url or os.environ.get("SAYSO_URL") or "http://127.0.0.1:8470",
            agent or _setting("SAYSO_AGENT"),
            secret or _setting("SAYSO_SECRET"),
            retry_for,
        )
        self._callbacks = Callbacks(self._gateway)
        self._runner = Runner()

    def gate(
        self,
        tool: str | None = None,
        *,
        skip: Collection[str] = (),
        timeout: float | None = None,
        context: Callable[[], Context] | None = None,
        **hints: Unpack[GateHints],
    ) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """Makes any callable, sync or async, run only when approved, with the approved arguments.

        Parameters in `skip` are passed on without being shown. `context` is called for each call.
        """
        if callable(tool):
            raise TypeError("write @sayso.gate(), with parentheses")
        return Gate(self._gateway, self._runner, tool, skip, timeout, context, hints).wrap

    def verify(self, body: bytes | str, headers: Mapping[str, str]) -> Request:
        """Checks a callback's signature. A repeat passes too: to resume, use `receive`."""
        return self._callbacks.verify(body, headers)


class Sayso(BaseClient):
    """The blocking client. Threads may share one."""

    def submit(
        self, calls: Sequence[NewCall] | None = None, **fields: Unpack[Submission]
    ) -> Request:
        """Submits calls, or a framework's `pause`, and returns at once."""
        return self._runner.block(self._gateway.submit(calls, fields))

    def ask(
        self,
        calls: Sequence[NewCall] | None = None,
        *,
        timeout: float | None = None,
        **fields: Unpack[Submission],
    ) -> Request:
        """Submits with no callback, and waits. Cancels the request if the wait ends early."""
        return self._runner.block(self._gateway.ask(calls, fields, timeout))

    def get(self, request: Request | str) -> Request:
        """Reads a request as it stands."""
        return self._runner.block(self._gateway.get(_id(request)))

    def wait(self, request: Request | str, timeout: float | None = None) -> Request:
        """Returns the decided request, or raises `StillPending` and leaves it open."""
        return self._runner.block(self._gateway.wait(request, timeout))

    def cancel(self, request: Request | str) -> Request:
        """Cancels pending calls, and withdraws unclaimed approvals."""
        return self._runner.block(self._gateway.cancel(_id(request)))

    def cancel_all(self, *, run: str | None = None, thread: str | None = None) -> list[str]:
        """Cancels the open requests of a run or of a thread, and returns their ids."""
        return self._runner.block(self._gateway.cancel_all(run, thread))

    def claim(self, request: Request | str, call_id: str) -> Claim:
        """Takes the one right to run an approved call, or raises `Refused`."""
        return self._runner.block(self._gateway.claim(_id(request), call_id))

    def report(
        self, request: Request | str, call_id: str, status: Outcome, detail: str | None = None
    ) -> None:
        """Says what became of an approved call."""
        return self._runner.block(self._gateway.report(_id(request), call_id, status, detail))

    def receive(
        self,
        body: bytes | str,
        headers: Mapping[str, str],
        *,
        is_new: Callable[[str], bool] | None = None,
    ) -> Request | None:
        """Verifies a callback and claims its approved calls. Returns None for a repeat.

        With no approved call it claims the resume itself, or asks `is_new(request_id)` if given.
        """
        return self._runner.block(self._callbacks.receive(body, headers, is_new))


class AsyncSayso(BaseClient):
    """`Sayso` for asyncio, with the same methods."""

    async def submit(
        self, calls: Sequence[NewCall] | None = None, **fields: Unpack[Submission]
    ) -> Request:
        return await self._runner.run(self._gateway.submit(calls, fields))

    async def ask(
        self,
        calls: Sequence[NewCall] | None = None,
        *,
        timeout: float | None = None,
        **fields: Unpack[Submission],
    ) -> Request:
        return await self._runner.run(self._gateway.ask(calls, fields, timeout))

    async def get(self, request: Request | str) -> Request:
        return await self._runner.run(self._gateway.get(_id(request)))

    async def wait(self, request: Request | str, timeout: float | None = None) -> Request:
        return await self._runner.run(self._gateway.wait(request, timeout))

    async def cancel(self, request: Request | str) -> Request:
        return await self._runner.run(self._gateway.cancel(_id(request)))

    async def cancel_all(self, *, run: str | None = None, thread: str | None = None) -> list[str]:
        return await self._runner.run(self._gateway.cancel_all(run, thread))

    async def claim(self, request: Request | str, call_id: str) -> Claim:
        return await self._runner.run(self._gateway.claim(_id(request), call_id))

    async def report(
        self, request: Request | str, call_id: str, status: Outcome, detail: str | None = None
    ) -> None:
        return await self._runner.run(self._gateway.report(_id(request), call_id, status, detail))

    async def receive(
        self,
        body: bytes | str,
        headers: Mapping[str, str],
        *,
        is_new: Callable[[str], bool] | None = None,
    ) -> Request | None:
        return await self._runner.run(self._callbacks.receive(body, headers, is_new))


def _id(request: Request | str) -> str:
    return request if isinstance(request, str) else request.id


def _setting(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise ValueError(f"set {name}, or pass it to the client")
