"""delete: remove an object, and all that it owns."""

from planner.engine.cluster.owners import Ref, parent_of
from planner.engine.fleet.draft import FLEET_KINDS
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnObject
from planner.engine.steps.remove_nodes import RemoveNodes
from planner.kube.workloads import WORKLOAD_KINDS


class Delete(OnObject):
    def run(self, sim: Simulation) -> None:
        if self.kind not in FLEET_KINDS:  # the hub has a simulation of its own
            delete(sim, self.chosen(sim)[0])


def delete(sim: Simulation, ref: Ref) -> None:
    if ref.kind == "Node":
        RemoveNodes([ref.name]).run(sim)
    elif ref.kind == "Pod":
        pod = sim.objects.pods[ref.namespace, ref.name]
        if pod.owner and not pod.finished:
            sim.evict(pod, "deleted")
        else:
            sim.delete_pod(pod)
    elif ref.kind == "Namespace":
        keys = [(kind, key) for kind in sorted(WORKLOAD_KINDS) for key in sim.objects.by_kind.get(kind, ())]
        sim.delete(*(Ref(kind, *key) for kind, key in keys if key[0] == ref.name))
        for pod in [pod for pod in sim.objects.pods.values() if pod.namespace == ref.name]:
            sim.delete_pod(pod)
    elif ref.kind == "ReplicaSet" and (parent := parent_of(ref.find(sim.objects))) and parent.find(sim.objects):
        for pod in list(sim.families.of(ref).pods.values()):  # its owner makes it again at once
            sim.evict(pod, "deleted")
    else:
        sim.delete(ref)


STEP = Delete
