"""A simulation's answer, arranged for a page: filtered, paged, and with one node chosen to draw."""

from collections import Counter
from typing import Any, NamedTuple

import msgspec
from django.http import HttpRequest

from planner.engine.planning.compare import side
from planner.engine.planning.results import Answer, ClaimResult, Explanation, PodResult
from planner.engine.planning.wording import agreeing
from planner.web.common import paginate

PODS_PER_PAGE, REASONS_PER_PAGE, NODE_CHOICES = 15, 5, 12
REPORT_PODS, REPORT_REASONS = 500, 25


class PodRow(NamedTuple):
    position: int  # in the answer's pods
    pod: PodResult
    cause: str  # why it was not placed, in a few words


class Failure(NamedTuple):
    """An explanation, with the pod or claim that was examined for it."""

    position: int
    explanation: Explanation
    example: PodResult | ClaimResult | None


def answer_context(request: HttpRequest, answer: Answer, report: bool = False) -> dict[str, Any]:
    search, status = request.GET.get("q", "").strip(), request.GET.get("status", "")
    causes = [agreeing(each.cause, 1) if each.cause else each.summary for each in answer.explanations]
    rows = [
        PodRow(position, pod, pod.message if pod.explanation is None else causes[pod.explanation])
        for position, pod in enumerate(answer.pods)
        if status in ("", pod.status) and (not search or _matches(pod, search.lower()))
    ]
    rows.sort(key=lambda row: (row.pod.origin == "pending", row.pod.status != "scheduled"))
    drafted_first = sorted(answer.pods, key=lambda pod: pod.origin == "pending")
    loads = Counter(pod.node for pod in drafted_first if pod.node and pod.status in ("scheduled", "rejected"))
    drawn = request.GET.get("node", "")
    drawn = drawn if drawn in loads else next(iter(loads), "")
    choices = list(loads)[:NODE_CHOICES]
    if drawn and drawn not in choices:
        choices[-1] = drawn
    # Beside a draft, the pods that were already waiting are a side note.
    waiting = [pod for pod in answer.pods if pod.origin == "pending"]
    if len(waiting) == len(answer.pods) and not answer.claims:
        waiting = []
    asked = [pod for pod in answer.pods if pod.origin != "pending"] if waiting else answer.pods
    headline, stop, rest = answer.summary.partition(". ")
    return {
        "answer": answer,
        "report": report,
        "headline": headline + stop.strip(),
        "rest": rest,
        "totals": side(msgspec.structs.replace(answer, pods=asked)),
        "asked": len(asked),
        "unplaced": Counter(pod.status for pod in asked if pod.status != "scheduled").most_common(),
        "waiting": len(waiting),
        "waiting_placed": sum(pod.status == "scheduled" for pod in waiting),
        "any_placed": any(item.status == "scheduled" for item in (*answer.pods, *answer.claims)),
        "statuses": Counter(pod.status for pod in answer.pods).most_common(),
        "search": search,
        "status": status,
        "filterable": len(answer.pods) > PODS_PER_PAGE or bool(search or status),
        "pods": paginate(request, rows, REPORT_PODS if report else PODS_PER_PAGE),
        "claims": paginate(request, answer.claims, REPORT_PODS if report else PODS_PER_PAGE, "claims"),
        "failures": paginate(
            request,
            _failures(answer, request.GET.get("pod", "")),
            REPORT_REASONS if report else REASONS_PER_PAGE,
            "why",
        ),
        "drawn": drawn,
        "node_choices": [(node, loads[node]) for node in choices],
        "more_nodes": len(loads) - len(choices),
    }


def _matches(pod: PodResult, search: str) -> bool:
    return search in f"{pod.namespace}/{pod.name} {pod.node or ''} {pod.workload}".lower()


def _failures(answer: Answer, chosen: str) -> list[Failure]:
    """First that of the chosen "namespace/name", then those of the draft, then by how many pods each accounts for."""
    examples: dict[int | None, PodResult | ClaimResult] = {}
    for item in (*sorted(answer.pods, key=lambda pod: pod.origin == "pending"), *answer.claims):
        examples.setdefault(item.explanation, item)
    failures = [Failure(position, each, examples.get(position)) for position, each in enumerate(answer.explanations)]
    first = chosen and next((p.explanation for p in answer.pods if f"{p.namespace}/{p.name}" == chosen), None)

    def rank(failure: Failure) -> tuple[bool, bool, int]:
        return failure.position != first, getattr(failure.example, "origin", "") == "pending", -failure.explanation.pods

    return sorted(failures, key=rank)
