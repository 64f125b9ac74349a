"""Decode part of an object into a typed struct, with an error that names the field."""

import re
from typing import Any, TypeVar

import msgspec

from planner.kube.errors import InputError

T = TypeVar("T")

canonical = msgspec.json.Encoder(order="sorted").encode


def decode(value: Any, shape: type[T], field: str) -> T:
    """As for the API server, a null field is an absent one."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        pass
    try:
        return msgspec.convert(_without_nulls({} if value is None else value), shape)
    except msgspec.ValidationError as error:
        found = re.fullmatch(r"(.*) - at (?:`key` in )?`\$(.*)`", str(error), re.S)
        message, path = (found[1], found[2]) if found else (str(error), "")
        raise InputError(message[0].lower() + message[1:].replace("`", ""), field=(field + path).lstrip(".")) from None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def written_fields(shape: type[msgspec.Struct]) -> frozenset[str]:
    return frozenset(shape.__struct_encode_fields__)


def unknown_field(value: Any, known: frozenset[str]) -> str:
    """The first field that is set and is not among `known`."""
    if not isinstance(value, dict) or value.keys() <= known:
        return ""
    return min((name for name in value.keys() - known if value[name]), default="")
