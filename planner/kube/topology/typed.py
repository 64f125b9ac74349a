"""Decoded JSON into a Struct, with errors that name the field."""

from typing import Any, TypeVar

import msgspec

from planner.kube.errors import InputError

T = TypeVar("T")


def typed(value: Any, kind: type[T], field: str = "") -> T:
    """Numbers may come as strings, as protobuf's JSON writes 64-bit ones."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        message, _, path = str(error).partition(" - at `$")
        raise InputError(message.replace("`", ""), field=(field + path.rstrip("`")).lstrip(".")) from None
