"""A node's state as a snapshot shows it: its topology joined with the pods that run there."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from planner.engine.kubelet.cpu_choice import choose_cpus
from planner.engine.kubelet.demand import demand_of
from planner.engine.kubelet.doubts import Doubts, doubts_about
from planner.engine.kubelet.machine import Layout, Machine, mask_of
from planner.engine.kubelet.node import NodeState
from planner.engine.kubelet.results import Admission, out_of
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig
from planner.kube.objects import Key, ObjectSet
from planner.kube.pods import Pod
from planner.kube.quantity import amounts
from planner.kube.requests import Amounts
from planner.kube.topology.model import UNNAMED, Block, Cpu, Holding, Holdings, Topology
from planner.kube.topology.policy import Policy
from planner.kube.versions import NEWEST, find_version, parse_time

_LAST_DRIFTING = (1, 34)  # the newest release on which the fault was recorded
_layout = lru_cache(maxsize=256)(Layout)


def empty_state(topology: Topology, node: Obj) -> NodeState:
    policy = topology.policy or Policy(static_cpus=bool(topology.allocatable_cpus), static_memory=bool(topology.memory))
    memory, doubts = _allocatable_memory(topology, policy, node)
    machine = _machine(
        topology.cpus,
        policy,
        tuple((zone.id, zone.distances) for zone in topology.zones),
        topology.allocatable_cpus,
        memory,
        frozenset(Counter((device.resource, mask_of(device.zones)) for device in topology.devices).items()),
        topology.coarse,
        (find_version(dig(node, "status", "nodeInfo", "kubeletVersion")) or NEWEST) <= _LAST_DRIFTING,
    )
    return NodeState(topology, machine, {}, {**doubts, **doubts_about(topology, node)})


@lru_cache(maxsize=1024)
def _machine(
    cpus: tuple[Cpu, ...],
    policy: Policy,
    distances: tuple[tuple[int, tuple[int, ...]], ...],
    allocatable: frozenset[int] | None,
    blocks: tuple[Block, ...],
    device_counts: frozenset[tuple[tuple[str, int], int]],
    coarse: bool,
    drifts: bool,
) -> Machine:
    layout = _layout(cpus)
    if allocatable:
        reserved = layout.all - allocatable
    elif policy.reserved_cpus or not policy.static_cpus:
        reserved = layout.all & policy.reserved_cpus
    else:
        count = min(policy.reserved_cpu_count, len(layout.all))
        reserved = frozenset(choose_cpus(layout, layout.all, count, policy.cpu_options))
    memory: dict[str, dict[int, int]] = {}
    for block in blocks:
        for zone in block.zones[:1]:
            sizes = memory.setdefault(block.kind, {})
            sizes[zone] = sizes.get(zone, 0) + block.size
    devices: dict[str, Counter[int]] = {}
    for (resource, mask), count in sorted(device_counts):
        devices.setdefault(resource, Counter())[mask] = count
    return Machine(layout, policy, dict(distances), reserved, memory, devices, coarse, drifts)


def _allocatable_memory(topology: Topology, policy: Policy, node: Obj) -> tuple[tuple[Block, ...], Doubts]:
    """From the kubelet's reply; else from each zone's installed memory; else from the node's, split evenly."""
    if not policy.static_memory:
        return (), {}
    if topology.memory or not topology.zones:
        return topology.memory, {}
    doubts: Doubts = {}
    installed = {zone.id: {"memory": zone.memory, **zone.hugepages} for zone in topology.zones}
    if not any(zone.memory for zone in topology.zones):
        capacity = amounts(dig(node, "status", "capacity") or dig(node, "status", "allocatable"))
        zones = {cpu.numa or 0 for cpu in topology.cpus} or set(installed)
        share = {k: size // len(zones) for k, size in capacity.items() if k == "memory" or k.startswith("hugepages-")}
        installed = dict.fromkeys(zones, share)
        doubts = {"Memory by NUMA node is not known, so the node's is taken to be split evenly.": "topology-lacks"}
    reserved = {(zone, kind): size for zone, kind, size in policy.reserved_memory}
    blocks = []
    for zone, sizes in installed.items():
        pages = sum(size for kind, size in sizes.items() if kind != "memory")
        for kind, size in sizes.items():
            usable = size - reserved.get((zone, kind), 0) - (pages if kind == "memory" else 0)
            if usable > 0:
                blocks.append(Block(kind, usable, (zone,)))
    return tuple(sorted(blocks)), doubts


def load_state(topology: Topology, objects: ObjectSet, running: list[Pod]) -> NodeState:
    """`running` holds the snapshot's unfinished pods on this node."""
    empty = empty_state(topology, objects.get("Node", topology.node) or {})
    if topology.coarse and topology.holdings is not None:
        return _attributed(empty, topology.holdings[UNNAMED][0], running)
    holdings = _still_held(topology, objects)
    doubts = dict(empty.doubts)
    if hiding := [pod for pod in running if _hides_resources(empty.machine, pod, holdings.get(pod.key))]:
        text = (
            f"Finished init containers of {_named(hiding)} keep CPUs or devices that the kubelet does not list, "
            "so less is free than shown."
        )
        doubts[text] = "init-held"
    unlisted = [pod for pod in running if pod.key not in holdings]
    if topology.policy is None or not topology.cpus or topology.cpus[0].numa is None:
        return NodeState(topology, empty.machine, holdings, doubts)
    state, _ = replay(NodeState(topology, empty.machine, holdings), unlisted)
    guessed = [p for p in unlisted if p.key not in state.holdings or any(map(state.zones_of, state.holdings[p.key]))]
    if guessed:
        text = f"The kubelet has not listed {_named(guessed)}; what they hold is worked out from their requests."
        doubts[text] = "unlisted"
    return NodeState(topology, empty.machine, state.holdings, doubts)


def replay(
    state: NodeState, pods: Iterable[Pod], room: Amounts | None = None
) -> tuple[NodeState, list[tuple[Pod, Admission]]]:
    """Admit pods oldest first, as a restarted kubelet does. Also gives those that it refuses.

    Together they may not ask for more than `room`.
    """
    refused = []
    used: Counter[str] = Counter()
    for pod in sorted(pods, key=lambda pod: (str(pod.metadata.get("creationTimestamp") or ""), pod.key)):
        admission, held = state.attempt(demand_of(pod.shape))
        for resource, total in (room or {}).items():
            if admission.admitted and (wanted := pod.shape.requests.get(resource, 0)) > total - used[resource]:
                admission = out_of(resource, wanted, used[resource], total)
        if admission.admitted:
            state = state.with_pod(pod.key, held)
            used.update(pod.shape.requests)
        else:
            refused.append((pod, admission))
    return state, refused


def _still_held(topology: Topology, objects: ObjectSet) -> Holdings:
    """Kubelets go on listing finished pods, and a reply may be older than the snapshot."""
    listed, taken = _moment(topology.listed_at), _moment(objects.info.taken_at)
    outdated = listed is not None and taken is not None and listed < taken and not objects.info.forbidden("Pod")
    holdings = {}
    for key, held in (topology.holdings or {}).items():
        pod = objects.pods.get(key)
        if pod is None:
            gone = outdated
        else:
            created = _moment(pod.metadata.get("creationTimestamp"))
            namesake = listed is not None and created is not None and created > listed
            gone = pod.finished or pod.node != topology.node or namesake
        if not gone:
            holdings[key] = held
    return holdings


def _moment(text: object) -> datetime | None:
    try:
        return parse_time(text) if text else None
    except InputError:
        return None


def _hides_resources(machine: Machine, pod: Pod, held: tuple[Holding, ...] | None) -> bool:
    if held is None or not pod.shape.spec.get("initContainers"):
        return False
    peak = demand_of(pod.shape).whole
    devices = Counter(device.resource for one in held for device in one.devices)
    if machine.policy.static_cpus and peak.cpus > sum(len(one.cpus) for one in held):
        return True
    return any(count > devices[name] for name, count in peak.devices.items() if name in machine.devices)


def _named(pods: list[Pod]) -> str:
    return pods[0].full_name + (f" and {len(pods) - 1} more" if len(pods) > 1 else "")


def _attributed(empty: NodeState, taken: Holding, running: list[Pod]) -> NodeState:
    """Share out what the zone totals count as taken, so that removing a pod frees something.

    Each pod is admitted to a mirror image of the node, in which only the taken resources are free.
    """
    topology, machine = empty.topology, empty.machine
    taken_sizes = {(block.kind, block.zones): block.size for block in taken.memory}
    rest = Holding(
        "",
        tuple(machine.layout.all.difference(taken.cpus)),
        tuple(Block(b.kind, b.size - taken_sizes.get((b.kind, b.zones), 0), b.zones) for b in topology.memory),
        tuple(set(topology.devices).difference(taken.devices)),
    )
    mirror = NodeState(topology, machine, {UNNAMED: (rest,)})
    holdings: dict[Key, tuple[Holding, ...]] = {}
    for pod in sorted(running, key=lambda pod: -demand_of(pod.shape).whole.cpus):
        admission, held = mirror.attempt(demand_of(pod.shape))
        if admission.admitted:
            mirror = mirror.with_pod(pod.key, held)
            holdings[pod.key] = held
    if machine.memory:
        memory = tuple(Block(kind, size, (zone,)) for (kind, zone), size in mirror.memory[0].items() if size)
    else:
        memory = taken.memory
    devices = tuple(device for devices in mirror.free_devices.values() for device in devices)
    holdings[UNNAMED] = (Holding("", tuple(sorted(mirror.free_cpus)), memory, devices),)
    return NodeState(topology, machine, holdings, empty.doubts)
