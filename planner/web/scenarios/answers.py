"""A simulation's answer, arranged for a page: filtered, paged, and with one node chosen to draw."""

from collections import Counter
from typing import Any, NamedTuple

import msgspec
from django.http import HttpRequest

from planner.engine.results import Answer, ClaimResult, Explanation, PodResult
from planner.engine.wording import agreeing
from planner.questions.compare import side
from planner.render.bystanders import bystanders, explanations_without
from planner.web.common import paginate
from planner.web.scenarios.timelines import timelines_context

PODS_PER_PAGE, WORKLOADS_PER_PAGE, REASONS_PER_PAGE, NODE_CHOICES = 15, 8, 5, 8
REPORT_PODS, REPORT_REASONS = 500, 25


class Failure(NamedTuple):
    """An explanation, with the pod or claim that was examined for it."""

    position: int
    explanation: Explanation
    example: PodResult | ClaimResult | None


class Workload(NamedTuple):
    name: str  # "Deployment/web"
    namespace: str
    pods: int
    placed: int
    nodes: int

    @property
    def missing(self) -> int:
        return self.pods - self.placed


def answer_context(request: HttpRequest, answer: Answer, report: bool = False) -> dict[str, Any]:
    per_page = REPORT_PODS if report else PODS_PER_PAGE
    aside = set() if request.GET.keys() & {"pending", "pod"} else bystanders(answer)
    shown = set(explanations_without(answer, aside))
    failures = [each for each in _failures(answer, request.GET.get("pod", "")) if each.position in shown]
    return {
        "answer": answer,
        "report": report,
        "bystanders": len(aside),
        "claims": paginate(request, answer.claims, per_page, "claims"),
        "failures": paginate(request, failures, REPORT_REASONS if report else REASONS_PER_PAGE, "why"),
        "workloads": paginate(request, _workloads(answer), REPORT_PODS if report else WORKLOADS_PER_PAGE, "workloads"),
        **_opening(answer),
        **timelines_context(request, answer, report),
        **_table(request, answer, per_page, aside),
        **_drawing(request, answer),
    }


def _opening(answer: Answer) -> dict[str, Any]:
    # Beside a draft, the pods that were already waiting are a side note.
    asked = [pod for pod in answer.pods if pod.origin != "pending"]
    waiting = [pod for pod in answer.pods if pod.origin == "pending"]
    if not asked and not answer.claims:
        asked, waiting = waiting, []
    everything: list[PodResult | ClaimResult] = [*answer.pods, *answer.claims]
    headline, stop, rest = answer.summary.partition(". ")
    return {
        "headline": headline + stop.strip(),
        "rest": rest,
        "totals": side(msgspec.structs.replace(answer, pods=asked)),
        "asked": len(asked),
        "unplaced": Counter(pod.status for pod in asked if pod.status != "scheduled").most_common(),
        "waiting": len(waiting),
        "waiting_placed": sum(pod.status == "scheduled" for pod in waiting),
        "admitted": sum(pod.status == "scheduled" and pod.admission is not None for pod in asked),
        "any_placed": any(item.status == "scheduled" for item in everything),
    }


def _workloads(answer: Answer) -> list[Workload]:
    """For an answer too long to read pod by pod: how each workload fared, the one that misses most pods first."""
    members: dict[tuple[str, str], list[PodResult]] = {}
    for pod in answer.pods:
        if pod.workload and pod.origin != "pending":
            members.setdefault((pod.workload, pod.namespace), []).append(pod)
    if len(members) < 2 or len(answer.pods) <= PODS_PER_PAGE:
        return []
    rows = []
    for (name, namespace), pods in members.items():
        nodes = [pod.node for pod in pods if pod.status == "scheduled"]
        rows.append(Workload(name, namespace, len(pods), len(nodes), len(set(nodes))))
    return sorted(rows, key=lambda row: -row.missing)


def _table(request: HttpRequest, answer: Answer, per_page: int, aside: set[int]) -> dict[str, Any]:
    """The draft's pods before those that were pending, and of each the placed ones first."""
    pods, search, status = answer.pods, request.GET.get("q", "").strip(), request.GET.get("status", "")
    positions = [
        position
        for position, pod in enumerate(pods)
        if status in ("", pod.status)
        and (_matches(pod, search.lower()) if search else bool(status) or position not in aside)
    ]
    positions.sort(
        key=lambda position: 2 * (pods[position].origin == "pending") + (pods[position].status != "scheduled")
    )
    page = paginate(request, positions, per_page)
    return {
        "statuses": Counter(pod.status for pod in pods).most_common(),
        "search": search,
        "status": status,
        "filterable": len(pods) - len(aside) > PODS_PER_PAGE or bool(search or status),
        "pods": page,
        "rows": [(position, pods[position], _cause(answer, pods[position])) for position in page],
    }


def _cause(answer: Answer, pod: PodResult) -> str:
    """Why a pod was not placed, in a few words."""
    if pod.explanation is None:
        return pod.message
    found = answer.explanations[pod.explanation]
    return agreeing(found.cause, 1) if found.cause else found.summary


def _drawing(request: HttpRequest, answer: Answer) -> dict[str, Any]:
    items: list[PodResult | ClaimResult] = [*answer.claims, *answer.pods]
    items.sort(key=lambda item: (getattr(item, "origin", "") == "pending", isinstance(item, ClaimResult)))
    loads = Counter(item.node for item in items if item.node and item.status in ("scheduled", "rejected"))
    choices = list(loads)[:NODE_CHOICES]
    drawn = request.GET.get("node", "")
    if drawn not in loads:
        drawn = choices[0] if choices else ""
    elif drawn not in choices:
        choices[-1] = drawn
    return {
        "drawn": drawn,
        "node_choices": [(node, loads[node]) for node in choices],
        "more_nodes": len(loads) - len(choices),
    }


def _drafted_first(answer: Answer) -> list[PodResult]:
    return sorted(answer.pods, key=lambda pod: pod.origin == "pending")


def _matches(pod: PodResult, search: str) -> bool:
    """ "namespace/Kind/name" is one whole workload, so that web does not bring web-2 with it."""
    if search.count("/") == 2:
        return search == f"{pod.namespace}/{pod.workload}".lower()
    return search in f"{pod.namespace}/{pod.name} {pod.node or ''} {pod.workload}".lower()


def _failures(answer: Answer, chosen: str) -> list[Failure]:
    """First that of the chosen "namespace/name", then those of the draft, then by how many pods each accounts for."""
    examples: dict[int | None, PodResult | ClaimResult] = {}
    items: list[PodResult | ClaimResult] = [*_drafted_first(answer), *answer.claims]
    for item in items:
        examples.setdefault(item.explanation, item)
    failures = [Failure(position, each, examples.get(position)) for position, each in enumerate(answer.explanations)]
    first = chosen and next((p.explanation for p in answer.pods if f"{p.namespace}/{p.name}" == chosen), None)

    def rank(failure: Failure) -> tuple[bool, bool, int]:
        return failure.position != first, getattr(failure.example, "origin", "") == "pending", -failure.explanation.pods

    return sorted(failures, key=rank)
