"""The import's report: what was read, skipped and suspicious, and what a hidden kind makes unknown."""

from collections import Counter
from collections.abc import Iterable, Iterator

from planner.engine.cluster.state import Cluster
from planner.kube.errors import Note
from planner.kube.objects import ObjectSet
from planner.kube.quantity import spoken
from planner.survey.results import Gap, NoteGroup, Report

_NOTES_KEPT = 25

_EFFECTS = {
    ("Node",): "There are no nodes to place anything on.",
    ("Pod",): "What is in use on each node is unknown, and so is whether anything fits.",
    ("ResourceSlice",): "Which DRA devices exist is unknown, and so is whether a pod with a claim fits.",
    ("ResourceClaim",): "Which DRA devices are free is unknown, and so is whether a pod with a claim fits.",
    ("DeviceClass", "ResourceClass"): "Which devices a claim may use is unknown.",
    ("DeviceTaintRule",): "A device that looks usable may be tainted.",
    ("ResourceClaimTemplate",): "What a pod asks for through a template of the cluster's is unknown.",
    ("Namespace",): "Affinity terms that select namespaces by label cannot be judged.",
    ("PriorityClass",): "A drafted pod's priority, and so whom it may preempt, is unknown.",
    ("RuntimeClass",): "The overhead and node selector that a runtime class adds are unknown.",
    ("LimitRange",): "The default requests of a drafted pod are unknown.",
    ("ResourceQuota",): "A draft that would exceed a quota gets no warning.",
    ("PodDisruptionBudget",): "Which budgets block a drain, or steer preemption, is unknown.",
    ("PersistentVolume", "PersistentVolumeClaim", "StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity"): (
        "Where a pod with a persistent volume may run is unknown."
    ),
    ("VolumeAttachment",): "Volumes that are attached with no pod are not counted toward a node's limit.",
    ("Service", "ReplicaSet", "StatefulSet", "ReplicationController"): (
        "The scheduler's default spreading may choose other nodes than the ones shown."
    ),
    ("Deployment", "Job", "CronJob"): "A drafted workload is not recognised as one that already runs.",
    ("DaemonSet",): "The pods that would start on an added node may be miscounted.",
    ("NodeResourceTopology", "NodeTopology"): "Whether a kubelet admits a pinned pod is unknown.",
    ("NetworkAttachmentDefinition",): "The virtual functions that a network annotation adds are unknown.",
}


def effect_of_hiding(kind: str) -> str:
    known = (effect for kinds, effect in _EFFECTS.items() if kind in kinds)
    return next(known, "Answers that depend on this kind are unknown.")


def build_report(cluster: Cluster, found_elsewhere: Iterable[Note]) -> Report:
    objects = cluster.objects
    groups: dict[str, list[Note]] = {}
    for note in dict.fromkeys((*objects.notes, *_gaps(objects), *_overfull(cluster), *found_elsewhere)):
        groups.setdefault(note.code, []).append(note)
    access = objects.info.kinds
    return Report(
        read=objects.counts(),
        skipped=dict(sorted(objects.skipped.items())),
        suspicious=[NoteGroup(code, len(notes), notes[:_NOTES_KEPT]) for code, notes in groups.items()],
        forbidden=[Gap(kind, effect_of_hiding(kind), access[kind]) for kind in objects.info.forbidden(*sorted(access))],
        not_served=[kind for kind in sorted(access) if access[kind] == "not-served"],
    )


def _gaps(objects: ObjectSet) -> Iterator[Note]:
    """Signs that the dump left something out."""
    counts = objects.counts()
    nodes = objects.by_kind.get("Node", {})
    if not nodes:
        if "ManagedCluster" not in counts and not objects.info.forbidden("Node"):
            yield Note("no-nodes", "The snapshot has no Nodes, so nothing can be placed. Add nodes to the dump.")
        return
    if warning := objects.kube_version()[1]:
        yield Note("version", warning)
    if not objects.pods and "Pod" not in objects.info.kinds:
        yield Note("no-pods", "The snapshot has no Pods, so every node counts as empty. Was -A left out of kubectl?")
    lost = Counter(p.node for p in objects.pods.values() if p.node and ("", p.node) not in nodes and not p.finished)
    for node, count in lost.items():
        pods = "1 pod runs" if count == 1 else f"{count:,} pods run"
        yield Note("pod-without-node", f"{pods} on it, but it is not in the snapshot.", f"Node {node}")


def _overfull(cluster: Cluster) -> Iterator[Note]:
    for resource in cluster.nodes.resources:
        allocatable = cluster.nodes.allocatable(resource)
        requested = cluster.nodes.allocatable(resource) - cluster.free(resource)
        # Where a node has none of a resource, DRA may supply it.
        for row in ((requested > allocatable) & (allocatable > 0)).nonzero()[0].tolist():
            name = cluster.nodes.names[row]
            asked = spoken(resource, int(requested[row]))
            has = spoken(resource, int(allocatable[row]))
            yield Note("overcommitted", f"Its pods request {asked} of {resource}; it has {has}.", f"Node {name}", name)
