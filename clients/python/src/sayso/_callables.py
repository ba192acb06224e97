"""What can be told about a callable before it runs."""

import functools
import inspect
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any, Literal

Kind = Literal["plain", "coroutine", "generator", "async generator"]

# Types are matched by name, since an annotation may be a string.
AWAITABLE = re.compile(r"(<class ')?([\w.]+\.)?(Awaitable|Coroutine)\b")
ASYNC_ITERATOR = re.compile(r"(<class ')?([\w.]+\.)?Async(Generator|Iterator)\b")
ANY_ARGUMENTS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
MAX_WRAPPERS = 20


def name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def kind_of(function: Callable[..., Any]) -> Kind:
    """How it is defined. An object counts as its `__call__`."""
    if isinstance(function, functools.partial):
        return kind_of(function.func)
    for code in (function, type(function).__call__):
        if inspect.iscoroutinefunction(code):
            return "coroutine"
        if inspect.isasyncgenfunction(code):
            return "async generator"
        if inspect.isgeneratorfunction(code):
            return "generator"
    return "plain"


def kind_behind(function: Callable[..., Any], depth: int = 0) -> Kind:
    """The kind of what a plain function is declared to return, or hands its call on to."""
    kind = kind_of(function)
    if kind != "plain" or depth == MAX_WRAPPERS:
        return kind
    returned = str(getattr(function, "__annotations__", {}).get("return"))
    if AWAITABLE.match(returned):
        return "coroutine"
    if ASYNC_ITERATOR.match(returned):
        return "async generator"
    inner = _wrapped_by(function)
    return "plain" if inner is None else kind_behind(inner, depth + 1)


def _wrapped_by(function: Callable[..., Any]) -> Callable[..., Any] | None:
    if isinstance(function, functools.partial):
        return function.func
    if wrapped := getattr(function, "__wrapped__", None):
        return wrapped if callable(wrapped) else None
    if not inspect.isfunction(function):
        method = type(function).__call__
        return method if inspect.isfunction(method) else None
    return _only_callee(function)


def _only_callee(function: FunctionType) -> Callable[..., Any] | None:
    """What a lambda, a one-line wrapper or a decorator without `functools.wraps` calls."""
    try:
        names = inspect.getclosurevars(function)
    except ValueError:  # It uses a variable that is not assigned yet.
        return None
    values = [*names.globals.values(), *names.nonlocals.values()]
    if function.__code__.co_flags & ANY_ARGUMENTS != ANY_ARGUMENTS:
        # Only a function that names nothing else is sure to do no more than pass the call on.
        others = set(function.__code__.co_names) - names.globals.keys()
        if len(values) != 1 or len(others) > 1:
            return None
        if others:
            values = [inspect.getattr_static(values[0], others.pop(), None)]
    callees = [value for value in values if callable(value)]
    return callees[0] if len(callees) == 1 else None
