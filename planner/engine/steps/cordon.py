"""cordon: no new pod is scheduled on the nodes."""

from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes


class Cordon(OnNodes):
    def run(self, sim: Simulation) -> None:
        sim.cluster.set_cordoned(sim.cluster.nodes.named(self.chosen(sim)), True)


STEP = Cordon
