"""LeaderWorkerSet."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from planner.kube.errors import InputError
from planner.kube.fields import INT_OR_TEXT
from planner.kube.meta import Obj, annotations_of, dig
from planner.kube.pod_fields import TEMPLATE, VOLUME_CLAIM
from planner.kube.record import MAX_PODS, Kind, Lookup, Pace, PodSet, Workload
from planner.kube.workloads import parts

_LABEL = "leaderworkerset.sigs.k8s.io"
GROUP_LABELS = (f"{_LABEL}/name", f"{_LABEL}/group-index")
EXCLUSIVE = parts.Exclusive(f"{_LABEL}/exclusive-topology", f"{_LABEL}/group-key")
_GROUP = {
    "size": int,
    "leaderTemplate": TEMPLATE,
    "workerTemplate": TEMPLATE,
    "restartPolicy": str,
    "subGroupPolicy": {"subGroupPolicyType": str, "subGroupSize": int},
    "volumeClaimTemplates": [VOLUME_CLAIM],
}
_ROLLING = {"maxUnavailable": INT_OR_TEXT, "maxSurge": INT_OR_TEXT, "partition": int}
_SPEC = {"replicas": int, "leaderWorkerTemplate": _GROUP, "rolloutStrategy": {"rollingUpdateConfiguration": _ROLLING}}


def _pod_sets(workload: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(workload)
    group = spec.get("leaderWorkerTemplate") or {}
    topologies = annotations_of(workload)
    leader, worker = group.get("leaderTemplate"), group.get("workerTemplate") or {}
    runs = _runs(group)
    partition = parts.number(_rolling(workload), "partition", 0)
    for index in range(parts.number(spec, "replicas")):
        head = f"{name}-{index}"
        for subgroup, first, count in runs:
            template = (leader or worker) if first == 0 else worker
            template = parts.labelled(template, {f"{_LABEL}/group-key": parts.key_of(parts.namespace(workload), head)})
            template = parts.exclusive(template, topologies.get(EXCLUSIVE.annotation), EXCLUSIVE.label)
            labels = {f"{_LABEL}/name": name, f"{_LABEL}/group-index": str(index)}
            if subgroup is not None:
                labels[f"{_LABEL}/subgroup-index"] = str(subgroup)
                template = parts.labelled(template, {f"{_LABEL}/subgroup-key": parts.key_of(head, str(subgroup))})
                topology = topologies.get(f"{_LABEL}/subgroup-exclusive-topology")
                template = parts.exclusive(template, topology, f"{_LABEL}/subgroup-key")
            pods = PodSet(
                head, template, count, labels, f"group-{index}", claims=tuple(group.get("volumeClaimTemplates") or ())
            )
            pods = pods._replace(held_back=index < partition)
            if first == 0:
                labels = labels | {f"{_LABEL}/worker-index": "0"}
                yield pods._replace(prefix=name, first=index, labels=labels, name="leader" if leader else "main")
            else:
                yield pods._replace(
                    first=first, index_labels=(f"{_LABEL}/worker-index",), name="worker" if leader else "main"
                )


def _runs(group: Obj) -> list[tuple[int | None, int, int]]:
    """A group's leader, then its workers by subgroup: the subgroup, the first pod's index, and how many pods."""
    size = parts.number(group, "size")
    each = parts.number(group.get("subGroupPolicy"), "subGroupSize", 0)
    if not 1 <= size <= MAX_PODS:
        raise InputError(f"must be from 1 to {MAX_PODS:,}", field="spec.leaderWorkerTemplate.size")
    if not each:
        return [(None, 0, 1), *([(None, 1, size - 1)] if size > 1 else [])]
    is_excluded = dig(group, "subGroupPolicy", "subGroupPolicyType") == "LeaderExcluded"
    extra = int(size % each != 0 and (size - 1) % each == 0)  # the leader is one more than the subgroups hold
    workers = [(key, list(indexes)) for key, indexes in groupby(range(1, size), lambda index: (index - extra) // each)]
    return [(None if is_excluded else 0, 0, 1), *((key, indexes[0], len(indexes)) for key, indexes in workers)]


def _restarts(workload: Obj, labels: Mapping[str, str]) -> bool:
    """The workers belong to their leader's pod, and so go with it under any policy."""
    is_leader = labels.get(f"{_LABEL}/worker-index") == "0"
    return is_leader or _policy(workload) not in ("None", "Default")


def recreates_group(workload: Obj, labels: Mapping[str, str], has_started: bool) -> bool:
    """On losing a pod with these labels. `has_started` if none of the group's pods is pending."""
    if _policy(workload) == "RecreateGroupAfterStart" and not has_started:
        return labels.get(f"{_LABEL}/worker-index") == "0"
    return _restarts(workload, labels)


def _policy(workload: Obj) -> str | None:
    policy: str | None = dig(workload, "spec", "leaderWorkerTemplate", "restartPolicy")
    return policy


def _rolling(workload: Obj) -> Obj:
    return dig(workload, "spec", "rolloutStrategy", "rollingUpdateConfiguration") or {}


def _pace(workload: Obj) -> Pace:
    rolling = _rolling(workload)
    return rolling.get("maxSurge", 0), rolling.get("maxUnavailable", 1)


_WORKLOAD = Workload(_pod_sets, scale=parts.REPLICAS, gang=True, restarts=_restarts, pace=_pace)
KINDS = [
    Kind("LeaderWorkerSet", "leaderworkerset.x-k8s.io", "leaderworkersets", True, {"spec": _SPEC}, workload=_WORKLOAD)
]
