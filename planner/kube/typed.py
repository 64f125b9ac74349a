"""Read part of an object into a typed struct, with errors that name the field."""

import re
from typing import Any, TypeVar

import msgspec

from planner.kube.errors import InputError

T = TypeVar("T")


def convert(value: Any, into: type[T], *, obj: str = "", field: str = "") -> T:
    """A null counts as an absent field, as it does in Kubernetes."""
    try:
        return msgspec.convert(_without_nulls(value), into)
    except msgspec.ValidationError as error:
        message, _, path = str(error).partition(" - at `$")
        message = re.sub(r"^Object (contains|missing) ", "", message).replace("`", '"')
        place = (field + path.rstrip("`")).lstrip(".")
        raise InputError(message[:1].lower() + message[1:], obj=obj, field=place) from None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
