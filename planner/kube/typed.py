"""Read part of an object into a typed struct, with errors that name the field."""

import re
from typing import Any, TypeVar

import msgspec

from planner.kube.errors import InputError

T = TypeVar("T")


def convert(value: Any, into: type[T], *, obj: str = "", field: str = "", lax: bool = False) -> T:
    """A null counts as an absent field, as it does in Kubernetes. `lax` takes numbers that are written as strings."""
    try:
        return msgspec.convert(as_stored(value), into, strict=not lax)
    except msgspec.ValidationError as error:
        message, _, path = str(error).partition(" - at `$")
        message = re.sub(r"^Object (contains|missing) ", "", message).replace("`", '"')
        place = (field + path.rstrip("`")).lstrip(".")
        raise InputError(message[:1].lower() + message[1:], obj=obj, field=place) from None


def decode(value: Any, into: type[T], field: str = "", *, lax: bool = False) -> T:
    """As `convert`, but it copies only a value that does not fit as it is, so untyped parts may keep their nulls.

    An absent value is read as an empty object.
    """
    try:
        return msgspec.convert(value, into, strict=not lax)
    except msgspec.ValidationError:
        return convert({} if value is None else value, into, field=field, lax=lax)


def as_stored(value: Any) -> Any:
    """A copy as the API server would keep it: without null fields, and with 2.0 as 2."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {key: as_stored(item) for key, item in value.items() if item is not None}
    return [as_stored(item) for item in value] if isinstance(value, list) else value
