"""Wraps a function so that it runs only when approved, and then once."""

import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ._arguments import Arguments
from ._gateway import Gateway
from ._steps import Runner, Steps
from .errors import NotApproved
from .models import Context, Hints, Request


@dataclass(frozen=True)
class Gate:
    gateway: Gateway
    runner: Runner
    tool: str | None
    skip: Collection[str]
    timeout: float | None
    context: Callable[[], Context] | None
    hints: Hints

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator cannot be gated: it runs after the call returns")
        tool, signature = self.tool or function.__name__, inspect.signature(function)
        if unknown := set(self.skip) - signature.parameters.keys():
            raise TypeError(f"{tool} has no parameter {min(unknown)} to skip")
        skip = {*self.skip, *{"self", "cls"}.intersection(list(signature.parameters)[:1])}

        @functools.wraps(function)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            arguments = Arguments(signature.bind(*args, **kwargs), skip)
            request, approved = self.runner.block(self._approve(tool, arguments))
            try:
                result = function(*approved.args, **approved.kwargs)
            except Exception as error:
                self.runner.block(self._report(request, error))
                raise
            self.runner.block(self._report(request))
            return result

        @functools.wraps(function)
        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            arguments = Arguments(signature.bind(*args, **kwargs), skip)
            request, approved = await self.runner.run(self._approve(tool, arguments))
            try:
                result = await function(*approved.args, **approved.kwargs)
            except Exception as error:
                await self.runner.run(self._report(request, error))
                raise
            await self.runner.run(self._report(request))
            return result

        return awaiting if inspect.iscoroutinefunction(function) else blocking

    def _approve(
        self, tool: str, arguments: Arguments
    ) -> Steps[tuple[Request, inspect.BoundArguments]]:
        asked = {"tool": tool, "arguments": arguments.shown, "schema": arguments.schema()}
        context = self.context() if self.context else {}
        request = yield from self.gateway.ask([asked | dict(self.hints)], context, self.timeout)
        call = request.calls[0]
        if not call.approved:
            raise NotApproved(call.message or f"The tool {tool} was not run.", request)
        claim = yield from self.gateway.claim(request.id, call.id)
        try:
            return request, arguments.rebind(claim.arguments)
        except Exception as error:
            yield from self.gateway.try_report(request.id, call.id, "failed", f"Not run: {error}")
            raise

    def _report(self, request: Request, error: Exception | None = None) -> Steps[None]:
        call = request.calls[0].id
        if error is None:
            return self.gateway.try_report(request.id, call, "succeeded")
        # Only the type: the text may hold secrets that sayso does not know to mask.
        return self.gateway.try_report(request.id, call, "failed", type(error).__name__)
