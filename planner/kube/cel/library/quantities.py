"""The functions on quantities and semantic versions."""

import math
from typing import Any

from planner.kube.cel.budget import spend_on_text
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function, succeeds
from planner.kube.cel.ordered import NANO, Quantity, Semver


def _compare(left: Any, right: Any) -> int:
    return int(left.rank > right.rank) - int(left.rank < right.rank)


def _comparisons(kind: str) -> list[Function]:
    return [
        Function("compareTo", f"{kind}.({kind}) -> int", _compare),
        Function("isGreaterThan", f"{kind}.({kind}) -> bool", lambda left, right: left.rank > right.rank),
        Function("isLessThan", f"{kind}.({kind}) -> bool", lambda left, right: left.rank < right.rank),
    ]


def _as_integer(quantity: Quantity) -> int:
    if not quantity.is_integer():
        raise CelRuntimeError("cannot convert value to integer")
    return quantity.nanos // NANO


def _as_float(quantity: Quantity) -> float:
    try:
        return quantity.nanos / NANO
    except OverflowError:
        return math.inf if quantity.nanos > 0 else -math.inf


def _semver(text: str, normalize: bool = False) -> Semver:
    spend_on_text(len(text))
    if len(text) > 1000:  # parsed versions are cached, so keep them small
        raise CelRuntimeError("Version string too long")
    return Semver.normalized(text) if normalize else Semver.parse(text)


QUANTITY = [
    Function("quantity", "(string) -> quantity", Quantity.parse),
    Function("isQuantity", "(string) -> bool", succeeds(Quantity.parse)),
    Function("sign", "(quantity) -> int", lambda quantity: _compare(quantity, Quantity(0))),
    Function("isInteger", "quantity.() -> bool", Quantity.is_integer),
    Function("asInteger", "quantity.() -> int", _as_integer),
    Function("asApproximateFloat", "quantity.() -> double", _as_float),
    Function("add", "quantity.(quantity) -> quantity", Quantity.plus),
    Function("add", "quantity.(int) -> quantity", lambda left, right: left.plus(Quantity(right * NANO))),
    Function("sub", "quantity.(quantity) -> quantity", lambda left, right: left.plus(right, -1)),
    Function("sub", "quantity.(int) -> quantity", lambda left, right: left.plus(Quantity(right * NANO), -1)),
    *_comparisons("quantity"),
]

SEMVER = [
    Function("semver", "(string) -> semver", _semver),
    Function("isSemver", "(string) -> bool", succeeds(_semver)),
    Function("major", "semver.() -> int", lambda version: version.major),
    Function("minor", "semver.() -> int", lambda version: version.minor),
    Function("patch", "semver.() -> int", lambda version: version.patch),
    *_comparisons("semver"),
]

NORMALIZED_SEMVER = [
    Function("semver", "(string, bool) -> semver", _semver),
    Function("isSemver", "(string, bool) -> bool", succeeds(_semver)),
]
