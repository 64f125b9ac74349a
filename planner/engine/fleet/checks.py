"""Check a draft's fleet objects as a hub's API server would, all errors at once, and warn of what it lets through."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import inspect

from planner.engine.fleet import advice, filters, groups, prioritizers, schema
from planner.engine.fleet.draft import API_VERSIONS, is_fleet_object, is_fleet_step, steps_of
from planner.engine.fleet.selecting import Misconfigured, is_label_key, is_label_value, is_object_name, set_selector
from planner.engine.wording import did_you_mean
from planner.kube import quantity
from planner.kube.cel import CelUnsupported
from planner.kube.errors import InputError
from planner.kube.kinds import KINDS, Obj, labels_of, name_of
from planner.kube.typed import as_stored
from planner.kube.validation import Finding
from planner.kube.versions import parse_time

Fault = tuple[str, str, str]  # field, reason and message
_SCALARS = {inspect.StrType: str, inspect.IntType: int, inspect.FloatType: float, inspect.BoolType: bool}
_NOUNS = {str: "text", int: "a whole number", float: "a number", bool: "true or false", list: "a list", dict: "a map"}


def check_fleet_draft(draft: list[Obj], *, advise: bool = True) -> list[Finding]:
    """Errors are what a hub would refuse. Warnings, left out without `advise`, are what it accepts to no effect."""
    problems = []
    for index, obj in enumerate(draft):
        for number, step in enumerate(steps_of(obj)):
            if is_fleet_step(step):
                faults = _deletion(step["delete"], f"steps[{number}].delete")
                problems += [Finding(index, "error", *fault) for fault in faults]
        if is_fleet_object(obj):
            errors = list(_walk(as_stored(obj), _type_of(obj["kind"]), "")) or list(_identity(obj))
            problems += [Finding(index, "error", *fault) for fault in errors]
            if advise and not errors:
                problems += [Finding(index, "warning", *fault) for fault in _advice(obj)]
    return problems


@cache
def _type_of(kind: str) -> inspect.Type:
    return inspect.type_info(schema.TYPES[kind])


def _deletion(target: Obj, path: str) -> Iterator[Fault]:
    yield from _unknown_fields(target, ["kind", "name", "namespace"], path)
    if not target.get("name") or not isinstance(target["name"], str):
        yield f"{path}.name", "FieldValueRequired", f"name the {target['kind']} to delete"
    elif "/" in target["name"]:
        yield f"{path}.name", "FieldValueInvalid", "write the namespace in a field of its own"
    if not isinstance(target.get("namespace") or "", str):
        yield f"{path}.namespace", "FieldValueTypeInvalid", "expected text"
    elif target["kind"] == "AddOnPlacementScore" and not target.get("namespace"):
        yield f"{path}.namespace", "FieldValueRequired", "a score's namespace is the name of its cluster"


def _identity(obj: Obj) -> Iterator[Fault]:
    kind = obj["kind"]
    name = name_of(obj)
    if obj["apiVersion"] != API_VERSIONS[kind]:
        yield "apiVersion", "FieldValueNotSupported", f"a hub serves {KINDS[kind].plural} as {API_VERSIONS[kind]}"
    if not name:
        yield "metadata.name", "FieldValueRequired", "a name is required"
    elif not is_object_name(name):
        yield "metadata.name", "FieldValueInvalid", f"{name!r:.80} must be lowercase letters, digits, '-' and '.'"
    for key, value in labels_of(obj).items():
        if not is_label_key(str(key)) or not is_label_value(value or ""):
            yield "metadata.labels", "FieldValueInvalid", f"{key}={value} is not a valid label"


def _walk(value: Any, expected: inspect.Type, path: str) -> Iterator[Fault]:
    if isinstance(expected, inspect.Metadata):
        faults = list(_walk(value, expected.type, path))
        yield from faults or _broken_rules(value, expected.extra or {}, path)
        return
    if isinstance(expected, inspect.AnyType):
        return
    options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    accepted = {_written_as(option): option for option in options if not isinstance(option, inspect.NoneType)}
    match accepted.get(type(value)):
        case None:
            wanted = " or ".join(_NOUNS[each] for each in accepted)
            hint = "; put it in quotes" if str in accepted and isinstance(value, int | float) else ""
            yield path, "FieldValueTypeInvalid", f"expected {wanted}, not {value!r:.60}{hint}"
        case inspect.StructType(fields=fields):
            yield from _fields(value, fields, path)
        case inspect.VarTupleType(item_type=item_type):
            for index, item in enumerate(value):
                yield from _walk(item, item_type, f"{path}[{index}]")
        case inspect.DictType(value_type=value_type):
            for key, item in value.items():
                yield from _walk(item, value_type, f"{path}.{key}")


def _written_as(expected: inspect.Type) -> type:
    return list if isinstance(expected, inspect.VarTupleType) else _SCALARS.get(type(expected), dict)


def _fields(value: Obj, fields: tuple[inspect.Field, ...], path: str) -> Iterator[Fault]:
    yield from _unknown_fields(value, [field.encode_name for field in fields], path)
    for field in fields:
        inner = f"{path}.{field.encode_name}".lstrip(".")
        if field.encode_name in value:
            yield from _walk(value[field.encode_name], field.type, inner)
        elif isinstance(field.type, inspect.Metadata) and (field.type.extra or {}).get("required"):
            yield inner, "FieldValueRequired", "this field is required"


def _unknown_fields(value: Obj, known: list[str], path: str) -> Iterator[Fault]:
    for name in value:
        if name not in known:
            hint = did_you_mean(str(name), known) or f"; the fields here are {', '.join(known)}"
            yield f"{path}.{name}".lstrip("."), "FieldValueUnknown", f"unknown field{hint}"


def _broken_rules(value: Any, rules: Obj, path: str) -> Iterator[Fault]:
    if "one_of" in rules and value not in rules["one_of"]:
        yield path, "FieldValueNotSupported", f"{value!r:.60} is not one of {', '.join(rules['one_of'])}"
    elif "between" in rules and not rules["between"][0] <= value <= rules["between"][1]:
        yield path, "FieldValueInvalid", "must be between {} and {}".format(*rules["between"])
    elif "longest" in rules and len(value) > rules["longest"]:
        yield path, "FieldValueTooLong", f"may not be longer than {rules['longest']}"
    elif "pattern" in rules and isinstance(value, str) and not re.fullmatch(rules["pattern"], value):
        yield path, "FieldValueInvalid", f"{value!r:.60} should be {rules['like']}"
    elif "time" in rules or "quantity" in rules:
        try:
            (parse_time if "time" in rules else quantity.parse)(value)
        except InputError as error:
            yield path, "FieldValueInvalid", error.message


def _advice(obj: Obj) -> Iterator[Fault]:
    try:
        if obj["kind"] == "ManagedClusterSet":
            set_selector(name_of(obj), schema.read(obj, schema.ManagedClusterSet))
        elif obj["kind"] == "ManagedClusterSetBinding":
            if schema.read(obj, schema.ManagedClusterSetBinding).spec.cluster_set != name_of(obj):
                yield "spec.clusterSet", "Ignored", "OCM goes by a binding's name, so the two must be the same"
        elif obj["kind"] == "Placement":
            yield from _placement_advice(schema.read(obj, schema.Placement).spec)
    except Misconfigured as error:
        yield error.field, "Misconfigured", f"a hub accepts this, but its controller cannot use it: {error.message}"
    except CelUnsupported as error:
        yield "spec.predicates", "Unsupported", f"Stowplan cannot evaluate this CEL: {error}"


def _placement_advice(spec: schema.PlacementSpec) -> Iterator[Fault]:
    yield from ((field, "Ignored", message) for field, message in advice.ignored_fields(spec))
    if (spec.number_of_clusters or 0) < 0:
        raise Misconfigured("a negative number crashes it", "spec.numberOfClusters")
    filters.compile_predicates(spec)
    filters.check_tolerations(spec)
    prioritizers.weights(spec)
    groups.group_size(spec.decision_strategy.group_strategy, 0)
    list(groups.named_groups(spec.decision_strategy.group_strategy))
