"""Devices as people see them: what each is, where it sits, and who has it."""

from collections.abc import Iterable

from planner.engine.dra.matching import blocking_taints
from planner.engine.dra.partitions import parents, share_used
from planner.engine.dra.pools import Pool
from planner.engine.dra.results import DeviceTotal, DeviceView, Holder
from planner.engine.dra.state import Devices
from planner.kube.devices import aliases
from planner.kube.devices.capacity import show_amounts
from planner.kube.devices.slices import Device


def device_views(devices: Devices, row: int | None) -> list[DeviceView]:
    """The devices that belong to a node, or with None those that are attached to the network."""
    hardware, views = devices.hardware, []
    if row is None:
        for pool in hardware.pools:
            if not pool.node and not pool.stale:
                reason = _pool_problem(devices, pool, next(iter(hardware.rows_of[pool.number]), None))
                views += _pool_views(devices, pool, "", reason)
    else:
        for reach in hardware.reach[row]:
            if reach.pool.node or any(each.where is None or each.where.node for each in reach.pool.slices):
                views += _pool_views(
                    devices, reach.pool, hardware.nodes.names[row], _pool_problem(devices, reach.pool, row)
                )
    _infer_numa(views)
    return views


def _pool_problem(devices: Devices, pool: Pool, row: int | None) -> str:
    if row is None:
        return "no node reaches it"
    reach = next(each for each in devices.hardware.reach[row] if each.pool is pool)
    if reach.usable:
        return ""
    return f"its pool is invalid: {reach.invalid}" if reach.invalid else "its pool is incomplete"


def _pool_views(devices: Devices, pool: Pool, node: str, problem: str) -> list[DeviceView]:
    views = [_describe(device) for device in pool.devices]
    for key, entries in sorted(devices.ledger.holds[pool.number].items()):
        for position, result in entries:
            holder = Holder(*key, devices.claims[key].users, result.admin, show_amounts(result.share or ()))
            views[position].holders.append(holder)
    usage = devices.ledger.usage[pool.number]
    shares = dict(usage.shares)
    for position, (device, view) in enumerate(zip(pool.devices, views, strict=True)):
        if usage.taken >> position & 1:
            view.state, view.used = "allocated", 1.0
        elif position in shares:
            used = dict(shares[position])
            view.used = min(max((used.get(c.name, 0) / c.value for c in device.capacities if c.value), default=0), 1)
            view.state = "allocated" if view.used == 1 else "partial"
    _add_partitions(pool, views, usage.in_use)
    hidden = devices.hidden("ResourceClaim")
    doubt = devices.unaccounted.reason(pool)
    for device, view in zip(pool.devices, views, strict=True):
        if hidden:
            view.state, view.reason = "unknown", "the import could not list ResourceClaims"
        elif view.state in ("free", "partial") and doubt:
            view.state, view.reason = "unknown", doubt
        elif view.state == "free" and problem:
            view.state, view.reason = "unavailable", problem
        elif view.state == "free" and device.taints and (taints := blocking_taints(device.taints, [])):
            view.state = "unavailable"
            view.reason = f"tainted {taints[0].get('key')}"
    return [view for device, view in zip(pool.devices, views, strict=True) if device.where.node == node]


def _describe(device: Device) -> DeviceView:
    attributes = {}
    for name, attribute in device.attributes.items():
        value = attribute.string if attribute.string is not None else attribute.typed[1]
        attributes[device.qualified(name)] = list(value) if isinstance(value, tuple) else value
    return DeviceView(
        driver=device.driver,
        pool=device.pool,
        name=device.name,
        category=aliases.category_of(device.driver),
        model=aliases.model(device),
        memory=aliases.memory_bytes(device),
        numa=aliases.numa_node(device),
        pcie_root=aliases.pcie_root(device),
        pci_address=aliases.pci_address(device),
        profile=aliases.profile(device),
        taints=list(device.taints),
        attributes=attributes,
        capacity={device.qualified(each.name): each.written for each in device.capacities},
    )


def _add_partitions(pool: Pool, views: list[DeviceView], in_use: int) -> None:
    left = pool.counters.left(in_use) if pool.has_counters else []
    for parent, members in parents(pool).items():
        whole = pool.position.get(parent)
        used = share_used(pool, members, left, [view.used for view in views])
        if whole is not None and views[whole].state == "free" and used:
            views[whole].state = "partial" if used < 1 else "allocated"
            views[whole].used = used
            views[whole].reason = "its partitions are in use"
        for position in members:
            views[position].parent, views[position].parent_used = parent, used
    if pool.has_counters:
        for position in pool.counters.blocked(in_use):
            if views[position].state == "free":
                views[position].state, views[position].reason = "unavailable", "it overlaps a device that is in use"


def _infer_numa(views: list[DeviceView]) -> None:
    """Devices under one PCIe root are on one NUMA node."""
    known: dict[str, set[int]] = {}
    for view in views:
        if view.pcie_root and view.numa is not None:
            known.setdefault(view.pcie_root, set()).add(view.numa)
    for view in views:
        if view.numa is None and len(zones := known.get(view.pcie_root, set())) == 1:
            view.numa = min(zones)
            view.numa_inferred = True


def by_physical_device(views: Iterable[DeviceView]) -> list[list[DeviceView]]:
    """Each device with its partitions. One that is published only as partitions is there once too."""
    physical: dict[tuple[str, str, str], list[DeviceView]] = {}
    for view in views:
        physical.setdefault((view.driver, view.pool, view.parent or view.name), []).append(view)
    return list(physical.values())


def totals(views: Iterable[DeviceView]) -> list[DeviceTotal]:
    """Physical devices by model."""
    found: dict[tuple[str, str], DeviceTotal] = {}
    for members in by_physical_device(views):
        members = [view for view in members if not view.parent] or members
        first = members[0]
        total = found.setdefault((first.driver, first.model), DeviceTotal(first.category, first.driver, first.model))
        total.total += 1
        total.used += first.parent_used if first.parent else first.used
        states = {view.state for view in members}
        total.unknown += "unknown" in states
        total.unavailable += states == {"unavailable"}
        total.free += "free" in states and states <= {"free", "unavailable"}
    return [found[key] for key in sorted(found)]
