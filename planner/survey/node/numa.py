"""For each node with topology: what is free in each zone, and which running pods are misaligned."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from planner.engine.dra.results import DeviceView
from planner.engine.dra.views import device_views
from planner.engine.kubelet.node import NodeState
from planner.engine.world import World
from planner.kube.topology.cpulist import format_cpu_list
from planner.kube.topology.model import Holding
from planner.kube.topology.read import described_nodes

# A device, or all of one kind in a pod: what to call it, and the zones it is local to.
Located = tuple[str, frozenset[int]]


class ZoneFree(msgspec.Struct):
    """What its kubelet can pin: exclusive CPUs (in millicores), memory, hugepages and device-plugin devices."""

    id: int
    free: dict[str, int]
    total: dict[str, int]


class Misaligned(msgspec.Struct):
    pod: str
    message: str


class NumaSummary(msgspec.Struct):
    policy: str  # empty if not known
    coarse: bool
    zones: list[ZoneFree]
    misaligned: list[Misaligned]


def numa_summaries(world: World) -> dict[str, NumaSummary]:
    summaries = {}
    row_of = world.cluster.nodes.row_of
    for name in sorted(described_nodes(world.cluster.objects) & row_of.keys()):
        if state := world.kubelets.state(row_of[name]):
            policy = state.topology.policy
            dra = dra_by_pod(device_views(world.devices, row_of[name]))
            pods = {"/".join(key): held for key, held in state.holdings.items()}
            found = (Misaligned(pod, misalignment(state, held, dra.get(pod, []))) for pod, held in pods.items())
            misaligned = [] if state.machine.coarse else [entry for entry in found if entry.message]
            summaries[name] = NumaSummary(
                policy.topology if policy else "", state.machine.coarse, free_by_zone(state), misaligned
            )
    return summaries


def free_by_zone(state: NodeState) -> list[ZoneFree]:
    machine, topology = state.machine, state.topology
    if topology.holdings is None and topology.policy is None:
        return []
    zones = {zone: ZoneFree(zone, {}, {}) for zone in machine.zones}
    if machine.policy.static_cpus and topology.cpus and topology.cpus[0].numa is not None:
        for zone, cpus in machine.layout.zones.members.items():
            zones[zone].total["cpu"] = len(cpus - machine.reserved) * 1000
            zones[zone].free["cpu"] = len(cpus & state.free_cpus) * 1000
    for (kind, zone), size in sorted(state.memory[0].items(), key=lambda item: (item[0][0] != "memory", item[0])):
        if machine.memory[kind][zone]:
            zones[zone].total[kind], zones[zone].free[kind] = machine.memory[kind][zone], size
    free = Counter((d.resource, zone) for devices in state.free_devices.values() for d in devices for zone in d.zones)
    for (resource, zone), count in Counter((d.resource, z) for d in topology.devices for z in d.zones).items():
        zones[zone].total[resource], zones[zone].free[resource] = count, free[resource, zone]
    return [zone for zone in zones.values() if zone.total]


def dra_by_pod(views: Iterable[DeviceView]) -> dict[str, list[Located]]:
    found: dict[str, list[Located]] = {}
    for view in views:
        if view.numa is None:
            continue
        for holder in view.holders:
            if not holder.admin:
                for pod in holder.pods:
                    name = pod if "/" in pod else f"{holder.namespace}/{pod}"
                    found.setdefault(name, []).append((view.driver, frozenset({view.numa})))
    return found


def misalignment(state: NodeState, holdings: tuple[Holding, ...], dra: list[Located]) -> str:
    """Why traffic between a pod's parts crosses zones, or "". Each container is judged by itself."""
    members, zone_of = state.machine.layout.zones.members, state.machine.layout.zones.of
    running = [held for held in holdings if not held.finished_init]
    pinned: set[int] = set()
    for held in running:
        cpus = {zone_of[cpu] for cpu in held.cpus if cpu in zone_of}
        memory = {zone for block in held.memory for zone in block.zones}
        devices = [(device.resource, frozenset(device.zones)) for device in held.devices if device.zones]
        pinned |= cpus
        if cpus and memory and not cpus <= memory:
            problem = f"CPUs on {_zones(cpus)}, but memory on {_zones(memory)}"
        elif cpus or memory:
            problem = _far_from("CPUs" if cpus else "memory", cpus or memory, devices)
        else:
            problem = _apart(devices)
        could_fit = len(held.cpus) <= max((len(ids - state.machine.reserved) for ids in members.values()), default=0)
        needs_both = len(set().union(*(zones for _, zones in devices + dra))) > 1 or len(memory) > 1
        if not problem and len(cpus) > 1 and could_fit and not needs_both:
            problem = f"{len(held.cpus)} CPUs split over {_zones(cpus)}"
        if problem:
            return f"{held.container}: {problem}" if len(running) > 1 else problem
    return _far_from("CPUs", pinned, dra) if pinned else _apart(dra)


def _far_from(what: str, zones: set[int], devices: list[Located]) -> str:
    far = [(kind, place) for kind, place in devices if zones.isdisjoint(place)]
    if not far:
        return ""
    places = set().union(*(place for kind, place in far if kind == far[0][0]))
    return f"{what} on {_zones(zones)}, but {far[0][0]} on {_zones(places)}"


def _apart(devices: list[Located]) -> str:
    """Two kinds of device that share no zone."""
    kinds: dict[str, set[int]] = {}
    for kind, place in devices:
        kinds.setdefault(kind, set()).update(place)
    whole = [(kind, frozenset(zones)) for kind, zones in kinds.items()]
    return next(filter(None, (_far_from(kind, zones, whole) for kind, zones in kinds.items())), "")


def _zones(zones: set[int]) -> str:
    return f"NUMA {format_cpu_list(zones)}"
