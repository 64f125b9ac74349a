"""Everything about one node, as imported or as it would be after a run."""

from collections import Counter

from planner.engine.dra.views import device_views
from planner.engine.kubelet.memory_manager import charge
from planner.engine.kubelet.node import NodeState
from planner.engine.results import Answer
from planner.engine.world import World
from planner.kube.features import declared_features
from planner.kube.kinds import Obj, dig, labels_of
from planner.kube.requests import is_extended, qos_class
from planner.kube.topology.cpulist import format_cpu_list
from planner.kube.topology.model import UNNAMED, Block, Cpu
from planner.kube.topology.replies import allocatable_reply, list_reply
from planner.survey.node.devices import dra_devices, plugin_devices
from planner.survey.node.numa import misalignment
from planner.survey.node.overlay import Overlay, full_name, overlay_of, state_after
from planner.survey.node.results import (
    Gauge,
    KubeletSettings,
    NodeDetail,
    NodeDevice,
    NodeLayout,
    NodePod,
    NumaZone,
    Portion,
    Thread,
    TopologySource,
)

_FIRST = ("cpu", "memory")


def node_detail(world: World, name: str, answer: Answer | None = None) -> NodeDetail:
    cluster = world.cluster
    row = cluster.nodes.row_of[name]
    objects = cluster.objects
    overlay = overlay_of(answer, name)
    node = cluster.nodes.objects[row]
    hidden = bool(objects.info.forbidden("Pod"))
    state = world.kubelets.state(row)
    state = state and state_after(state, overlay)
    pods = _pods(world, row, state, overlay)
    meters = _meters(world, row, pods)
    devices = dra_devices(device_views(world.devices, row), objects, overlay)
    devices += plugin_devices(node, state, meters, overlay.proposed, hidden)
    here = {pod.name for pod in pods}
    attached = [d for d in dra_devices(device_views(world.devices, None), objects, overlay) if here & set(d.pods)]
    for pod in pods:
        if pod.state in ("running", "proposed"):
            _describe_holdings(pod, state, [device for device in devices + attached if pod.name in device.pods])
    ready = next((c.get("status") for c in dig(node, "status", "conditions") or () if c.get("type") == "Ready"), None)
    return NodeDetail(
        name=name,
        ready=None if ready is None else ready == "True",
        cordoned=bool(dig(node, "spec", "unschedulable")),
        kubelet_version=dig(node, "status", "nodeInfo", "kubeletVersion") or "",
        labels=dict(sorted(labels_of(node).items())),
        taints=dig(node, "spec", "taints") or [],
        declared_features=sorted(declared_features(node)),
        pods_hidden=hidden,
        resources=meters,
        devices=devices,
        attached_devices=attached,
        pods=pods,
        topology=_layout(state, bool(world.kubelets.known[row]), overlay.proposed) if state else None,
    )


def pod_resources(world: World, name: str, answer: Answer | None = None) -> tuple[Obj | None, Obj | None]:
    """The kubelet's List and GetAllocatableResources replies. One that is not known is None, never empty."""
    row = world.cluster.nodes.row_of[name]
    state = world.kubelets.state(row)
    if state is None or state.machine.coarse:
        return None, None
    topology, machine = state.topology, state.machine
    cpus, memory, holdings = topology.allocatable_cpus, topology.memory, topology.holdings
    if answer is not None and (holdings is not None or world.kubelets.known[row]):
        holdings = state_after(state, overlay_of(answer, name)).holdings
        # A drafted policy has no reply yet, so it is worked out.
        cpus = cpus or (machine.layout.all - machine.reserved if machine.policy.static_cpus else None)
        memory = memory or tuple(
            Block(kind, size, (zone,)) for kind, sizes in machine.memory.items() for zone, size in sizes.items()
        )
    has_allocatable = dig(world.cluster.objects.get("NodeTopology", name), "allocatable") is not None
    return (
        None if holdings is None else list_reply(holdings),
        allocatable_reply(cpus or (), memory, topology.devices) if has_allocatable else None,
    )


def _pods(world: World, row: int, state: NodeState | None, overlay: Overlay) -> list[NodePod]:
    pods: dict[str, NodePod] = {}
    for pod in sorted(world.cluster.pods_on[row].values(), key=lambda pod: pod.key):
        pods[pod.full_name] = NodePod(
            name=pod.full_name, state="running", qos=qos_class(pod.shape.spec), requests=pod.shape.requests
        )
    if state:
        for name in ("/".join(key) for key in state.holdings if key != UNNAMED):
            message = "Listed by the kubelet, but not in the snapshot."
            pods.setdefault(name, NodePod(name=name, state="running", message=message))
    for name in overlay.leaving & pods.keys():
        pods[name].state = "leaving"
    new = [
        NodePod(name=full_name(pod), state="proposed", requests=pod.resources | pod.requests)
        for pod in overlay.arriving
    ]
    for result in overlay.rejected:
        reason = f"{result.admission.reason}: {result.admission.message}" if result.admission else result.message
        new.append(NodePod(name=full_name(result), state="rejected", message=reason))
    replaced = {pod.name for pod in new}
    return new + [pod for pod in pods.values() if pod.name not in replaced]


def _meters(world: World, row: int, pods: list[NodePod]) -> list[Gauge]:
    nodes = world.cluster.nodes
    present = sorted((p for p in pods if p.state in ("running", "proposed")), key=lambda p: p.state == "proposed")
    capacity = dig(nodes.objects[row], "status", "capacity") or {}
    meters = []
    for resource in sorted(nodes.resources, key=_display_order):
        total = int(nodes.allocatable(resource)[row])
        if total or (is_extended(resource) and str(capacity.get(resource, 0)) != "0"):
            asked = ((pod, 1 if resource == "pods" else pod.requests.get(resource, 0)) for pod in present)
            meters.append(
                Gauge(resource, total, [Portion(p.name, n, p.state == "proposed") for p, n in asked if n > 0])
            )
    return meters


