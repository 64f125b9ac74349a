"""addNodes: empty copies of a node, with its devices and topology and the pods that come with a node."""

from collections import defaultdict
from itertools import count, islice
from typing import Annotated

from msgspec import Meta

from planner.engine.cluster.owners import is_daemon, is_static, owner_of, workload_of
from planner.engine.controllers.daemon_set import arrive, follow_nodes
from planner.engine.events import NodeAdded
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import Step, node_objects, pods_on, require_node
from planner.kube.devices.edits import copy_slices, slice_node
from planner.kube.errors import InputError
from planner.kube.kinds import HOSTNAME, Obj, dig, labels_of, name_of
from planner.kube.pods import Pod, shared_shape
from planner.kube.topology.edit import empty_copy

# Twice the nodes that Kubernetes supports in a cluster.
MAX_ADDED_NODES = 10_000
# Taints that tell of one machine's present state.
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeleted", "DeletionCandidate")


class AddNodes(Step):
    like: str
    count: Annotated[int, Meta(ge=0)] = 1
    labels: dict[str, str] = {}

    def run(self, sim: Simulation) -> None:
        if self.like not in sim.cluster.nodes.row_of:  # one that was removed can still be copied
            require_node(sim, self.like, "like")
        bring_up(sim, reserve_copies(sim, {self.like: self.count}, self.labels))


def reserve_copies(sim: Simulation, counts: dict[str, int], labels: dict[str, str]) -> dict[str, list[str]]:
    """Index so many copies of each node, all at once. They are not there until they are brought up."""
    cluster, objects = sim.cluster, sim.objects
    if cluster.nodes.size - len(sim.world.snapshot.of("Node")) + sum(counts.values()) > MAX_ADDED_NODES:
        raise InputError(f"a draft may add at most {MAX_ADDED_NODES:,} nodes", field="count")
    slices, made, copies = defaultdict(list), [], {}
    for obj in objects.of("ResourceSlice"):
        slices[slice_node(obj)].append(obj)
    for like, (source, number) in zip(node_objects(sim, counts), counts.items(), strict=True):
        # Padded, so that the copies fill up in the order of their numbers.
        numbered = (f"{source}-new-{n:0{len(str(number))}}" for n in count(1))
        copies[source] = list(islice((name for name in numbered if name not in cluster.nodes.row_of), number))
        storage = objects.get("CSINode", source)
        for name in copies[source]:
            made += [_node(like, name, labels), *copy_slices(slices[source], source, name)]
            made += [*empty_copy(objects, source, name), *([storage | {"metadata": {"name": name}}] if storage else ())]
    sim.put(*made)
    cluster.set_present(cluster.nodes.named(name for names in copies.values() for name in names), False)
    return copies


def bring_up(sim: Simulation, copies: dict[str, list[str]]) -> None:
    cluster, added = sim.cluster, [name for names in copies.values() for name in names]
    cluster.set_present(cluster.nodes.named(added), True)
    follow_nodes(sim, added, new=True)
    for source, names in copies.items():
        sim.events += [NodeAdded(name, source) for name in names]
        for pod in _without_controller_object(sim, source):
            for name in names:
                arrive(sim, Entry(node_pod(pod, name), workload=workload_of(sim.objects, pod), only_on=name))
    sim.world.kubelets.reload([cluster.nodes.row_of[name] for name in added])
    sim.queue.retry_all()


def _without_controller_object(sim: Simulation, node: str) -> list[Pod]:
    """The node's static pods, and those of DaemonSets that the snapshot knows only by their pods."""
    present = sim.cluster.present[sim.cluster.nodes.row_of[node]]
    pods = pods_on(sim, [node]) if present else [p for p in sim.world.snapshot.pods.values() if p.node == node]
    daemons = [pod for pod in pods if is_daemon(pod) and (owner := owner_of(pod)) and not owner.find(sim.objects)]
    return [pod for pod in (*filter(is_static, pods), *daemons) if not (pod.finished or pod.deleting)]


def _node(like: Obj, name: str, labels: dict[str, str]) -> Obj:
    taints = [t for t in dig(like, "spec", "taints") or () if not t.get("key", "").startswith(_PASSING_TAINTS)]
    status = {key: value for key, value in (like.get("status") or {}).items() if key not in ("images", "addresses")}
    # A driver may keep the node's name in a label of its own.
    renamed = {key: name if value == name_of(like) else value for key, value in labels_of(like).items()}
    metadata = {"name": name, "labels": renamed | {HOSTNAME: name} | labels}
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    return like | {"metadata": metadata, "spec": {"taints": taints}, "status": status | ready}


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


STEP = AddNodes
