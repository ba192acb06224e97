"""Reports how an approved call ended, which may be long after its function returned."""

import asyncio
import concurrent.futures
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from dataclasses import dataclass
from typing import Any

from ._gateway import Gateway
from ._steps import Runner, Steps

Future = asyncio.Future[Any] | concurrent.futures.Future[Any]


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@dataclass(frozen=True)
class Reporter:
    gateway: Gateway
    runner: Runner
    request_id: str
    call_id: str

    def report(self, error: BaseException | None = None) -> None:
        self.runner.block(self._steps(error))

    async def report_async(self, error: BaseException | None = None) -> None:
        await self.runner.run(self._steps(error))

    def _follow(self, result: Any) -> Any | None:
        """For a result whose work is not done yet, what to return in its place."""
        if isinstance(result, asyncio.Future | concurrent.futures.Future):
            result.add_done_callback(self._report_future)
            return result
        if inspect.isawaitable(result):
            return self.follow_awaitable(result)
        if isinstance(result, AsyncGenerator):

            async def start() -> tuple[Any, Reporter]:
                return result, self

            return relaying(start)()
        if isinstance(result, Generator):
            return self._follow_generator(result)
        return None

    async def follow_awaitable(self, awaitable: Awaitable[Any]) -> Any:
        try:
            result = await awaitable
        except GeneratorExit:
            # A coroutine that is being destroyed cannot wait for a report.
            raise
        except BaseException as error:
            await self.report_async(error)
            raise
        return await self.finish_async(result)

    def finish(self, result: Any) -> Any:
        if (followed := self._follow(result)) is not None:
            return followed
        self.report()
        return result

    async def finish_async(self, result: Any) -> Any:
        if (followed := self._follow(result)) is not None:
            return followed
        await self.report_async()
        return result

    def _follow_generator(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        try:
            result = yield from generator
        except BaseException as error:
            self._report_off_the_loop(error)
            raise
        self._report_off_the_loop(None)
        return result

    def _report_future(self, future: Future) -> None:
        error = asyncio.CancelledError() if future.cancelled() else future.exception()
        self._report_off_the_loop(error)

    def _report_off_the_loop(self, error: BaseException | None) -> None:
        if loop := running_loop():
            loop.run_in_executor(None, self.report, error)
        else:
            self.report(error)

    def _steps(self, error: BaseException | None) -> Steps[None]:
        if error is None:
            return self.gateway.try_report(self.request_id, self.call_id, "succeeded")
        # Report only the type, since the message may hold secrets that sayso would not mask.
        detail = type(error).__name__
        if isinstance(error, GeneratorExit):
            detail = "The caller stopped reading before the tool had finished."
        return self.gateway.try_report(self.request_id, self.call_id, "failed", detail)


def relaying(
    start: Callable[..., Awaitable[tuple[Any, Reporter]]],
) -> Callable[..., AsyncGenerator[Any, Any]]:
    """An async generator function that does `yield from` the one that `start` gives."""

    async def relay(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator, reporter = await start(*args, **kwargs)
        try:
            item = await anext(generator)
            while True:
                try:
                    sent = yield item
                except GeneratorExit:
                    await generator.aclose()
                    raise
                except BaseException as thrown:
                    item = await generator.athrow(thrown)
                else:
                    item = await (anext(generator) if sent is None else generator.asend(sent))
        except StopAsyncIteration:
            await reporter.report_async()
        except BaseException as error:
            await reporter.report_async(error)
            raise

    return relay
