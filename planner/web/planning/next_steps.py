"""The questions that follow from an answer, as links to the Plan page with its form filled in."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from django.urls import reverse

from planner.engine.results import Answer, PodResult
from planner.questions.why import WhyAnswer
from planner.render.summary import drafted
from planner.scenarios.models import SIMULATE, FormValues, Run
from planner.web.planning.page import CHOICES

_PENDING_NAMED = 2
_WANT_ROOM = ("unschedulable", "rejected")


class NextQuestion(NamedTuple):
    words: str
    icon: str
    url: str


def steps_after(run: Run) -> list[NextQuestion]:
    base = reverse("plan", args=[run.snapshot_id], query={"from": run.pk})

    def step(words: str, **fields: str) -> NextQuestion:
        url = reverse("plan", args=[run.snapshot_id], query={"from": run.pk, **fields})
        return NextQuestion(words or CHOICES[fields["question"]].title, CHOICES[fields["question"]].card.icon, url)

    if run.has_answer:
        found = list(_after_simulation(run, run.answer))
    else:
        found = list(_after_question(run)) if run.succeeded else []
    steps = [step(words, **fields) for words, fields in found]
    if run.question != SIMULATE or FormValues.objects.filter(run=run).exists():  # or else its place is the editor
        steps.append(NextQuestion("Change the question", "pencil", base))
    return steps


def _same_draft(run: Run) -> dict[str, str]:
    if not run.draft.strip():
        return {"source": "none"}
    return {"source": "scenario", "scenario": f"run:{run.pk}", "copies": "1"}


def _after_question(run: Run) -> Iterator[tuple[str, dict[str, str]]]:
    short = run.verdict == "does-not-fit"
    if run.question in ("fit", "domains") and run.draft.strip():
        within = {"within": run.params["label"]} if run.question == "domains" else {}
        if short:
            yield "", {"question": "size", **within}
        elif run.question == "fit":
            yield "What would one get?", {"question": SIMULATE, **_same_draft(run)}
        yield "", {"question": "domains" if run.question == "fit" else "fit", **within}
        if short and run.snapshot.typed_summary.totals.gpus.free:
            yield "", {"question": "waste"}
    elif run.question == "size" and not run.result["add"] and short:
        yield "Try other hardware", {"question": "size", "new": "on"}
    elif run.question == "waste":
        yield "", {"question": "fit"}
    elif run.question == "why":
        pods = msgspec.json.decode(run.result_json, type=WhyAnswer).pods
        yield from _like_pending(pods)
        if any(pod.status in _WANT_ROOM for pod in pods):
            yield "", {"question": "size", "source": "none"}


def _after_simulation(run: Run, answer: Answer) -> Iterator[tuple[str, dict[str, str]]]:
    if answer.placements or not run.snapshot.node_count:
        return
    same = _same_draft(run)
    workloads = {pod.workload or pod.name for pod in answer.pods if pod.origin == "draft"}
    if not drafted(answer):
        yield from _like_pending(answer.pods)
    elif len(workloads) == 1 and not next(iter(workloads)).startswith("DaemonSet/"):
        yield "", {"question": "fit", **same}
    if any(item.status in _WANT_ROOM for item in drafted(answer) or answer.pods):
        yield "", {"question": "size", **same}
    if left := next((pod.previous_node for pod in answer.pods if pod.previous_node and not pod.preempted_by), ""):
        pool = run.snapshot.nodes.filter(name=left).values_list("pool", flat=True).first()
        if pool:
            fields = {"question": "sweep", "mode": "drain", "each": "node", "sweep_pool": pool}
            yield f"Does {pool} survive any node's drain?", fields


def _like_pending(pods: list[PodResult]) -> Iterator[tuple[str, dict[str, str]]]:
    pending = [pod for pod in pods if pod.origin == "pending"]
    firsts: dict[tuple[str, str], PodResult] = {}
    for pod in pending:
        firsts.setdefault((pod.namespace, pod.workload or pod.name), pod)
    for pod in list(firsts.values())[:_PENDING_NAMED]:
        kind, _, name = pod.workload.partition("/")
        if kind != "DaemonSet":
            fields = {"question": "fit", "source": "workload", "workload": f"Pod {pod.namespace}/{pod.name}"}
            yield f"How many more like {name or pod.name} fit?", fields
