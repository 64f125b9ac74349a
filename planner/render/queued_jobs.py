"""An answer's entries for queued jobs."""

from collections.abc import Iterable
from functools import cached_property

from planner.engine.kueue.jobs import KueueJob, QuotaGrant
from planner.engine.kueue.queueing import Queueing
from planner.engine.kueue.quota import Usage
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.remedies import QueueRemedy, Remedies
from planner.engine.kueue.results import Borrower, Obstacle, PodSetResult, QuotaRise, RemedyResult, WorkloadResult
from planner.engine.kueue.stored import moment
from planner.engine.kueue.waiting import QUOTA_CODES, Diagnosis
from planner.engine.wording import listed
from planner.kube.kinds import KINDS
from planner.kube.quantity import written
from planner.render.queue_reasons import loans_text, reason_text, remedy_text

_MOST_BORROWERS = 5
# Each remedy is a run of the whole of Kueue, so the more jobs it has, the fewer get remedies unasked.
_MOST_HELPED, _JOBS_REPLAYED = 20, 2_000


class JobResults:
    """Of one moment."""

    def __init__(self, queueing: Queueing, evicting: bool = True) -> None:
        self._queueing, self._kueue, self._evicting = queueing, queueing.kueue, evicting
        self._obstacles: dict[tuple[QueueReason, bool], Obstacle] = {}
        self._requests: dict[object, dict[str, str]] = {}

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        return Diagnosis(self._kueue, self._evicting)

    def of(self, job: KueueJob) -> WorkloadResult:
        kind, namespace, name = job.key
        result = WorkloadResult(namespace, name, KINDS[kind].name if kind in KINDS else kind, "waiting", [])
        result.local_queue = job.local_queue
        result.priority = job.priority
        result.since = moment(job.created)
        result.pods = job.pods
        result.requests = self._requests_of(job)
        if job.key not in self._kueue.jobs:
            result.status, result.summary = "ended", "No controller makes its pods again."
            return result
        if grant := self._kueue.grants.get(job.key):
            _add_grant(result, grant)
        else:
            self._add_wait(result, job)
        if doubts := self._queueing.doubts(job.key):
            result.status = "unknown"
            result.reasons = [self._obstacle(doubt, False) for doubt in doubts]
            result.summary, result.borrowers = result.reasons[0].text, []
        return result

    def help(self, results: Iterable[tuple[KueueJob, WorkloadResult]], asked: bool = False) -> None:
        """Add remedies to the first few jobs that wait, or to all if they were `asked` for."""
        waiting = [(job, result) for job, result in results if result.status == "waiting"]
        most = len(waiting) if asked else min(_MOST_HELPED, _JOBS_REPLAYED // max(1, len(self._kueue.jobs)))
        if not (waiting := waiting[:most]):
            return
        with self._kueue.settled():  # what is about to happen anyway is no remedy's doing
            diagnosis = Diagnosis(self._kueue)
            remedies = Remedies(self._queueing)
            for job, result in waiting:
                found = [] if job.key in self._kueue.grants else remedies.of(job, diagnosis.of(job))
                result.remedies = [remedy_result(remedy) for remedy in found]

    def _add_wait(self, result: WorkloadResult, job: KueueJob) -> None:
        wait = self._diagnosis.of(job)
        result.cluster_queue, result.position, result.line = wait.queue, wait.place, wait.line
        result.reasons = [self._obstacle(reason, len(job.parts) > 1) for reason in wait.reasons]
        result.summary = result.reasons[0].text
        if wait.loans:
            result.borrowers = [
                Borrower(loan.queue, *loan.slot, written(loan.slot[1], loan.amount))
                for loan in wait.loans[:_MOST_BORROWERS]
            ]
            if wait.loans[0].slot == (wait.reasons[0].subject, wait.reasons[0].detail):
                result.summary += f" {loans_text(wait.loans)}"

    def _obstacle(self, reason: QueueReason, several_sets: bool) -> Obstacle:
        if (reason, several_sets) not in self._obstacles:
            obstacle = self._obstacles[reason, several_sets] = Obstacle(reason.code, reason_text(reason, several_sets))
            if reason.code in QUOTA_CODES:
                obstacle.flavor, obstacle.resource = reason.subject, reason.detail
                obstacle.short_by = written(reason.detail, reason.wanted - reason.found)
        return self._obstacles[reason, several_sets]

    def _requests_of(self, job: KueueJob) -> dict[str, str]:
        if job.parts not in self._requests:
            totals: dict[str, int] = {}
            for part in job.parts:
                for resource, count in part.pods.charged.items():
                    totals[resource] = totals.get(resource, 0) + count * part.size
            self._requests[job.parts] = {name: written(name, count) for name, count in totals.items() if count}
        return self._requests[job.parts]


def _add_grant(result: WorkloadResult, grant: QuotaGrant) -> None:
    result.status, result.cluster_queue, result.pod_sets = "admitted", grant.queue, {}
    for part in grant.parts:
        domains = {"/".join(domain): pods for domain, pods in part.placed.domains.items()} if part.placed else None
        result.pod_sets[part.name] = PodSetResult(part.size, part.flavors, domains)
    flavors = listed(dict.fromkeys(flavor for flavor, _ in grant.usage))
    given = sum(part.size for part in grant.parts)
    partly = f", with {given:,} of its {result.pods:,} pods" if given < result.pods else ""
    result.summary = f"Admitted by {grant.queue}{f' on {flavors}' if flavors else ''}{partly}."


def remedy_result(remedy: QueueRemedy) -> RemedyResult:
    return RemedyResult(remedy.code, remedy_text(remedy), quota_rises(remedy.subject, remedy.more), remedy.evicts)


def quota_rises(queue: str, more: Usage) -> list[QuotaRise]:
    return [QuotaRise(queue, *slot, written(slot[1], count)) for slot, count in more.items()]


def queue_assumptions(queueing: Queueing) -> list[str]:
    setup = queueing.kueue.setup
    if setup.settings.given or not setup.queues:
        return []
    fair = ", with fair sharing on, as its queues report their shares" if setup.settings.fair else ""
    return [f"The snapshot lacks Kueue's Configuration, so its defaults are assumed{fair}."]
