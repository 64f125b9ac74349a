"""What a change does, one line for each thing that it touches: for a pull request's comment and a CI report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from planner.engine.money import figure
from planner.engine.results import Answer, InterruptedJob, PodResult, Rollout
from planner.engine.wording import counted, listed, sentence
from planner.render.answer_table import why
from planner.render.queued_answer import job_verdict
from planner.render.queues_text import job_outcome
from planner.render.timelines import fate_of, progress_of, rolling

_FIRST_OF_EACH = 8


class Effect(NamedTuple):
    subject: str  # "ml/Deployment/web"
    outcome: str  # a word or two
    detail: str
    bad: bool = False


def effects_of(answer: Answer) -> list[Effect]:
    """The bad ones first. Pods that were pending already are not the change's, so they are left out."""
    found = [*_of_timelines(answer), *_of_jobs(answer), *_of_pods(answer), *_of_evictions(answer), *_of_others(answer)]
    # A comment has room for few rows, so many of one outcome must not hide the others.
    seen = Counter[str]()
    ranked = []
    for effect in found:
        seen[effect.outcome] += 1
        ranked.append(((not effect.bad, seen[effect.outcome] > _FIRST_OF_EACH), effect))
    return [effect for _, effect in sorted(ranked, key=itemgetter(0))]


def side_lines(answer: Answer) -> Iterator[str]:
    """Sentences about the cluster as a whole."""
    if gpus := answer.gpus:
        models = sorted(gpus.before.keys() | gpus.after.keys())
        changes = {model: round(gpus.after.get(model, 0) - gpus.before.get(model, 0), 2) for model in models}
        before, after = (f"{round(sum(held.values()), 2):,g}" for held in (gpus.before, gpus.after))
        if changed := [f"{change:+,g} {model}" for model, change in changes.items() if change]:
            yield f"GPUs held: {before} before, {after} after ({', '.join(changed)})."
        elif models:
            yield f"GPUs held: {before}, before and after."
        if gpus.cost:
            direction = "rises" if gpus.cost > 0 else "falls"
            yield f"Their share of their nodes' price {direction} by {figure(abs(gpus.cost))} {gpus.cost_unit}."
        elif gpus.cost is None and gpus.cost_unit:
            yield "What that costs is unknown: the price list lacks some of their nodes."


def _of_timelines(answer: Answer) -> Iterator[Effect]:
    if upgrade := answer.upgrade:
        done = f"{counted(len(upgrade.upgraded), 'node')} upgraded, in {counted(len(upgrade.waves), 'wave')}."
        outcome = f"blocked at {upgrade.blocked_at}" if upgrade.blocked_at else "completes"
        yield Effect(
            "The upgrade", outcome, " ".join([done, *(pace.text for pace in upgrade.paces)]), bool(upgrade.blocked_at)
        )
    for each in rolling(answer):
        stuck = each.status == "stuck"
        remedies = (f"Checked: {remedy.text}" for remedy in each.remedies)
        detail = " ".join(filter(None, [sentence(progress_of(each)), each.waits_for, *remedies]))
        yield Effect(_subject(each), "rollout stuck" if stuck else "rolls out", detail, stuck)
    for job in answer.interrupted:
        yield Effect(_subject(job), "interrupted", fate_of(job), bad=True)


def _subject(each: Rollout | InterruptedJob) -> str:
    return f"{each.namespace}/{each.kind}/{each.name}"


def _of_jobs(answer: Answer) -> Iterator[Effect]:
    for job in answer.workloads:
        if not (job.drafted or job.evicted or job.pod_sets):
            continue
        subject = f"{job.namespace}/{job.kind}/{job.name}"
        outcome = "waits in its queue" if job.status == "waiting" else job.status
        told = job.summary if job.status != "admitted" else ""
        remedies = (f"Checked: {remedy.text}" for remedy in job.remedies or ())
        brief = job_outcome(job)
        detail = " ".join(filter(None, [brief and sentence(brief), told, *remedies]))
        yield Effect(subject, f"evicted, and {outcome}" if job.evicted else outcome, detail, job_verdict(job) != "fits")


def _of_pods(answer: Answer) -> Iterator[Effect]:
    groups: defaultdict[tuple[str, str], list[PodResult]] = defaultdict(list)
    for pod in answer.pods:
        held = pod.explanation is not None and answer.explanations[pod.explanation].queued
        if pod.origin != "pending" and not held:
            event: str = "preempted" if pod.preempted_by else pod.origin
            groups[f"{pod.namespace}/{pod.workload or f'Pod/{pod.name}'}", event].append(pod)
    told = set(map(_subject, rolling(answer)))
    for (subject, event), pods in groups.items():
        if event == "draft" and subject in told:
            continue
        failed = [pod for pod in pods if pod.status != "scheduled" or pod.stuck]
        if failed:
            unknown = all(pod.status == "unknown" for pod in failed)
            outcome = {"draft": "does not fit", "displaced": "stranded", "preempted": "preempted, and stranded"}[event]
            cause = failed[0].stuck or why(answer, failed[0])
            detail = f"{len(failed):,} of {counted(len(pods), 'pod')}. {sentence(cause)}"
            outcome = "lost" if all(pod.status == "lost" for pod in failed) else outcome
            yield Effect(subject, "unknown" if unknown else outcome, detail, bad=True)
        else:
            outcome = {"draft": "fits", "displaced": "moves", "preempted": "preempted, and moves"}[event]
            nodes = listed(dict.fromkeys(pod.node or "" for pod in pods))
            yield Effect(subject, outcome, f"{counted(len(pods), 'pod')}, on {nodes}.")


def _of_evictions(answer: Answer) -> Iterator[Effect]:
    for blocked in answer.blocked_evictions:
        namespace, _, name = blocked.budget.partition("/")
        yield Effect(f"{namespace}/{blocked.kind}/{name}", "blocks", blocked.message, bad=True)
    if victims := [victim for pod in answer.pods for victim in pod.preempted]:
        yield Effect(counted(len(victims), "running pod"), "evicted", f"By preemption: {listed(victims, 5)}.")
    if answer.removed:
        yield Effect(counted(len(answer.removed), "running pod"), "ended", f"{listed(answer.removed, 5)}.")


def _of_others(answer: Answer) -> Iterator[Effect]:
    for claim in answer.claims:
        subject = f"{claim.namespace}/ResourceClaim/{claim.name}"
        if claim.status == "scheduled":
            yield Effect(subject, "fits", f"On {claim.node}.")
        else:
            yield Effect(subject, "unknown" if claim.status == "unknown" else "does not fit", why(answer, claim), True)
    for each in answer.placements:
        bad = each.drafted and each.state != "satisfied"
        yield Effect(f"{each.namespace}/Placement/{each.name}", each.state, each.summary, bad)
    if answer.added_nodes:
        yield Effect(counted(len(answer.added_nodes), "node"), "added", f"{listed(answer.added_nodes, 5)}.")
