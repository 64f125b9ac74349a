"""removeNodes: the nodes are gone at once, so no disruption budget has a say."""

from planner.engine.controllers.daemon_set import follow_nodes
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes, pods_on


class RemoveNodes(OnNodes):
    disrupts = True

    def run(self, sim: Simulation) -> None:
        names = self.chosen(sim)
        sim.evict_all(pods_on(sim, names), "node-lost")
        sim.cluster.set_present(sim.cluster.nodes.named(names), False)
        follow_nodes(sim, names, only_drafted=True)  # whose pods for these nodes may not have been placed yet


STEP = RemoveNodes
