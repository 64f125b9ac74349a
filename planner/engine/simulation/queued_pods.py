"""The pods of queued jobs: which job each is of, and holding, releasing and taking them back."""

from collections.abc import Container, Iterator
from itertools import count, islice
from typing import TYPE_CHECKING, Protocol

from planner.engine.cluster.owners import Ref, owners_of, replacement, workload_of
from planner.engine.events import Interrupted, Lost
from planner.engine.kueue.intake import SubmittedJob, WrittenSet
from planner.engine.kueue.jobs import JobKey, QuotaGrant
from planner.engine.kueue.membership import POD_SET_LABEL, is_queued_whole, job_among, part_of
from planner.engine.kueue.queueing import Queueing
from planner.engine.kueue.state import Evicted
from planner.engine.kueue.steering import seats, steered, unsteered
from planner.engine.scheduler.queue import Entry
from planner.engine.world import World
from planner.kube.kinds import Obj, annotations_of, labels_of
from planner.kube.kinds.kueue import WORKLOAD
from planner.kube.objects import Key
from planner.kube.pods import Pod

if TYPE_CHECKING:
    from planner.engine.simulation.state import Simulation

_WAITS, _UNSURE = "waiting for Kueue to admit it", "whether Kueue admits it is unknown"


class Jobs(Container[JobKey], Protocol):
    queueing: Queueing | None


def hold(entry: Entry, unsure: bool = False) -> None:
    if entry.refused is None or is_held(entry):
        entry.refused = ("unknown", _UNSURE) if unsure else ("gated", _WAITS)


def is_held(entry: Entry) -> bool:
    return entry.refused is not None and entry.refused[1] in (_WAITS, _UNSURE)


class QueuedPods:
    def __init__(self, world: World, jobs: Jobs) -> None:
        self._world = world
        self._cluster = world.cluster
        self._journal = world.journal
        self._jobs = jobs
        self._made: dict[JobKey, dict[Key, None]] = {}
        self._stored: dict[str, dict[JobKey, list[Key]]] = {}  # the snapshot's, by namespace
        self._in_snapshot = frozenset(jobs.queueing.kueue.jobs if jobs.queueing else ())
        self.former: dict[JobKey, QuotaGrant] = {}  # what a job that is gone held
        self.moving = False  # while we put a pod in again ourselves, the gate looks away

    def job_of(self, pod: Pod) -> JobKey | None:
        return job_among(self._jobs, pod, owners_of(self._cluster.objects, pod))

    def of(self, key: JobKey) -> list[Pod]:
        namespace, pods = key[1], self._cluster.objects.pods
        if key in self._in_snapshot and namespace not in self._stored:
            found = self._stored[namespace] = {}
            for pod in self._world.owners.selected(namespace, ()):
                if job := job_among(self._in_snapshot, pod, owners_of(self._world.snapshot, pod)):
                    found.setdefault(job, []).append(pod.key)
        keys = dict.fromkeys(self._stored.get(namespace, {}).get(key, ())) | self._made.get(key, {})
        return [pods[each] for each in keys if each in pods]

    def add(self, key: JobKey, pod: Pod) -> None:
        if key not in self._made:
            self._journal.set(self._made, key, {})
        self._journal.set(self._made[key], pod.key, None)

    def withdraw(self, sim: "Simulation", pod: Pod) -> Entry:
        """Take a pod out of the simulation, to put it back changed."""
        self.moving = True
        entry = sim.remove_pod(pod)
        self.moving = False
        return entry or Entry(pod, "pending", workload_of(sim.objects, pod))

    def put_back(self, sim: "Simulation", key: JobKey, entry: Entry) -> None:
        self.moving = True
        sim.create_pod(entry)
        self.moving = False
        self.add(key, entry.pod)

    def release(self, sim: "Simulation", grant: QuotaGrant, submission: SubmittedJob) -> None:
        """Send an admitted job's pods to the scheduler. A suspended job has none yet, so they are made."""
        assert self._jobs.queueing
        key, flavors = grant.job.key, self._jobs.queueing.kueue.setup.flavors
        entries: dict[str, list[Entry]] = {part.name: [] for part in grant.parts}
        pods = self.of(key)
        for pod in pods:
            entries[part_of(pod, grant).name].append(self.withdraw(sim, pod))
        written = {each.name: each for each in submission.sets}
        for part in grant.parts:
            own, wanted = entries[part.name], written[part.name]
            if key[0] not in ("Pod", WORKLOAD) and (wanted.least < wanted.size or not (pods or key in sim.drafted)):
                own += islice(self._new_pods(sim, key, wanted, own), max(0, part.size - len(own)))
            free = seats(part)
            for entry, seat in zip(own, free + [()] * (part.size - len(free)), strict=False):
                entry.pod = steered(entry.pod, part, flavors, seat)
                entry.refused = None if is_held(entry) else entry.refused
                self.put_back(sim, key, entry)

    def take_back(self, sim: "Simulation", eviction: Evicted) -> bool:
        """An evicted job's pods wait with it. Returns False if they were bare, and the job is over."""
        assert self._jobs.queueing
        grant, by = eviction.grant, eviction.by
        key = grant.job.key
        flavors = self._jobs.queueing.kueue.setup.flavors
        returns = True
        interrupted = False
        for pod in self.of(key):
            node = self._cluster.node_of(pod) or ""
            entry = self.withdraw(sim, pod)
            entry.pod = unsteered(replacement(pod), part_of(pod, grant), flavors) if grant.parts else replacement(pod)
            if node and entry.origin != "draft":
                entry.origin = "displaced"
                entry.previous_node = entry.previous_node or node
                if by:
                    entry.preempted_by = by.full_name
                    entry.blames = "draft" if sim.written else "pending"
                if not interrupted and is_queued_whole(key[0]):
                    sim.events.append(Interrupted(Ref(*key), entry))
                    interrupted = True
            if pod.node and not pod.owner:
                sim.events.append(Lost(entry, "bare"))
                returns = False
            else:
                hold(entry)
                self.put_back(sim, key, entry)
        return returns

    def mark_unsure(self, sim: "Simulation", key: JobKey) -> None:
        for pod in self.of(key):
            entry = self.withdraw(sim, pod)
            hold(entry, unsure=True)
            self.put_back(sim, key, entry)

    def _new_pods(self, sim: "Simulation", key: JobKey, written: WrittenSet, others: list[Entry]) -> Iterator[Entry]:
        owner = Ref(*key)
        template = written.template
        metadata: Obj = {"name": owner.name, "namespace": owner.namespace, "ownerReferences": [owner.reference()]}
        metadata["labels"] = labels_of(template) | {POD_SET_LABEL: written.name}
        metadata["annotations"] = annotations_of(template)
        model = sim.admission.admit({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": written.spec})
        prefix = owner.name if written.name == "main" else f"{owner.name}-{written.name}"
        taken = {entry.pod.name for entry in others}
        origin = others[0].origin if others else "pending"
        for name in (f"{prefix}-{number}" for number in count()):
            if name not in taken and (owner.namespace, name) not in sim.objects.pods:
                yield Entry(model.pod.replace(name=name), origin, owner.title, refused=model.refused)
