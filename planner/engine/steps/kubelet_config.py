"""kubeletConfig: restart the nodes' kubelets with other settings, so that they admit their pods again."""

from planner.engine.cluster.owners import workload_of
from planner.engine.outcome import Outcome
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.edit import with_kubelet_config


class KubeletConfig(OnNodes):
    set: Obj = {}

    def run(self, sim: Simulation) -> None:
        changed = {name: with_kubelet_config(sim.objects, name, self.set) for name in self.chosen(sim)}
        if not any(changed.values()):
            raise InputError("the snapshot has no topology for these nodes, so no policy can be tried", field="nodes")
        sim.put(*(obj for objects in changed.values() for obj in objects))
        for name, objects in changed.items():
            sim.note("reconfigured" if objects else "no-topology", name)
            if not objects:
                continue
            for pod, admission in sim.world.kubelets.readmit(sim.cluster.nodes.row_of[name]):
                if not admission.admitted:
                    entry = sim.remove_pod(pod) or Entry(pod, "displaced", workload_of(sim.objects, pod), name)
                    sim.finished.append(sim.placer.rejected(Outcome(entry, "rejected", node=name), admission))


STEP = KubeletConfig
