"""Does this job fit, whole, inside one value of a node label? And how many GPUs has each domain free?"""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from planner.engine.drafts.playing import Play, playing
from planner.engine.outcome import Outcome
from planner.engine.results import Explanation, Options, Progress
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.placer import Placer
from planner.engine.steps.delete import delete
from planner.engine.wording import agreeing, counted, listed, plural
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.questions.common import Judgement, Params
from planner.questions.copies import assumptions_of, pods_of, settled_without_workloads
from planner.questions.inputs import Flag
from planner.questions.queued_copies import QueuedCopies
from planner.questions.record import Card, Question
from planner.questions.stock import gpus_on
from planner.render.answer import warnings_of
from planner.render.answer_text import explanation_text
from planner.render.text import Table
from planner.render.verdict import undetermined


class DomainParams(Params):
    label: Annotated[
        str,
        Meta(min_length=1, max_length=317, description="The node label, such as nvidia.com/gpu.clique."),
        Flag("--label", "LABEL"),
    ]


class Domain(msgspec.Struct):
    value: str
    nodes: int
    gpus: int
    free_gpus: int  # wholly free, on nodes that are not cordoned
    pods_placed: int = 0  # how many of the draft's pods it holds
    fits: bool | None = None  # None with no draft, or when a pod cannot be judged
    placement: dict[str, str] = {}  # each pod's node, for the best domain only


class DomainAnswer(Judgement, kw_only=True):
    label: str
    pods: int
    domains: list[Domain]  # those that fit first, the tightest at the top
    unlabelled_nodes: int
    explanation: Explanation | None = None  # why the best domain is not enough

    def table(self) -> Table:
        fits = {True: "yes", False: "no", None: "unknown" if self.pods else ""}
        rows: list[list[object]] = [
            [d.value, d.nodes, d.gpus, d.free_gpus, d.pods_placed, fits[d.fits]] for d in self.domains
        ]
        return [self.label, "nodes", "GPUs", "free GPUs", "pods placed", "fits whole"], rows

    def details(self) -> Iterator[str]:
        yield explanation_text(self.explanation)


def domains(world: World, draft: list[Obj], params: DomainParams, options: Options, progress: Progress) -> DomainAnswer:
    with playing(world, draft, options, progress) as play:
        sim, cluster = play.sim, play.sim.cluster
        settled_without_workloads(play, backlog=bool(play.workloads))
        codes, values = cluster.nodes.domains(params.label)
        if not values:
            raise InputError(f"no node has the label {params.label}", field="label")
        for each in play.workloads:
            if each.ref.find(sim.objects):  # the job is run again, so the room of its namesake counts
                delete(sim, each.ref)
        job, held = _through_queues(play)
        for entry in job:
            sim.charge(entry)
        placer = sim.placer
        earlier = sim.outcomes if job else []
        placer.preempting = False
        found = []
        for code in np.unique(codes[cluster.present & (codes >= 0)]).tolist():
            progress(code / len(values), f"Trying {values[code]}")
            rows = ((codes == code) & cluster.present).nonzero()[0].tolist()
            gpus = [gpus_on(sim.world, row) for row in rows]
            free = sum(each.whole for row, each in zip(rows, gpus, strict=True) if not cluster.cordoned[row])
            domain = Domain(values[code], len(rows), sum(each.total for each in gpus), free)
            found.append(domain)
            if job:
                statuses = [outcome.status for outcome in _trial(placer, job, params.label, domain.value)]
                domain.pods_placed = statuses.count("scheduled")
                domain.fits = None if "unknown" in statuses else domain.pods_placed == len(job)
        found.sort(key=lambda d: (not d.fits, -d.pods_placed, d.free_gpus if d.fits else -d.free_gpus, d.value))
        unlabelled = int((cluster.present & (codes < 0)).sum())
        answer = DomainAnswer(label=params.label, pods=len(job), domains=found, unlabelled_nodes=unlabelled)
        placer.explaining = True
        best = _trial(placer, job, params.label, found[0].value) if found else []
        for outcome in best:
            if outcome.placed:
                found[0].placement[outcome.entry.pod.full_name] = outcome.node or ""
            answer.explanation = answer.explanation or outcome.explanation
        answer.warnings = warnings_of(sim, earlier + best)
        answer.assumptions = assumptions_of(sim)
        if job:
            answer.assumptions.append("No running pod is preempted. Waiting pods that can be placed went first.")
        hidden = cluster.objects.info.forbidden("Pod", "ResourceClaim", "ResourceSlice")
        _summarize(answer, hidden=bool(hidden or (sim.world.devices.unaccounted and not job)))
        if held and answer.verdict == "fits":
            answer.verdict = "unknown" if held.status == "unknown" else "does-not-fit"
            told = "whether Kueue admits it is unknown" if held.status == "unknown" else "Kueue would keep it waiting"
            answer.summary += f" But {told}. {held.message}"
        answer.doubt(undetermined(sim))
    return answer


