"""Merge what a snapshot says about one node into a `Topology`."""

from typing import Any

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, name_of
from planner.kube.objects import ObjectSet
from planner.kube.topology import nrt
from planner.kube.topology.model import Cpu, Provenance, Topology, Zone
from planner.kube.topology.policy import CPU_OPTIONS, read_policy
from planner.kube.topology.profile import profile_of, settings_of
from planner.kube.topology.replies import Allocatable, read_allocatable, read_list
from planner.kube.typed import decode
from planner.kube.written import node_topology

KINDS = ("NodeTopology", "NodeResourceTopology")
# The parts of a NodeTopology, each of which may come from another place at another time.
PARTS = {
    "cpus": "CPU layout",
    "numaNodes": "NUMA nodes",
    "kubeletConfig": "Kubelet configuration",
    "allocatable": "Allocatable resources",
    "podResources": "Pods' resources",
    "zoneTotals": "Zone totals",  # a NodeResourceTopology that was uploaded for the node
}


class _Origin(msgspec.Struct):
    origin: str = "NodeTopology"
    at: str = ""


class _Written(msgspec.Struct, rename="camel"):
    cpus: tuple[Cpu, ...] | None = None
    numa_nodes: tuple[Zone, ...] | None = None
    kubelet_config: dict[str, Any] | None = None
    allocatable: dict[str, Any] | None = None
    pod_resources: dict[str, Any] | None = None
    zone_totals: dict[str, Any] | None = None
    sources: dict[str, _Origin] | None = None
    assumptions: tuple[str, ...] | None = None


def described_nodes(objects: ObjectSet) -> set[str]:
    return {name for kind in KINDS for _, name in objects.by_kind.get(kind, ())}


def objects_of(objects: ObjectSet, node: str) -> tuple[Obj | None, Obj | None]:
    """The node's NodeTopology and its NodeResourceTopology, of which the cluster's own wins over an uploaded one.

    Where the kubelet's configuration was not read from the node, its PerformanceProfile supplies it.
    """
    own, totals = (objects.get(kind, node) for kind in KINDS)
    uploaded = (own or {}).get("zoneTotals")
    totals = totals or (uploaded if isinstance(uploaded, dict) else None)
    if (own or totals) and not dig(own, "kubeletConfig") and (profile := profile_of(objects, node)):
        own = own or node_topology(node)
        sources = (own.get("sources") or {}) | {"kubeletConfig": {"origin": describe(profile)}}
        own = own | {"kubeletConfig": settings_of(profile), "sources": sources}
    return own, totals


def is_predictable(objects: ObjectSet, node: str) -> bool:
    """Whether enough is known to predict admission. Cheap: it reads neither CPUs nor replies."""
    own, totals = objects_of(objects, node)
    if not _has_layout(own) and totals is None:
        return False
    if own is not None and own.get("kubeletConfig") is not None:
        return True
    try:
        return totals is not None and nrt.reported_settings(totals) is not None
    except InputError as error:
        raise error.within(obj=describe(totals or {})) from None


def read_topology(objects: ObjectSet, node: str) -> Topology | None:
    """Exact data wins. A NodeResourceTopology fills in the policy, or stands in for a missing CPU layout."""
    own, totals = objects_of(objects, node)
    exact = _named(own, _read_own, own, totals) if own is not None else None
    if totals is None or _has_layout(own):
        return exact
    coarse = _named(totals, nrt.read_zone_totals, totals, (own or {}).get("kubeletConfig"))
    gaps = coarse.gaps if coarse.policy else (*coarse.gaps, _NO_CONFIG)
    return msgspec.structs.replace(coarse, node=node, gaps=gaps)


def gaps_of(own: Obj) -> tuple[str, ...]:
    """What a NodeTopology leaves unknown when it stands alone."""
    objects = ObjectSet()
    objects.put(own)
    found = read_topology(objects, name_of(own))
    return found.gaps if found else ()


def check_topology(obj: Obj) -> None:
    """Raise InputError, naming the field, if a NodeTopology or NodeResourceTopology cannot be used."""
    if obj.get("kind") == "NodeTopology":
        _named(obj, _read_own, obj, None)
        if obj.get("zoneTotals"):
            _named(obj, nrt.read_zone_totals, obj["zoneTotals"])
    else:
        _named(obj, nrt.read_zone_totals, obj)


