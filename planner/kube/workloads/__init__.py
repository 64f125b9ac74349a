"""Workloads as the groups of pods that their controllers would make. Each module here lists its records as KINDS."""

from planner.kube.errors import InputError
from planner.kube.meta import Obj, api_group, describe, dig
from planner.kube.record import MAX_PODS, Lookup, PodSet, Workload, declared_in
from planner.kube.workloads.described import described_kind

__all__ = [
    "MAX_PODS",
    "RECORDS",
    "WORKLOAD_KINDS",
    "PodSet",
    "is_finished",
    "is_suspended",
    "pod_sets",
    "workload_record",
]

RECORDS = tuple(declared_in(__name__, __path__))
_WORKLOADS = {(kind.group, kind.name): kind.workload for kind in RECORDS if kind.workload}
# Keys, as `kind_key` gives them.
WORKLOAD_KINDS = frozenset(kind.key for kind in RECORDS if kind.workload)
_ENDINGS = ("Complete", "Completed", "Succeeded", "Failed")


class _Nothing:
    def get(self, kind: str, name: str, namespace: str = "") -> Obj | None:
        return None

    def of(self, kind: str) -> list[Obj]:
        return []


def workload_record(obj: Obj) -> Workload | None:
    record = _WORKLOADS.get((api_group(obj), obj["kind"]))
    return record or (kind.workload if (kind := described_kind(obj)) else None)


def pod_sets(workload: Obj, objects: Lookup | None = None) -> list[PodSet]:
    """A DaemonSet's set has 1 replica, which stands for one on each node. `objects` has what a workload refers to."""
    record = workload_record(workload)
    if not record:
        return []
    sets, total = [], 0
    try:
        for found in record.pod_sets(workload, _Nothing() if objects is None else objects):
            if not dig(found.template, "spec", "containers"):
                raise InputError(f"the pod template of {found.prefix} has no containers", field="spec")
            sets.append(found)
            total += max(found.replicas, 1)
            if total > MAX_PODS:
                raise InputError(f"it has more than the limit of {MAX_PODS:,} pods in a draft", field="spec")
    except InputError as error:
        raise error.within(obj=describe(workload)) from None
    return sets


def is_finished(workload: Obj) -> bool:
    """A job that has ended makes no pods, however often it is applied."""
    conditions = dig(workload, "status", "conditions") or ()
    reached = [each.get("type") for each in conditions if each.get("status") == "True"]
    return any(state in _ENDINGS for state in (*reached, dig(workload, "status", "jobDeploymentStatus")))


def is_suspended(workload: Obj) -> bool:
    record = workload_record(workload)
    return bool(record and (dig(workload, *record.suspend) if record.suspend else record.stopped(workload)))
