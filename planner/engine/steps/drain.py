"""drain: cordon the nodes, and evict their pods as fast as the eviction API allows."""

from planner.engine.cluster.owners import stays_with_node
from planner.engine.events import Refused
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes, pods_on
from planner.kube.pods import Pod


class Drain(OnNodes):
    disrupts = True

    def run(self, sim: Simulation) -> None:
        drain(sim, self.chosen(sim))


def drain(sim: Simulation, names: list[str]) -> tuple[list[Pod], list[Refused]]:
    """The pods that were evicted, and the evictions that are refused for good. The cluster is left settled."""
    sim.cluster.set_cordoned(sim.cluster.nodes.named(names), True)
    left = [pod for pod in pods_on(sim, names) if not stays_with_node(pod)]
    evicted: list[Pod] = []
    settled = False
    while True:
        refused, before = [], len(evicted)
        for pod in filter(sim.is_placed, left):
            if refusal := sim.evictions.refusal(pod):
                refused.append(refusal)
            else:
                evicted.append(pod)
                sim.evict(pod, "evicted")
        if settled and len(evicted) == before:
            break
        sim.settle()
        left, settled = [refusal.pod for refusal in refused], True
    sim.events += refused
    for pod in evicted:
        if any("emptyDir" in volume for volume in pod.volumes):
            sim.note("empty-dir", pod.full_name)
    return evicted, refused


STEP = Drain
