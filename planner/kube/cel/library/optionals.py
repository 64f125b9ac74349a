"""CEL's optional values."""

from typing import Any

from planner.kube.cel.budget import spend
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function
from planner.kube.cel.values import NO_OVERLOAD, NONE, Optional


def _value(optional: Optional) -> Any:
    if optional is NONE:
        raise CelRuntimeError("optional.none() dereference")
    return optional.value


def _unwrap(items: Any) -> list[Any]:
    spend(len(items))
    if any(type(item) is not Optional for item in items):
        raise CelRuntimeError(NO_OVERLOAD)
    return [item.value for item in items if item is not NONE]


FUNCTIONS = [
    Function("optional.of", "(A) -> optional(A)", Optional),
    Function("optional.ofNonZeroValue", "(A) -> optional(A)", lambda value: Optional(value) if value else NONE),
    Function("optional.none", "() -> optional(A)", lambda: NONE),
    Function("hasValue", "optional(A).() -> bool", lambda optional: optional is not NONE),
    Function("value", "optional(A).() -> A", _value),
    Function("or", "optional(A).(optional(A)) -> optional(A)"),
    Function("orValue", "optional(A).(A) -> A"),
    Function("_?._", "(dyn, string) -> optional(A)"),
    Function("_[?_]", "(list(A), int) -> optional(A)"),
    Function("_[?_]", "(map(A, B), A) -> optional(B)"),
    *(Function(name, "(optional(list(A)), int) -> optional(A)") for name in ("_[_]", "_[?_]")),
    *(Function(name, "(optional(map(A, B)), A) -> optional(B)") for name in ("_[_]", "_[?_]")),
]

OF_LISTS = [
    Function("first", "list(A).() -> optional(A)", lambda items: Optional(items[0]) if items else NONE),
    Function("last", "list(A).() -> optional(A)", lambda items: Optional(items[-1]) if items else NONE),
    Function("optional.unwrap", "(list(optional(A))) -> list(A)", _unwrap),
    Function("unwrapOpt", "list(optional(A)).() -> list(A)", _unwrap),
]