def _display_order(resource: str) -> tuple[int, str]:
    if resource in _FIRST:
        return (0, resource)
    if resource.startswith("hugepages-"):
        return (1, resource)
    return (2 if is_extended(resource) else 3, resource)


def _describe_holdings(pod: NodePod, state: NodeState | None, devices: list[NodeDevice]) -> None:
    counted = Counter(device.driver for device in devices if not device.named)
    pod.devices = [d.name for d in devices if d.named] + [f"{count} × {kind}" for kind, count in counted.items()]
    zones = {zone for device in devices for zone in device.numa}
    namespace, _, name = pod.name.partition("/")
    if state is not None and (pod.state == "proposed" or not state.machine.coarse):
        holdings = state.holdings.get((namespace, name), ())
        cpus = {cpu for held in holdings for cpu in held.cpus}
        pod.cpus = "" if state.machine.coarse else format_cpu_list(cpus)
        pod.cpu_count = len(cpus)
        for held in holdings:
            if not held.finished_init:
                for block in held.memory:
                    pod.memory[block.kind] = sorted({*pod.memory.get(block.kind, ()), *block.zones})
            zones |= state.zones_of(held)
        dra = [(d.driver, frozenset(d.numa)) for d in devices if d.source == "dra" and d.numa]
        pod.misaligned = misalignment(state, holdings, dra)
    pod.numa = sorted(zones)


def _layout(state: NodeState, predicts: bool, proposed: set[str]) -> NodeLayout:
    topology, machine = state.topology, state.machine
    threads = _threads(state, proposed)
    memory = _memory_meters(state, proposed)
    by_zone: dict[int | None, list[Cpu]] = {}
    for cpu in topology.cpus:
        by_zone.setdefault(cpu.numa, []).append(cpu)
    known = {zone.id: zone for zone in topology.zones}
    zones = []
    for zone in (*known, *([None] if None in by_zone else [])):
        cpus = by_zone.get(zone, [])
        described = None if zone is None else known[zone]
        cores: dict[int, list[Thread]] = {}
        for cpu in cpus:
            cores.setdefault(machine.layout.cores.of[cpu.id], []).append(threads[cpu.id])
        meters = [] if zone is None else memory.get(zone, [])
        usable = [threads[cpu.id] for cpu in cpus if threads[cpu.id].state != "reserved"]
        if machine.policy.static_cpus and usable and all(thread.state != "unknown" for thread in usable):
            held = Counter((t.state == "proposed", t.pod) for t in usable if t.state != "shared")
            shares = [Portion(pod, count * 1000, new) for (new, pod), count in sorted(held.items())]
            meters = [Gauge("cpu", len(usable) * 1000, shares), *meters]
        zones.append(
            NumaZone(
                id=zone,
                sockets=sorted({cpu.socket for cpu in cpus if cpu.socket is not None}),
                distances=list(described.distances) if described else [],
                cores=[] if machine.coarse else list(cores.values()),
                meters=meters,
                installed_memory=described.memory if described else 0,
            )
        )
    settings = None
    if policy := topology.policy:
        settings = KubeletSettings(
            topology_policy=policy.topology,
            scope=policy.scope,
            cpu_policy="static" if policy.static_cpus else "none",
            memory_policy="Static" if policy.static_memory else "None",
            options=sorted(policy.cpu_options) + (["prefer-closest-numa-nodes"] if policy.prefer_closest else []),
            reserved_cpus="" if machine.coarse else format_cpu_list(machine.reserved),
        )
    sources = [TopologySource(source.part, source.origin, source.at) for source in topology.sources]
    return NodeLayout(machine.coarse, predicts, settings, zones, sources, [*topology.gaps, *state.doubts])


def _holder(state: NodeState, key: tuple[str, str], proposed: set[str]) -> str:
    """Zone totals do not say which running pod holds what."""
    name = "/".join(key)
    return name if name in proposed or not state.machine.coarse else ""


def _threads(state: NodeState, proposed: set[str]) -> dict[int, Thread]:
    unlisted = state.topology.holdings is None and state.topology.policy is None
    threads = {cpu: Thread(cpu, "unknown" if unlisted else "shared") for cpu in state.machine.layout.all}
    threads |= {cpu: Thread(cpu, "reserved") for cpu in state.machine.reserved}
    for key, holdings in state.holdings.items():
        pod = _holder(state, key, proposed)
        for held in sorted(holdings, key=lambda held: not held.finished_init):
            for cpu in held.cpus:
                threads[cpu] = Thread(cpu, "proposed" if pod in proposed else "exclusive", pod, held.container)
    return threads


def _memory_meters(state: NodeState, proposed: set[str]) -> dict[int, list[Gauge]]:
    free = {(kind, zone): size for kind, sizes in state.machine.memory.items() for zone, size in sizes.items()}
    meters = {key: Gauge(key[0], size, []) for key, size in free.items() if size}
    blocks = []
    for key, holdings in state.holdings.items():
        holder = _holder(state, key, proposed)
        blocks += [(holder, block) for held in holdings if not held.finished_init for block in held.memory]
    for pod, block in sorted(blocks, key=lambda entry: (entry[0] in proposed, len(entry[1].zones))):
        for zone, size in charge(free, block).items():
            if size:
                meters[block.kind, zone].shares.append(Portion(pod, size, pod in proposed))
    by_zone: dict[int, list[Gauge]] = {}
    for kind, zone in sorted(meters, key=lambda key: _display_order(key[0])):
        by_zone.setdefault(zone, []).append(meters[kind, zone])
    return by_zone
