"""Jobs that Kueue has tried and left waiting: we must leave them waiting too."""

from collections.abc import Iterator

from planner.engine.cluster.state import Cluster
from planner.engine.kueue.queueing import Queueing
from planner.engine.kueue.stored import job_key
from planner.engine.verify.results import Check, Disagreement
from planner.kube.kinds import Obj, condition, dig, has_condition
from planner.kube.kinds.kueue import WORKLOAD


def check_queues(cluster: Cluster) -> Iterator[Check]:
    workloads = list(cluster.objects.of(WORKLOAD))
    refused = [job_key(obj) for obj in workloads if condition(obj, "QuotaReserved").get("status") == "False"]
    if not refused:
        return
    queueing = Queueing(cluster)
    kueue, queues = queueing.kueue, queueing.kueue.setup.queues
    # An evicted job holds its quota until its pods have gone, while we count it as free at once.
    in_motion = {queues[name].path[-1] for name in map(_being_left, workloads) if name in queues}
    with kueue.settled():
        sure = [key for key in refused if key in kueue.jobs and not queueing.doubts(key)]
        grants = {key: kueue.grants.get(key) for key in sure}
    for key, grant in grants.items():
        if grant is None:
            yield Check("queue")
        elif queues[grant.queue].path[-1] not in in_motion:
            about = {"namespace": key[1], "name": key[2], "cluster": "Kueue keeps it waiting.", "place": grant.queue}
            yield Check("queue", Disagreement(topic="queue", stowplan=f"Stowplan has {grant.queue} admit it.", **about))


def _being_left(workload: Obj) -> str | None:
    evicted = has_condition(workload, "Evicted")
    return dig(workload, "status", "admission", "clusterQueue") if evicted else None
