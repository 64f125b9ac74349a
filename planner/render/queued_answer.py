"""What a simulation did to queued jobs, read from its events."""

from collections import Counter, defaultdict

from planner.engine.kueue.jobs import JobKey
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.results import Obstacle, WorkloadResult
from planner.engine.kueue.state import Admitted, Evicted
from planner.engine.outcome import Outcome
from planner.engine.results import Explanation
from planner.engine.simulation.state import Simulation
from planner.engine.wording import agreeing, counted, listed
from planner.render.queue_reasons import GROUNDS, reason_text
from planner.render.queued_jobs import JobResults
from planner.render.queues_text import unplaced_text
from planner.render.verdict import Verdict, worst

WAIT_CAUSE = "wait for Kueue"
_MOST_CAUSES = 3


def queued_jobs(sim: Simulation, outcomes: list[Outcome]) -> list[WorkloadResult]:
    """Each job that is drafted, waits, or was admitted or evicted. The pods that it holds back get its explanation."""
    gate = sim.gate
    if gate.queueing is None:
        return []
    kueue = gate.queueing.kueue
    maker = JobResults(gate.queueing)
    evictions = sim.happened(Evicted)
    admissions = [event.grant.job.key for event in sim.happened(Admitted)]
    waiting = (key for key in kueue.jobs if key not in kueue.grants)
    keys = dict.fromkeys([*gate.asked, *(event.grant.job.key for event in evictions), *admissions, *waiting])
    results = {key: maker.of(kueue.jobs[key]) for key in keys if key in kueue.jobs}
    results |= {each.grant.job.key: maker.of(each.grant.job) for each in evictions if each.grant.job.key not in results}
    for key in gate.asked.keys() & results.keys():
        results[key].drafted = True
    for grant, ground, by in evictions:
        victim = results[grant.job.key]
        victim.evicted = GROUNDS[ground]
        victim.evicted_by = by.full_name if by else ""
        if by and by.key in results and grant.job.full_name not in results[by.key].preempted:
            results[by.key].preempted.append(grant.job.full_name)
    if sim.explaining and not sim.world.on_trial:
        wanted = (key for key, result in results.items() if key in kueue.jobs and (result.drafted or not sim.written))
        maker.help((kueue.jobs[key], results[key]) for key in wanted)
    _explain_pods(sim, outcomes, results)
    if kueue.setup.settings.blocks_until_ready:
        _doubt_those_behind_unplaced([results[key] for key in admissions if key in results])
    return list(results.values())


def _explain_pods(sim: Simulation, outcomes: list[Outcome], results: dict[JobKey, WorkloadResult]) -> None:
    explanations: dict[JobKey, Explanation] = {}
    for outcome in outcomes:
        key = None if outcome.placed else sim.gate.pods.job_of(outcome.entry.pod)
        if key is None or (job := results.get(key)) is None:
            continue
        if job.status == "admitted":
            job.unplaced += outcome.status not in ("unknown", "lost")
            if outcome.status in ("error", "gated", "rejected") and outcome.explanation:
                job.unplaced_cause = job.unplaced_cause or outcome.explanation.cause
        elif outcome.status in ("gated", "unknown"):
            if key not in explanations:
                explanations[key] = explanation_of(job)
            outcome.explanation, outcome.message = explanations[key], job.summary


def explanation_of(job: WorkloadResult) -> Explanation:
    cause = "cannot be judged" if job.status == "unknown" else WAIT_CAUSE
    return Explanation(job.summary, cause, queued=job.full_name)


def _doubt_those_behind_unplaced(admitted: list[WorkloadResult]) -> None:
    """With `blockAdmission`, Kueue would have waited for the first job whose pods never start."""
    first = next((index for index, job in enumerate(admitted) if job.unplaced), len(admitted))
    for job in admitted[first + 1 :]:
        if job is not admitted[first] and job.status == "admitted":
            job.status = "unknown"
            job.summary = reason_text(QueueReason("blocked-on-ready", admitted[first].full_name))
            job.reasons = [Obstacle("blocked-on-ready", job.summary)]


def verdict_on(jobs: list[WorkloadResult], edited: bool) -> Verdict:
    """On the drafted jobs and, where the draft `edited` Kueue's objects, on those that it lets in."""
    asked = [job for job in jobs if job.drafted or (edited and job.status != "waiting" and not job.evicted)]
    return worst(*map(job_verdict, asked))


def job_verdict(job: WorkloadResult) -> Verdict:
    if job.status == "unknown":
        return "unknown"
    return "does-not-fit" if job.status != "admitted" or job.unplaced else "fits"


def queue_sentences(jobs: list[WorkloadResult]) -> list[str]:
    drafted = [job for job in jobs if job.drafted]
    others = [job for job in jobs if not job.drafted]
    if len(drafted) == 1:
        sentences = [_of_one(drafted[0])]
    elif drafted:
        sentences = [_of_many(drafted)]
    else:
        sentences = []
    if started := [job.name for job in others if job.status == "admitted" and not job.evicted]:
        sentences.append(f"{counted(len(started), 'waiting job')} would start: {listed(started)}.")
    if evicted := [job for job in others if job.evicted]:
        back = sum(job.status == "admitted" for job in evicted)
        again = f", and {'admits it' if len(evicted) == 1 else f'admits {back:,} of them'} again" if back else ""
        sentences.append(f"Kueue evicts {listed(job.full_name for job in evicted)}{again}.")
    stranded: defaultdict[str, list[WorkloadResult]] = defaultdict(list)
    for job in jobs:
        if job.unplaced and job.status == "admitted":
            stranded[job.unplaced_cause].append(job)
    for alike in list(stranded.values())[:_MOST_CAUSES]:
        sentences.append(f"Kueue admits {listed(job.name for job in alike)}, but {unplaced_text(*alike)}.")
    return [sentence for sentence in sentences if sentence]


def backlog_sentences(jobs: list[WorkloadResult]) -> list[str]:
    """Of the jobs that waited before, and still do."""
    still = Counter(job.status for job in jobs if not (job.drafted or job.evicted or job.status == "admitted"))
    noun = "other job" if still.total() < len(jobs) else "job"
    sentences = []
    if count := still["waiting"]:
        sentences.append(f"{counted(count, noun)} {agreeing('wait', count)} in Kueue's queues.")
    if count := still["unknown"]:
        sentences.append(f"Whether Kueue admits {counted(count, 'other job' if sentences else noun)} is unknown.")
    return sentences


def _of_one(job: WorkloadResult) -> str:
    if job.status == "unknown":
        return f"Whether Kueue admits {job.name} is unknown. {job.summary}"
    if job.status == "ended":
        return f"Kueue admits {job.name}, and then evicts it. {job.summary}"
    if job.status == "waiting":
        place = f", {job.position:,} of {job.line:,} in line in {job.cluster_queue}" if job.position else ""
        return f"Kueue would keep {job.name} waiting{place}. {job.summary}"
    given = sum(each.count for each in job.pod_sets.values())
    partly = f", with {given:,} of its {job.pods:,} pods" if given < job.pods else ""
    return "" if job.unplaced else f"Kueue admits {job.name} to {job.cluster_queue}{partly}."


def _of_many(jobs: list[WorkloadResult]) -> str:
    counts = Counter(job.status for job in jobs)
    first = next((job for job in jobs if job.status != "admitted"), None)
    if first is None:
        return f"Kueue admits {'both' if len(jobs) == 2 else f'all {len(jobs):,}'} jobs."
    return f"Kueue admits {counts['admitted']:,} of {len(jobs):,} jobs. {_of_one(first)}"
