"""CEL's values as Python values, with their equality and look-ups. JSON data is usable as it is."""

from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface
from typing import Any
from urllib.parse import SplitResult

import msgspec

from planner.kube.cel.budget import spend, spend_on_text
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.ordered import Quantity, Semver

NO_OVERLOAD = "no such overload"
ABSENT: Any = object()


class UInt(int):
    __slots__ = ()


class Duration(int):
    """Nanoseconds."""

    __slots__ = ()


class Timestamp(int):
    """Nanoseconds since 1970."""

    __slots__ = ()


class ByDomain(dict[str, Any]):
    """A device's attributes or capacities by domain. An unknown domain reads as an empty map."""

    def __missing__(self, key: object) -> dict[str, Any]:
        return {}


class Optional(msgspec.Struct, frozen=True):
    value: Any = ABSENT


class TypeValue(msgspec.Struct, frozen=True):
    name: str


class NamedFormat(msgspec.Struct, frozen=True):
    name: str


NONE = Optional()
NUMBERS = (int, UInt, float)
LISTS = (list, tuple)
TYPE_NAMES: dict[type, str] = {
    bool: "bool",
    int: "int",
    UInt: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    type(None): "null_type",
    list: "list",
    tuple: "list",
    dict: "map",
    ByDomain: "map",
    Duration: "google.protobuf.Duration",
    Timestamp: "google.protobuf.Timestamp",
    Optional: "optional_type",
    TypeValue: "type",
    Quantity: "kubernetes.Quantity",
    Semver: "kubernetes.Semver",
    NamedFormat: "kubernetes.NamedFormat",
    SplitResult: "kubernetes.URL",
    IPv4Address: "net.IP",
    IPv6Address: "net.IP",
    IPv4Interface: "net.CIDR",
    IPv6Interface: "net.CIDR",
}


def type_name(value: object) -> str:
    return TYPE_NAMES.get(type(value), "dyn")


def equal(left: Any, right: Any) -> bool | None:
    """None where Kubernetes has no answer: one of its own types on the left, and another type on the right."""
    if type(left) in NUMBERS and type(right) in NUMBERS:
        return bool(left == right)
    kind = type_name(left)
    if kind != type_name(right):
        return None if kind.startswith(("kubernetes.", "net.")) and right is not None else False
    if kind in ("list", "map"):
        if len(left) != len(right):
            return False
        spend(len(left) / 2)
        if kind == "list":
            return all(equal(a, b) is not False for a, b in zip(left, right, strict=True))
        return all(key in right and equal(value, right[key]) is not False for key, value in left.items())
    if kind == "optional_type":
        return left is right if left is NONE or right is NONE else equal(left.value, right.value)
    if kind in ("string", "bytes") and len(left) == len(right) > 100:
        spend_on_text(len(left))
    return bool(left.rank == right.rank if type(left) is Quantity else left == right)


def contains(items: Any, wanted: Any) -> bool:
    spend(len(items) / 2)
    return any(equal(wanted, item) for item in items)


def has_key(mapping: dict[Any, Any], key: Any) -> bool:
    if type(key) is str:
        return key in mapping
    # Python finds 1 under True, and CEL does not.
    return type(key) in (bool, *NUMBERS) and key in mapping and contains(mapping, key)


def find(container: Any, key: Any) -> Any:
    """An entry of a map or list, or ABSENT."""
    if isinstance(container, dict):
        is_domain = type(container) is ByDomain and type(key) is str
        return container[key] if is_domain or has_key(container, key) else ABSENT
    if type(container) in LISTS:
        if type(key) not in NUMBERS or key % 1:
            raise CelRuntimeError(f"unsupported index type '{type_name(key)}' in list")
        return container[int(key)] if 0 <= key < len(container) else ABSENT
    return ABSENT


def find_optional(container: Any, key: Any) -> Optional:
    if container is NONE:
        return NONE
    found = find(container.value if type(container) is Optional else container, key)
    return NONE if found is ABSENT else Optional(found)


def index(container: Any, key: Any) -> Any:
    if type(container) is Optional:
        return find_optional(container, key)
    found = find(container, key)
    if found is not ABSENT:
        return found
    if type(key) in (str, *NUMBERS):
        shown = key
    elif type(key) is bool:
        shown = str(key).lower()
    else:
        shown = type_name(key)
    raise CelRuntimeError(f"{'index out of bounds' if type(container) in LISTS else 'no such key'}: {shown}")


def insert(mapping: dict[Any, Any], key: Any, value: Any) -> None:
    if type(key) not in (str, bool, *NUMBERS):
        raise CelRuntimeError(f"unsupported key type: {type_name(key)}")
    mapping[key] = value