_NO_CONFIG = "The kubelet's configuration is not known, so admission is not predicted."
_NO_LAYOUT = "It is not known which CPUs are in which NUMA node, so admission is not predicted."


def _named(obj: Obj, read: Any, *args: Any) -> Topology:
    try:
        return read(*args)
    except InputError as error:
        raise error.within(obj=describe(obj)) from None


def _has_layout(own: Obj | None) -> bool:
    cpus = (own or {}).get("cpus")
    return isinstance(cpus, list) and bool(cpus) and isinstance(cpus[0], dict) and cpus[0].get("numa") not in (None, -1)


def _read_own(obj: Obj, totals: Obj | None) -> Topology:
    written = decode(obj, _Written, lax=True)
    cpus = _checked_cpus(written.cpus or ())
    room = read_allocatable(written.allocatable or {}, "allocatable")
    holdings = None if written.pod_resources is None else read_list(written.pod_resources, "podResources")
    origins = {part: (written.sources or {}).get(part, _Origin()) for part in PARTS if obj.get(part) is not None}
    sources = [Provenance(PARTS[part], origin.origin, origin.at) for part, origin in origins.items()]
    gaps = list(written.assumptions or ())

    config = written.kubelet_config
    reported = nrt.reported_settings(totals) if totals and not dig(config, "topologyManagerPolicy") else None
    if totals and reported:
        sources.append(Provenance("Topology Manager policy", "NodeResourceTopology", nrt.reported_at(totals)))
        if not config:
            gaps.append("The CPU manager's options are not known, and taken to be off.")
        config = reported | (config or {})
    policy = None
    if config is not None:
        try:
            policy = read_policy(_implied_managers(room) | config)
        except InputError as error:
            raise error.within(field="kubeletConfig") from None
        gaps += [f"The CPU manager option {name} is not modelled." for name in sorted(policy.cpu_options - CPU_OPTIONS)]

    if policy is None:
        gaps.append(_NO_CONFIG)
    if not _has_layout(obj):
        gaps.append(_NO_LAYOUT)
    elif stray := room.cpus - {cpu.id for cpu in cpus}:
        raise InputError(f"CPU {min(stray)} is not among `cpus`; are both from one node?", field="allocatable.cpuIds")
    elif written.allocatable is None:
        gaps.append("There is no GetAllocatableResources reply, so device-plugin devices are not aligned.")

    zones = {zone.id: zone for zone in written.numa_nodes or ()}
    mentioned = {cpu.numa for cpu in cpus if cpu.numa is not None}
    mentioned.update(zone for block in room.memory for zone in block.zones)
    mentioned.update(zone for device in room.devices for zone in device.zones)
    return Topology(
        node=name_of(obj),
        cpus=cpus,
        zones=tuple(zones.get(zone) or Zone(zone) for zone in sorted(mentioned | zones.keys())),
        policy=policy,
        allocatable_cpus=room.cpus or None,
        memory=room.memory,
        devices=room.devices,
        holdings=holdings,
        listed_at=origins.get("podResources", _Origin()).at,
        sources=tuple(sources),
        gaps=tuple(gaps),
    )


def _implied_managers(room: Allocatable) -> Obj:
    """Only a static manager lists what it may hand out. Its policy may be a flag, and so not in the config file."""
    return {
        "cpuManagerPolicy": "static" if room.cpus else "none",
        "memoryManagerPolicy": "Static" if room.memory else "None",
    }


def _checked_cpus(cpus: tuple[Cpu, ...]) -> tuple[Cpu, ...]:
    seen: set[int] = set()
    placed = bool(cpus) and cpus[0].numa not in (None, -1)
    for index, cpu in enumerate(cpus):
        if cpu.id in seen:
            raise InputError(f"CPU {cpu.id} is listed twice", field=f"cpus[{index}].id")
        if placed != (cpu.numa is not None and cpu.numa >= 0):
            raise InputError("give a NUMA node for every CPU, or for none", field=f"cpus[{index}].numa")
        seen.add(cpu.id)
    if not placed:
        cpus = tuple(msgspec.structs.replace(cpu, numa=None) for cpu in cpus)
    return tuple(sorted(cpus, key=lambda cpu: cpu.id))
