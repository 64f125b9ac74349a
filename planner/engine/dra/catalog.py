"""A snapshot's distinct devices, small enough to load in a request and count selectors against."""

import msgspec
import numpy as np

from planner.engine.dra.availability import free_devices
from planner.engine.dra.matching import BROKEN, MATCH, UNSUPPORTED, Column, Matcher, combined, evaluate, reads_of
from planner.engine.dra.state import Devices
from planner.kube.devices.capacity import read_capacities
from planner.kube.devices.slices import Attribute, Device, Where, show_scalar
from planner.kube.versions import Version

_MOST_KINDS = 1000
_MOST_VALUES = 40


class CatalogClass(msgspec.Struct):
    name: str
    selectors: list[str]
    extended_resource: str = ""
    drivers: list[str] = []  # whose devices it selects


class CatalogAttribute(msgspec.Struct):
    name: str  # "domain/name"
    type: str  # string, int, bool, version, their plurals for lists, or quantity for a capacity
    values: list[str]  # the most common
    devices: int
    drivers: list[str]
    counted: bool = True  # False where it has so many values that the catalog leaves it out of its kinds


class DeviceKind(msgspec.Struct):
    """The devices that are equal in everything that the catalog keeps."""

    driver: str
    attributes: dict[str, Attribute]
    capacity: dict[str, str]
    shareable: bool
    devices: int
    free: int
    nodes: str  # a bit for each node that reaches one, in hexadecimal


class DeviceCatalog(msgspec.Struct):
    version: Version
    classes: list[CatalogClass] = []
    attributes: list[CatalogAttribute] = []
    kinds: list[DeviceKind] = []
    usage_known: bool = True


class MatchCount(msgspec.Struct):
    devices: int = 0
    nodes: int = 0
    free: int | None = 0  # None where claims are hidden or missing
    error: str = ""


def build_catalog(devices: Devices) -> DeviceCatalog:
    hardware = devices.hardware
    catalog = DeviceCatalog(hardware.version, usage_known=not (devices.hidden("ResourceClaim") or devices.unaccounted))
    numbers = hardware.published.nonzero()[0]
    listed = [hardware.devices[number] for number in numbers.tolist()]
    matcher = Matcher(listed, hardware.version)
    drivers: dict[str, set[str]] = {}
    for driver, names in {(device.driver, tuple(device.attributes)) for device in listed}:
        for name in names:
            drivers.setdefault(name if "/" in name else f"{driver}/{name}", set()).add(driver)
    columns = {name: matcher.attribute(name) for name in sorted(drivers)}
    codes = combined([matcher.drivers().codes, matcher.capacities().codes], len(listed))
    kept = set()
    for name in sorted(columns, key=lambda name: len(columns[name].values)):
        distinct, finer = np.unique(combined([codes, columns[name].codes], len(listed)), return_inverse=True)
        if len(distinct) <= _MOST_KINDS:
            codes = finer.astype(np.int64)
            kept.add(name)
    catalog.attributes = [_attribute(name, columns[name], drivers[name], name in kept) for name in columns]
    catalog.attributes += _capacities(listed)
    free = (free_devices(devices) & hardware.usable & ~hardware.matcher.tainted([]))[numbers]
    for code, example in zip(*np.unique(codes, return_index=True), strict=True):
        members = np.zeros(len(hardware.devices), np.bool_)
        device = listed[example]
        members[numbers[codes == code]] = True
        reaching = np.packbits(hardware.per_node(members) > 0).tobytes().hex()
        attributes = {name: value for name, value in device.attributes.items() if device.qualified(name) in kept}
        capacity = {each.name: each.written for each in device.capacities}
        counts = int(members.sum()), int(free[codes == code].sum())
        catalog.kinds.append(DeviceKind(device.driver, attributes, capacity, device.shareable, *counts, reaching))
    for name, each in sorted(hardware.classes.items()):
        selected = (hardware.matcher.verdicts(each.selectors) == MATCH).nonzero()[0]
        owners = sorted({hardware.pools[pool].driver for pool in set(hardware.pool_of[selected].tolist())})
        catalog.classes.append(CatalogClass(name, list(each.selectors), each.extended_resource, owners))
    return catalog


def _attribute(name: str, column: Column, drivers: set[str], counted: bool) -> CatalogAttribute:
    counts = np.bincount(column.codes).tolist()
    present = [(value, count) for value, count in zip(column.values, counts, strict=True) if value is not None]
    common = [value for value, _ in sorted(present, key=lambda pair: -pair[1])[:_MOST_VALUES]]
    values = sorted({show_scalar(item) for value in common for _, item in value.values}, key=lambda v: (len(v), v))
    total = sum(count for _, count in present)
    return CatalogAttribute(name, common[0].typed[0], values, total, sorted(drivers), counted)


def _capacities(listed: list[Device]) -> list[CatalogAttribute]:
    found: dict[str, CatalogAttribute] = {}
    sizes: dict[str, dict[int, str]] = {}
    for device in listed:
        for capacity in device.capacities:
            name = device.qualified(capacity.name)
            if name not in found:
                found[name] = CatalogAttribute(name, "quantity", [], 0, [])
                sizes[name] = {}
            found[name].devices += 1
            sizes[name][capacity.value] = capacity.written
            if device.driver not in found[name].drivers:
                found[name].drivers.append(device.driver)
    for name, entry in found.items():
        entry.values = [written for _, written in sorted(sizes[name].items())][:_MOST_VALUES]
    return [found[name] for name in sorted(found)]


def count_matches(catalog: DeviceCatalog, device_class: str, expressions: list[str]) -> MatchCount:
    """How many devices of a class pass these selectors. Partitions count as the devices that they are to a claim."""
    found = next((each for each in catalog.classes if each.name == device_class), None)
    if found is None:
        return MatchCount(error=f"There is no DeviceClass {device_class}.")
    selectors = (*found.selectors, *expressions)
    uncounted = {each.name for each in catalog.attributes if not each.counted}
    for expression in selectors:
        reads = reads_of(expression, catalog.version)
        if skipped := uncounted if reads is None else uncounted.intersection(name for _, name in reads):
            return MatchCount(error=f"{min(skipped)} has too many values to count here; run the scenario.")
    examples = [
        Device(kind.driver, "", "", Where(), kind.attributes, read_capacities(kind.capacity), kind.shareable)
        for kind in catalog.kinds
    ]
    verdicts = Matcher(examples, catalog.version).verdicts(selectors).tolist()
    count, nodes = MatchCount(), 0
    free = 0
    for kind, example, verdict in zip(catalog.kinds, examples, verdicts, strict=True):
        if verdict == MATCH:
            count.devices = count.devices + kind.devices
            free = free + kind.free
            nodes = nodes | int(kind.nodes or "0", 16)
        elif verdict in (BROKEN, UNSUPPORTED) and not count.error:
            error = next(
                result.error for each in selectors if (result := evaluate(each, example, catalog.version)).error
            )
            count.error = f"A selector fails on devices of {kind.driver}: {error}"
    count.nodes = nodes.bit_count()
    count.free = free if catalog.usage_known else None
    return count
