"""NodeResourceTopology, v1alpha1 and v1alpha2: totals by zone, with no ids and no holders."""

import re
from typing import Any

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, name_of
from planner.kube.quantity import amount, is_bytes
from planner.kube.requests import is_extended
from planner.kube.topology.cpulist import MOST_CPUS
from planner.kube.topology.model import (
    MOST_ZONES,
    UNNAMED,
    Block,
    Cpu,
    Holding,
    PluginDevice,
    Provenance,
    Topology,
    Zone,
)
from planner.kube.topology.policy import Policy, read_policy
from planner.kube.typed import decode

# On a copy whose zones were emptied, so that its pods are admitted afresh.
EMPTIED = "stowplan/emptied"
_UPDATED = "k8stopoawareschedwg/update-time"
_MOST_DEVICES = 16384
_OLD_POLICIES = {"SingleNUMANode": "single-numa-node", "Restricted": "restricted", "BestEffort": "best-effort"}
COARSE = (
    "Only a NodeResourceTopology describes this node. It has zone totals but no CPU or device ids, "
    "so the prediction is coarser."
)


class _Resource(msgspec.Struct):
    name: str
    capacity: Any = None
    allocatable: Any = None
    available: Any = None


class _Named(msgspec.Struct):
    name: str
    value: str | int | bool = ""


class _Zone(msgspec.Struct):
    name: str
    type: str = "Node"
    costs: list[_Named] | None = None
    resources: list[_Resource] | None = None


class _Report(msgspec.Struct, rename="camel"):
    zones: list[_Zone] | None = None
    attributes: list[_Named] | None = None
    topology_policies: list[str] | None = None


def reported_settings(obj: Obj) -> Obj | None:
    """The Topology Manager's settings as /configz spells them, or None if the object does not say."""
    report = decode({key: obj.get(key) for key in ("attributes", "topologyPolicies")}, _Report, lax=True)
    settings: Obj = {}
    for name in (report.topology_policies or ())[:1]:
        stem = name.removesuffix("ContainerLevel").removesuffix("PodLevel")
        if stem in _OLD_POLICIES or stem == "None":
            settings["topologyManagerPolicy"] = _OLD_POLICIES.get(stem, "none")
            settings["topologyManagerScope"] = "pod" if name.endswith("PodLevel") else "container"
    for attribute in report.attributes or ():
        if attribute.name in ("topologyManagerPolicy", "topologyManagerScope"):
            settings[attribute.name] = attribute.value
        elif attribute.name == "topologyManagerOptionPreferClosestNumaNodes":
            settings["topologyManagerPolicyOptions"] = {"prefer-closest-numa-nodes": attribute.value}
    return settings if "topologyManagerPolicy" in settings else None


def reported_at(obj: Obj) -> str:
    return str(dig(obj, "metadata", "annotations", _UPDATED) or "")


def read_zone_totals(obj: Obj, config: Obj | None = None) -> Topology:
    """Stand-in CPUs and devices are numbered, so that the same managers can judge the node."""
    cpus: list[Cpu] = []
    usable: set[int] = set()
    memory: list[Block] = []
    devices: list[PluginDevice] = []
    taken_cpus: list[int] = []
    taken_memory: list[Block] = []
    taken_devices: list[PluginDevice] = []
    zones = _numa_zones(obj)
    for zone, (index, entry) in zones.items():
        for position, resource in enumerate(entry.resources or ()):
            field, name = f"zones[{index}].resources[{position}]", resource.name
            capacity, allocatable, available = _counts(resource, field)
            if name == "cpu":
                ids = range(len(cpus), _bounded(len(cpus) + capacity // 1000, MOST_CPUS, field))
                cpus += [Cpu(cpu, core=cpu, numa=zone) for cpu in ids]
                usable.update(ids[: allocatable // 1000])
                taken_cpus += ids[available // 1000 : allocatable // 1000]
            elif name == "memory" or (is_bytes(name) and name.startswith("hugepages-")):
                if allocatable:
                    memory.append(Block(name, allocatable, (zone,)))
                if allocatable > available:
                    taken_memory.append(Block(name, allocatable - available, (zone,)))
            elif is_extended(name):
                _bounded(len(devices) + allocatable, _MOST_DEVICES, field)
                made = [PluginDevice(name, f"{zone}.{number}", (zone,)) for number in range(allocatable)]
                devices += made
                taken_devices += made[available:]

    settings = reported_settings(obj)
    policy: Policy | None = None
    if settings is not None or config is not None:
        # An exporter counts CPUs and memory by zone only where a static manager hands them out.
        implied = {"cpuManagerPolicy": "static", "memoryManagerPolicy": "Static"}
        policy = read_policy(implied | (settings or {}) | (config or {}))
        policy = msgspec.structs.replace(
            policy,
            static_cpus=policy.static_cpus and bool(usable),
            static_memory=policy.static_memory and bool(memory),
            cpu_options=frozenset(),
        )
    taken = Holding("", tuple(taken_cpus), tuple(taken_memory), tuple(taken_devices))
    return Topology(
        node=name_of(obj),
        cpus=tuple(cpus),
        zones=tuple(Zone(zone, _distances(entry, zones)) for zone, (_, entry) in zones.items()),
        policy=policy,
        allocatable_cpus=frozenset(usable),
        memory=tuple(memory),
        devices=tuple(devices),
        holdings=None if dig(obj, "metadata", "annotations", EMPTIED) else {UNNAMED: (taken,)},
        coarse=True,
        sources=(Provenance("Zone totals", "NodeResourceTopology", reported_at(obj)),),
        gaps=(COARSE,),
    )


def _numa_zones(obj: Obj) -> dict[int, tuple[int, _Zone]]:
    found: dict[int, tuple[int, _Zone]] = {}
    for index, entry in enumerate(decode(obj, _Report, lax=True).zones or ()):
        if entry.type != "Node":
            continue
        number = re.search(r"(?<!\d)\d{1,9}$", entry.name, re.A)
        zone = int(number[0]) if number else len(found)
        if zone in found or zone >= MOST_ZONES:
            raise InputError(f"{entry.name!r:.60} does not name a NUMA node of its own", field=f"zones[{index}].name")
        found[zone] = (index, entry)
    return dict(sorted(found.items()))


def _counts(resource: _Resource, field: str) -> tuple[int, int, int]:
    stated = {}
    for part in ("capacity", "allocatable", "available"):
        if (value := getattr(resource, part)) is not None:
            try:
                stated[part] = max(amount(resource.name, value), 0)
            except InputError as error:
                raise error.within(field=f"{field}.{part}") from None
    allocatable = stated.get("allocatable", stated.get("capacity", 0))
    available = stated.get("available", allocatable)
    allocatable = max(allocatable, available)
    return max(stated.get("capacity", 0), allocatable), allocatable, available


def _bounded(count: int, most: int, field: str) -> int:
    if count > most:
        raise InputError(f"more than {most:,} on one node", field=field)
    return count


def _distances(entry: _Zone, zones: dict[int, tuple[int, _Zone]]) -> tuple[int, ...]:
    costs = {cost.name: cost.value for cost in entry.costs or ()}
    row = [costs.get(other.name) for _, other in zones.values()]
    known = [cost for cost in row if isinstance(cost, int)]
    return tuple(known) if len(known) == len(row) else ()
