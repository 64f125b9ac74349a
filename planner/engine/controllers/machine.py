"""KubeVirt's VirtualMachineInstances. One migrates, or is started again by its VirtualMachine, or ends."""

from planner.engine.cluster.owners import parent_of
from planner.engine.controllers.pod_sets import PodSetsController
from planner.engine.events import Lost
from planner.engine.simulation.reconciler import Vacancy
from planner.kube.kinds import Obj, dig
from planner.kube.workloads.kubevirt import migrates


class MachineController(PodSetsController):
    def lose(self, vacancy: Vacancy) -> None:
        obj = self.object
        if obj and not (vacancy.cause == "evicted" and migrates(obj) is not False) and not self._is_restarted(obj):
            self.sim.events.append(Lost(vacancy.entry, "machine-ends"))
        else:
            self.sim.note("machine-moves", f"{self.ref.namespace}/{self.ref.name}")
            super().lose(vacancy)

    def _is_restarted(self, obj: Obj) -> bool:
        parent = parent_of(obj)
        return bool(parent and dig(parent.find(self.sim.objects), "spec", "runStrategy") not in ("Manual", "Once"))
