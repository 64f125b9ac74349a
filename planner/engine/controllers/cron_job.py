"""CronJobs: the pods of the next run. A Job that is running goes on to its end, whatever the draft changes."""

from planner.engine.controllers.pod_sets import PodSetsController
from planner.kube.kinds import Obj
from planner.kube.pods import Pod


class CronJobController(PodSetsController):
    def _stops(self, obj: Obj) -> bool:
        return False

    def _end(self, pod: Pod) -> None:
        self.sim.note("next-run", self.ref.title)
        self.sim.reserved.add(pod.key)
        self.sim.remove_pod(pod)
