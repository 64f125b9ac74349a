"""LeaderWorkerSet."""

from collections.abc import Iterator

from planner.kube.meta import Obj
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads.parts import REPLICAS, name_and_spec, number

_FIELDS = {
    "spec": {
        "replicas": int,
        "leaderWorkerTemplate": {"size": int, "leaderTemplate": TEMPLATE, "workerTemplate": TEMPLATE},
    }
}


def _pod_sets(workload: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = name_and_spec(workload)
    templates = spec.get("leaderWorkerTemplate") or {}
    leader, worker = templates.get("leaderTemplate"), templates.get("workerTemplate") or {}
    workers = max(number(templates, "size") - 1, 0)
    for index in range(number(spec, "replicas")):
        labels = {"leaderworkerset.sigs.k8s.io/name": name, "leaderworkerset.sigs.k8s.io/group-index": str(index)}
        part = f"group-{index}"
        yield PodSet(f"{name}-{index}-leader", leader or worker, 1, labels, part, "leader" if leader else "main")
        yield PodSet(f"{name}-{index}-worker", worker, workers, labels, part, "worker" if leader else "main")


_WORKLOAD = Workload(_pod_sets, scale=REPLICAS, gang=True)
KINDS = [Kind("LeaderWorkerSet", "leaderworkerset.x-k8s.io", "leaderworkersets", True, _FIELDS, workload=_WORKLOAD)]
