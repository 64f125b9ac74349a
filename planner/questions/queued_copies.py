"""For `fit`: each copy of a queued workload must get its quota before its pods are placed."""

from collections.abc import Callable

import msgspec

from planner.engine.cluster.owners import Ref
from planner.engine.kueue import membership
from planner.engine.kueue.flavors import FitMode
from planner.engine.kueue.intake import SubmittedJob
from planner.engine.kueue.jobs import JobKey, KueueJob
from planner.engine.kueue.queueing import Queueing
from planner.engine.kueue.queues import Setup
from planner.engine.kueue.quota import Usage
from planner.engine.kueue.results import QuotaRise, WorkloadResult
from planner.engine.kueue.shortfall import raised
from planner.engine.kueue.steering import seats, steered
from planner.engine.outcome import Outcome
from planner.engine.results import Status
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.wording import plural
from planner.kube.kinds import Obj, labels_of
from planner.render.queue_reasons import rises_text
from planner.render.queued_answer import explanation_of
from planner.render.queued_jobs import JobResults, quota_rises

_PLENTY = 2**55


class QueueLimit(msgspec.Struct):
    cluster_queue: str
    why: str
    more_copies: int | None = None  # that the nodes would hold with `more_quota`; None where quota is not the cause
    more_quota: list[QuotaRise] = []


class QueuedCopies:
    def __init__(self, sim: Simulation, queueing: Queueing, jobs: list[tuple[SubmittedJob, list[int]]]) -> None:
        """`jobs` are those of one copy, each with the positions of its pods."""
        self._sim = sim
        self._queueing = queueing
        self._kueue = queueing.kueue
        self._jobs = jobs
        self._refused: WorkloadResult | None = None
        self._last_copy: list[JobKey] = []
        self._in_turn = True  # behind the jobs that wait in a strict line

    @classmethod
    def of(cls, sim: Simulation, workload: Obj, entries: list[Entry]) -> "QueuedCopies | None":
        """None where Kueue does not queue it."""
        if (queueing := sim.gate.queueing) is None:
            sim.gate.note_absence(sim, Ref.of(workload).title, entries[0].pod.labels | labels_of(workload))
            return None
        whole = membership.submissions_of(workload, queueing.intake, sim.objects)
        positions: dict[JobKey, list[int]] = {each.key: [] for each in whole}
        jobs = [(each, positions[each.key]) for each in whole]
        for position, pod in enumerate(entry.pod for entry in entries):
            read = membership.labelled(pod, workload)
            if key := membership.job_among(positions, pod, [Ref.of(workload)]):
                positions[key].append(position)
            elif not whole and (local_queue := queueing.intake.queue_of(read)) is not None:
                jobs.append((membership.with_pod(None, pod, read, local_queue)._replace(held=None), [position]))
        return cls(sim, queueing, jobs) if jobs else None

    def admit(self, number: int, entries: list[Entry], seated: bool = True) -> Outcome | None:
        """Steer a copy's pods to what it is given, or say why it waits. It is admitted whole, and evicts nothing.

        Unless `seated`, they keep their flavors but may go to any of their domains."""
        kueue, self._last_copy = self._kueue, []
        for index, (submission, positions) in enumerate(self._jobs):
            kind, namespace, name = submission.key
            sets = tuple(each._replace(least=each.size) for each in submission.sets)
            job = self._queueing.submit(
                submission._replace(key=(kind, namespace, f"{name}-copy-{number}-{index}"), sets=sets)
            )
            self._last_copy.append(job.key)
            if not self._admit(job) or self._queueing.doubts(job.key):
                return self._refusal(job, entries[0])
            grant = kueue.grants[job.key]
            free = {part.name: iter(seats(part)) for part in grant.parts}
            for entry in (entries[position] for position in positions):
                part = membership.part_of(entry.pod, grant)
                entry.pod = steered(entry.pod, part, kueue.setup.flavors, next(free[part.name], ()) if seated else ())
        return None

    def beyond_quota(self, place_copy: Callable[[int], list[Outcome]], numbers: range) -> QueueLimit | None:
        """Where Kueue refused the last copy: go on as if the quota of its nearest flavor were boundless."""
        if self._refused is None:
            return None
        kueue, result = self._kueue, self._refused
        limit = QueueLimit(result.cluster_queue, result.summary)
        if not (flavor := next((reason.flavor for reason in result.reasons if reason.flavor), "")):
            return limit
        for key in self._last_copy:
            kueue.remove(key)
        queue = kueue.setup.queues[result.cluster_queue]
        ceilings = {s: queue.used.get(s, 0) + queue.available(s) for s in queue.nominal if s[0] == flavor}
        self._sim.cluster.put(raised(self._sim.cluster, kueue, queue.name, dict.fromkeys(ceilings, _PLENTY)))
        kueue.configure(Setup(self._sim.objects))
        self._in_turn = False
        limit.more_copies = 0
        over = Usage()
        for number in numbers:
            if not all(outcome.placed for outcome in place_copy(number)):
                break
            used = kueue.setup.queues[queue.name].used
            over = {slot: used.get(slot, 0) - most for slot, most in ceilings.items() if used.get(slot, 0) > most}
            limit.more_copies += 1
        limit.more_quota = quota_rises(queue.name, over)
        return limit

    def _admit(self, job: KueueJob) -> bool:
        kueue = self._kueue
        queue, kept_out = kueue.setup.route(job)
        if queue is None or kept_out:
            return False
        if self._in_turn and queue.strict and min(kueue.lines[queue].firsts()) is not job:
            return False
        offer = kueue.assigner.offer(queue, job)
        tried = set()
        while offer.fit is not FitMode.FREE and offer.bookmarks and offer.bookmarks not in tried:
            tried.add(offer.bookmarks)
            offer = kueue.assigner.offer(queue, job, offer.bookmarks)
        if offer.fit is FitMode.FREE:
            kueue.admit(offer)
        return offer.fit is FitMode.FREE

    def _refusal(self, job: KueueJob, entry: Entry) -> Outcome:
        result = JobResults(self._queueing, evicting=False).of(job)
        self._refused = result if result.status == "waiting" else None
        status: Status = "unknown" if result.status == "unknown" else "gated"
        return Outcome(entry, status, result.summary, explanation=explanation_of(result))


def queue_limit_text(limit: QueueLimit, count: int) -> str:
    text = f"Kueue {'would keep the next' if count else 'would keep it'} waiting. {limit.why}"
    if limit.more_copies:
        copies = f"{limit.more_copies:,} more {plural('copy', limit.more_copies)}"
        return f"{text} The nodes have room for {copies}, with {rises_text(limit.more_quota)}."
    return text if limit.more_copies is None else f"{text} More quota alone would not help: the nodes are full too."
