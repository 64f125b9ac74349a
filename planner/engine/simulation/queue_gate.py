"""Kueue's place in a simulation: a queued job's pods are held until it is admitted, and taken back if it is evicted."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from planner.engine.cluster.owners import Ref, owners_of, parent_of
from planner.engine.kueue import membership
from planner.engine.kueue.intake import SubmittedJob
from planner.engine.kueue.jobs import JobKey, QuotaGrant
from planner.engine.kueue.membership import POD_SET_LABEL, part_of
from planner.engine.kueue.queueing import WATCHED, Queueing, has_queues
from planner.engine.kueue.state import Decision, Evicted
from planner.engine.kueue.steering import seat_of, seats, steered, unsteered, with_other_node
from planner.engine.kueue.stored import job_key, workload_submission
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.queued_pods import QueuedPods, hold
from planner.engine.world import World
from planner.kube.kinds import Obj, kind_key, labels_of
from planner.kube.kinds.kueue import KUEUE, QUEUE_LABEL, WORKLOAD
from planner.kube.pods import Pod
from planner.kube.workloads import PodSet, is_finished

if TYPE_CHECKING:
    from planner.engine.simulation.state import Simulation


class QueueGate:
    """A simulation shares it with its forks, so all that it remembers is in the journal."""

    def __init__(self, world: World) -> None:
        self._world, self._cluster, self._journal = world, world.cluster, world.journal
        self.queueing = Queueing(world.cluster) if has_queues(world.cluster.objects) else None
        self.pods = QueuedPods(world, self)
        self.asked: dict[JobKey, None] = {}  # the jobs of the draft
        self.edited = False  # whether the draft changes one of Kueue's objects
        self._arriving: dict[JobKey, SubmittedJob] = {}
        self._reseated: dict[JobKey, None] = {}  # jobs with a new pod in a domain, which may be gone
        self._listeners: dict[JobKey, Callable[[Decision], None]] = {}
        self._stale = self._room_freed = False
        self._nodes = self._node_state()

    def __contains__(self, key: object) -> bool:
        return key in self._arriving or bool(self.queueing and key in self.queueing.kueue.jobs)

    # What the simulation tells it

    def changed(self, sim: "Simulation", obj: Obj) -> None:
        """An object that is neither a pod nor a workload has been put or deleted."""
        if KUEUE in obj["apiVersion"] and not self.edited:
            self._journal.assign(self, edited=True)
        if self.queueing is None and self.edited:
            self._journal.assign(self, queueing=Queueing(self._cluster))
        if self.queueing is None:
            return
        kind = kind_key(obj)
        if kind in WATCHED and not self._stale:
            self._journal.assign(self, _stale=True)
        if kind == WORKLOAD:
            submission = workload_submission(job_key(obj), obj, self._cluster.now)
            if Ref.of(obj).find(self._cluster.objects) is None:
                self._forget(submission.key)
            elif submission.held or submission.key not in self.queueing.kueue.grants:
                self._arrive(sim, submission)

    def draft(self, sim: "Simulation", workload: Obj) -> None:
        """A workload is about to be created or updated."""
        ref = Ref.of(workload)
        objects = self._cluster.objects
        if not (queueing := self._current()):
            self.note_absence(sim, ref.title, labels_of(membership.as_queued(workload)))
            return
        if is_finished(workload) or ((parent := parent_of(workload)) and parent in self):
            return
        stored = ref.find(objects)
        before = {s.key: s for s in membership.submissions_of(stored, queueing.intake, objects)} if stored else {}
        after = membership.submissions_of(workload, queueing.intake, objects)
        for key in before.keys() - {each.key for each in after}:
            self._forget(key)
        for submission in after:
            key = submission.key
            old = before.get(submission.key)
            self._journal.set(self.asked, key, None)
            if old is None or key not in self or _cost(queueing, old) != _cost(queueing, submission):
                self._arrive(sim, submission)
            elif old.priority_class != submission.priority_class and key not in queueing.kueue.grants:
                if key in self._arriving:
                    self._arrive(sim, submission)
                else:
                    queueing.submit(submission, like=queueing.kueue.jobs[key])

    def submit(self, submission: SubmittedJob, listener: Callable[[Decision], None]) -> None:
        """A job whose maker starts and stops its pods itself, as it hears what Kueue decides."""
        self._journal.set(self._listeners, submission.key, listener)
        self._journal.set(self._arriving, submission.key, submission)

    def withdraw(self, key: JobKey) -> None:
        """Such a job has ended."""
        assert self.queueing
        self.queueing.kueue.remove(key)
        self._journal.delete(self.queueing.submissions, key)
        self._journal.delete(self._listeners, key)

    def marks(self, pod_set: PodSet) -> dict[str, str]:
        """The label by which a pod is matched with its part of a job."""
        return {POD_SET_LABEL: pod_set.name.lower()} if self.queueing else {}

    def ended(self, ref: Ref) -> None:
        """A workload is deleted, or has finished. Call it while the object still exists."""
        if self.queueing:
            obj = ref.find(self._cluster.objects) if ref.kind == "LeaderWorkerSet" else None
            groups = membership.submissions_of(obj, self.queueing.intake, self._cluster.objects) if obj else []
            for key in (ref, *(each.key for each in groups)):
                self._forget(key)

    def pass_pod(self, sim: "Simulation", entry: Entry) -> None:
        """A controller makes a pod. It is held, or steered to what its job was given."""
        if self.pods.moving or entry.on_loss:
            return
        if not (queueing := self._current()):
            if QUEUE_LABEL in entry.pod.labels:
                self.note_absence(sim, entry.workload or f"Pod/{entry.pod.name}", entry.pod.labels)
            return
        key = self.pods.job_of(entry.pod)
        if key is None or (key[0] == WORKLOAD and key in self._arriving):
            key = self._queue_by_itself(sim, queueing, entry)
        if key is None:
            return
        grant = None if key in self._arriving else queueing.kueue.grants.get(key)
        if grant and grant.parts and not grant.checks:
            self._seat(grant, entry)
        else:
            hold(entry, unsure=bool(grant))
        self.pods.add(key, entry.pod)

    def pod_removed(self, pod: Pod, was_placed: bool) -> None:
        if self.queueing and not self.pods.moving:
            if was_placed and not self._room_freed:
                self._journal.assign(self, _room_freed=True)
            key = membership.own_key(pod)
            if key in self and not self.pods.of(key):
                self._forget(key)

    def settle(self, sim: "Simulation") -> bool:
        """Kueue catches up, and then meets each new job in turn. Returns whether it decided anything."""
        if not (queueing := self._current()):
            return False
        kueue = queueing.kueue
        if self._room_freed or any(a is not b for a, b in zip(self._nodes, self._node_state(), strict=True)):
            self._journal.assign(self, _room_freed=False, _nodes=self._node_state())
            kueue.nodes_freed()
        arriving, reseated = self._arriving, self._reseated
        if arriving or reseated:
            self._journal.assign(self, _arriving={}, _reseated={})
        for key in reseated.keys() & kueue.grants.keys():
            self._replace_lost_node(sim, queueing, kueue.grants[key])
        decisions = kueue.settle()
        for number, submission in enumerate(arriving.values()):
            if number % 256 == 255:
                sim.queue.progress(0, f"Queueing jobs: {number:,} of {len(arriving):,}")
            queueing.submit(submission)
            decisions += kueue.settle()
        self._act_on(sim, queueing, decisions, list(arriving))
        return bool(decisions)

    # Its own work

    def _current(self) -> Queueing | None:
        if self.queueing and self._stale:
            self._journal.assign(self, _stale=False)
            self.queueing.refresh()
        return self.queueing

    def _node_state(self) -> tuple[object, ...]:
        return self._cluster.nodes, self._cluster.present, self._cluster.cordoned

    def note_absence(self, sim: "Simulation", title: str, labels: dict[str, str]) -> None:
        if queue := labels.get(QUEUE_LABEL):
            if self._cluster.objects.info.kinds.get("ClusterQueue") == "not-served":
                sim.note("no-kueue", title, queue)
            else:
                sim.note("undetermined", title, f"it names the Kueue queue {queue}, and the snapshot holds no queues")

    def _arrive(self, sim: "Simulation", submission: SubmittedJob) -> None:
        """A job that is changed gives up what it holds, and goes to the back of its line."""
        key = submission.key
        if self.queueing and (grant := self.queueing.kueue.grants.get(key)):
            sim.events.append(Evicted(grant, "changed"))
            self.pods.take_back(sim, Evicted(grant, "changed"))
        self._forget(key)
        self._journal.set(self._arriving, key, submission)
        if key[0] == WORKLOAD:
            self._journal.set(self.asked, key, None)

    def _forget(self, key: JobKey) -> None:
        if key in self._arriving:
            self._journal.delete(self._arriving, key)
        if self.queueing:
            if grant := self.queueing.kueue.grants.get(key):
                self._journal.set(self.pods.former, key, grant)
            self.queueing.kueue.remove(key)

    def _queue_by_itself(self, sim: "Simulation", queueing: Queueing, entry: Entry) -> JobKey | None:
        pod, objects = entry.pod, self._cluster.objects
        owners = owners_of(objects, pod)
        if entry.refused or any(membership.is_queued_whole(owner.kind) for owner in owners):
            return None
        read = membership.labelled(pod, owners[-1].find(objects) if owners else None)
        if (local_queue := queueing.intake.queue_of(read)) is None:
            return None
        key = membership.own_key(pod)
        if (former := self.pods.former.get(key)) and former.parts and entry.previous_node:
            entry.pod = pod = unsteered(pod, part_of(pod, former), queueing.kueue.setup.flavors)
        self._journal.set(self._arriving, key, membership.with_pod(self._arriving.get(key), pod, read, local_queue))
        if entry.origin != "pending":
            self._journal.set(self.asked, key, None)
        return key

    def _seat(self, grant: QuotaGrant, entry: Entry) -> None:
        """In a domain that has fewer of the job's pods than it was given."""
        assert self.queueing
        part = part_of(entry.pod, grant)
        key = grant.job.key
        free = Counter(seats(part) if part.placed else ())
        if free:
            free -= Counter(seat_of(p, part, self._cluster) for p in self.pods.of(key) if part_of(p, grant) is part)
            self._journal.set(self._reseated, key, None)
        entry.pod = steered(entry.pod, part, self.queueing.kueue.setup.flavors, next(iter(free), ()))

    def _replace_lost_node(self, sim: "Simulation", queueing: Queueing, grant: QuotaGrant) -> None:
        """Kueue finds another node for a job that loses one. If it loses several, or there is none, it is evicted."""
        kueue, cluster, key = queueing.kueue, self._cluster, grant.job.key
        running = [pod for pod in self.pods.of(key) if pod.key in cluster.row_of_pod]
        lost = {domain for part in grant.parts for domain in kueue.ledger.topologies.lost(part)}
        lost -= {seat_of(pod, part_of(pod, grant), cluster) for pod in running}
        if not lost:
            return
        moved = with_other_node(kueue, grant, min(lost), cluster) if len(lost) == 1 else None
        if moved is None:
            kueue.evict(key, "node-lost")
            return
        kueue.regrant(moved)
        stranded = [pod for pod in self.pods.of(key) if seat_of(pod, part_of(pod, grant), cluster) in lost]
        for entry in [self.pods.withdraw(sim, pod) for pod in stranded]:
            self._seat(moved, entry)
            self.pods.put_back(sim, key, entry)

    def _act_on(self, sim: "Simulation", queueing: Queueing, decisions: list[Decision], new: list[JobKey]) -> None:
        """Only where each job ends up matters to its pods."""
        sim.events += decisions
        if listeners := self._listeners:
            for decision in decisions:
                if listener := listeners.get(decision.grant.job.key):
                    listener(decision)
            decisions = [each for each in decisions if each.grant.job.key not in listeners]
            new = [key for key in new if key not in listeners]
            if not (decisions or new):
                return
        evictions = {each.grant.job.key: each for each in reversed(decisions) if isinstance(each, Evicted)}
        for key, eviction in reversed(evictions.items()):
            if not self.pods.take_back(sim, eviction):
                self._forget(key)
        by_last_decision = reversed(dict.fromkeys(each.grant.job.key for each in reversed(decisions)))
        for key in dict.fromkeys([*by_last_decision, *new]):
            if key not in self:
                continue
            if queueing.doubts(key):
                self.pods.mark_unsure(sim, key)
            elif grant := queueing.kueue.grants.get(key):
                self.pods.release(sim, grant, queueing.submissions[key])


def _cost(queueing: Queueing, submission: SubmittedJob) -> object:
    """What Kueue must admit anew when it changes."""
    parts = queueing.intake.job(submission, 0).parts
    return submission.local_queue, [(part.name, part.size, part.pods.requests, part.pods.charged) for part in parts]
