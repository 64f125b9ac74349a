"""StatefulSets: pods with ordinals and their own volumes, made in order and updated from the highest down."""

from heapq import heappop, heappush

from planner.engine.cluster.owners import Ref
from planner.engine.controllers.base import RollingController, interrupt
from planner.engine.controllers.replica_set import replicas_of
from planner.engine.controllers.restarts import restart_group
from planner.engine.controllers.revisions import REVISION_HASH, carries
from planner.engine.events import Postponed, Tally
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod
from planner.kube.quantity import share_of


class StatefulSetController(RollingController):
    def __init__(self, sim: Simulation, ref: Ref) -> None:
        super().__init__(sim, ref)
        self._vacancies: dict[int, Vacancy] = {}
        self._models: dict[str, Entry] = {}  # by revision
        self._planned: Obj | None = None
        self._wanted = range(0)  # the ordinals
        self._in_order = True
        self._latest: list[str] = []  # the revisions that have the current template
        self._partition = 0
        self._missing: list[int] = []  # a heap
        self._old: dict[int, None] = {}  # the ordinals with a pod of another template
        self._outdated: list[int] = []  # those of them that the strategy replaces, lowest first
        self._condemned: list[int] = []

    def lose(self, vacancy: Vacancy) -> None:
        ordinal = self._ordinal(vacancy.pod)
        # Where the draft changes the workload that owns this one, its replicas are out of date.
        is_led = self.maker.top != self.ref and self.maker.top in self.sim.drafted
        if ordinal < 0 or is_led or not dig(self.object, "spec", "template"):
            super().lose(vacancy)
            return
        interrupt(self.sim, vacancy)
        if restart_group(self.sim, vacancy):
            return
        self._vacancies[ordinal] = vacancy
        if self._planned and ordinal in self._wanted and ordinal not in self._old:
            heappush(self._missing, ordinal)
        else:
            self._planned = None
        self.sim.wake(self.ref)

    def reconcile(self) -> None:
        obj = self.object
        if obj is None or not (self.drafted or self._vacancies or self._planned or self._is_unfinished(obj)):
            return
        if self._planned is not obj:
            self._plan(obj)
        while self._create(obj) and self._shrink() and self._update(obj):
            pass

    def tally(self) -> Tally | None:
        if (obj := self.object) is None:
            return None
        if self._planned is not obj:
            self._plan(obj)
        family, exists = self.family, self.sim.quotas.exists
        unready_old = [pod for pod in family.unready.values() if self._ordinal(pod) in self._old]
        updated = family.ready - (len(self._old) - len(unready_old))
        old = len(self._old) - sum(not exists(pod) for pod in unready_old)
        complete = not (family.unready or self._missing or self._condemned or self._outdated)
        return Tally(len(self._wanted), updated, len(family.unready) - len(unready_old), old, complete)

    def conclude(self) -> None:
        first = self._name(min(self._unready(), default=0))
        for ordinal in sorted(self._missing):
            if ordinal in self._vacancies:
                self.sim.events.append(Postponed(self._vacancies[ordinal].entry, first))
            elif self.drafted and (obj := self.object):
                entry = self.maker.named(self._model(obj, self._latest[0]), self._name(ordinal))
                self.sim.events.append(Postponed(entry, first))
        super().conclude()

    def _is_unfinished(self, obj: Obj) -> bool:
        """Whether it may have more pods to make or to update, although it is not drafted."""
        status = obj.get("status") or {}
        short = status.get("replicas", replicas_of(obj)) < replicas_of(obj)
        changed = obj is not self.ref.find(self.sim.world.snapshot)
        return short or changed or status.get("currentRevision") != status.get("updateRevision")

    def _name(self, ordinal: int) -> str:
        return f"{self.ref.name}-{ordinal}"

    def _ordinal(self, pod: Pod) -> int:
        prefix, _, number = pod.name.rpartition("-")
        return int(number) if prefix == self.ref.name and number.isdecimal() else -1

    def _pod(self, ordinal: int) -> Pod:
        return self.family.pods[self.ref.namespace, self._name(ordinal)]

    def _unready(self) -> list[int]:
        return [self._ordinal(pod) for pod in self.family.unready.values()]

    def _plan(self, obj: Obj) -> None:
        spec, options = obj["spec"], self.sim.options
        start = dig(spec, "ordinals", "start") or 0
        self._planned = obj
        self._wanted = range(start, start + replicas_of(obj))
        # These options are about trying all of a drafted workload's pods in one go.
        at_once = self.drafted and (options.all_or_nothing or options.within or options.no_retry)
        self._in_order = spec.get("podManagementPolicy") != "Parallel" and not at_once
        self._latest = self._revisions.labels_for(spec["template"])
        rolling = dig(spec, "updateStrategy", "type") != "OnDelete"
        self._partition = start + ((rolling and dig(spec, "updateStrategy", "rollingUpdate", "partition")) or 0)
        pods = {self._ordinal(pod): pod for pod in self.family.pods.values()}
        pods.pop(-1, None)
        self._missing = [ordinal for ordinal in self._wanted if ordinal not in pods]
        self._condemned = sorted(ordinal for ordinal in pods if ordinal not in self._wanted)
        self._old = {n: None for n in sorted(pods) if self._revisions.label_of(pods[n]) not in self._latest}
        self._outdated = [n for n in self._old if rolling and n in self._wanted and n >= self._partition]
        for ordinal in [ordinal for ordinal in self._vacancies if ordinal not in self._wanted]:
            self.sim.give_up(self._vacancies.pop(ordinal))

    def _create(self, obj: Obj) -> bool:
        """Whether it may go on to shrink and update."""
        while self._missing:
            if self._in_order and any(self._wanted.start <= n < self._missing[0] for n in self._unready()):
                return False
            self._make(obj, heappop(self._missing))
        if self._in_order:
            return not any(ordinal in self._wanted for ordinal in self._unready())
        return all(map(self.sim.quotas.exists, self.family.unready.values()))

    def _shrink(self) -> bool:
        while self._condemned:
            unready = self._unready() if self._in_order else []
            if self._condemned[-1] in unready and self._condemned[-1] != min(unready):
                return False
            self._delete(self._condemned.pop())
        return True

    def _update(self, obj: Obj) -> bool:
        """Whether it deleted a pod."""
        if not self._outdated:
            return False
        most = dig(obj, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
        if most is None or self.sim.cluster.version < (1, 35):  # before that it is behind a gate that is off
            count = int(max(self._unready(), default=-1) <= self._outdated[-1])
        else:
            count = max(share_of(most, len(self._wanted), round_up=False), 1) - len(self.family.unready)
        for _ in range(min(count, len(self._outdated))):
            heappush(self._missing, self._outdated[-1])
            self._delete(self._outdated.pop())
        return count > 0

    def _delete(self, ordinal: int) -> None:
        self._old.pop(ordinal, None)
        self.sim.delete_pod(self._pod(ordinal))

    def _model(self, obj: Obj, label: str) -> Entry:
        if label not in self._models:
            template = self._revisions.templates.get(label) or obj["spec"]["template"]
            self._models[label] = self.maker.model(template, {REVISION_HASH: label}, self._revisions.sample())
        return self._models[label]

    def _make(self, obj: Obj, ordinal: int) -> None:
        revisions = self._revisions
        vacancy = self._vacancies.pop(ordinal, None)
        label = self._latest[0]
        if ordinal < self._partition:
            stored = self.ref.find(self.sim.world.snapshot)
            settled = stored and revisions.labels_for(stored["spec"]["template"])[0]
            label = dig(stored, "status", "currentRevision") or settled or label
        if label not in self._latest:
            self._old[ordinal] = None
        template = revisions.templates.get(label)
        if vacancy and revisions.label_of(vacancy.pod) == label and (not template or carries(vacancy.pod, template)):
            self.sim.create_pod(self.sim.admission.again(vacancy.entry))
            return
        name = self._name(ordinal)
        identity = {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": str(ordinal)}
        entry = self.maker.named(
            self._model(obj, label), name, identity, dig(obj, "spec", "volumeClaimTemplates") or ()
        )
        self.sim.create_pod(self.maker.in_place_of(vacancy, entry) if vacancy else entry)
