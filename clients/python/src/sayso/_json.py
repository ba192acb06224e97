"""JSON in which no number changes its value."""

import dataclasses
import json
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID


def encode(value: object) -> str:
    """The standard encoder cannot write a `Decimal` as a number, so this walks the value itself."""
    if value is None or isinstance(value, str | int | float):
        return json.dumps(value, allow_nan=False)
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(f"JSON has no number for the decimal {value}")
        return str(value)
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(encode, value)) + "]"
    if isinstance(value, Mapping):
        return _encode_mapping(value)
    return encode(_plain(value))


def decode(text: str | bytes) -> Any:
    return json.loads(text, parse_float=read_fraction)


def decode_decimals(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Decimal)


def read_fraction(digits: str) -> float | Decimal:
    """A float, unless that would lose digits."""
    exact, rounded = Decimal(digits), float(digits)
    return rounded if Decimal(repr(rounded)) == exact else exact


def _encode_mapping(mapping: Mapping[Any, Any]) -> str:
    members: dict[str, str] = {}
    for key, value in mapping.items():
        name = json.dumps(key if isinstance(key, str) else json.dumps(key))
        # The approver would see only one of the two values.
        if name in members:
            raise TypeError(f"two keys are both written {name} in JSON")
        members[name] = encode(value)
    return "{" + ",".join(f"{name}:{text}" for name, text in members.items()) + "}"


def _plain(value: object) -> object:
    if isinstance(value, UUID | PurePath | date):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {member.name: getattr(value, member.name) for member in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return _keep_decimals(value.model_dump(mode="json"), value.model_dump())
    # A repr could hide what matters from the approver.
    raise TypeError(f"sayso cannot show a {type(value).__name__} as JSON")


def _keep_decimals(dumped: object, source: object) -> object:
    """Pydantic writes a decimal as a string, which policy could not compare with a number."""
    if isinstance(source, Decimal) and dumped == str(source):
        return source
    if isinstance(dumped, dict) and isinstance(source, dict):
        return {key: _keep_decimals(item, source.get(key)) for key, item in dumped.items()}
    if isinstance(dumped, list) and isinstance(source, list | tuple) and len(dumped) == len(source):
        return list(map(_keep_decimals, dumped, source))
    return dumped
