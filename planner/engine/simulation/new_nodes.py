"""What a new node is like: a healthy one of its original's kind, with the pods that come with such a node."""

from collections import Counter, defaultdict

import numpy as np

from planner.engine.cluster.owners import Ref, is_daemon, is_static, owner_of
from planner.engine.simulation.state import Simulation
from planner.engine.world import World
from planner.kube.kinds import HOSTNAME, Obj, dig, labels_of, name_of
from planner.kube.pods import Pod, shared_shape
from planner.kube.quantity import amounts
from planner.kube.requests import is_extended
from planner.kube.selectors import REQUIRED

INSTANCE_TYPE = "node.kubernetes.io/instance-type"
# Taints that tell of one machine's present state: its conditions, its start, its end or its repair.
_PASSING_PREFIXES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeleted",
    "DeletionCandidate",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
    "cloud.google.com/active-node-maintenance",
    "cloud.google.com/maintenance-window-started",
    "aws-node-termination-handler/",
    "node.cluster.x-k8s.io/",
    "readiness.k8s.io/",
    "medik8s.io/",
    "weave.works/kured",
    "kubevirt.io/drain",
    "UpdateInProgress",
)
_PASSING_SUFFIXES = ("/agent-not-ready", "/not-ready")
# Nodes that differ in a label with one of these words in its key were not meant to be alike.
_KIND_WORDS = ("pool", "nodegroup", "instance-type", "accelerator", ".product", ".replicas", "mig.", "sharing")
_GPU_COUNT = "nvidia.com/gpu.count"


def new_node(like: Obj, hardware: Obj, name: str, labels: dict[str, str]) -> Obj:
    """With the labels and lasting taints of one node, and the devices of another or the same."""
    taints = [taint for taint in dig(like, "spec", "taints") or () if not _is_passing(taint.get("key", ""))]
    status = {key: value for key, value in (hardware.get("status") or {}).items() if key not in ("images", "addresses")}
    if status.get("allocatable"):  # a device that has failed still counts in the capacity
        devices = {resource: n for resource, n in (status.get("capacity") or {}).items() if is_extended(resource)}
        status["allocatable"] = status["allocatable"] | devices
    # A driver may keep the node's name in a label of its own.
    renamed = {
        key: name if value == name_of(like) and not any(word in key for word in ("zone", *_KIND_WORDS)) else value
        for key, value in labels_of(like).items()
    }
    renamed |= {key: value for key, value in labels_of(hardware).items() if key == _GPU_COUNT}
    metadata = {"name": name, "labels": renamed | {HOSTNAME: name} | labels}
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    return like | {"metadata": metadata, "spec": {"taints": taints}, "status": status | ready}


def _is_passing(key: str) -> bool:
    return key.startswith(_PASSING_PREFIXES) or key.endswith(_PASSING_SUFFIXES)


def kind_labels(labels: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in labels.items() if any(word in key for word in _KIND_WORDS)}


def healthiest_like(world: World, name: str) -> str:
    """A device that has vanished is in no field of its node, so ask the other nodes of its pool and type."""
    nodes = world.cluster.nodes
    row = nodes.row_of[name]
    kind = kind_labels(nodes.labels[row])
    if not kind or not world.snapshot.get("Node", name):
        return name
    key = (healthiest_like, *sorted(kind.items()), nodes.allocatable("cpu")[row], nodes.allocatable("memory")[row])
    devices, usual = world.cluster.memo(key, lambda: _device_counts(world, row, kind))
    return name if devices[usual] <= devices[row] else nodes.names[usual]


