"""Who waits for quota, and why? The cohort tree, with what each queue uses, borrows and lends."""

from collections.abc import Iterator
from typing import Annotated

import msgspec

from planner.engine.drafts.playing import playing
from planner.engine.kueue.queueing import Queueing, has_queues
from planner.engine.kueue.results import QueueResult, WorkloadResult
from planner.engine.results import Options, Progress
from planner.engine.wording import agreeing, counted
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.quantity import written
from planner.questions.common import Params, Reply
from planner.questions.record import Question
from planner.render.queue_reasons import reason_text
from planner.render.queued_jobs import JobResults, queue_assumptions
from planner.render.queues_text import job_paragraph
from planner.render.text import Table, note_lines, shortened
from planner.survey.queues import queue_tree

_MOST_PARAGRAPHS = 5


class QueuesParams(Params, kw_only=True):
    job: Annotated[str, msgspec.Meta(description="Only this job, as NAMESPACE/NAME, and with its remedies.")] = ""


class QueuesAnswer(Reply, kw_only=True):
    queues: list[QueueResult] = []
    workloads: list[WorkloadResult] = []

    def table(self) -> Table:
        header = ["namespace", "name", "queue", "position", "priority", "since", "status", "why"]
        return header, [
            [j.namespace, j.name, j.cluster_queue, j.position or "", j.priority, j.since, j.status, j.summary]
            for j in self.workloads
        ]

    def text(self) -> str:
        header = ["queue", "flavor", "resource", "used", "nominal", "borrowed", "lent"]
        helped = [job_paragraph(job) for job in self.workloads if job.remedies][:_MOST_PARAGRAPHS]
        notes = note_lines(self.assumptions)
        parts = [self.summary, shortened(header, list(self._quota_rows()), "json"), shortened(*self.table())]
        return "\n\n".join(filter(None, [*parts, *helped, notes]))

    def _quota_rows(self) -> Iterator[list[object]]:
        for queue in self.queues:
            for index, use in enumerate(queue.quotas):
                amounts = (written(use.resource, count) for count in (use.used, use.nominal, use.borrowed, use.lent))
                yield ["" if index else "  " * queue.depth + queue.name, use.flavor, use.resource, *amounts]


def describe_queues(queueing: Queueing, name: str = "") -> QueuesAnswer:
    """Every job that waits, by queue and then in line; or the one named."""
    kueue = queueing.kueue
    results = JobResults(queueing)
    jobs = [job for key, job in kueue.jobs.items() if (job.full_name == name if name else key not in kueue.grants)]
    if name and not jobs:
        raise InputError(f"no queue holds a job {name:.200}; write it as NAMESPACE/NAME", field="job")
    pairs = [(job, results.of(job)) for job in jobs]
    results.help(sorted(pairs, key=lambda pair: pair[1].position), asked=bool(name))
    answer = QueuesAnswer(queues=queue_tree(kueue, reason_text), assumptions=queue_assumptions(queueing))
    answer.workloads = sorted((result for _, result in pairs), key=lambda job: (job.cluster_queue, job.position))
    answer.warnings = [reason_text(reason) for reason in queueing.unread]
    if name:
        answer.summary = answer.workloads[0].summary
    elif has_queues(queueing.cluster.objects):
        waiting = f"{counted(len(jobs), 'job')} {agreeing('wait', len(jobs))}" if jobs else "No job waits"
        queues = counted(len(kueue.setup.queues), "ClusterQueue")
        answer.summary = (
            f"{waiting} in {queues}, and {len(kueue.grants):,} {agreeing('hold', len(kueue.grants))} quota."
        )
    else:
        answer.summary = "The snapshot holds none of Kueue's queues."
    return answer


def queues(world: World, draft: list[Obj], params: QueuesParams, options: Options, progress: Progress) -> QueuesAnswer:
    if not draft:
        return describe_queues(Queueing(world.cluster), params.job)
    with playing(world, draft, options, progress) as play:
        play.sim.explaining = False
        play.run()
        return describe_queues(play.sim.gate.queueing or Queueing(play.sim.cluster), params.job)


QUESTION = Question(
    title="Who waits in the queues?",
    help="""Show Kueue's queues, and why each job waits.

    It gives the cohort tree with used, nominal, borrowed and lent quota. With a draft, it shows them afterwards.""",
    params=QueuesParams,
    options=("namespace", "kube_version", "now"),
    run=queues,
    answer=QueuesAnswer,
    phrase=lambda params, subject: f"What would admit {params.job}?" if params.job else "Who waits in the queues?",
)
