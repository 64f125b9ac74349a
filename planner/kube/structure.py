"""A cheap check that an object's fields have the types that the engine expects.

This is not validation: a snapshot has been through an API server, and only needs to be safe to read.
msgspec checks the usual, well-formed object. Only one that fails is walked in Python, to name the field or,
where Kubernetes would accept the value (a null, or 2.0 for 2), to rewrite it.
"""

from typing import Annotated, Any, Literal

import msgspec

from planner.kube import quantity, versions
from planner.kube.errors import InputError
from planner.kube.fields import (
    ANY,
    DIGESTED,
    INT_OR_TEXT,
    OTHERS,
    QUANTITY,
    TIME,
    FromDraft,
    MapOf,
    Narrowed,
    OneOf,
    Required,
)
from planner.kube.kinds import Kind, Obj, api_version, describe, known_kind

_INT64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
# These patterns need only accept the usual spellings; the rest get a closer look.
_USUAL_QUANTITY = r"\A[0-9]{1,30}(?:\.[0-9]{1,30})?(?:[KMGTPE]i|[numkMGTPE])?\Z"
_USUAL_TIME = (
    r"\A[12][0-9]{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]Z\Z"
)
_LEAVES: dict[Any, Any] = {
    str: str,
    bool: bool,
    int: _INT64,
    ANY: Any,
    INT_OR_TEXT: _INT64 | str,
    QUANTITY: Annotated[str, msgspec.Meta(pattern=_USUAL_QUANTITY)] | int,
    TIME: Annotated[str, msgspec.Meta(pattern=_USUAL_TIME)] | None,
}
_EXPECTED = {str: "text", bool: "true or false", int: "a whole number", INT_OR_TEXT: "a whole number or text"}
_ZERO: dict[Any, Any] = {str: "", bool: False, int: 0, QUANTITY: "0"}
_FLAT = str | bool | _INT64 | list[str] | None
_structs: dict[tuple[int, bool], Any] = {}


def checked(obj: Obj, kind: Kind | None = None) -> Obj:
    """The object, without nulls in the fields that are read. Raises InputError naming the first bad field."""
    kind = kind or known_kind(obj)
    if kind is None:
        return obj
    shape = kind.shape(api_version(obj) if kind.fields_in else "")
    try:
        msgspec.convert(obj, _structs.get((id(shape), False)) or type_of(shape))
    except msgspec.ValidationError:
        try:
            return _walk(obj, shape, "")
        except InputError as error:
            raise error.within(obj=describe(obj)) from None
    return obj


def type_of(shape: Any, lossless: bool = False) -> Any:
    """For msgspec. A lossless type holds all that scrubbing keeps, so it refuses what it has no field or depth for."""
    if isinstance(shape, Narrowed | FromDraft):
        return type_of(shape.shape, lossless)
    if isinstance(shape, dict):
        if (key := (id(shape), lossless)) not in _structs:
            names = sorted(shape.keys() - {OTHERS, DIGESTED})  # as kubectl writes them
            fields = [_field(name, shape[name], lossless) for name in names]
            strict = lossless and OTHERS in shape
            _structs[key] = msgspec.defstruct("Fields", fields, kw_only=True, gc=False, forbid_unknown_fields=strict)
        return _structs[key]
    if isinstance(shape, list):
        return list[type_of(shape[0], lossless)]  # type: ignore[misc]
    if isinstance(shape, MapOf):
        return dict[str, type_of(shape.shape, lossless)]  # type: ignore[misc]
    if isinstance(shape, OneOf):
        return Literal[shape.words]
    return _FLAT if lossless and shape is ANY else _LEAVES[shape]


def _field(name: str, shape: Any, lossless: bool) -> Any:
    if isinstance(shape, Required):
        return name, type_of(shape.shape, lossless)
    return name, type_of(shape, lossless), msgspec.UNSET


def _walk(value: Any, shape: Any, field: str) -> Any:
    if isinstance(shape, Narrowed | FromDraft):
        return _walk(value, shape.shape, field)
    if isinstance(shape, dict):
        return _walk_fields(_expect(value, dict, "a map", field), shape, field)
    if isinstance(shape, list):
        items = enumerate(_expect(value, list, "a list", field))
        return [_walk(item, shape[0], f"{field}[{index}]") for index, item in items if item is not None]
    if isinstance(shape, MapOf):
        entries = _expect(value, dict, "a map", field).items()
        if shape.shape is QUANTITY and (stray := [key for key, item in entries if item is None and key[:1].isdigit()]):
            # Between braces, YAML reads `cpu: 1,5` as `cpu: 1` and a key `5`.
            raise InputError(f"a comma splits a quantity before {stray[0]:.40}; use a decimal point", field=field)
        zero = {} if isinstance(shape.shape, dict | MapOf) else _ZERO.get(shape.shape)
        return {key: _walk(zero if item is None else item, shape.shape, f"{field}[{key}]") for key, item in entries}
    try:
        return _leaf(value, shape)
    except InputError as error:
        raise error.within(field=field) from None


def _walk_fields(value: Obj, shape: Obj, field: str) -> Obj:
    result = dict(value)
    for key, part in shape.items():
        path = f"{field}.{key}" if field else key
        if value.get(key) is not None:
            result[key] = _walk(value[key], part.shape if isinstance(part, Required) else part, path)
        elif isinstance(part, Required):
            raise InputError("is missing", field=path)
        else:
            result.pop(key, None)
    return result


def _leaf(value: Any, shape: Any) -> Any:
    if shape is QUANTITY:
        quantity.parse(value)
    elif shape is TIME:
        # Times are compared as text, so they must all be in one zone.
        return versions.show_time(versions.parse_time(_expect(value, str, "a time such as 2026-01-31T12:00:00Z")))
    elif isinstance(shape, OneOf):
        if value not in shape.words:
            raise InputError(f"{_show(value)} is not one of {', '.join(filter(None, shape.words))}")
    elif shape in (int, INT_OR_TEXT) and type(value) in (int, float):
        if value != int(value) or not -(2**63) <= value < 2**63:
            raise InputError(f"expected a whole number that fits in 64 bits, not {_show(value)}")
        return int(value)
    elif shape is not ANY:
        _expect(value, str if shape is INT_OR_TEXT else shape, _EXPECTED[shape])
    return value


def _expect(value: Any, sort: type, expected: str, field: str = "") -> Any:
    if type(value) is sort or (sort is dict and isinstance(value, dict)):
        return value
    advice = "; put it in quotes" if sort is str and isinstance(value, int | float) else ""
    if sort in (int, bool) and isinstance(value, str) and value.lstrip("-").isalnum():
        advice = "; write it without quotes" if value.lstrip("-").isdecimal() or value in ("true", "false") else ""
    raise InputError(f"expected {expected}, not {_show(value)}{advice}", field=field)


def _show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return f"{msgspec.json.encode(value).decode():.80}"
