"""Any workload kind with a record: its pods are grown, shrunk or replaced set by set."""

from functools import partial
from itertools import islice

from planner.engine.admission.injection import SamplePod
from planner.engine.cluster.owners import Ref, owner_of
from planner.engine.controllers.base import Controller, interrupt
from planner.engine.controllers.revisions import carries, has_images
from planner.engine.controllers.rolling import Roll, Unit, are_ready
from planner.engine.events import Lost, Tally
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, labels_of
from planner.kube.kinds.kueue import QUEUE_LABEL
from planner.kube.pods import Pod
from planner.kube.record import AT_ONCE, Pace, Undetermined, Workload
from planner.kube.templates import same_template
from planner.kube.workloads import PodSet, is_finished, is_suspended, pod_sets, workload_record

Place = tuple[str, int]  # a set's prefix and first number, which no other set of the workload has


class PodSetsController(Controller):
    def __init__(self, sim: Simulation, ref: Ref) -> None:
        super().__init__(sim, ref)
        self._applied = ref.find(sim.world.snapshot)
        self._synced = self._gang = False
        self._samples: dict[str, SamplePod | None] = {}
        self._rolls: list[Roll] = []
        self._made: dict[str, Unit] = {}  # by the name of their sets
        self._staged: list[PodSet] = []  # sets that wait for others to complete
        self._elastic: list[tuple[PodSet, Unit]] = []  # sets that have their minimum, and the gang that it is in

    def sets(self, obj: Obj) -> list[PodSet]:
        return pod_sets(obj, self.sim.objects)

    def reconcile(self) -> None:
        obj = self.object
        if obj is None or not self.drafted:
            return
        if not (self._synced and obj is self._applied) and (record := workload_record(obj)):
            self._sync(obj, record)
        for roll in self._rolls:
            roll.advance()
        self._grow_elastic_sets()
        self._start_next_stage()

    def lose(self, vacancy: Vacancy) -> None:
        obj = self.object
        if obj and (record := workload_record(obj)) and record.fails(obj, vacancy.pod.labels):
            interrupt(self.sim, vacancy, always=True)
            self.sim.events.append(Lost(vacancy.entry, "never-restarts"))
            self.sim.gate.ended(self.ref)
        else:
            super().lose(vacancy)

    def tally(self) -> Tally | None:
        if not self._rolls:
            return None
        wanted, updated, starting, old, complete = zip(*(roll.tally() for roll in self._rolls), strict=True)
        return Tally(sum(wanted), sum(updated), sum(starting), sum(old), all(complete))

    def _sync(self, obj: Obj, record: Workload) -> None:
        running = self.sim.families.pods_under(self.ref)
        earlier = self._earlier_sets() if self._applied else self._presumed_sets(obj, running)
        before = {_place(each): each for each in earlier}
        members = _by_set(running, list(before.values()))
        stops = bool(running) and self._stops(obj)
        self._applied, self._synced, self._gang = obj, True, record.gang
        self._rolls, self._made, self._staged, self._elastic = [], {}, [], []
        if is_finished(obj):
            self.sim.note("finished", self.ref.title)
            return
        if is_suspended(obj) and self.ref not in self.sim.gate:
            self.sim.note("stopped" if stops else "suspended", self.ref.title)
        sets = [] if stops else [_as_scaled(each, len(members.get(_place(each), ()))) for each in self.sets(obj)]
        if record.completes:
            sets = [self._less_succeeded(each) for each in sets]
        by_name = {each.name: each for each in sets}
        self._samples = {name: first_sample(self.sim, self.ref, each) for name, each in by_name.items()}
        for doubt in {each.doubt for each in sets} - {""}:
            self.sim.note("undetermined", self.ref.title, doubt)

        changed = self._changed([each for each in sets if members.get(_place(each))], before, record)
        renewed = [each for each in sets if (each.part if record.gang else _place(each)) in changed]
        rolled = {_place(each): each for each in renewed} if record.pace(obj) != AT_ONCE else {}
        replaced = {_place(each) for each in renewed}
        kept = {
            _place(each): self._in_keeping_order(members.get(_place(each), []))[: each.replicas]
            for each in sets
            if _place(each) not in replaced
        }
        staying = {pod for pods in (*kept.values(), *(members.get(place, ()) for place in rolled)) for pod in pods}
        for pod in running:
            if pod not in staying:
                self._end(pod)
        if rolled:
            self._start_rolls(list(rolled.values()), members, record.pace(obj))
        self._fill([each for each in sets if _place(each) not in rolled], kept)

    def _less_succeeded(self, pod_set: PodSet) -> PodSet:
        pods = self.sim.objects.pods
        keys = ((self.ref.namespace, f"{pod_set.prefix}-{number}") for number in range(pod_set.replicas))
        own = (pods[key] for key in keys if key in pods and owner_of(pods[key]) == self.ref)
        done = [pod.key for pod in own if pod.status.get("phase") == "Succeeded"]
        self.sim.reserved.update(done)
        left = pod_set.replicas - len(done)
        return pod_set._replace(replicas=left, minimum=pod_set.minimum and min(pod_set.minimum, left))

    def _stops(self, obj: Obj) -> bool:
        """Whether the draft suspends it. Where Kueue queues it, that field is Kueue's."""
        is_queued = self.ref in self.sim.gate or QUEUE_LABEL in labels_of(obj)
        return is_suspended(obj) and not (is_queued or (self._applied and is_suspended(self._applied)))

    def _end(self, pod: Pod) -> None:
        self.sim.delete_pod(pod)

    def _presumed_sets(self, obj: Obj, running: list[Pod]) -> list[PodSet]:
        """The snapshot has only its pods. If they look like the draft's, it is taken as unchanged."""
        sets = pod_sets(obj, self.sim.objects) if running else []
        templates = {each.name: each.template for each in sets}.values()
        alike = (any(has_images(pod, each) and carries(pod, each) for each in templates) for pod in running)
        return sets if all(alike) else []

    def _earlier_sets(self) -> list[PodSet]:
        """As they were, with the runtime or the referred template that they had."""
        is_stored = self._applied is self.ref.find(self.sim.world.snapshot)
        try:
            return pod_sets(self._applied or {}, self.sim.world.snapshot if is_stored else self.sim.objects)
        except Undetermined:
            return []

    def _changed(self, sets: list[PodSet], before: dict[Place, PodSet], record: Workload) -> set[str | Place]:
        """The sets whose pods are to be replaced. A gang starts again whole, so for one these are its parts."""
        changed = [each for each in sets if not (each.held_back or self._same(each, before[_place(each)]))]
        if changed and not record.rolls:
            self.sim.note("not-restarted", self.ref.title)
            return set()
        return {each.part if record.gang else _place(each) for each in changed}

    def _fill(self, sets: list[PodSet], kept: dict[Place, list[Pod]]) -> None:
        """Make the pods that the sets lack. Those that join running ones are no gang."""
        begun = {each.part for each in sets if kept.get(_place(each))}
        gangs: dict[str, Unit] = {}
        for each in sets:
            have = len(kept.get(_place(each), ()))
            if each.after and not have:
                self._staged.append(each)
            elif not self._gang or each.part in begun:
                self._create(each, have)
            elif each.minimum is None:
                gangs.setdefault(each.part, []).extend(self._create(each, 0, gang=True))
            else:
                gangs.setdefault(each.part, []).extend(self._create(each._replace(replicas=each.minimum), 0, gang=True))
                self._elastic.append((each, gangs[each.part]))

    def _create(self, pod_set: PodSet, have: int, gang: bool = False) -> Unit:
        entries = self.entries(pod_set, have, self._samples.get(pod_set.name), gang)
        for entry in entries:
            self.sim.create_pod(entry)
        keys = [entry.pod.key for entry in entries]
        self._made.setdefault(pod_set.name, []).extend(keys)
        return keys

    def _start_rolls(self, sets: list[PodSet], members: dict[Place, list[Pod]], pace: Pace) -> None:
        if not self._gang:
            for each in sets:
                old = [[pod.key] for pod in members[_place(each)]]
                new = [(1, partial(self._create, each._replace(replicas=n + 1), n)) for n in range(each.replicas)]
                self._rolls.append(Roll(self.sim, pace, old, new))
            return
        parts: dict[str, list[PodSet]] = {}
        for each in sets:
            parts.setdefault(each.part, []).append(each)
        groups = list(parts.values())[::-1]  # the last is replaced first
        old = [[pod.key for each in group for pod in members.get(_place(each), ())] for group in groups]
        gangs = [(sum(each.replicas for each in group), partial(self._create_gang, group)) for group in groups]
        self._rolls.append(Roll(self.sim, pace, old, gangs))

    def _create_gang(self, sets: list[PodSet]) -> Unit:
        return [key for each in sets for key in self._create(each, 0, gang=True)]

    def _grow_elastic_sets(self) -> None:
        waiting, self._elastic = self._elastic, []
        for each, gang in waiting:
            if are_ready(self.sim, gang):
                self._create(each, each.minimum or 0)
            else:
                self._elastic.append((each, gang))

    def _start_next_stage(self) -> None:
        """Pods that others wait for run to their end once they have nodes. Those of the snapshot go on running."""
        sim = self.sim
        awaited = {name for each in self._staged for name in each.after}
        done = {name for name in awaited if self._made.get(name) and are_ready(sim, self._made[name])}
        for key in (key for name in sorted(done) for key in self._made.pop(name)):
            sim.finished += filter(None, [sim.queue.outcomes.get(key)])
            sim.reserved.add(key)
            sim.remove_pod(sim.objects.pods[key])
        if done:
            sim.note("stage-run", self.ref.title, ", ".join(sorted(done)))
            staged, self._staged = self._staged, []
            self._fill(
                [each._replace(after=tuple(name for name in each.after if name not in done)) for each in staged], {}
            )

    def entries(self, pod_set: PodSet, have: int, sample: SamplePod | None, gang: bool) -> list[Entry]:
        if have >= pod_set.replicas:
            return []
        model = self.maker.model(
            pod_set.template, pod_set.labels | self.sim.gate.marks(pod_set), sample, pod_set.part if gang else None
        )
        names = islice(self.maker.names(pod_set.prefix, pod_set.first + have), pod_set.replicas - have)
        return [
            self.maker.named(model, name, dict.fromkeys(pod_set.index_labels, name.rpartition("-")[2]), pod_set.claims)
            for name in names
        ]

    def _same(self, new: PodSet, old: PodSet) -> bool:
        same = new.template is old.template or same_template(new.template, old.template)
        if same is None:
            self.sim.note("env-unknown", self.ref.title)
        return same is not False

    def _in_keeping_order(self, pods: list[Pod]) -> list[Pod]:
        cluster = self.sim.cluster
        return sorted(
            pods, key=lambda pod: (not cluster.node_of(pod), not cluster.is_ready(pod), len(pod.name), pod.name)
        )