def _through_queues(play: Play) -> tuple[list[Entry], Outcome | None]:
    """The job's pods, with the flavors that Kueue gives them, and why it would not admit them."""
    job, held = [], None
    for each in play.workloads:
        entries = pods_of(play, each)
        stored = each.ref.find(play.sim.objects) or each.obj
        if entries and (queued := QueuedCopies.of(play.sim, stored, entries)):
            held = held or queued.admit(0, entries, seated=False)
        job += entries
    return job, held


def _trial(placer: Placer, job: list[Entry], label: str, value: str) -> list[Outcome]:
    """Once a pod has failed, the others of its shape are not tried."""
    codes, values = placer.cluster.nodes.domains(label)
    allowed = codes == values.index(value)
    outcomes = []
    failed = set()
    with placer.world.journal.fork():
        for entry in job:
            if entry.pod.shape not in failed:
                outcomes.append(placer.place(entry, allowed))
                if not outcomes[-1].placed:
                    failed.add(entry.pod.shape)
    return outcomes


def _summarize(answer: DomainAnswer, hidden: bool) -> None:
    found = answer.domains
    fitting = [domain.value for domain in found if domain.fits]
    total = counted(len(found), "domain")
    if fitting:
        few = {1: "The pod fits", 2: "Both pods fit together"}
        pods = few.get(answer.pods, f"All {answer.pods:,} pods fit together")
        answer.summary = f"{pods} in {len(fitting):,} of {total} of {answer.label}: {listed(fitting)}."
    elif hidden or (answer.pods and any(domain.fits is None for domain in found)):
        cause = answer.explanation.summary if answer.explanation else "The import could not read what is in use."
        answer.verdict, answer.summary = "unknown", f"The room in each domain is unknown. {cause}"
    elif not found:
        answer.verdict, answer.summary = "does-not-fit", f"No node with the label {answer.label} is left."
    elif answer.pods == 1:
        cause = f": it {agreeing(answer.explanation.cause, 1)}" if answer.explanation else ""
        answer.verdict = "does-not-fit"
        answer.summary = f"No domain of {answer.label} holds the pod, not even {found[0].value}{cause}."
    elif answer.pods:
        left = answer.pods - found[0].pods_placed
        who = plural("the other", left) if found[0].pods_placed else "they"
        cause = f"; {who} {agreeing(answer.explanation.cause, left)}" if answer.explanation else ""
        answer.verdict = "does-not-fit"
        answer.summary = (
            f"No domain of {answer.label} holds the whole job. The best, {found[0].value}, takes "
            f"{found[0].pods_placed:,} of its {counted(answer.pods, 'pod')}{cause}."
        )
    else:
        free = counted(sum(domain.free_gpus for domain in found), "free GPU")
        answer.summary = (
            f"{free} in {total} of {answer.label}; the most in one is {found[0].free_gpus:,}, in {found[0].value}."
        )


def _phrase(params: DomainParams, subject: str) -> str:
    return f"Does {subject} fit whole in one domain?" if subject else "How many GPUs are free in each domain?"


QUESTION = Question(
    title="Does it fit whole?",
    help="""Say whether the draft fits whole inside one value of a node label.

    With or without a draft, it lists the free GPUs of each domain.""",
    params=DomainParams,
    draft="workload",
    run=domains,
    answer=DomainAnswer,
    phrase=_phrase,
    card=Card(20, "In one clique, rack or zone", "network", "Try each domain"),
)
