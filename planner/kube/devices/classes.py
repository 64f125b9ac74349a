"""DeviceClasses and DeviceTaintRules."""

import msgspec

from planner.kube.devices.decoding import unknown_field, written_fields
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, name_of
from planner.kube.typed import decode

# Every class also backs the extended resource named by this prefix and the class.
IMPLICIT_RESOURCE = "deviceclass.resource.kubernetes.io/"


class _Cel(msgspec.Struct):
    expression: str = ""


class WrittenSelector(msgspec.Struct):
    cel: _Cel | None = None


def expressions(selectors: list[WrittenSelector]) -> tuple[str, ...]:
    """A selector of a kind other than CEL is the empty expression."""
    return tuple(selector.cel.expression if selector.cel else "" for selector in selectors)


class DeviceClass(msgspec.Struct, eq=False):
    name: str
    selectors: tuple[str, ...] = ()
    config: list[Obj] = []
    extended_resource: str = ""
    created: str = ""
    unmodelled: str = ""


class _ClassSpec(msgspec.Struct, rename="camel"):
    selectors: list[WrittenSelector] = []
    config: list[Obj] = []
    extended_resource_name: str = ""
    suitable_nodes: Obj | None = None  # 1.31 applies it only to claims with a control plane controller


def read_class(obj: Obj) -> DeviceClass:
    try:
        spec = decode(obj.get("spec"), _ClassSpec, "spec")
    except InputError as error:
        raise error.within(obj=describe(obj)) from None
    created = str(dig(obj, "metadata", "creationTimestamp") or "9999")  # a drafted class is the newest
    unmodelled = unknown_field(obj.get("spec"), written_fields(_ClassSpec))
    selectors = expressions(spec.selectors)
    return DeviceClass(name_of(obj), selectors, spec.config, spec.extended_resource_name, created, unmodelled)


def backing_classes(classes: list[DeviceClass]) -> dict[str, DeviceClass]:
    """The class behind each extended resource. Of rivals the newest wins, then the first by name."""
    by_name = sorted(classes, key=lambda each: each.name, reverse=True)
    named = {each.extended_resource: each for each in sorted(by_name, key=lambda each: each.created)}
    named.pop("", None)
    return named | {IMPLICIT_RESOURCE + each.name: each for each in classes}


class TaintTarget(msgspec.Struct, rename="camel"):
    """Which devices a rule taints. Every field that is set must match."""

    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class_name: str = ""  # this and the selectors exist in 1.33 and 1.34 only
    selectors: list[WrittenSelector] = []


class TaintRule(msgspec.Struct, rename="camel"):
    taint: Obj = {}
    device_selector: TaintTarget | None = None


def read_taint_rule(obj: Obj) -> TaintRule:
    try:
        return decode(obj.get("spec"), TaintRule, "spec")
    except InputError as error:
        raise error.within(obj=describe(obj)) from None
