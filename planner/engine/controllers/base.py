"""What every controller has."""

from functools import cached_property

from planner.engine.cluster.owners import Ref, owners_of
from planner.engine.controllers.pod_maker import PodMaker
from planner.engine.controllers.restarts import restart_group
from planner.engine.controllers.revisions import Revisions
from planner.engine.events import Interrupted, Tally
from planner.engine.simulation.families import Family
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import KINDS, Obj
from planner.kube.pods import Pod
from planner.kube.workloads import workload_record


class Controller:
    """By default a pod that it loses is made again as it was, and nothing else happens."""

    def __init__(self, sim: Simulation, ref: Ref) -> None:
        self.sim, self.ref = sim, ref

    @property
    def object(self) -> Obj | None:
        """None where the snapshot has only its pods."""
        return self.ref.find(self.sim.objects)

    @property
    def drafted(self) -> bool:
        return self.ref in self.sim.drafted

    @cached_property
    def family(self) -> Family:
        return self.sim.families.of(self.ref)

    @cached_property
    def maker(self) -> PodMaker:
        return PodMaker(self.sim, self.ref)

    def reconcile(self) -> None:
        """Create and delete pods until it has to wait."""

    def lose(self, vacancy: Vacancy) -> None:
        interrupt(self.sim, vacancy)
        if not restart_group(self.sim, vacancy):
            self.sim.create_pod(self.sim.admission.again(vacancy.entry))

    def tally(self) -> Tally | None:
        """For a kind that has rollouts."""
        return None

    def conclude(self) -> None:
        """The simulation is over: say what it still waits for."""


class RollingController(Controller):
    """For a kind whose pods are replaced when its template changes."""

    @cached_property
    def _revisions(self) -> Revisions:
        return Revisions(self.sim.world, self.ref)

    def conclude(self) -> None:
        if self.drafted and self._revisions.unsure:
            self.sim.note("env-unknown", self.ref.title)


def interrupt(sim: Simulation, vacancy: Vacancy, always: bool = False) -> None:
    """Record that the pod's job loses its progress, if it is part of one."""
    chain = owners_of(sim.objects, vacancy.pod)
    jobs = [owner for owner in chain if owner.kind == "Job" or _restarts(sim, owner, vacancy.pod)]
    if always or vacancy.pod.shape.names_group:
        jobs = jobs or chain
    if jobs and vacancy.node:
        sim.events.append(Interrupted(jobs[-1], vacancy.entry))


def _restarts(sim: Simulation, owner: Ref, pod: Pod) -> bool:
    obj = owner.find(sim.objects)
    if obj:
        record = workload_record(obj)
    elif owner.kind in KINDS:
        record = KINDS[owner.kind].workload
    else:
        record = None
    return bool(record and record.gang and record.restarts(obj or {}, pod.labels))
