"""Label selectors, node selectors and tolerations."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from planner.kube.errors import InputError
from planner.kube.fields import OPERATORS
from planner.kube.kinds import Obj

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_INTEGER = re.compile(r"[+-]?\d{1,19}", re.A)


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label's value, None when it is absent, meets this."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        return len(self.values) == 1 and _compares(value, self.operator, self.values[0])

    def __str__(self) -> str:
        values = ", ".join(self.values)
        if self.operator in ("In", "NotIn") and len(self.values) == 1:
            return f"{self.key}{'=' if self.operator == 'In' else '!='}{values}"
        return {
            "In": f"{self.key} in ({values})",
            "NotIn": f"{self.key} notin ({values})",
            "Exists": self.key,
            "DoesNotExist": f"!{self.key}",
            "Gt": f"{self.key}>{values}",
            "Lt": f"{self.key}<{values}",
        }[self.operator]


# All of these must hold. The empty selector matches everything; None, where allowed, matches nothing.
Selector = tuple[Requirement, ...]


def _compares(left: str | None, operator: str, right: str) -> bool:
    if left is None or not _INTEGER.fullmatch(left) or not _INTEGER.fullmatch(right):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)


def requirements(expressions: Iterable[Obj] | None) -> Selector:
    """A `matchExpressions` or `matchFields` list."""
    found = []
    for expression in expressions or ():
        operator = expression.get("operator", "")
        if operator not in OPERATORS:
            raise InputError(f"{operator!r} is not a selector operator; use one of {', '.join(OPERATORS)}")
        found.append(Requirement(expression.get("key", ""), operator, tuple(expression.get("values") or ())))
    return tuple(found)


def equalities(labels: Mapping[str, str] | None) -> Selector:
    return tuple([Requirement(key, "In", (value,)) for key, value in sorted(labels.items())]) if labels else ()


def label_selector(selector: Obj | None) -> Selector | None:
    if selector is None:
        return None
    return equalities(selector.get("matchLabels")) + requirements(selector.get("matchExpressions"))


def matches(selector: Selector | None, labels: Mapping[str, str]) -> bool:
    for part in selector or ():
        if not part.accepts(labels.get(part.key)):
            return False
    return selector is not None


def show_selector(selector: Selector | None) -> str:
    return "nothing" if selector is None else ", ".join(map(str, selector)) or "everything"


def tolerates(toleration: Obj, taint: Obj) -> bool:
    """For node taints and device taints alike."""
    if toleration.get("effect") and toleration["effect"] != taint.get("effect"):
        return False
    if toleration.get("key") and toleration["key"] != taint.get("key"):
        return False
    operator = toleration.get("operator") or "Equal"
    if operator in ("Gt", "Lt"):
        return _compares(taint.get("value"), operator, toleration.get("value") or "")
    return operator == "Exists" or (toleration.get("value") or "") == (taint.get("value") or "")


def tolerated(taint: Obj, tolerations: Iterable[Obj] | None) -> bool:
    return any(tolerates(toleration, taint) for toleration in tolerations or ())


def first_untolerated(taints: Iterable[Obj], tolerations: Iterable[Obj] | None) -> Obj | None:
    """The first taint that keeps a pod with these tolerations off."""
    hard = (taint for taint in taints if taint.get("effect") in ("NoSchedule", "NoExecute"))
    return next((taint for taint in hard if not tolerated(taint, tolerations)), None)


def show_taint(taint: Obj) -> str:
    value = f"={taint['value']}" if taint.get("value") else ""
    return f"{taint.get('key')}{value}:{taint.get('effect')}"