def _place(pod_set: PodSet) -> Place:
    return pod_set.prefix, pod_set.first


def _as_scaled(pod_set: PodSet, running: int) -> PodSet:
    return pod_set._replace(replicas=running) if pod_set.autoscaled and running > pod_set.replicas else pod_set


def first_sample(sim: Simulation, workload: Ref, pod_set: PodSet) -> SamplePod | None:
    """A pod of the snapshot from the sets that have this one's name."""
    stored = workload.find(sim.world.snapshot)
    pods = sim.world.owners.pods_under(workload)
    try:
        sets = pod_sets(stored, sim.world.snapshot) if stored else []
    except Undetermined:
        return None
    if (like := next((each for each in sets if each.name == pod_set.name), None)) is None:
        return None
    return next(
        (SamplePod(pod, like.template) for pod in pods if _may_be_of(pod, like) and has_images(pod, like.template)),
        None,
    )


def _may_be_of(pod: Pod, pod_set: PodSet) -> bool:
    return all(pod.labels.get(key, value) == value for key, value in pod_set.labels.items())


def _by_set(pods: list[Pod], sets: list[PodSet]) -> dict[Place, list[Pod]]:
    """A pod belongs to the first set with room that starts with its name, or whose labels it does not contradict."""
    found: dict[Place, list[Pod]] = {_place(each): [] for each in sets}
    starts = {f"{each.prefix}-{each.first}": each for each in sets}
    exactly = {frozenset(each.labels.items()): each for each in reversed(sets)}
    keys = sorted({frozenset(each.labels) for each in sets}, key=len, reverse=True)

    def is_full(pod_set: PodSet) -> bool:
        return len(found[_place(pod_set)]) >= pod_set.replicas

    for pod in pods:
        labelled = (exactly.get(frozenset((key, pod.labels.get(key, "")) for key in some)) for some in keys)
        fitting = [
            each for each in (starts.get(pod.name), *labelled) if each and not is_full(each) and _may_be_of(pod, each)
        ]
        if chosen := min(fitting or (each for each in sets if _may_be_of(pod, each)), key=is_full, default=None):
            found[_place(chosen)].append(pod)
    return found
