"""One node's devices, from DRA drivers and from device plugins, with a run's allocations on top."""

import re
from collections.abc import Iterator

from planner.engine.dra.results import DeviceView
from planner.engine.kubelet.node import NodeState
from planner.kube.accelerators.cards import Cards, ResourceOffer
from planner.kube.accelerators.vendors import category_of, read_cards
from planner.kube.kinds import Obj, dig
from planner.kube.objects import ObjectSet
from planner.kube.quantity import amounts
from planner.kube.requests import is_extended
from planner.kube.topology.model import UNNAMED
from planner.survey.node.overlay import Overlay, full_name
from planner.survey.node.results import Gauge, NodeDevice

# Beyond this a counted resource is a quota, such as 1,000 shares of one adapter, and is shown as a bar only.
_MOST_UNITS = 256
_MEMORY_SLICE = re.compile(r"memory-?slice-?(\d{1,2})", re.I | re.A)


def dra_devices(views: list[DeviceView], objects: ObjectSet, overlay: Overlay) -> list[NodeDevice]:
    arriving: dict[tuple[str, str, str], list[tuple[str, str]]] = {}
    for pod in overlay.arriving:
        for given in pod.devices:
            claim = f"{pod.namespace}/{given.claim}"
            arriving.setdefault((given.driver, given.pool, given.device), []).append((full_name(pod), claim))
    slices = dict(_memory_slices(objects)) if any(view.parent for view in views) else {}
    devices = []
    for view in views:
        key = (view.driver, view.pool, view.name)
        device = _dra_device(view, overlay.leaving)
        device.slices = slices.get(key, [])
        if key in arriving or key in overlay.claimed:
            device.state, device.reason = "proposed", ""
            device.pods = list(dict.fromkeys([*(pod for pod, _ in arriving.get(key, ())), *device.pods]))
            claims = [claim for _, claim in arriving.get(key, ())] or [overlay.claimed[key]]
            device.claims = list(dict.fromkeys([*claims, *device.claims]))
        devices.append(device)
    _block_overlapping(devices)
    return devices


def _dra_device(view: DeviceView, leaving: set[str]) -> NodeDevice:
    device = NodeDevice(
        source="dra",
        driver=view.driver,
        pool=view.pool,
        name=view.name,
        category=view.category,
        model=view.model,
        memory=view.memory,
        numa=[] if view.numa is None else [view.numa],
        numa_inferred=view.numa_inferred,
        pcie_root=view.pcie_root,
        pci_address=view.pci_address,
        parent=view.parent,
        profile=view.profile,
        state=view.state,
        reason=view.reason,
        used=view.used,
        taints=view.taints,
        attributes=dict(view.attributes),
        capacity=view.capacity,
    )
    for holder in view.holders:
        pods = [pod if "/" in pod else f"{holder.namespace}/{pod}" for pod in holder.pods]
        staying = [pod for pod in pods if pod not in leaving]
        if staying or not pods:
            device.pods += staying
            device.claims.append(f"{holder.namespace}/{holder.claim}" + (" (admin access)" if holder.admin else ""))
    if view.holders and not device.claims and view.state in ("allocated", "partial"):
        device.state, device.reason, device.used = "free", "freed by this run", 0.0
    return device


def _memory_slices(objects: ObjectSet) -> Iterator[tuple[tuple[str, str, str], list[int]]]:
    for published in objects.of("ResourceSlice"):
        driver = dig(published, "spec", "driver")
        pool = dig(published, "spec", "pool", "name")
        for device in dig(published, "spec", "devices") or ():
            uses = (device.get("basic") or device).get("consumesCounters") or ()
            found = (_MEMORY_SLICE.fullmatch(name) for use in uses for name in use.get("counters") or ())
            yield (driver, pool, device.get("name")), sorted(int(match[1]) for match in found if match)


