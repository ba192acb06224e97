"""Runs one piece of logic either blocking or with asyncio.

An operation is a generator. It yields an HTTP request to send or seconds to sleep, and gets back
the response, or the exception at the point where it yielded.
"""

import asyncio
import time
from collections.abc import Generator
from typing import Any, TypeVar

import httpx

T = TypeVar("T")
Steps = Generator[httpx.Request | float, Any, T]


class Runner:
    """Connections last for one operation, so clients are free of event loops, forks and closing."""

    def __init__(self) -> None:
        self.transport: httpx.MockTransport | None = None
        self._tls = httpx.create_ssl_context()

    def block(self, steps: Steps[T]) -> T:
        with httpx.Client(verify=self._tls, transport=self.transport) as http:
            result: object = None
            while not isinstance(step := _advance(steps, result), StopIteration):
                try:
                    if isinstance(step, httpx.Request):
                        result = http.send(step)
                    else:
                        result = None
                        time.sleep(step)
                except BaseException as error:
                    result = error
            value: T = step.value
            return value

    async def run(self, steps: Steps[T]) -> T:
        async with httpx.AsyncClient(verify=self._tls, transport=self.transport) as http:
            result: object = None
            while not isinstance(step := _advance(steps, result), StopIteration):
                try:
                    if isinstance(step, httpx.Request):
                        result = await http.send(step)
                    else:
                        result = None
                        await asyncio.sleep(step)
                except (Exception, asyncio.CancelledError) as error:
                    result = error
            value: T = step.value
            return value


def _advance(steps: Steps[T], result: object) -> httpx.Request | float | StopIteration:
    try:
        return steps.throw(result) if isinstance(result, BaseException) else steps.send(result)
    except StopIteration as finished:
        return finished
