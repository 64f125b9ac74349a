"""drain: cordon the nodes, and evict their pods as fast as the eviction API allows."""

from collections import defaultdict, deque

from planner.engine.cluster.owners import Ref, stays_with_node
from planner.engine.events import RefusalCode, Refused
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes, pods_on
from planner.kube.pods import Pod


class Drain(OnNodes):
    disrupts = True

    def run(self, sim: Simulation) -> None:
        sim.events += drain(sim, self.chosen(sim))[1]


def drain(sim: Simulation, names: list[str]) -> tuple[list[Pod], list[Refused]]:
    """The pods that were evicted, and the evictions that are still refused. The cluster is left settled."""
    sim.cluster.set_cordoned(sim.cluster.nodes.named(names), True)
    evicted: list[Pod] = []
    # Pods that one budget holds back for one reason wait in one line, so a round tries only the first of each.
    lines: defaultdict[tuple[Ref, RefusalCode], deque[Pod]] = defaultdict(deque)
    for pod in pods_on(sim, names):
        if not stays_with_node(pod) and (refusal := _evict(sim, pod, evicted)):
            lines[refusal.by, refusal.code].append(pod)
    settled_at = -1
    while settled_at != len(evicted):
        sim.settle()
        settled_at = len(evicted)
        for line in lines.values():
            while line and not _evict(sim, line[0], evicted):
                line.popleft()
    held = [pod for line in lines.values() for pod in line if sim.is_placed(pod)]
    refused = list(filter(None, map(sim.evictions.refusal, held)))
    if evicted and sim.objects.info.forbidden("PodDisruptionBudget"):
        sim.note("undetermined", "the drain", "the import could not list PodDisruptionBudgets")
    for pod in evicted:
        if any("emptyDir" in volume for volume in pod.volumes):
            sim.note("empty-dir", pod.full_name)
    return evicted, refused


def _evict(sim: Simulation, pod: Pod, evicted: list[Pod]) -> Refused | None:
    """None if the pod has gone."""
    if not sim.is_placed(pod):
        return None
    if not (refusal := sim.evictions.refusal(pod)):
        evicted.append(pod)
        sim.evict(pod, "evicted")
    return refusal


STEP = Drain
