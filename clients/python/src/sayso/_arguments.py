"""A function's arguments as an approver sees them, and back again."""

from collections.abc import Collection
from copy import deepcopy
from datetime import date
from decimal import Decimal
from enum import Enum
from inspect import BoundArguments, Parameter
from pathlib import PurePath
from typing import Any
from uuid import UUID

from ._json import decode, decode_decimals, encode
from .errors import SaysoError

# Types are matched by name, since an annotation may be a string.
JSON_TYPES = {"int": "integer", "float": "number", "str": "string", "bool": "boolean"}


class Arguments:
    def __init__(self, bound: BoundArguments, skip: Collection[str]) -> None:
        bound.apply_defaults()
        self._bound, self._skip = bound, skip
        self._named: dict[str, Parameter] = {}
        self._keywords: str | None = None
        shown: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            parameter = bound.signature.parameters[name]
            if name in skip:
                continue
            if parameter.kind is Parameter.VAR_KEYWORD:
                if clash := value.keys() & bound.arguments.keys() - {name}:
                    raise TypeError(f"two arguments are named {min(clash)}")
                self._keywords = name
                shown |= value
            else:
                self._named[name] = parameter
                shown[name] = list(value) if parameter.kind is Parameter.VAR_POSITIONAL else value
        self.shown: dict[str, Any] = decode_decimals(encode(shown))
        # The arguments are copied, so that they cannot change between the approval and the run.
        self._originals = deepcopy(shown)

    def schema(self) -> dict[str, Any]:
        """Lets the server refuse an edit that the function could not take."""
        return {
            "type": "object",
            "properties": {name: self._schema_of(name) for name in self._named},
            "required": list(self._named),
            "additionalProperties": self._keywords is not None,
        }

    def rebind(self, approved: dict[str, Any]) -> BoundArguments:
        values = {name: self._restore(name, value) for name, value in approved.items()}
        if missing := self._named.keys() - values.keys():
            raise SaysoError(f"the edit removed the argument {min(missing)}")
        self._bound.arguments.update({name: values.pop(name) for name in self._named})
        if unknown := values.keys() & self._skip if self._keywords else values.keys():
            raise SaysoError(f"the edit added the argument {min(unknown)}")
        if self._keywords:
            self._bound.arguments[self._keywords] = values
        return self._bound

    def _schema_of(self, name: str) -> dict[str, str]:
        parameter = self._named[name]
        if parameter.kind is Parameter.VAR_POSITIONAL:
            return {"type": "array"}
        if isinstance(self._originals[name], Decimal):
            return {"type": "number"}
        declared = getattr(parameter.annotation, "__name__", str(parameter.annotation))
        return {"type": JSON_TYPES[declared]} if declared in JSON_TYPES else {}

    def _restore(self, name: str, value: Any) -> Any:
        original = self._originals.get(name)
        declared = str(self._named[name].annotation) if name in self._named else ""
        if original is None and type(value) in (int, Decimal) and "Decimal" in declared:
            return Decimal(value)
        try:
            return _like(original, value)
        except (ArithmeticError, TypeError, ValueError) as error:
            kind = type(original).__name__
            raise SaysoError(f"the edit of {name} cannot be turned into a {kind}") from error


def _like(original: Any, value: Any) -> Any:
    """The approved JSON `value`, in the types that `original` has."""
    if _is_same(decode_decimals(encode(original)), value):
        return original
    kind = type(original)
    if value is None or original is None or kind in (bool, int, float, str):
        return decode(encode(value))
    if isinstance(original, Decimal) and type(value) in (int, Decimal):
        return Decimal(value)
    if isinstance(original, Enum):
        return kind(decode(encode(value)))
    if isinstance(original, UUID | PurePath) and isinstance(value, str):
        return kind(value)
    if isinstance(original, date) and isinstance(value, str):
        return kind.fromisoformat(value)
    if kind in (list, tuple) and isinstance(value, list):
        # An added item takes the type of the last, and shares nothing with it.
        last = original[-1] if original else None
        added = [deepcopy(last) for _ in value[len(original) :]]
        return kind(map(_like, [*original, *added], value))
    if kind is dict and isinstance(value, dict) and all(type(key) is str for key in original):
        return {key: _like(original.get(key), item) for key, item in value.items()}
    raise TypeError(f"no {kind.__name__} can be made from this JSON")


def _is_same(shown: Any, value: Any) -> bool:
    if isinstance(shown, dict) and isinstance(value, dict):
        return shown.keys() == value.keys() and all(_is_same(shown[k], value[k]) for k in shown)
    if isinstance(shown, list) and isinstance(value, list):
        return len(shown) == len(value) and all(map(_is_same, shown, value))
    # In Python, True == 1.
    return bool(shown == value) and isinstance(shown, bool) == isinstance(value, bool)
