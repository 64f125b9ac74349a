"""Kubernetes' list functions, and CEL's extensions for sets and lists."""

import itertools
from collections.abc import Callable
from typing import Any

from planner.kube.cel.budget import spend
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function
from planner.kube.cel.library.standard import NUMERIC, ORDERED, signed, unsigned
from planner.kube.cel.values import LISTS, NO_OVERLOAD, NUMBERS, Duration, Timestamp, UInt, contains, equal

MAX_ATTRIBUTE_VALUES = 48
_SUMS: dict[type, Callable[[Any], Any]] = {
    int: signed,
    UInt: unsigned,
    float: float,
    Duration: lambda total: Duration(signed(total)),
}


def _comparable(items: Any) -> Any:
    spend(len(items))
    kinds = set(map(type, items))
    if not kinds <= set(NUMBERS) and not (len(kinds) == 1 and kinds <= {bool, str, bytes, Duration, Timestamp}):
        raise CelRuntimeError(NO_OVERLOAD)
    return items


def _extreme(pick: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def run(items: Any) -> Any:
        if not items:
            raise CelRuntimeError(f"{pick.__name__} called on empty list")
        return pick(_comparable(items))

    return run


def _summing(zero: Any) -> Callable[[Any], Any]:
    def run(items: Any) -> Any:
        spend(len(items))
        kinds = set(map(type, items)) or {type(zero)}
        if len(kinds) > 1 or not kinds <= _SUMS.keys():
            raise CelRuntimeError(NO_OVERLOAD)
        return _SUMS[kinds.pop()](sum(items))

    return run


def _is_sorted(items: Any) -> bool:
    return all(a <= b for a, b in itertools.pairwise(_comparable(items)))


def _positions(items: Any, wanted: Any) -> list[int]:
    spend(len(items))
    return [index for index, item in enumerate(items) if equal(item, wanted)] or [-1]


def _contains_all(items: Any, wanted: Any) -> bool:
    return all(contains(items, item) for item in wanted)


def _intersects(first: Any, second: Any) -> bool:
    spend(len(first) / 10)
    return any(contains(second, item) for item in first)


def _includes(target: Any, wanted: Any) -> bool:
    items = target if type(target) in LISTS else [target]
    found = any(equal(item, wanted) for item in items[:MAX_ATTRIBUTE_VALUES])
    if not found and len(items) > MAX_ATTRIBUTE_VALUES:
        raise CelRuntimeError(
            f"'includes' function cannot be applied to lists longer than {MAX_ATTRIBUTE_VALUES} values"
        )
    return found


def _slice(items: Any, start: int, end: int) -> Any:
    if not 0 <= start <= end <= len(items):
        raise CelRuntimeError(f"cannot slice({start}, {end}), list is length {len(items)}")
    spend(end - start)
    return items[start:end]


def _flatten(items: Any, depth: int = 1) -> list[Any]:
    if depth < 0:
        raise CelRuntimeError("level must be non-negative")
    spend(len(items))
    parts = (_flatten(item, depth - 1) if depth and type(item) in LISTS else [item] for item in items)
    return [item for part in parts for item in part]


def _distinct(items: Any) -> list[Any]:
    seen: list[Any] = []
    for item in items:
        if not contains(seen, item):
            seen.append(item)
    return seen


def _range(count: int) -> list[int]:
    spend(max(count, 0))
    return list(range(count))


FUNCTIONS = [
    *(Function("isSorted", f"list({kind}).() -> bool", _is_sorted) for kind in ORDERED),
    *(Function(pick.__name__, f"list({kind}).() -> {kind}", _extreme(pick)) for pick in (min, max) for kind in ORDERED),
    *(
        Function("sum", f"list({kind}).() -> {kind}", _summing(zero()))
        for kind, zero in zip((*NUMERIC, "duration"), (int, UInt, float, Duration), strict=True)
    ),
    Function("indexOf", "list(A).(A) -> int", lambda items, wanted: _positions(items, wanted)[0]),
    Function("lastIndexOf", "list(A).(A) -> int", lambda items, wanted: _positions(items, wanted)[-1]),
]

SETS = [
    Function("sets.contains", "(list(A), list(A)) -> bool", _contains_all),
    Function("sets.equivalent", "(list(A), list(A)) -> bool", lambda a, b: _contains_all(a, b) and _contains_all(b, a)),
    Function("sets.intersects", "(list(A), list(A)) -> bool", _intersects),
]

EXTENSIONS = [
    Function("slice", "list(A).(int, int) -> list(A)", _slice),
    Function("flatten", "list(dyn).() -> list(dyn)", _flatten),
    Function("flatten", "list(dyn).(int) -> list(dyn)", _flatten),
    Function("distinct", "list(A).() -> list(A)", _distinct),
    Function("reverse", "list(A).() -> list(A)", lambda items: _slice(items, 0, len(items))[::-1]),
    Function("lists.range", "(int) -> list(int)", _range),
    *(
        Function("sort", f"list({kind}).() -> list({kind})", lambda items: sorted(_comparable(items)))
        for kind in ORDERED
    ),
]

INCLUDES = Function("includes", "dyn.(dyn) -> bool", _includes)