def _device_counts(world: World, row: int, kind: dict[str, str]) -> tuple[dict[int, int], int]:
    """How many devices each node like this one has, and the first row with the usual number."""
    nodes, hardware = world.cluster.nodes, world.devices.hardware
    cpu, memory = nodes.allocatable("cpu"), nodes.allocatable("memory")
    alike = (cpu == cpu[row]) & (abs(memory - memory[row]) <= memory[row] // 50)
    published = world.cluster.memo(_device_counts, lambda: hardware.per_node(hardware.published))
    devices = {
        other: int(published[other]) + _plugin_devices(nodes.objects[other])
        for other in np.flatnonzero(alike).tolist()
        if kind.items() <= nodes.labels[other].items()
    }
    # A pool can mix sizes on purpose, so a tie is only settled by the instance type.
    sign = 1 if INSTANCE_TYPE in kind else -1
    usual = max(Counter(devices.values()).items(), key=lambda item: (item[1], sign * item[0]))[0]
    return devices, next(other for other, count in devices.items() if count == usual)


def _plugin_devices(node: Obj) -> int:
    capacity = dig(node, "status", "capacity") or dig(node, "status", "allocatable") or {}
    return sum(amounts({name: count for name, count in capacity.items() if is_extended(name)}).values())


def pods_that_come_with(sim: Simulation, node: str, source: str) -> list[Pod]:
    """Static pods, and those of DaemonSets that the snapshot knows only by their pods."""
    nodes, snapshot = sim.cluster.nodes, sim.world.snapshot
    daemons, static = sim.cluster.memo(pods_that_come_with, lambda: _node_bound(sim.world))
    is_real = snapshot.get("Node", source) is not None
    # Hardware that the cluster lacks gets the static pods that every node runs.
    found = [
        by_node.get(source) or next(iter(by_node.values()))
        for by_node in static.values()
        if source in by_node or (not is_real and 1 < len(by_node) == len(snapshot.by_kind["Node"]))
    ]
    row, source_labels = nodes.row_of[node], nodes.labels[nodes.row_of[source]]
    for owner, by_node in daemons.items():
        if owner.find(sim.objects) or owner.find(snapshot):  # its controller sees to it, unless the draft deleted that
            continue
        pod = by_node.get(source) or next(iter(by_node.values()))
        selector = (pod.shape.spec.get("nodeSelector") or {}).items()
        if not selector <= nodes.labels[row].items():
            continue
        # A pod does not show its template's node affinity. If nothing else kept it off the original, that did.
        drawn = not is_real or not selector <= source_labels.items()
        if source in by_node or (drawn and not nodes.repelling(pod.shape.spec.get("tolerations"))[row]):
            found.append(pod)
    return found


def _node_bound(world: World) -> tuple[dict[Ref, dict[str, Pod]], dict[tuple[str, str], dict[str, Pod]]]:
    """The snapshot's DaemonSet pods and its static pods, each by what makes them and then by node."""
    daemons: dict[Ref, dict[str, Pod]] = defaultdict(dict)
    static: dict[tuple[str, str], dict[str, Pod]] = defaultdict(dict)
    for pod in world.snapshot.pods.values():
        if pod.finished or pod.deleting:
            continue
        if is_static(pod):
            static[pod.namespace, pod.name.removesuffix(f"-{pod.node}")][pod.node] = pod
        elif (owner := owner_of(pod)) and owner.kind == "DaemonSet":
            daemons[owner][pod.node or meant_for(pod)] = pod
    return daemons, static


def meant_for(pod: Pod) -> str:
    """The node that a DaemonSet's controller has tied a pending pod to."""
    terms = dig(pod.shape.spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or ()
    return next((name for term in terms for field in term.get("matchFields") or () for name in field["values"]), "")


def node_pod(pod: Pod, node: str) -> Pod:
    """A DaemonSet's or a static pod for another node, without the affinity that ties the original to its own."""
    spec = pod.shape.spec
    affinity = {key: value for key, value in (spec.get("affinity") or {}).items() if key != "nodeAffinity"}
    owner = pod.owner
    return pod.replace(
        name=f"{owner.name if owner and is_daemon(pod) else pod.name.removesuffix(f'-{pod.node}')}-{node}",
        node="",
        shape=shared_shape(spec | {"affinity": affinity}) if spec.get("affinity") else pod.shape,
        metadata={key: pod.metadata[key] for key in ("ownerReferences", "annotations") if key in pod.metadata},
        status={},
    )
