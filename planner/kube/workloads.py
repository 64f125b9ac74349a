"""Workloads as the groups of pods that their controllers would make."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, name_of

# Twice the pods that Kubernetes supports in a cluster.
MAX_PODS = 300_000


class PodSet(NamedTuple):
    """Pods made from one template, and named PREFIX-0, PREFIX-1 and so on."""

    prefix: str
    template: Obj
    replicas: int
    labels: dict[str, str] = {}  # that the controller adds
    part: str = ""  # names a part of the workload that is of use without the rest, such as one LeaderWorkerSet group


def pod_sets(workload: Obj) -> list[PodSet]:
    """A DaemonSet's set has 1 replica, which stands for one on each node."""
    sets, total = [], 0
    try:
        for found in _EXPANDERS[workload["kind"]](name_of(workload), workload.get("spec") or {}):
            if not dig(found.template, "spec", "containers"):
                raise InputError(f"the pod template of {found.prefix} has no containers", field="spec")
            sets.append(found)
            total += max(found.replicas, 1)
            if total > MAX_PODS:
                raise InputError(f"it has more than the limit of {MAX_PODS:,} pods in a draft", field="spec")
    except InputError as error:
        raise error.within(obj=describe(workload)) from None
    return sets


def is_suspended(workload: Obj) -> bool:
    return bool(dig(workload, "spec", "suspend") or dig(workload, "spec", "runPolicy", "suspend"))


def _number(holder: Obj, field: str, default: int = 1) -> int:
    value = holder.get(field)
    if value is not None and (type(value) is not int or value < 0):
        raise InputError(f"{value!r:.40} is not a whole number of 0 or more", field=field)
    return default if value is None else value


def _replicas(name: str, spec: Obj) -> Iterator[PodSet]:
    yield PodSet(name, spec.get("template") or {}, _number(spec, "replicas"))


def _job(name: str, spec: Obj) -> Iterator[PodSet]:
    at_once = _number(spec, "parallelism")
    labels = {"job-name": name, "batch.kubernetes.io/job-name": name}
    yield PodSet(name, spec.get("template") or {}, min(at_once, _number(spec, "completions", at_once)), labels)


def _cron_job(name: str, spec: Obj) -> Iterator[PodSet]:
    return _job(name, dig(spec, "jobTemplate", "spec") or {})


def _job_set(name: str, spec: Obj) -> Iterator[PodSet]:
    for job in spec.get("replicatedJobs") or ():
        for index in range(_number(job, "replicas")):
            labels = {
                "jobset.sigs.k8s.io/jobset-name": name,
                "jobset.sigs.k8s.io/replicatedjob-name": job.get("name") or "",
                "jobset.sigs.k8s.io/job-index": str(index),
            }
            for found in _job(f"{name}-{job.get('name')}-{index}", dig(job, "template", "spec") or {}):
                yield found._replace(labels=found.labels | labels)


def _leader_worker_set(name: str, spec: Obj) -> Iterator[PodSet]:
    templates = spec.get("leaderWorkerTemplate") or {}
    worker = templates.get("workerTemplate") or {}
    for index in range(_number(spec, "replicas")):
        labels = {"leaderworkerset.sigs.k8s.io/name": name, "leaderworkerset.sigs.k8s.io/group-index": str(index)}
        part = f"group-{index}"
        yield PodSet(f"{name}-{index}-leader", templates.get("leaderTemplate") or worker, 1, labels, part)
        yield PodSet(f"{name}-{index}-worker", worker, max(_number(templates, "size") - 1, 0), labels, part)


def _kubeflow(field: str) -> Callable[[str, Obj], Iterator[PodSet]]:
    def expand(name: str, spec: Obj) -> Iterator[PodSet]:
        for role, replica in (spec.get(field) or {}).items():
            labels = {"training.kubeflow.org/job-name": name, "training.kubeflow.org/replica-type": role.lower()}
            template: Any = dig(replica, "template")
            yield PodSet(f"{name}-{role.lower()}", template or {}, _number(replica or {}, "replicas"), labels)

    return expand


def _ray_cluster(name: str, spec: Obj) -> Iterator[PodSet]:
    labels = {"ray.io/cluster": name, "ray.io/node-type": "head"}
    yield PodSet(f"{name}-head", dig(spec, "headGroupSpec", "template") or {}, 1, labels)
    for group in spec.get("workerGroupSpecs") or ():
        wanted = max(_number(group, "replicas", 0), _number(group, "minReplicas", 0))
        count = min(wanted, _number(group, "maxReplicas", wanted)) * _number(group, "numOfHosts")
        own = labels | {"ray.io/node-type": "worker", "ray.io/group": group.get("groupName") or ""}
        yield PodSet(f"{name}-{group.get('groupName')}", group.get("template") or {}, count, own)


_EXPANDERS: dict[str, Callable[[str, Obj], Iterator[PodSet]]] = {
    "Deployment": _replicas,
    "ReplicaSet": _replicas,
    "ReplicationController": _replicas,
    "StatefulSet": _replicas,
    "DaemonSet": _replicas,
    "Job": _job,
    "CronJob": _cron_job,
    "JobSet": _job_set,
    "LeaderWorkerSet": _leader_worker_set,
    "PyTorchJob": _kubeflow("pytorchReplicaSpecs"),
    "MPIJob": _kubeflow("mpiReplicaSpecs"),
    "RayCluster": _ray_cluster,
}
WORKLOAD_KINDS = frozenset(_EXPANDERS)
# These are of no use until all of their pods run, so they are always placed whole.
TRAINING_KINDS = frozenset({"JobSet", "LeaderWorkerSet", "PyTorchJob", "MPIJob", "RayCluster"})
