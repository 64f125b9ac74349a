"""uncordon: the nodes take pods again."""

from planner.engine.scheduler.plugins.nodeunschedulable import CORDON
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes
from planner.engine.steps.taint import TaintNodes


class Uncordon(OnNodes):
    def run(self, sim: Simulation) -> None:
        names = self.chosen(sim)
        sim.cluster.set_cordoned(sim.cluster.nodes.named(names), False)
        TaintNodes(names, remove=[CORDON["key"]]).run(sim)  # which a snapshot shows on a cordoned node
        sim.queue.retry_all()


STEP = Uncordon
