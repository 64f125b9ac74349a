"""taint: add and remove taints of nodes."""

import msgspec

from planner.engine.controllers.daemon_set import follow_nodes
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes, Taint, node_objects, pods_on
from planner.kube.kinds import Obj, dig, name_of, with_field
from planner.kube.pods import Pod
from planner.kube.selectors import tolerates


class TaintNodes(OnNodes):
    add: list[Taint] = []
    remove: list[str] = []  # keys

    def run(self, sim: Simulation) -> None:
        added = msgspec.to_builtins(self.add)
        replaced = {(taint.key, taint.effect) for taint in self.add}
        names = self.chosen(sim)
        changed = []
        for node in node_objects(sim, names):
            before = dig(node, "spec", "taints") or []
            kept = [
                t for t in before if t.get("key") not in self.remove and (t.get("key"), t.get("effect")) not in replaced
            ]
            if kept + added != before:
                changed.append(with_field(node, ("spec", "taints"), kept + added))
        if changed:
            sim.put(*changed)
        for taint in added:
            if taint["effect"] == "NoExecute":
                sim.evict_all([pod for pod in pods_on(sim, names) if not _stays_despite(pod, taint)], "tainted")
        if changed:
            follow_nodes(sim, list(map(name_of, changed)))


def _stays_despite(pod: Pod, taint: Obj) -> bool:
    """A toleration with a time limit only delays the eviction."""
    tolerations = pod.shape.spec.get("tolerations") or ()
    return any(tolerates(entry, taint) and entry.get("tolerationSeconds") is None for entry in tolerations)


STEP = TaintNodes
