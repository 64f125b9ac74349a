"""Which queued job a workload makes, and which one a pod is part of."""

from collections.abc import Container, Sequence

from planner.engine.cluster.owners import Ref
from planner.engine.kueue.intake import Intake, SubmittedJob, WrittenSet, annotated_topology, gate, submission_of
from planner.engine.kueue.jobs import JobKey, PartGrant, QuotaGrant
from planner.engine.kueue.reasons import QueueReason
from planner.kube.kinds import KINDS, Obj, dig, kind_key, labels_of, name_of, namespace_of
from planner.kube.kinds.kueue import KUEUE, PRIORITY_LABEL, QUEUE_LABEL, WORKLOAD
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.workloads import PodSet, pod_sets

POD_SET_LABEL = f"{KUEUE}/podset"
_GROUP_NAME, _GROUP_SIZE = f"{KUEUE}/pod-group-name", f"{KUEUE}/pod-group-total-count"
_LEADER_WORKERS, _GROUP_INDEX = "LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/group-index"
_JOB_GROUPS = ("batch", "jobset.x-k8s.io", "kubeflow.org", "trainer.kubeflow.org", "ray.io", "sparkoperator.k8s.io")


def is_queued_whole(kind: str) -> bool:
    """The pods of any other kind are queued one by one."""
    return kind in ("StatefulSet", _LEADER_WORKERS) or (kind in KINDS and KINDS[kind].group in _JOB_GROUPS)


def as_queued(workload: Obj) -> Obj:
    """With the labels and annotations that Kueue reads. For a CronJob those are its Job's."""
    if kind_key(workload) != "CronJob":
        return workload
    named = {"name": name_of(workload), "namespace": namespace_of(workload)}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": (dig(workload, "spec", "jobTemplate", "metadata") or {}) | named,
    }


def submissions_of(workload: Obj, intake: Intake, objects: ObjectSet) -> list[SubmittedJob]:
    """One for a workload that is queued whole, and one for each group of a LeaderWorkerSet."""
    ref = Ref.of(workload)
    read = as_queued(workload)
    local_queue = intake.queue_of(read) if is_queued_whole(ref.kind) else None
    if local_queue is None:
        return []
    groups: dict[str, list[PodSet]] = {}
    for each in pod_sets(workload, objects):
        groups.setdefault(f"{ref.name}-{each.part}" if ref.kind == _LEADER_WORKERS else ref.name, []).append(each)
    return [submission_of((ref.kind, ref.namespace, name), read, local_queue, sets) for name, sets in groups.items()]


def job_among(jobs: Container[JobKey], pod: Pod, owners: Sequence[Ref]) -> JobKey | None:
    for kind, namespace, name in reversed(owners):
        key = kind, namespace, f"{name}-group-{pod.labels.get(_GROUP_INDEX)}" if kind == _LEADER_WORKERS else name
        if key in jobs:
            return key
    return own_key(pod) if own_key(pod) in jobs else None


def own_key(pod: Pod) -> JobKey:
    """For a pod that is queued by itself, or with the group that it names."""
    group = pod.labels.get(_GROUP_NAME) or pod.annotations.get(_GROUP_NAME)
    return (WORKLOAD, pod.namespace, group) if group else ("Pod", pod.namespace, pod.name)


def labelled(pod: Pod, top: Obj | None) -> Obj:
    """What Kueue reads of such a pod. A Deployment or an in-house kind hands its queue and priority down."""
    inherited = labels_of(top) if top and (kind_key(top) == "Deployment" or kind_key(top) not in KINDS) else {}
    labels = pod.labels | {key: inherited[key] for key in (QUEUE_LABEL, PRIORITY_LABEL) if key in inherited}
    metadata = {"name": pod.name, "namespace": pod.namespace, "labels": labels, "annotations": pod.annotations}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}


def with_pod(earlier: SubmittedJob | None, pod: Pod, read: Obj, local_queue: str) -> SubmittedJob:
    """The job of one pod, or its group's with one more."""
    key = own_key(pod)
    sets = list(earlier.sets if earlier else ())
    template = {"metadata": read["metadata"], "spec": pod.shape.spec | pod.own_spec}
    index = next((i for i, each in enumerate(sets) if each.spec == template["spec"]), len(sets))
    if index == len(sets):
        sets.append(
            WrittenSet(f"role-{index}" if index else "main", template, 0, 0, annotated_topology(pod.annotations))
        )
    sets[index] = sets[index]._replace(size=sets[index].size + 1, least=sets[index].size + 1)
    total = pod.annotations.get(_GROUP_SIZE, "")
    have = sum(each.size for each in sets)
    held = gate(read)
    if key[0] == WORKLOAD and total.isdecimal() and have < int(total):
        held = QueueReason("group-incomplete", key[2], wanted=int(total), found=have)
    return SubmittedJob(key, local_queue, tuple(sets), None, labels_of(read).get(PRIORITY_LABEL, ""), held)


def part_of(pod: Pod, grant: QuotaGrant) -> PartGrant:
    name = pod.labels.get(POD_SET_LABEL) or pod.annotations.get(f"{KUEUE}/role-hash")
    alike = [part for part in grant.parts if part.name == name]
    return (alike or [part for part in grant.parts if part.pods.requests == pod.shape.requests] or grant.parts)[0]
