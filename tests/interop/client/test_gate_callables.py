"""Whatever kind of callable is gated, the audited outcome is the real one."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor

import pytest
from sayso import Sayso
from servers import APPROVE, SECRET, edit, eventually

FAILED = [("failed", "ZeroDivisionError")]
ABANDONED = [("failed", "The caller stopped reading before the tool had finished.")]


@pytest.fixture
def gate(server, thread):
    sayso = Sayso(server.url, "support", SECRET, retry_for=0)
    return lambda tool=None: sayso.gate(tool, timeout=10, context=lambda: {"thread": thread})


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def carelessly_decorated(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


async def divide(by, total=100):
    await asyncio.sleep(0)
    return total // by


class Divider:
    async def __call__(self, by):
        return await divide(by)


class DecoratedDivider:
    __call__ = decorated(Divider.__call__)


DIVIDER = Divider()


def passing_on(by):
    return divide(by)


def declared(by) -> Awaitable[int]:
    return divide(int(by))


def undeclared(by):
    return divide(int(by))


AWAITABLES = {
    "decorated": decorated(decorated(divide)),
    "without wraps": carelessly_decorated(divide),
    "lambda": lambda by: divide(by),
    "lambda over a method": lambda by: DIVIDER.__call__(by),
    "one line": passing_on,
    "object": Divider(),
    "decorated object": DecoratedDivider(),
    "decorated method": DecoratedDivider().__call__,
    "partial": functools.partial(decorated(divide), total=100),
    "annotated": declared,
}


async def approved_from_the_loop(server, thread, work):
    """The approval is sent only if the loop goes on running while `work` waits."""
    task = asyncio.ensure_future(work())
    await asyncio.sleep(0)
    await asyncio.to_thread(server.decide, thread, divide=APPROVE)
    return await task


@pytest.mark.parametrize("kind", AWAITABLES)
def test_an_awaitable_waits_without_blocking_and_reports_its_failure(gate, server, thread, kind):
    gated = gate("divide")(AWAITABLES[kind])
    with pytest.raises(ZeroDivisionError):
        asyncio.run(approved_from_the_loop(server, thread, lambda: gated(0)))
    assert server.outcomes(thread) == FAILED


@pytest.mark.parametrize("function", [undeclared, decorated(divide)])
def test_an_awaitable_has_no_outcome_until_it_has_run(gate, server, thread, function):
    awaitable = gate("get_share")(function)(4)
    assert server.outcomes(thread) == []
    assert asyncio.run(awaitable) == 25
    assert server.outcomes(thread) == [("succeeded", None)]


def test_a_wrapper_that_runs_an_async_function_still_returns_its_value(gate):
    blocking = functools.wraps(divide)(lambda *args: asyncio.run(divide(*args)))
    assert gate("get_share")(blocking)(4) == 25


def test_a_def_that_only_starts_async_work_returns_its_value_on_a_loop(gate):
    @gate("get_share")
    def share(by):
        asyncio.ensure_future(divide(by))
        return "started"

    async def call():
        return share(4)

    assert asyncio.run(call()) == "started"


def test_a_future_is_reported_when_it_is_done(gate, server, thread):
    with ThreadPoolExecutor(1) as pool:
        future = gate("get_share")(lambda by: pool.submit(divmod, 100, by))(0)
    assert isinstance(future.exception(), ZeroDivisionError)
    assert eventually(lambda: server.outcomes(thread)) == FAILED


def test_a_tool_that_is_cancelled_while_it_runs_has_failed(gate, server, thread):
    @gate("get_slowly")
    async def slow():
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(slow())
    assert server.outcomes(thread) == [("failed", "CancelledError")]


def test_what_a_partial_has_fixed_is_shown_and_can_be_edited(gate, server, thread, background):
    result = background(asyncio.run, gate()(functools.partial(divide, 4))(total=20))
    assert server.pending(thread)["calls"][0]["arguments"] == {"by": 4, "total": 20}
    server.decide(thread, divide=edit(by=5, total=20))
    assert result.result() == 4


def shares(by):
    sent = yield 100
    yield (sent or 100) // by


async def async_shares(by):
    sent = yield 100
    yield (sent or 100) // by


@pytest.mark.parametrize("function", [shares, decorated(shares)])
@pytest.mark.parametrize("ending", ["finishes", "raises", "is closed"])
def test_a_generator_is_reported_as_it_ends(gate, server, thread, function, ending):
    gated = gate("get_shares")(function)
    assert inspect.isgeneratorfunction(gated) == inspect.isgeneratorfunction(function)
    generator = gated(0 if ending == "raises" else 4)
    assert (next(generator), server.outcomes(thread)) == (100, [])
    if ending == "finishes":
        assert (generator.send(8), list(generator)) == (2, [])
        assert server.outcomes(thread) == [("succeeded", None)]
    elif ending == "raises":
        with pytest.raises(ZeroDivisionError):
            next(generator)
        assert server.outcomes(thread) == FAILED
    else:
        generator.close()
        assert server.outcomes(thread) == ABANDONED


@pytest.mark.parametrize("function", [async_shares, decorated(async_shares)])
@pytest.mark.parametrize("ending", ["finishes", "raises", "is closed"])
def test_an_async_generator_is_reported_as_it_ends(gate, server, thread, function, ending):
    gated = gate("divide")(function)
    assert inspect.isasyncgenfunction(gated) == inspect.isasyncgenfunction(function)

    async def read():
        generator = gated(0 if ending == "raises" else 4)
        assert (await anext(generator), server.outcomes(thread)) == (100, [])
        if ending == "finishes":
            assert (await generator.asend(8), [item async for item in generator]) == (2, [])
            assert server.outcomes(thread) == [("succeeded", None)]
        elif ending == "raises":
            with pytest.raises(ZeroDivisionError):
                await anext(generator)
            assert server.outcomes(thread) == FAILED
        else:
            await generator.aclose()
            assert server.outcomes(thread) == ABANDONED

    asyncio.run(approved_from_the_loop(server, thread, read))


def test_an_async_generator_from_an_unknown_function_is_followed(gate, server, thread):
    def opaque(by):
        return async_shares(by)

    async def read(generator):
        return [item async for item in generator]

    with pytest.raises(ZeroDivisionError):
        asyncio.run(read(gate("get_shares")(opaque)(0)))
    assert server.outcomes(thread) == FAILED
