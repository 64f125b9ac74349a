"""Kueue as a whole: jobs arrive and end, its objects change, and it settles. The journal can undo all of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from planner.engine.cluster.state import Cluster
from planner.engine.kueue.cycles import Cycles
from planner.engine.kueue.flavors import Assigner, FlavorOffer
from planner.engine.kueue.jobs import AFTER_ANY_SNAPSHOT, JobKey, KueueJob, QuotaGrant
from planner.engine.kueue.ledger import QuotaLedger
from planner.engine.kueue.lines import Line
from planner.engine.kueue.queues import Queue, Setup
from planner.engine.kueue.quota import Account
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.victims import Victim


class Admitted(NamedTuple):
    grant: QuotaGrant


class Evicted(NamedTuple):
    grant: QuotaGrant
    ground: str  # a preemption's, or "stopped" or "node-lost"
    by: KueueJob | None = None


Decision = Admitted | Evicted


class Kueue:
    setup: Setup
    ledger: QuotaLedger
    assigner: Assigner
    lines: dict[Queue, Line]

    def __init__(
        self, cluster: Cluster, setup: Setup, waiting: Iterable[KueueJob] = (), running: Iterable[QuotaGrant] = ()
    ) -> None:
        self._cluster, self._journal = cluster, cluster.journal
        self.grants = {grant.job.key: grant for grant in running}
        self.jobs = {job.key: job for job in waiting} | {key: grant.job for key, grant in self.grants.items()}
        self.stuck: dict[Account, list[Queue]] = {}  # by root: lines whose head is tried in every cycle
        self.flapping: dict[JobKey, QueueReason] = {}
        # By root, the jobs that are due a try. None stands for all.
        self._due: dict[Account, dict[KueueJob, Queue] | None] = {}
        self._decisions: list[Decision] = []
        # Only the order of its readings matters, so it is never turned back.
        self._clock = AFTER_ANY_SNAPSHOT
        self._build(setup)

    def tick(self) -> int:
        """A moment later than any before, for a new job's `created`."""
        self._clock += 1
        return self._clock

    def submit(self, job: KueueJob) -> None:
        """It replaces any job of the same key."""
        self.remove(job.key)
        self._journal.set(self.jobs, job.key, job)
        if queue := self._join_line(job):
            self._try_later(queue, job)

    def remove(self, key: JobKey) -> None:
        """The job has ended or been deleted."""
        job = self.jobs.get(key)
        if job is None:
            return
        if key in self.grants:
            self._release(self.grants[key])
        elif (queue := self._leave_line(job)) and (queue.strict or self.stuck.get(queue.path[-1])):
            self._wake(queue)
        self._journal.delete(self.jobs, key)

    def evict(self, key: JobKey, ground: str) -> None:
        """Send an admitted job back to its line."""
        grant = self.grants[key]
        self._release(grant)
        self._decisions.append(Evicted(grant, ground))
        if queue := self._join_line(grant.job):
            self._try_later(queue, grant.job)

    def regrant(self, grant: QuotaGrant) -> None:
        """Change what an admitted job holds, without asking for quota."""
        self._release(self.grants[grant.job.key])
        self._hold(grant)

    def configure(self, setup: Setup) -> None:
        """Go on under changed queues, flavors or namespaces."""
        for name in ("setup", "ledger", "assigner", "lines", "stuck", "_due"):
            self._journal.record(setattr, self, name, getattr(self, name))
        self._build(setup)
        for grant in [grant for grant in self.grants.values() if setup.drains(grant)]:
            self.evict(grant.job.key, "stopped")

    def nodes_freed(self) -> None:
        """Jobs that wait for a topology domain may now have one."""
        for queue in self.setup.on_nodes:
            if self.lines[queue].kinds:
                self._wake(queue)

    def settle(self) -> list[Decision]:
        """Admit and evict until nothing more happens. Returns what has happened since the last call."""
        while self._due:
            root = next(iter(self._due))
            due = self._due[root]
            self._journal.delete(self._due, root)
            self._settle_tree(root, due)
        decisions, self._decisions = self._decisions, []
        return decisions

    @contextmanager
    def settled(self) -> Iterator[list[Decision]]:
        """Settle, and afterwards undo that and all that the block does."""
        earlier, self._decisions = self._decisions, []
        try:
            with self._journal.fork():
                yield self.settle()
        finally:
            self._decisions = earlier

    def admit(self, offer: FlavorOffer) -> None:
        queue = offer.queue
        checks = tuple(c.name for c in queue.checks_on({flavor for flavor, _ in offer.usage})) if queue.checks else ()
        grant = QuotaGrant(offer.job, queue.name, offer.parts, offer.usage, self.tick(), checks)
        self._leave_line(offer.job)
        self._hold(grant)
        self._decisions.append(Admitted(grant))

    def preempt(self, victim: Victim, by: KueueJob) -> Queue | None:
        self.ledger.remove(victim.grant)
        self._journal.delete(self.grants, victim.grant.job.key)
        self._decisions.append(Evicted(victim.grant, victim.ground, by))
        queue = self._join_line(victim.grant.job)
        if queue and queue.path[-1] is not self.setup.queues[victim.grant.queue].path[-1]:
            self._try_later(queue, victim.grant.job)  # its LocalQueue now leads elsewhere
            return None
        return queue

    def _build(self, setup: Setup) -> None:
        self.setup = setup
        self.ledger = QuotaLedger(self._cluster, setup)
        self.assigner = Assigner(self.ledger)
        self.lines = {queue: Line() for queue in setup.queues.values()}
        self.stuck = {}
        self._due = dict.fromkeys(setup.roots)
        for key, job in self.jobs.items():
            if key in self.grants:
                self.ledger.enter(self.grants[key], 1)
            elif queue := self._queue_for(job):
                self.lines[queue].add(job)

    def _settle_tree(self, root: Account, due: dict[KueueJob, Queue] | None) -> None:
        lines, members, cycles = self.lines, self.setup.members[root], None
        while True:
            jobs: dict[Queue, list[KueueJob]] = {}
            for job, queue in (due or {}).items():
                jobs.setdefault(queue, []).append(job)
            retried = members if due is None else self.stuck.get(root, ())
            for queue in retried:
                if lines[queue].kinds:
                    jobs[queue] = lines[queue].firsts()
            if not jobs and not self.stuck.get(root):
                return
            cycles = cycles or Cycles(self)
            stuck = cycles.run(jobs)
            if stuck != self.stuck.get(root, []):
                self._journal.set(self.stuck, root, stuck)
            for job in cycles.flapping:
                self._journal.set(self.flapping, job.key, QueueReason("unsettled", job.full_name))
            if cycles.flapping or not cycles.freed:
                return
            due = None

    def _hold(self, grant: QuotaGrant) -> None:
        self._journal.set(self.grants, grant.job.key, grant)
        self.ledger.add(grant)

    def _release(self, grant: QuotaGrant) -> None:
        self._journal.delete(self.grants, grant.job.key)
        self.ledger.remove(grant)
        if grant.queue in self.setup.queues:
            self._wake(self.setup.queues[grant.queue])
        if any(part.placed for part in grant.parts):
            self.nodes_freed()

    def _wake(self, queue: Queue) -> None:
        self._journal.set(self._due, queue.path[-1], None)

    def _try_later(self, queue: Queue, job: KueueJob) -> None:
        root = queue.path[-1]
        if root not in self._due:
            self._journal.set(self._due, root, {job: queue})
        elif (due := self._due[root]) is not None:
            self._journal.set(due, job, queue)

    def _queue_for(self, job: KueueJob) -> Queue | None:
        queue, kept_out = self.setup.route(job)
        return None if kept_out else queue

    def _join_line(self, job: KueueJob) -> Queue | None:
        if queue := self._queue_for(job):
            self.lines[queue].add(job)
            self._journal.record(self.lines[queue].remove, job)
        return queue

    def _leave_line(self, job: KueueJob) -> Queue | None:
        if queue := self._queue_for(job):
            self.lines[queue].remove(job)
            self._journal.record(self.lines[queue].add, job)
        return queue
