"""What-if changes to ResourceSlices. Each function returns new objects and leaves its arguments alone."""

import copy
import re
import uuid
from collections.abc import Callable, Iterable

from planner.kube.devices.slices import Device, read_slice
from planner.kube.kinds import Obj, api_version, name_of

# Attributes that identify one piece of hardware, so that no two nodes share a value.
_IDENTITY = re.compile(r"(?i:uuid|guid|serial(number)?)$|(^|/)(?i:uid|mac|macAddress|ipv4|ipv6)$")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)


def slice_node(obj: Obj) -> str:
    """The node that a slice belongs to; empty for network-attached devices."""
    return _body(obj).get("nodeName") or ""


def copy_slices(slices: Iterable[Obj], like: str, name: str) -> list[Obj]:
    """The slices that a new node `name` would publish, were its hardware that of node `like` and in good health."""
    own = [(obj, read_slice(obj)) for obj in slices if slice_node(obj) == like]
    newest: dict[tuple[str, str], int] = {}
    for _, each in own:
        newest[each.driver, each.pool] = max(each.generation, newest.get((each.driver, each.pool), each.generation))
    current = [(obj, each) for obj, each in own if each.generation == newest[each.driver, each.pool]]
    copies = []
    for obj, each in current:
        made = copy.deepcopy(obj)
        made["metadata"] = {"name": _renamed(name_of(obj), like, name)}
        body = _body(made)
        body["nodeName"] = name
        if "pool" in body:
            count = sum((other.driver, other.pool) == (each.driver, each.pool) for _, other in current)
            body["pool"] |= {"name": _renamed(each.pool, like, name), "resourceSliceCount": count}
        for device in _written_devices(made):
            _make_new(device.get("basic") or device, like, name)
        copies.append(made)
    return copies


def _renamed(text: str, like: str, name: str) -> str:
    return name + text.removeprefix(like) if text.startswith(like) else f"{name}-{text}"


def _make_new(device: Obj, like: str, name: str) -> None:
    device.pop("taints", None)
    attributes = device.get("attributes") or {}
    pairs = attributes.items() if isinstance(attributes, dict) else [(each["name"], each) for each in attributes]
    for key, attribute in pairs:
        value = attribute.get("string")
        if value == like:
            attribute["string"] = name
        elif value and _IDENTITY.search(key):
            # A function of the old value alone, so that a partition's parentUUID still names its parent.
            fresh = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{name}/{value}"))
            attribute["string"] = _UUID.sub(fresh, value) if _UUID.search(value) else f"{value[:55]}-{fresh[:8]}"


def find_devices(
    slices: Iterable[Obj], *, node: str = "", driver: str = "", pool: str = "", name: str = ""
) -> list[Device]:
    """The devices that match every condition given."""
    return [
        device
        for obj in slices
        if not node or slice_node(obj) in (node, "")
        for device in read_slice(obj).devices
        if node in ("", device.where.node)
        and driver in ("", device.driver)
        and pool in ("", device.pool)
        and name in ("", device.name)
    ]


def with_partitions(slices: Iterable[Obj], devices: list[Device]) -> list[Device]:
    """These devices and their partitions: whatever draws only on counters that one of them takes in full."""
    pools = {(device.driver, device.pool) for device in devices}
    read = [each for each in map(read_slice, slices) if (each.driver, each.pool) in pools]
    limits = {(each.driver, each.pool, name): amounts for each in read for name, amounts in each.counter_sets}
    whole = {
        (device.driver, device.pool, name)
        for device in devices
        for name, amounts in device.counters
        if amounts == limits.get((device.driver, device.pool, name))
    }
    found = {device.id: device for device in devices}
    for each in read:
        for device in each.devices:
            if any((device.driver, device.pool, name) in whole for name, _ in device.counters):
                found.setdefault(device.id, device)
    return list(found.values())


def taint_devices(slices: Iterable[Obj], devices: Iterable[Device], taint: Obj) -> list[Obj]:
    """The slices that change when these devices get the taint. v1alpha2 has no taints: use `remove_devices`."""

    def tainted(written: Obj) -> Obj:
        body = written.get("basic") or written
        changed = body | {"taints": [*(body.get("taints") or ()), taint]}
        return changed if body is written else written | {"basic": changed}

    return _edit([obj for obj in slices if api_version(obj) != "v1alpha2"], devices, tainted)


def remove_devices(slices: Iterable[Obj], devices: Iterable[Device]) -> list[Obj]:
    """The slices that change when their driver stops publishing these devices."""
    return _edit(slices, devices, lambda written: None)


def _edit(slices: Iterable[Obj], devices: Iterable[Device], change: Callable[[Obj], Obj | None]) -> list[Obj]:
    names: dict[tuple[str, str], set[str]] = {}
    for device in devices:
        names.setdefault((device.driver, device.pool), set()).add(device.name)
    edited = []
    for obj in slices:
        body = _body(obj)
        named = api_version(obj) == "v1alpha2"
        key = (body["driverName"], slice_node(obj)) if named else (body["driver"], body["pool"]["name"])
        chosen = names.get(key, set())
        before = _written_devices(obj)
        if chosen and any(each["name"] in chosen for each in before):
            changed = (change(each) if each["name"] in chosen else each for each in before)
            after = [each for each in changed if each]
            part = {"namedResources": {"instances": after}} if named else {"spec": body | {"devices": after}}
            edited.append(obj | part)
    return edited


def _body(obj: Obj) -> Obj:
    return obj if api_version(obj) == "v1alpha2" else obj.get("spec") or {}


def _written_devices(obj: Obj) -> list[Obj]:
    body = _body(obj)
    return body.get("devices") or (body.get("namedResources") or {}).get("instances") or []
