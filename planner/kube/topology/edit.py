"""New topology objects for a changed cluster. Each function leaves its input alone; `put` what it returns."""

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, name_of
from planner.kube.objects import ObjectSet
from planner.kube.quantity import amounts, written
from planner.kube.topology import nrt
from planner.kube.topology.model import Block
from planner.kube.topology.policy import CONFIG_KEYS, Policy, read_policy, withheld
from planner.kube.topology.read import PARTS, objects_of, read_topology
from planner.kube.topology.replies import allocatable_reply
from planner.kube.topology.startup import check_reserved_memory, check_startable
from planner.kube.written import node_topology

_CPU_KEYS = {"reservedSystemCPUs", "kubeReserved", "systemReserved"}
_MEMORY_KEYS = {"memoryManagerPolicy", "reservedMemory", "kubeReserved", "systemReserved", "evictionHard"}


def empty_copy(objects: ObjectSet, like: str, name: str) -> list[Obj]:
    """The topology of a new node that is like another, with nothing handed out."""
    copies = []
    own, totals = objects_of(objects, like)
    if own is not None:
        copies.append({**own, "metadata": {"name": name}, "podResources": None, "zoneTotals": None})
    if totals is not None:
        copies.append({**totals, "metadata": {"name": name, "annotations": {nrt.EMPTIED: "true"}}})
    return copies


def with_kubelet_config(objects: ObjectSet, node: str, settings: Obj) -> list[Obj]:
    """The node's topology with some settings replaced, and its pods to be admitted afresh.

    The Node comes too, if what is reserved on it changes. Empty if the node's topology is not known.
    """
    if not isinstance(settings, dict) or not settings:
        raise InputError("expected kubelet settings, such as topologyManagerPolicy: single-numa-node")
    for key in settings:
        if key not in CONFIG_KEYS:
            raise InputError(f"not a setting that is modelled; use {', '.join(CONFIG_KEYS)}", field=str(key))
    before = read_topology(objects, node)
    if before is None:
        return []
    copies = {obj["kind"]: obj for obj in empty_copy(objects, node, node)}
    own = copies.get("NodeTopology") or node_topology(node)
    old = before.policy or Policy()
    old_config = own.get("kubeletConfig")
    totals = copies.get("NodeResourceTopology")
    reported = nrt.reported_settings(totals) if totals else None
    config = {
        **(reported or {}),
        "cpuManagerPolicy": "static" if old.static_cpus or before.allocatable_cpus else "none",
        "memoryManagerPolicy": "Static" if old.static_memory or before.memory else "None",
        **(old_config or {}),
        **settings,
    }
    own["kubeletConfig"] = {key: value for key, value in config.items() if value is not None}
    policy = read_policy(own["kubeletConfig"])
    check_startable(policy, own["kubeletConfig"], before)
    if not before.coarse:
        cpus = before.allocatable_cpus if policy.static_cpus and _CPU_KEYS.isdisjoint(settings) else None
        if policy.static_cpus and not (cpus or policy.reserved_cpus or policy.reserved_cpu_count):
            message = "the static CPU policy needs reserved CPUs; set reservedSystemCPUs or kubeReserved.cpu"
            raise InputError(message, field="cpuManagerPolicy")
        given_back = {(zone, kind): size for zone, kind, size in old.reserved_memory}
        kept_back = {(zone, kind): size for zone, kind, size in policy.reserved_memory}
        memory = []
        if policy.static_memory:
            for block in before.memory:
                place = (block.zones[0] if block.zones else -1, block.kind)
                size = max(block.size + given_back.get(place, 0) - kept_back.get(place, 0), 0)
                memory.append(Block(block.kind, size, block.zones))
        if own.get("allocatable") is not None:
            own["allocatable"] = allocatable_reply(cpus or (), memory, before.devices)
    stored = objects.get("Node", node)
    resized = _resized(stored, old_config, own["kubeletConfig"], settings)
    if stored and not _MEMORY_KEYS.isdisjoint(settings):
        check_reserved_memory(policy, resized[0] if resized else stored)
    return [*(copies | {"NodeTopology": own}).values(), *resized]


def _resized(node: Obj | None, old_config: Obj | None, config: Obj, settings: Obj) -> list[Obj]:
    """The Node with the allocatable that the scheduler would see, if that changes."""
    capacity, allocatable = (amounts(dig(node, "status", part)) for part in ("capacity", "allocatable"))
    old, new = withheld(old_config or {}, capacity), withheld(config, capacity)
    changed = {}
    for resource in ("cpu", "memory"):
        if node and resource in allocatable and old[resource] != new[resource]:
            # Reservations that were flags, or in a configuration that we lack, show only in the Node.
            unseen = capacity.get(resource, 0) - allocatable[resource] - old[resource]
            replaced = max(unseen, 0) if resource == "cpu" and settings.get("reservedSystemCPUs") else 0
            left = allocatable[resource] + old[resource] + replaced - new[resource]
            changed[resource] = written(resource, max(left, 0))
    if not node or not changed:
        return []
    return [node | {"status": node["status"] | {"allocatable": node["status"]["allocatable"] | changed}}]


def overlaid(older: Obj | None, newer: Obj) -> Obj:
    """One NodeTopology from two: each part that the newer one has replaces the older one's."""
    if older is None:
        return newer
    merged: Obj = node_topology(name_of(newer), sources={})
    for part in PARTS:
        is_given = _is_informed(newer, older) if part == "kubeletConfig" else newer.get(part) is not None
        holder = newer if is_given else older
        if holder.get(part) is not None:
            merged[part] = holder[part]
            if source := (holder.get("sources") or {}).get(part):
                merged["sources"][part] = source
    if assumptions := (newer if newer.get("cpus") is not None else older).get("assumptions"):
        merged["assumptions"] = assumptions
    return merged


def _is_informed(newer: Obj, older: Obj) -> bool:
    """Whether a kubelet configuration may replace a known one. A policy that it omits may be set somewhere unseen."""
    config, known = newer.get("kubeletConfig"), older.get("kubeletConfig")
    if not config or not known:
        return config is not None and not known
    origins = {dig(each, "sources", "kubeletConfig", "origin") for each in (newer, older)}
    return "topologyManagerPolicy" in config or "topologyManagerPolicy" not in known or len(origins) == 1


def marked(topology: Obj, mark: object) -> Obj:
    """With a mark in the source of each part, by which `without_marked` finds them again after `overlaid`."""
    sources = topology.get("sources") or {}
    parts = (part for part in PARTS if topology.get(part) is not None)
    return topology | {"sources": {part: (sources.get(part) or {}) | {"stored": mark} for part in parts}}


def without_marked(topology: Obj, mark: object) -> Obj | None:
    """None if no part is left."""
    gone = {part for part in PARTS if dig(topology, "sources", part, "stored") == mark}
    if not gone:
        return topology
    dropped = gone | {"assumptions"} if "cpus" in gone else gone
    rest = {key: value for key, value in topology.items() if key not in dropped}
    rest["sources"] = {part: source for part, source in topology["sources"].items() if part not in gone}
    return rest if any(rest.get(part) is not None for part in PARTS) else None
