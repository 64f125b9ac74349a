"""Rules for ResourceSlices from Kubernetes 1.31."""

import math
import re
from itertools import pairwise

from planner.kube import names
from planner.kube.validation import device_fields as shared
from planner.kube.validation.metadata import check_immutable, check_node_selector
from planner.kube.validation.report import INVALID, Field

_NUMBER = "(?:0|[1-9][0-9]*)"
_LABEL = f"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(rf"{_NUMBER}(\.{_NUMBER}){{2}}(-{_LABEL}(\.{_LABEL})*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?")
_REACH = ("nodeName", "nodeSelector", "allNodes")
_LISTS = ("ints", "bools", "strings", "versions")


def check_slice(obj: Field) -> None:
    spec = obj["spec"]
    if obj["apiVersion"].text.endswith(("v1alpha3", "v1beta1")):
        # These versions cannot tell an empty or false field from an absent one.
        spec = spec.holding(
            {key: value for key, value in (spec.value or {}).items() if key not in _REACH or value not in ("", False)}
        )
    shared.check_driver(spec["driver"])
    shared.check_pool(spec["pool"]["name"])
    spec["pool"]["generation"].at_least(0)
    spec["pool"]["resourceSliceCount"].at_least(1)
    _check_reach(spec, (*_REACH, "perDeviceNodeSelection"))
    if spec["nodeSelector"].is_set and len(spec["nodeSelector"]["nodeSelectorTerms"]) != 1:
        spec["nodeSelector"]["nodeSelectorTerms"].invalid("must have exactly one node selector term")
    bodies = [_body(device) for device in spec["devices"]]
    limit = 64 if spec.since(35) and any(map(_is_advanced, bodies)) else 128
    for device in shared.distinct_items(spec["devices"], limit, "name"):
        device["name"].check(names.dns_label)
        if not device.since(33) and not device["basic"].is_set:
            device["basic"].required()
        _check_device(_body(device), per_device=bool(spec["perDeviceNodeSelection"]))
    _check_counters(spec, bodies)


def check_slice_update(obj: Field, old: Field) -> None:
    check_immutable(obj["spec"]["pool"]["name"], old["spec"]["pool"]["name"])
    for name in ("driver", "nodeName"):
        check_immutable(obj["spec"][name], old["spec"][name])


def _body(device: Field) -> Field:
    """A device's fields. From 1.33 errors name them without `basic`, in every API version."""
    if not device["basic"].is_set:
        return device
    return device.holding(device["basic"].value) if device.since(33) else device["basic"]


def _is_advanced(device: Field) -> bool:
    lists = any(value[name].is_set for _, value in device["attributes"].entries() for name in _LISTS)
    return bool(lists or device["taints"] or device["consumesCounters"])


def _check_reach(owner: Field, choices: tuple[str, ...]) -> None:
    given = 0
    for name in choices:
        field = owner[name]
        if field or (name == "nodeSelector" and field.is_set):
            given += 1
        elif field.is_set and owner.since(33):
            field.invalid("must be left out instead of being empty or false")
    if owner["nodeName"]:
        owner["nodeName"].check(names.dns_subdomain)
    check_node_selector(owner["nodeSelector"])
    rule = f"exactly one of {', '.join(choices)} is required"
    if given == 0:
        owner.required(rule)
    elif given > 1:
        owner.invalid(f"{rule}, but several are set")


def _check_device(device: Field, per_device: bool) -> None:
    attributes, capacities = device["attributes"], device["capacity"]
    if len(attributes) + len(capacities) > 32:
        device.invalid("the total number of attributes and capacities must not exceed 32")
    counts = [sum(len(value[name]) for name in _LISTS) or 1 for _, value in attributes.entries()]
    if sum(counts) > max(48, len(counts)):
        device.invalid("the total number of attribute values must not exceed 48")
    for name, attribute in attributes.entries():
        shared.check_attribute_name(_key(attributes, name))
        _check_attribute(_entry(attributes, name).holding(attribute.value))
    for name, capacity in capacities.entries():
        shared.check_attribute_name(_key(capacities, name))
        if isinstance(capacity.value, dict) and capacity["requestPolicy"].is_set:
            if device["allowMultipleAllocations"]:
                _check_policy(capacity["requestPolicy"], capacity["value"])
            else:
                capacity["requestPolicy"].forbidden("allowMultipleAllocations must be true")
    for taint in device["taints"].at_most(16 if device.since(35) else 4):
        shared.check_taint(taint)
    if per_device:
        _check_reach(device, _REACH)
    elif any(device[name].is_set for name in _REACH):
        device.invalid("nodeName, nodeSelector and allNodes need perDeviceNodeSelection: true in the slice")
    shared.check_binding_conditions(device)


def _key(entries: Field, name: str) -> Field:
    """Where a fault in a map's key is reported: on the entry in 1.32 to 1.34, else on the map."""
    return (_entry(entries, name) if entries.since(32) and not entries.since(35) else entries).holding(name)


def _entry(entries: Field, name: str) -> Field:
    """A key that is longer than any valid one is shortened in the path."""
    return entries.entry(name if len(name) <= 96 else f"{name[:47]}...{name[-46:]}")


def _check_attribute(attribute: Field) -> None:
    unreadable = any(
        attribute[name].path in attribute.report.unreadable for name in ("int", "bool", "string", "version")
    )
    if len(attribute) != 1 and not unreadable:
        (attribute.invalid if attribute or attribute.since(35) else attribute.required)(
            "exactly one value must be specified"
        )
    for name in _LISTS:
        if attribute[name].is_set and not attribute[name]:
            attribute[name].invalid("must not be empty if specified")
    for text in (attribute["string"], attribute["version"], *attribute["strings"], *attribute["versions"]):
        text.fits_bytes(64)
    for version in (attribute["version"], *attribute["versions"]):
        if version.is_set:
            version.check(semantic_version)


def semantic_version(text: str) -> list[str]:
    valid = len(text) < 1000 and _SEMVER.fullmatch(text)
    return [] if valid else ["must be a semantic version: three numbers without leading zeros, as in 1.2.3"]


def _check_policy(policy: Field, capacity: Field) -> None:
    values, bounds, default = policy["validValues"], policy["validRange"], policy["default"]
    if values and bounds.is_set:
        policy.forbidden("validValues and validRange cannot both be given")
    elif (values or bounds.is_set) and not default.is_set:
        default.required("needed with validValues or validRange")
    elif bounds.is_set:
        _check_range(bounds, default.number, capacity)
    elif values:
        for earlier, later in pairwise(values):
            if earlier.value > later.value:
                later.invalid("values must be sorted in ascending order")
        for value in shared.distinct_items(values, 10):
            if value.value > capacity.number:
                value.invalid(f"is larger than the capacity, {capacity.number}")
        if default.value not in values.value:
            values.invalid(f"must include the default, {default.value}")


def _check_range(bounds: Field, default: float, capacity: Field) -> None:
    low, high, step = bounds["min"], bounds["max"], bounds["step"]
    if not low.is_set:
        low.required("needed in validRange")
        return
    ends = [end for end in (low, high) if end.is_set]
    for end in ends:
        if end.value > capacity.number:
            end.invalid(f"is larger than the capacity, {capacity.number}")
    if high.is_set and low.value > high.value:
        high.invalid(f"is less than min, {low.value}")
    for end, is_past in ((low, default < low.value), (high, high.is_set and default > high.value)):
        if is_past:
            (bounds["default"] if bounds.since(35) else end).holding(default).invalid(
                "the default is outside the range"
            )
    if step.is_set and step.value <= 0:
        step.invalid("must be greater than zero")
    elif step.is_set:
        if low.value + step.value > capacity.number:
            step.invalid(f"one step from min is larger than the capacity, {capacity.number}")
        # Before fractional ranges, every bound was rounded up to a whole number first.
        exact = (lambda number: number) if bounds.since(37) else math.ceil
        for value in (default, *(end.value for end in ends)):
            if (exact(value) - exact(low.value)) % exact(step.value):
                step.invalid(f"{value} is not a whole number of steps from min, {low.value}")


def _check_counter_list(items: Field, key: str, limit: int) -> None:
    for item in shared.distinct_items(items, limit if items.since(35) else None, key):
        item[key].need(names.dns_label)
        item["counters"].need()
        if item.since(35):
            item["counters"].at_most(32)
        for name, _ in item["counters"].entries():
            _key(item["counters"], name).check(names.dns_label)


def _check_counters(spec: Field, devices: list[Field]) -> None:
    sets = spec["sharedCounters"]
    _check_counter_list(sets, "name", 8)
    for device in devices:
        _check_counter_list(device["consumesCounters"], "counterSet", 2)
        for each in device["consumesCounters"]:
            shared.distinct_items(each["compatibilityGroups"], 2)
    if spec.since(35):
        if sets.is_set and spec["devices"].is_set:
            spec.refused_but_harmless(
                INVALID, "Invalid value: from 1.35, sharedCounters and devices go in separate slices"
            )
        return
    if sum(len(each["counters"]) for each in sets) > 32:
        sets.invalid("the total number of shared counters must not exceed 32")
    defined = {each["name"].text: each["counters"].value or {} for each in sets}
    consumed = [sum(len(each["counters"]) for each in device["consumesCounters"]) for device in devices]
    if sum(consumed) > 1024:
        spec["devices"].invalid("the total number of counters in devices must not exceed 1024")
    for device, count in zip(devices, consumed, strict=True):
        if count > 32:
            device.invalid("the total number of counters must not exceed 32")
        for each in device["consumesCounters"]:
            if each["counterSet"].text not in defined:
                each["counterSet"].invalid("must name a counter set in this slice's sharedCounters")
                continue
            for name, _ in each["counters"].entries():
                if name not in defined[each["counterSet"].text]:
                    each["counters"].holding(name).invalid("must name a counter in this slice's sharedCounters")
