"""Label and claim selectors, refused where the controller would refuse them."""

from functools import lru_cache

from planner.engine.fleet.schema import SET_LABEL, ClaimSelector, LabelSelector, ManagedClusterSet
from planner.kube import names
from planner.kube.selectors import Requirement, Selector, equalities

_TAKES_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}


class Misconfigured(Exception):
    """Something that the CRD accepts but the controller cannot use. `field` is its path in the object."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(f"{field}: {message}")
        self.message, self.field = message, field


def is_label_key(key: str) -> bool:
    return not names.qualified_name(key)


def is_label_value(value: str) -> bool:
    return not names.label_value(value)


def is_object_name(name: str) -> bool:
    return not names.dns_subdomain(name)


def compile_selector(selector: ClaimSelector, field: str) -> Selector:
    labels = selector.match_labels if isinstance(selector, LabelSelector) else {}
    parts = [(part, f"{field}.matchLabels") for part in equalities(labels)]
    for index, expression in enumerate(selector.match_expressions):
        part = Requirement(expression.key, expression.operator, expression.values)
        parts.append((part, f"{field}.matchExpressions[{index}]"))
    for part, path in parts:
        if fault := _fault(part):
            raise Misconfigured(fault, path)
    return tuple(part for part, _ in parts)


def _fault(part: Requirement) -> str:
    if part.operator not in _TAKES_VALUES:
        return f"{part.operator!r} is not a selector operator; use In, NotIn, Exists or DoesNotExist"
    if _TAKES_VALUES[part.operator] != bool(part.values):
        return f"the operator {part.operator} {'takes no values' if part.values else 'needs at least one value'}"
    if not is_label_key(part.key):
        return f"{part.key!r} is not a valid label key"
    bad = next((value for value in part.values if not is_label_value(value)), None)
    return "" if bad is None else f"{bad!r} is not a valid label value; compare such values in a CEL expression"


def set_selector(name: str, cluster_set: ManagedClusterSet) -> Selector | None:
    """What makes a cluster a member. None, for a LabelSelector set that gives no selector, matches nothing."""
    chosen = cluster_set.spec.cluster_selector
    if chosen.selector_type in ("", "ExclusiveClusterSetLabel", "LegacyClusterSetLabel"):
        return (Requirement(SET_LABEL, "In", (name,)),)
    if chosen.selector_type != "LabelSelector":
        raise Misconfigured(f"{chosen.selector_type!r} is not a selector type", "spec.clusterSelector.selectorType")
    if chosen.label_selector is None:
        return None
    return compile_selector(chosen.label_selector, "spec.clusterSelector.labelSelector")


@lru_cache(maxsize=4096)
def miss(part: Requirement, value: str | None, noun: str) -> str:
    """Why a label's or claim's value does not meet a requirement; empty if it does."""
    if part.accepts(value):
        return ""
    found = f"it has no such {noun}" if value is None else f"it has {part.key}={value}"
    wanted = f"no {noun} {part.key}" if part.operator == "DoesNotExist" else f"{noun} {part}"
    return f"needs {wanted}, but {found}"
