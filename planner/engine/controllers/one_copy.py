"""The pods of one more workload like a drafted one, for questions that place them in their own way."""

from collections import Counter

from planner.engine.cluster.owners import Ref
from planner.engine.controllers.pod_sets import PodSetsController, first_sample
from planner.engine.controllers.revisions import Revisions
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig
from planner.kube.record import Undetermined
from planner.kube.workloads import PodSet, pod_sets


def one_copy(sim: Simulation, workload: Obj) -> list[Entry]:
    """A running namesake stays, and shows what admission adds."""
    ref = Ref.of(workload)
    made = []
    sim.cluster.put(workload)
    controller = PodSetsController(sim, ref)
    for pod_set in pod_sets(workload, sim.objects):
        if pod_set.doubt:
            raise Undetermined(f"its pods are not known: {pod_set.doubt}", obj=ref.title)
        if ref.kind in ("Deployment", "StatefulSet"):
            revisions = Revisions(sim.world, ref)
            sample = revisions.sample()
            label = {revisions.key: revisions.labels_for(pod_set.template)[0]}
            pod_set = pod_set._replace(labels=label, claims=tuple(dig(workload, "spec", "volumeClaimTemplates") or ()))
        else:
            sample = first_sample(sim, ref, pod_set)
        made.append((pod_set, controller.entries(pod_set, 0, sample, gang=False)))
    entries = _largest_stage(ref, made)
    for entry in entries:
        entry.origin = "draft"
    return entries


def _largest_stage(ref: Ref, made: list[tuple[PodSet, list[Entry]]]) -> list[Entry]:
    """Where some sets wait for others to complete, the pods that run together and need the most of everything."""
    awaited = [frozenset(pod_set.after) for pod_set, _ in made]
    stages = [
        [entry for each, entries in made if each.name not in done and done.issuperset(each.after) for entry in entries]
        for done in dict.fromkeys([frozenset[str]().union(*awaited), *awaited])
    ]
    if len(stages) == 1:
        return stages[0]
    needs = [_needs(stage) for stage in stages]
    for stage, need in zip(stages, needs, strict=True):
        if all(other <= need for other in needs):
            return stage
    raise Undetermined("none of its stages needs the most of every resource; ask about each stage", obj=ref.title)


def _needs(entries: list[Entry]) -> Counter[str]:
    total: Counter[str] = Counter()
    for entry in entries:
        total.update(entry.pod.shape.requests)
        total["claims"] += len(entry.pod.own_spec.get("resourceClaims") or ())
    return total
