"""Queued jobs, as text for a terminal."""

from planner.engine.kueue.results import WorkloadResult
from planner.engine.wording import agreeing, listed
from planner.render.text import shortened

_MOST_PARAGRAPHS = 10


def job_paragraph(job: WorkloadResult) -> str:
    place = f"{job.position:,} of {job.line:,} in line in {job.cluster_queue}" if job.position else job.status
    lines = [f"{job.kind} {job.full_name} is {place}. {job.summary}"]
    lines += [f"  {reason.text}" for reason in job.reasons[1:]]
    lines += [f"  Checked: {remedy.text}" for remedy in job.remedies or ()]
    return "\n".join(lines)


def jobs_text(jobs: list[WorkloadResult]) -> list[str]:
    """A table of them all, and a paragraph for the first few that the draft leaves waiting."""
    rows: list[list[object]] = [
        [job.full_name, job.status, job.cluster_queue or "-", job_outcome(job) or job.summary] for job in jobs
    ]
    explained = [job for job in jobs if job.status != "admitted" and (job.drafted or job.evicted or job.remedies)]
    table = shortened(["queued job", "status", "queue", "detail"], rows, "json")
    return [table, *map(job_paragraph, explained[:_MOST_PARAGRAPHS])] if jobs else []


def job_outcome(job: WorkloadResult) -> str:
    flavors = dict.fromkeys(flavor for each in job.pod_sets.values() for flavor in each.flavors.values())
    parts = [
        f"on {listed(flavors)}" if flavors else "",
        f"{job.position:,} of {job.line:,} in line" if job.position else "",
        f"evicts {listed(job.preempted)}" if job.preempted else "",
        f"evicted {f'by {job.evicted_by}' if job.evicted_by else job.evicted}" if job.evicted else "",
        unplaced_text(job) if job.unplaced else "",
    ]
    return "; ".join(filter(None, parts))


def unplaced_text(*jobs: WorkloadResult) -> str:
    """Of admitted jobs whose pods do not run, for one cause."""
    count = sum(job.unplaced for job in jobs)
    cause = jobs[0].unplaced_cause
    pods = f"{count:,} of {'their' if jobs[1:] else 'its'} pods"
    return f"{pods} {agreeing(cause, count)}" if cause else f"no node can hold {pods}"
