"""Decode part of an object into a typed struct, with an error that names the field."""

from typing import Any, TypeVar

import msgspec

from planner.kube.typed import convert

T = TypeVar("T")

canonical = msgspec.json.Encoder(order="sorted").encode


def decode(value: Any, shape: type[T], field: str) -> T:
    """As `typed.convert`, but without its copy where nothing is null, and with an absent part read as empty."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        return convert({} if value is None else value, shape, field=field)


def written_fields(shape: type[msgspec.Struct]) -> frozenset[str]:
    return frozenset(shape.__struct_encode_fields__)


def unknown_field(value: Any, known: frozenset[str]) -> str:
    """The first field that is set and is not among `known`."""
    if not isinstance(value, dict) or value.keys() <= known:
        return ""
    return min((name for name in value.keys() - known if value[name]), default="")
