"""What a change does, one line for each thing that it touches: for a pull request's comment and a CI report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from planner.engine.results import Answer, PodResult
from planner.engine.wording import counted, listed, sentence
from planner.render.answer_table import why


class Effect(NamedTuple):
    subject: str  # "ml/Deployment/web"
    outcome: str  # a word or two
    detail: str
    bad: bool = False


def effects_of(answer: Answer) -> list[Effect]:
    """The bad ones first. Pods that were pending already are not the change's, so they are left out."""
    found = [*_of_pods(answer), *_of_evictions(answer), *_of_others(answer)]
    return sorted(found, key=lambda effect: not effect.bad)


def side_lines(answer: Answer) -> Iterator[str]:
    """Sentences about the cluster as a whole."""
    yield from ()


def _of_pods(answer: Answer) -> Iterator[Effect]:
    groups: defaultdict[tuple[str, str], list[PodResult]] = defaultdict(list)
    for pod in answer.pods:
        if pod.origin != "pending":
            event: str = "preempted" if pod.preempted_by else pod.origin
            groups[f"{pod.namespace}/{pod.workload or f'Pod/{pod.name}'}", event].append(pod)
    for (subject, event), pods in groups.items():
        failed = [pod for pod in pods if pod.status != "scheduled" or pod.stuck]
        if failed:
            unknown = all(pod.status == "unknown" for pod in failed)
            outcome = {"draft": "does not fit", "displaced": "stranded", "preempted": "preempted, and stranded"}[event]
            cause = failed[0].stuck or why(answer, failed[0])
            detail = f"{len(failed):,} of {counted(len(pods), 'pod')}. {sentence(cause)}"
            yield Effect(subject, "unknown" if unknown else outcome, detail, bad=True)
        else:
            outcome = {"draft": "fits", "displaced": "moves", "preempted": "preempted, and moves"}[event]
            nodes = listed(dict.fromkeys(pod.node or "" for pod in pods))
            yield Effect(subject, outcome, f"{counted(len(pods), 'pod')}, on {nodes}.")


def _of_evictions(answer: Answer) -> Iterator[Effect]:
    for blocked in answer.blocked_evictions:
        namespace, _, name = blocked.budget.partition("/")
        yield Effect(f"{namespace}/PodDisruptionBudget/{name}", "blocks", blocked.message, bad=True)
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
