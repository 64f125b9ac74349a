"""The pods of one more workload like a drafted one, for questions that place them in their own way."""

from planner.engine.cluster.owners import Ref
from planner.engine.controllers.pod_sets import PodSetsController, first_sample
from planner.engine.controllers.revisions import Revisions
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig
from planner.kube.record import Undetermined
from planner.kube.workloads import pod_sets


def one_copy(sim: Simulation, workload: Obj) -> list[Entry]:
    """A running namesake stays, and shows what admission adds."""
    ref, entries = Ref.of(workload), []
    sim.cluster.put(workload)
    controller = PodSetsController(sim, ref)
    sets = pod_sets(workload, sim.objects)
    completed = {name for each in sets for name in each.after}  # before the rest begin
    for pod_set in (each for each in sets if each.name not in completed):
        if pod_set.doubt:
            raise Undetermined(f"its pods are not known: {pod_set.doubt}", obj=ref.title)
        if ref.kind in ("Deployment", "StatefulSet"):
            revisions = Revisions(sim.world, ref)
            sample, label = revisions.sample(), {revisions.key: revisions.labels_for(pod_set.template)[0]}
            pod_set = pod_set._replace(labels=label, claims=tuple(dig(workload, "spec", "volumeClaimTemplates") or ()))
        else:
            sample = first_sample(sim, ref, pod_set)
        entries += controller.entries(pod_set, 0, sample, gang=False)
    for entry in entries:
        entry.origin = "draft"
    return entries