def _block_overlapping(devices: list[NodeDevice]) -> None:
    """A proposed partition rules out the partitions that need its memory, and the whole device."""
    for taken in [device for device in devices if device.state == "proposed"]:
        for other in devices:
            if other.state != "free" or (other.driver, other.pool) != (taken.driver, taken.pool):
                continue
            if other.name == taken.parent:
                other.state, other.reason = "partial", "partitioned by this run"
            elif other.parent == taken.name or (
                other.parent and other.parent == taken.parent and set(other.slices) & set(taken.slices)
            ):
                other.state, other.reason = "unavailable", f"overlaps {taken.name}"


def plugin_devices(
    node: Obj, state: NodeState | None, meters: list[Gauge], proposed: set[str], pods_hidden: bool
) -> list[NodeDevice]:
    """By their real ids where the kubelet lists them, else as counted units."""
    capacity = amounts(dig(node, "status", "capacity"))
    listed = state.topology.devices if state else ()
    totals = {meter.resource: meter for meter in meters if is_extended(meter.resource)}
    offered = {offer.resource: (cards, offer) for cards in read_cards(node) for offer in cards.offers}
    devices: list[NodeDevice] = []
    for resource in sorted({device.resource for device in listed} | (totals.keys() & offered.keys())):
        meter = totals.get(resource) or Gauge(resource, 0, [])
        if state and resource in state.machine.devices:
            found = _listed(state, resource, proposed)
        elif max(meter.total, capacity.get(resource, 0)) <= _MOST_UNITS:
            found = _counted(meter, pods_hidden)
        else:
            continue
        for number in range(len(found), min(capacity.get(resource, 0), _MOST_UNITS)):
            found.append(_unit(resource, number))
            found[-1].state, found[-1].reason = "unavailable", "in the node's capacity, but not allocatable"
        unlisted = ResourceOffer(resource, len(found))  # the topology has it, but the Node does not
        _name(found, *offered.get(resource, (Cards(category_of(resource), resource, 0, (unlisted,)), unlisted)))
        devices += found
    return devices


def _name(devices: list[NodeDevice], cards: Cards, offer: ResourceOffer) -> None:
    model = offer.partition or cards.model
    for device in devices:
        device.category = cards.category
        device.model = "" if model == offer.resource else model
        device.memory = offer.memory
        if offer.shares > 1 and not device.parent:
            device.profile = f"1/{offer.shares} share"


def _listed(state: NodeState, resource: str, proposed: set[str]) -> list[NodeDevice]:
    coarse = state.machine.coarse
    holders: dict[str, tuple[str, str]] = {}
    for holder, holdings in state.holdings.items():
        for held in holdings:
            holders.update({device.id: holder for device in held.devices if device.resource == resource})
    unlisted = state.topology.holdings is None and state.topology.policy is None
    devices = []
    ordered = sorted((d for d in state.topology.devices if d.resource == resource), key=lambda d: (len(d.id), d.id))
    for number, listed in enumerate(ordered):
        device = _unit(resource, number)
        device.numa = list(listed.zones)
        if not coarse:
            device.name, device.named = listed.id, True
            device.parent = listed.physical if listed.physical != listed.id else ""
        if (key := holders.get(listed.id)) is not None:
            pod = "/".join(key)
            device.state = "proposed" if pod in proposed else "allocated"
            device.used = 1.0
            device.pods = [pod] if pod in proposed or not (coarse or key == UNNAMED) else []
        elif unlisted:
            device.state, device.reason = "unknown", "the kubelet's List reply is not known"
        devices.append(device)
    return devices


def _counted(meter: Gauge, pods_hidden: bool) -> list[NodeDevice]:
    devices = [_unit(meter.resource, number) for number in range(meter.total)]
    if pods_hidden:
        for device in devices:
            device.state, device.reason = "unknown", "the import could not list pods"
    start = 0
    for share in meter.shares:
        for device in devices[start : start + share.amount]:
            device.state = "proposed" if share.proposed else "allocated"
            device.used = 1.0
            device.pods = [share.pod]
        start += share.amount
    return devices


def _unit(resource: str, number: int) -> NodeDevice:
    return NodeDevice(source="plugin", driver=resource, name=f"#{number + 1}", named=False)
