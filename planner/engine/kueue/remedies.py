"""Changes that admit a waiting job. Each is tried, and then undone."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from planner.engine.kueue.edits import with_quotas
from planner.engine.kueue.intake import SubmittedJob
from planner.engine.kueue.jobs import KueueJob
from planner.engine.kueue.queueing import Queueing
from planner.engine.kueue.queues import Queue, Setup
from planner.engine.kueue.quota import Usage
from planner.engine.kueue.state import Admitted, Evicted
from planner.engine.kueue.waiting import QUOTA_CODES, Diagnosis, Wait
from planner.kube.kinds import Obj, name_of, with_field
from planner.kube.quantity import written

Code = Literal["quota", "borrowing-limit", "reclaim", "resume", "priority", "fewer-pods", "prefer-topology"]
_ROUNDS = 8
_MOST = 3


class QueueRemedy(NamedTuple):
    code: Code
    subject: str  # a queue, a priority class, a number of pods or a topology level
    more: Usage
    evicts: list[str]
    starts: int  # other jobs that it admits


class _Trial(NamedTuple):
    wait: Wait | None  # None if the job was admitted
    lacks: Usage
    evicts: list[str]
    starts: int


class Remedies:
    def __init__(self, queueing: Queueing) -> None:
        self._queueing, self._kueue, self._cluster = queueing, queueing.kueue, queueing.cluster

    def of(self, job: KueueJob, wait: Wait) -> list[QueueRemedy]:
        found: list[QueueRemedy] = []
        for remedy in self._candidates(job, wait):
            if remedy and len(found := [*found, remedy]) == _MOST:
                break
        return found

    def more_quota(self, job: KueueJob, wait: Wait, field: str = "nominalQuota") -> QueueRemedy | None:
        """Those ahead of it may take what is added, so it is raised until the job's own turn comes."""
        queue = self._kueue.setup.queues[wait.queue]
        obj = self._cluster.objects.get("ClusterQueue", queue.name) or {}
        before = queue.nominal if field == "nominalQuota" else queue.borrowing_limit
        more = Usage()
        lacks = self._lacks(job, wait)
        for attempt in range(_ROUNDS):
            if not lacks or not lacks.keys() <= before.keys():
                break
            for slot, count in lacks.items():
                more[slot] = more.get(slot, 0) + count
            changes = {(slot, field): written(slot[1], before[slot] + count) for slot, count in more.items()}
            trial = self._try(job, with_quotas(obj, changes), at_once=attempt >= 2)
            if trial.wait is None:
                code: Code = "quota" if field == "nominalQuota" else "borrowing-limit"
                return QueueRemedy(code, queue.name, more, trial.evicts, trial.starts)
            lacks = trial.lacks
        return None

    def _candidates(self, job: KueueJob, wait: Wait) -> Iterator[QueueRemedy | None]:
        objects, submission = self._cluster.objects, self._queueing.submissions[job.key]
        first = wait.reasons[0]
        if first.code in ("queue-stopped", "local-queue-stopped"):
            kind, namespace = ("ClusterQueue", "") if first.code == "queue-stopped" else ("LocalQueue", job.namespace)
            resumed = with_field(objects.get(kind, first.subject, namespace) or {}, ("spec", "stopPolicy"), "None")
            yield self._checked("resume", f"{kind} {first.subject}", job, resumed)
        if not wait.place:
            return
        queue = self._kueue.setup.queues[wait.queue]
        yield self.more_quota(job, wait)
        lacks = self._lacks(job, wait)
        if any(queue.available(slot) == queue.unused(slot) + queue.borrowing_limit.get(slot, -1) for slot in lacks):
            yield self.more_quota(job, wait, "borrowingLimit")
        if wait.loans and queue.reclaims != "Any":
            path = ("spec", "preemption", "reclaimWithinCohort")
            reclaiming = with_field(objects.get("ClusterQueue", queue.name) or {}, path, "Any")
            yield self._checked("reclaim", queue.name, job, reclaiming)
        yield self._looser_topology(job, submission)
        yield self._higher_priority(job, submission, queue)
        yield self._fewer_pods(job, submission, queue)

    def _looser_topology(self, job: KueueJob, submission: SubmittedJob) -> QueueRemedy | None:
        levels = [
            each.topology.level for each in submission.sets if each.topology and each.topology.style == "required"
        ]
        sets = tuple(
            each._replace(topology=each.topology._replace(style="preferred"))
            if each.topology and each.topology.style == "required"
            else each
            for each in submission.sets
        )
        return self._checked("prefer-topology", levels[0], job, submission._replace(sets=sets)) if levels else None

    def _higher_priority(self, job: KueueJob, submission: SubmittedJob, queue: Queue) -> QueueRemedy | None:
        if not queue.strict and queue.preempts_own == queue.reclaims == "Never":
            return None
        classes = sorted(
            (obj.get("value") or 0, name_of(obj)) for obj in self._cluster.objects.of("WorkloadPriorityClass")
        )
        higher = [(value, name) for value, name in classes if value > job.priority][:_ROUNDS]
        tried = (self._checked("priority", name, job, submission._replace(priority=value)) for value, name in higher)
        return next(filter(None, tried), None)

    def _fewer_pods(self, job: KueueJob, submission: SubmittedJob, queue: Queue) -> QueueRemedy | None:
        if (
            len(submission.sets) != 1
            or (only := submission.sets[0]).size < 2
            or (only.topology and only.topology.slices)
        ):
            return None
        shrinkable = self._queueing.intake.job(submission._replace(sets=(only._replace(least=1),)), job.created)
        offer = self._kueue.assigner.offer(queue, shrinkable)
        if not offer.good or (size := offer.parts[0].size) == only.size:
            return None
        smaller = submission._replace(sets=(only._replace(size=size, least=size),))
        return self._checked("fewer-pods", str(size), job, smaller)

    def _checked(self, code: Code, subject: str, job: KueueJob, change: Obj | SubmittedJob) -> QueueRemedy | None:
        trial = self._try(job, change)
        return None if trial.wait else QueueRemedy(code, subject, {}, trial.evicts, trial.starts)

    def _try(self, job: KueueJob, change: Obj | SubmittedJob, at_once: bool = False) -> _Trial:
        """`at_once` counts what all those ahead of it lack too."""
        kueue = self._kueue
        with self._cluster.journal.fork():
            held = set(kueue.grants)
            if isinstance(change, SubmittedJob):
                self._queueing.submit(change, like=job)
            else:
                self._cluster.put(change)
                kueue.configure(Setup(self._cluster.objects))
            decisions = kueue.settle()
            evicts = sorted({each.grant.job.full_name for each in decisions if isinstance(each, Evicted)})
            started = {each.grant.job.key for each in decisions if isinstance(each, Admitted)} - held
            starts = len((started & kueue.grants.keys()) - {job.key})
            if job.key in kueue.grants:
                return _Trial(None, {}, evicts, starts)
            job = kueue.jobs[job.key]
            wait = Diagnosis(kueue).of(job)
            return _Trial(wait, self._lacks(job, wait, at_once), evicts, starts)

    def _lacks(self, job: KueueJob, wait: Wait, at_once: bool = False) -> Usage:
        """What the nearest flavor is short of, for this job or the one that holds up its line."""
        if not wait.place:
            return {}
        queue = self._kueue.setup.queues[wait.queue]
        diagnosis = Diagnosis(self._kueue)
        if wait.reasons[0].code == "behind":
            wait = diagnosis.of(next(iter(diagnosis.places(queue))))
        short = [reason for reason in wait.reasons if reason.code in QUOTA_CODES]
        lacks = {
            (reason.subject, reason.detail): reason.wanted - queue.available((reason.subject, reason.detail))
            for reason in short
            if reason.subject == short[0].subject
        }
        if not (at_once and lacks):
            return lacks
        for other in diagnosis.places(queue):
            if other is job:
                break
            for slot in lacks:
                lacks[slot] += sum(part.pods.charged.get(slot[1], 0) * part.size for part in other.parts)
        return lacks
