"""Pods whose presence makes a failure puzzling: those that are leaving, and those of a lower priority."""

from planner.engine.dra.results import ClaimExplanation
from planner.engine.scheduler.cycle import Filtered, Scheduler
from planner.engine.scheduler.framework import Stop
from planner.engine.wording import agreeing, listed
from planner.engine.world import World
from planner.kube.pods import Pod

_MOST_REMOVED = 200


def terminating_pods(world: World) -> list[Pod]:
    return [pod for pod in world.cluster.objects.pods.values() if pod.node and pod.deleting][:_MOST_REMOVED]


def about_terminating(world: World, scheduler: Scheduler, filtered: Filtered, terminating: list[Pod]) -> str:
    """It filters another time, so what `filtered` holds is stale afterwards."""
    cluster = world.cluster
    leaving = {pod: cluster.row_of_pod[pod.key] for pod in terminating if pod.key in cluster.row_of_pod}
    if not leaving:
        return ""
    with world.journal.fork():
        for pod in leaving:
            world.remove_pod(pod)
        try:
            feasible = scheduler.filter(filtered.pod, filtered.considered).feasible
        except Stop:
            return ""
    if not feasible.any():
        return ""
    row = int(feasible.argmax())
    names = [pod.full_name for pod, there in leaving.items() if there == row] or [pod.full_name for pod in leaving]
    gone = f"{listed(names)}, which {agreeing('are', len(names))} terminating, {agreeing('have', len(names))} gone"
    return f"It would fit on {cluster.nodes.names[row]} once {gone}."


def about_priority(world: World, pod: Pod, claims: ClaimExplanation | None) -> str:
    if claims:
        pods = world.cluster.objects.pods
        holders = (pods.get((held.namespace, name)) for held in claims.holders for name in held.pods)
        if any(holder and holder.shape.priority < pod.shape.priority for holder in holders):
            return "Its higher priority does not help: preemption frees no DRA devices."
    never = pod.shape.spec.get("preemptionPolicy") == "Never"
    if never and any(shape.priority < pod.shape.priority for shape in world.cluster.by_shape):
        return "Its higher priority does not help: its preemptionPolicy is Never."
    return ""
