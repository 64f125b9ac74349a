"""label: set and remove labels of nodes."""

from planner.engine.controllers.daemon_set import follow_nodes
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes, node_objects
from planner.kube.kinds import labels_of, with_field


class LabelNodes(OnNodes):
    set: dict[str, str] = {}
    remove: list[str] = []

    def run(self, sim: Simulation) -> None:
        names = self.chosen(sim)
        changed = []
        for node in node_objects(sim, names):
            labels = {key: value for key, value in labels_of(node).items() if key not in self.remove} | self.set
            changed.append(with_field(node, ("metadata", "labels"), labels))
        sim.put(*changed)
        follow_nodes(sim, names)


STEP = LabelNodes
