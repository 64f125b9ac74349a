"""ReplicaSets and ReplicationControllers: keep a number of like pods."""

from collections import Counter, deque
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import islice

from planner.engine.admission.injection import SamplePod
from planner.engine.cluster.owners import Ref, owners_of, parent_of
from planner.engine.controllers.base import Controller, interrupt
from planner.engine.controllers.revisions import Revisions, has_images
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod
from planner.kube.versions import parse_time

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"


def replicas_of(workload: Obj | None) -> int:
    replicas = dig(workload, "spec", "replicas")
    return 1 if replicas is None else replicas


class ReplicaSetController(Controller):
    def __init__(self, sim: Simulation, ref: Ref) -> None:
        super().__init__(sim, ref)
        self._vacancies: deque[Vacancy] = deque()
        self._doomed: deque[Pod] = deque()  # the Ready pods that go next
        self._made_for: tuple[Obj, Entry, Iterator[str]] | None = None

    def lose(self, vacancy: Vacancy) -> None:
        interrupt(self.sim, vacancy)
        self._vacancies.append(vacancy)
        self.sim.wake(self.ref)

    def reconcile(self) -> None:
        obj, pods, vacancies = self.object, self.family.pods, self._vacancies
        # One that nothing has changed keeps the number of pods that the snapshot shows.
        changed = obj is not None and (self.drafted or obj is not self.ref.find(self.sim.world.snapshot))
        wanted = replicas_of(obj) if changed else len(pods) + len(vacancies)
        while vacancies:
            vacancy = vacancies.popleft()
            if len(pods) < wanted:
                self.sim.create_pod(self.maker.replacement(vacancy, *self._templates(vacancy.pod)))
            else:
                self.sim.give_up(vacancy)
        if obj and len(pods) < wanted:
            model, names = self._model(obj["spec"]["template"])
            for name in islice(names, wanted - len(pods)):
                self.sim.create_pod(self.maker.named(model, name))
        if len(pods) > wanted:
            self._shrink(len(pods) - wanted)
        if (parent := parent_of(obj)) and parent.kind == "Deployment":
            self.sim.wake(parent)

    def _templates(self, pod: Pod) -> tuple[Obj | None, Obj | None]:
        """What the pod's successor is made from, and what it was."""
        if obj := self.object:
            return dig(obj, "spec", "template"), dig(self.ref.find(self.sim.world.snapshot), "spec", "template")
        for deployment in owners_of(self.sim.objects, pod)[1:2]:
            revisions = Revisions(self.sim.world, deployment)
            return revisions.templates.get(revisions.label_of(pod)), None
        return None, None

    def _model(self, template: Obj) -> tuple[Entry, Iterator[str]]:
        if self._made_for is None or self._made_for[0] is not template:
            names = self.maker.names(self.maker.top.name, len(self.family.pods))
            self._made_for = (template, self.maker.model(template, {}, self._sample), names)
        return self._made_for[1:]

    @cached_property
    def _sample(self) -> SamplePod | None:
        world = self.sim.world
        parent = parent_of(self.object)
        if parent and parent.kind == "Deployment":
            return Revisions(world, parent).sample()
        template = dig(self.ref.find(world.snapshot), "spec", "template")
        pods = (pod for pod in world.owners.pods_of(self.ref) if template and has_images(pod, template))
        return next((SamplePod(pod, template) for pod in pods), None)

    def _shrink(self, count: int) -> None:
        family, node_of = self.family, self.sim.cluster.node_of
        newest_first = [*family.unready.values()][::-1]
        for pod in sorted(newest_first, key=lambda pod: bool(node_of(pod)))[:count]:
            self.sim.delete_pod(pod)
            count -= 1
        while count:
            if not self._doomed:
                # Ranked afresh at least twenty times as the set empties, and not once for each pod.
                self._doomed.extend(self._ranked()[: max(count, len(family.pods) // 20)])
            if family.pods.get((pod := self._doomed.popleft()).key) is pod:
                self.sim.delete_pod(pod)
                count -= 1

    def _ranked(self) -> list[Pod]:
        """The cheapest to delete first, then those that share a node with more of the workload, then the newest."""
        node_of = self.sim.cluster.node_of
        crowding = Counter(map(node_of, self.sim.families.pods_under(parent_of(self.object) or self.ref)))
        now, last_made_first = self.sim.cluster.now, [*self.family.pods.values()][::-1]
        return sorted(last_made_first, key=lambda pod: (_cost(pod), -crowding[node_of(pod)], _age(pod, now), pod.uid))


def retry_refused_creations(sim: Simulation, namespace: str) -> None:
    """A quota has changed, so each workload there that has fewer pods than it wants tries again."""
    for kind in ("ReplicaSet", "ReplicationController", "StatefulSet"):
        for obj in sim.objects.of(kind):
            ref = Ref.of(obj)
            if ref.namespace == namespace and len(sim.families.of(ref).pods) < replicas_of(obj):
                sim.put_workload(dict(obj))
    sim.reconcile()


def _age(pod: Pod, now: datetime | None) -> int:
    """Ages within a factor of two count as equal, and the uid decides between those."""
    created = pod.metadata.get("creationTimestamp")
    if not created or now is None:
        return -1
    return int(max((now - parse_time(created)).total_seconds(), 1) * 1e9).bit_length()


def _cost(pod: Pod) -> int:
    written = pod.annotations.get(_DELETION_COST, "")
    return int(written) if written.removeprefix("-").isdecimal() else 0
