"""A function's arguments as an approver sees them, and back again."""

import json
from collections.abc import Collection
from copy import deepcopy
from decimal import Decimal
from inspect import BoundArguments, Parameter
from typing import Any

from .errors import SaysoError
from .models import encode

# By name, since an annotation may be a string.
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
        self.shown: dict[str, Any] = json.loads(encode(shown))
        # A copy, so that nothing can change between the question and the run.
        self._originals = deepcopy(shown)

    def schema(self) -> dict[str, Any]:
        """Lets the server refuse an edit that the function could not take."""
        return {
            "type": "object",
            "properties": {name: _schema(parameter) for name, parameter in self._named.items()},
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

    def _restore(self, name: str, value: Any) -> Any:
        if name not in self.shown:
            return value
        original = self._originals[name]
        # As text, because True == 1.
        if json.dumps(value, sort_keys=True) == json.dumps(self.shown[name], sort_keys=True):
            return original
        if isinstance(original, Decimal):
            return Decimal(str(value))
        if type(original) is type(self.shown[name]) and original == self.shown[name]:
            return value
        raise SaysoError(f"the edit of {name} cannot be turned into a {type(original).__name__}")


def _schema(parameter: Parameter) -> dict[str, str]:
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return {"type": "array"}
    name = getattr(parameter.annotation, "__name__", str(parameter.annotation))
    return {"type": JSON_TYPES[name]} if name in JSON_TYPES else {}
