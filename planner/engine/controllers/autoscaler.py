"""HorizontalPodAutoscalers: whatever the load, one keeps its target between its minimum and its maximum."""

from planner.engine.cluster.owners import Ref
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig, kind_key, name_of, namespace_of, with_field
from planner.kube.workloads import workload_record


def target_of(autoscaler: Obj) -> Ref:
    target = dig(autoscaler, "spec", "scaleTargetRef") or {}
    return Ref(kind_key(target), namespace_of(autoscaler), target.get("name") or "")


class PodAutoscalers:
    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self._by_target = {target_of(obj): obj for obj in sim.objects.of("HorizontalPodAutoscaler")}

    def apply(self, autoscaler: Obj) -> None:
        """A drafted one, whose target may be only in the snapshot."""
        sim = self.sim
        target = target_of(autoscaler)
        if target in sim.drafted:
            return
        if workload := target.find(sim.objects):
            if (bounded := self.bounded(workload)) is not workload:
                sim.draft_workload(bounded)
        elif 0 < len(sim.families.pods_under(target)) < (dig(autoscaler, "spec", "minReplicas") or 1):
            sim.note("undetermined", target.title, "it would be scaled up, and the snapshot has only its pods")

    def bounded(self, workload: Obj) -> Obj:
        """The workload as its autoscaler leaves it. One that is scaled to zero is left alone."""
        ref = Ref.of(workload)
        record = workload_record(workload)
        autoscaler = self._by_target.get(ref)
        if autoscaler is None or record is None or not record.scale or dig(workload, *record.scale) == 0:
            return workload
        replicas = dig(workload, *record.scale) or 1
        least = dig(autoscaler, "spec", "minReplicas") or 1
        wanted = min(max(replicas, least), dig(autoscaler, "spec", "maxReplicas") or replicas)
        if wanted == replicas:
            return workload
        self.sim.note("autoscaled", f"{name_of(autoscaler)} scales {ref.title}", f"{replicas:,} to {wanted:,}")
        return with_field(workload, record.scale, wanted)
