"""Wraps a function so that it runs only when approved, and then once."""

import functools
import inspect
from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from typing import Any

from ._arguments import Arguments
from ._callables import kind_behind, kind_of, name_of
from ._gateway import Gateway
from ._json import decode_decimals
from ._outcome import Reporter, relaying, running_loop
from ._steps import Runner, Steps
from .errors import NotApproved
from .models import Context, GateHints


@dataclass(frozen=True)
class Gate:
    gateway: Gateway
    runner: Runner
    tool: str | None
    skip: Collection[str]
    timeout: float | None
    context: Callable[[], Context] | None
    hints: GateHints

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        tool = self.tool or name_of(function)
        # The approver has to see the arguments that a partial has fixed, like any others.
        fixed = function if isinstance(function, functools.partial) else functools.partial(function)
        signature = inspect.signature(fixed.func)
        if unknown := set(self.skip) - signature.parameters.keys():
            raise TypeError(f"{tool} has no parameter {min(unknown)} to skip")
        skip = {*self.skip, *{"self", "cls"}.intersection(list(signature.parameters)[:1])}

        def approve(*args: Any, **kwargs: Any) -> Steps[tuple[Callable[[], Any], Reporter]]:
            bound = signature.bind(*fixed.args, *args, **fixed.keywords | kwargs)
            approved, reporter = yield from self._approve(tool, Arguments(bound, skip))
            return functools.partial(fixed.func, *approved.args, **approved.kwargs), reporter

        def blocking(*args: Any, **kwargs: Any) -> Any:
            run, reporter = self.runner.block(approve(*args, **kwargs))
            try:
                result = run()
            except BaseException as error:
                reporter.report(error)
                raise
            return reporter.finish(result)

        async def start(*args: Any, **kwargs: Any) -> tuple[Any, Reporter]:
            run, reporter = await self.runner.run(approve(*args, **kwargs))
            try:
                return run(), reporter
            except BaseException as error:
                await reporter.report_async(error)
                raise

        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            result, reporter = await start(*args, **kwargs)
            if inspect.isawaitable(result):
                return await reporter.follow_awaitable(result)
            return await reporter.finish_async(result)

        def yielding(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from blocking(*args, **kwargs))

        streaming = relaying(start)

        def plain(*args: Any, **kwargs: Any) -> Any:
            # Outside an event loop, a wrapper may run its async function and return a plain value.
            kind = kind_behind(function) if running_loop() else "plain"
            if kind == "coroutine":
                return awaiting(*args, **kwargs)
            if kind == "async generator":
                return streaming(*args, **kwargs)
            return blocking(*args, **kwargs)

        # Frameworks look at how a tool is defined to decide how to call it.
        wrappers: dict[str, Callable[..., Any]] = {
            "plain": plain,
            "coroutine": awaiting,
            "generator": yielding,
            "async generator": streaming,
        }
        wrapper = wrappers[kind_of(function)]
        wrapper.__name__ = name_of(function)
        return functools.update_wrapper(wrapper, function)

    def _approve(
        self, tool: str, arguments: Arguments
    ) -> Steps[tuple[inspect.BoundArguments, Reporter]]:
        asked: dict[str, Any] = {"tool": tool, "arguments": arguments.shown, **self.hints}
        asked.setdefault("schema", arguments.schema())
        context = Context(**self.context()) if self.context else Context()
        given = self.hints.get("annotations", {})
        own = given(dict(arguments.shown)) if callable(given) else given
        annotations = {**own, **context.pop("annotations", {})}
        if annotations or callable(given):
            asked["annotations"] = annotations
        request = yield from self.gateway.ask([asked], context, self.timeout)
        call = request.calls[0]
        if not call.approved:
            raise NotApproved(call.message or f"The tool {tool} was not run.", request)
        claim = yield from self.gateway.claim(request.id, call.id, read=decode_decimals)
        try:
            approved = arguments.rebind(claim.arguments)
        except Exception as error:
            yield from self.gateway.try_report(request.id, call.id, "failed", f"Not run: {error}")
            raise
        return approved, Reporter(self.gateway, self.runner, request.id, call.id)
