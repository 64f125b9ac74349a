"""Empty copies of a node: its devices, topology and DaemonSet pods, and nothing else."""

from itertools import count

from planner.engine.simulation.running import is_daemon
from planner.kube.devices.edits import copy_slices, slice_node
from planner.kube.kinds import HOSTNAME, Obj, dig, labels_of, name_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod, shared_shape
from planner.kube.topology.edit import empty_copy

# Taints that tell of one machine's present state.
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeleted", "DeletionCandidate")


def add_copies(objects: ObjectSet, like: Obj, copies: int, labels: dict[str, str]) -> tuple[list[str], list[Pod]]:
    """Put the copies in the set. Returns their names, and their DaemonSet pods that need devices allocated."""
    source = name_of(like)
    daemons = [pod for pod in objects.pods.values() if pod.node == source and not pod.finished and is_daemon(pod)]
    slices, storage = objects.of("ResourceSlice"), objects.get("CSINode", source)
    own_slices = [obj for obj in slices if slice_node(obj) == source]
    # Padded, so that the copies fill up in the order of their numbers.
    free_names = (name for n in count(1) if not objects.get("Node", name := f"{source}-new-{n:0{len(str(copies))}}"))
    names, claiming = [next(free_names) for _ in range(copies)], []
    for name in names:
        for obj in (
            _node(like, name, labels),
            *copy_slices(own_slices, source, name),
            *empty_copy(objects, source, name),
        ):
            objects.put(obj)
        if storage:
            objects.put(storage | {"metadata": {"name": name}})
        for daemon in daemons:
            pod = daemon_pod(daemon, name)
            if pod.claims:
                claiming.append(pod)
            else:
                objects.pods[pod.key] = pod
    return names, claiming


def _node(like: Obj, name: str, labels: dict[str, str]) -> Obj:
    taints = [t for t in dig(like, "spec", "taints") or () if not t.get("key", "").startswith(_PASSING_TAINTS)]
    status = {key: value for key, value in (like.get("status") or {}).items() if key not in ("images", "addresses")}
    # A driver may keep the node's name in a label of its own.
    renamed = {key: name if value == name_of(like) else value for key, value in labels_of(like).items()}
    metadata = {"name": name, "labels": renamed | {HOSTNAME: name} | labels}
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    return like | {"metadata": metadata, "spec": {"taints": taints}, "status": status | ready}


def daemon_pod(daemon: Pod, node: str) -> Pod:
    """Without the affinity that ties the original to its own node."""
    spec = daemon.shape.spec
    affinity = {key: value for key, value in (spec.get("affinity") or {}).items() if key != "nodeAffinity"}
    owner = daemon.owner.name if daemon.owner else daemon.name
    return daemon.replace(
        name=f"{owner}-{node}",
        node=node,
        shape=shared_shape(spec | {"affinity": affinity}) if spec.get("affinity") else daemon.shape,
        metadata={"ownerReferences": daemon.metadata["ownerReferences"]},
        status={"phase": "Running"},
    )
