"""A simulation's answer, arranged for a page: filtered, paged, and with one node chosen to draw."""

from collections import Counter
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from django.http import HttpRequest

from planner.engine.results import Answer, ClaimResult, Explanation, PodResult
from planner.engine.wording import agreeing, counted
from planner.questions.compare import side
from planner.render.bystanders import bystanders, explanations_without, jobs_concerned
from planner.render.headlines import banner_of
from planner.web.common import paginate
from planner.web.scenarios.timelines import timelines_context

PODS_PER_PAGE = 15
WORKLOADS_PER_PAGE = 5
REASONS_PER_PAGE = 5
BUDGETS_PER_PAGE = 5
NODE_CHOICES, OTHERS_NAMED = 6, 4
REPORT_PODS, REPORT_REASONS = 500, 25
_ABOUT_PODS = {"q", "status", "page", "node", "pending"}  # in an address


class FailureCard(NamedTuple):
    """The pods or claims that fail for one cause, with the explanation of one of them."""

    explanation: Explanation
    example: PodResult | ClaimResult | None
    pods: int
    others: list[tuple[int, PodResult]]  # a few that have their own explanations, with their places among the pods


class WorkloadRow(NamedTuple):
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
    aside = set() if "pending" in request.GET else _aside(answer)
    failures = _failures(answer, explanations_without(answer, aside))
    blocked = sorted(answer.blocked_evictions, key=lambda each: -len(each.pods))
    jobs = answer.workloads if "queued" in request.GET else jobs_concerned(answer)
    return {
        "answer": answer,
        "queued_jobs": jobs,
        "jobs_aside": len(answer.workloads) - len(jobs),
        "report": report,
        "bystanders": len(aside),
        "pods_folded": _is_long_drain(answer) and not (report or request.GET.keys() & _ABOUT_PODS),
        "blocked": paginate(request, blocked, REPORT_PODS if report else BUDGETS_PER_PAGE, "blocked"),
        "claims": paginate(request, answer.claims, per_page, "claims"),
        "failures": paginate(request, failures, REPORT_REASONS if report else REASONS_PER_PAGE, "why"),
        "workloads": paginate(request, _workloads(answer), REPORT_PODS if report else WORKLOADS_PER_PAGE, "workloads"),
        **_opening(answer),
        **timelines_context(request, answer, report),
        **_table(request, answer, per_page, aside),
        **_drawing(request, answer, aside),
    }


def _is_long_drain(answer: Answer) -> bool:
    """Its reader wants what is stranded or blocked, and seldom where each pod went."""
    return sum(bool(pod.previous_node) for pod in answer.pods) > PODS_PER_PAGE


def _aside(answer: Answer) -> set[int]:
    """The places of the pods that a link stands for. Beside a draft's own pods, so are pending ones that start."""
    own = {(pod.namespace, pod.workload or pod.name) for pod in answer.pods if pod.origin != "pending"}
    started = {
        place
        for place, pod in enumerate(answer.pods)
        if pod.status == "scheduled" and (pod.namespace, pod.workload or pod.name) not in own
    }
    return bystanders(answer) | (started if own and not answer.pending_only else set())


def _opening(answer: Answer) -> dict[str, Any]:
    # Beside a draft, the pods that were already waiting and those that it preempts are a side note.
    asked = [pod for pod in answer.pods if pod.origin != "pending" and not pod.preempted_by]
    waiting = [pod for pod in answer.pods if pod.origin == "pending"]
    if not asked and not answer.claims:
        asked, waiting = waiting, []
    return {
        "banner": banner_of(" ".join(filter(None, (answer.summary, _admission(asked, bool(waiting)))))),
        "totals": side(msgspec.structs.replace(answer, pods=asked)),
        "asked": len(asked),
        "unplaced": Counter(pod.status for pod in asked if pod.status != "scheduled").most_common(),
        "waiting": len(waiting),
        "waiting_placed": sum(pod.status == "scheduled" for pod in waiting),
    }


def _admission(asked: list[PodResult], after_others: bool) -> str:
    """`after_others`: the sentence before it speaks of other pods, so "them" would mislead."""
    admitted = sum(pod.admission is not None for pod in asked)
    if not admitted or any(pod.status != "scheduled" for pod in asked):
        return ""
    if admitted < len(asked) or after_others:
        return f"The kubelet would admit the {counted(admitted, 'pod')} that this places on nodes with known topology."
    return f"The kubelet would admit {'it' if admitted == 1 else 'each of them'}."


def _workloads(answer: Answer) -> list[WorkloadRow]:
    """For an answer too long to read pod by pod: the draft's workloads, and any others that miss pods."""
    members: dict[tuple[str, str], list[PodResult]] = {}
    for pod in answer.pods:
        if pod.workload and pod.origin != "pending":
            members.setdefault((pod.workload, pod.namespace), []).append(pod)
    if len(members) < 2 or len(answer.pods) <= PODS_PER_PAGE:
        return []
    rows = []
    for (name, namespace), pods in members.items():
        nodes = [pod.node for pod in pods if pod.status == "scheduled"]
        if len(nodes) < len(pods) or any(pod.origin == "draft" for pod in pods):
            rows.append(WorkloadRow(name, namespace, len(pods), len(nodes), len(set(nodes))))
    return sorted(rows, key=lambda row: -row.missing)


def _table(request: HttpRequest, answer: Answer, per_page: int, aside: set[int]) -> dict[str, Any]:
    """The draft's pods before those that were pending, and of each the placed ones first."""
    pods = answer.pods
    search = request.GET.get("q", "").strip()
    status = request.GET.get("status", "")
    positions = [
        position
        for position, pod in enumerate(pods)
        if status in ("", pod.status)
        and (_matches(pod, search.lower()) if search else bool(status) or position not in aside)
    ]
    positions.sort(key=lambda position: (pods[position].origin == "pending", pods[position].status != "scheduled"))
    page = paginate(request, positions, per_page)
    return {
        "statuses": Counter(pod.status for pod in pods).most_common(),
        "any_placed": any(pods[position].status == "scheduled" for position in positions),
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


def _drawing(request: HttpRequest, answer: Answer, aside: set[int]) -> dict[str, Any]:
    asked_for = request.GET.get("node", "")
    shown = (pod for place, pod in enumerate(answer.pods) if place not in aside or pod.node == asked_for)
    items: list[PodResult | ClaimResult] = [*answer.claims, *shown]
    items.sort(key=lambda item: (getattr(item, "origin", "") == "pending", isinstance(item, ClaimResult)))
    loads = Counter(item.node for item in items if item.node and item.status in ("scheduled", "rejected"))
    choices = list(loads)[:NODE_CHOICES]
    drawn = asked_for
    if drawn not in loads:
        drawn = choices[0] if choices else ""
    elif drawn not in choices:
        choices[-1] = drawn
    return {
        "drawn": drawn,
        "node_choices": [(node, loads[node]) for node in choices],
        "more_nodes": len(loads) - len(choices),
    }


def _matches(pod: PodResult, search: str) -> bool:
    """ "namespace/Kind/name" is one whole workload, so that web does not bring web-2 with it."""
    if search.count("/") == 2:
        return search == f"{pod.namespace}/{pod.workload}".lower()
    return search in f"{pod.namespace}/{pod.name} {pod.node or ''} {pod.workload}".lower()


def _failures(answer: Answer, shown: list[int]) -> list[FailureCard]:
    """One for each cause: first the draft's, then the commonest."""
    items: list[PodResult | ClaimResult] = [*answer.pods, *answer.claims]

    def was_pending(place: int) -> bool:
        return getattr(items[place], "origin", "") == "pending"

    examples: dict[int | None, int] = {}
    for place in sorted(range(len(items)), key=was_pending):
        examples.setdefault(items[place].explanation, place)
    numbers = [number for number in shown if number in examples]
    numbers.sort(key=lambda number: (was_pending(examples[number]), -answer.explanations[number].pods))
    alike: dict[tuple[object, ...], list[int]] = {}
    for number in numbers:
        found, place = answer.explanations[number], examples[number]
        likeness = (found.cause or found.summary, items[place].status, was_pending(place))
        # A claim has no page of its own on which to read the rest.
        alike.setdefault(likeness if place < len(answer.pods) else (number,), []).append(number)

    ranked = []
    for first, *rest in alike.values():
        pods = sum(answer.explanations[number].pods for number in (first, *rest))
        others = [(examples[number], answer.pods[examples[number]]) for number in rest[:OTHERS_NAMED]]
        failure = FailureCard(answer.explanations[first], items[examples[first]], pods, others)
        ranked.append(((was_pending(examples[first]), -pods), failure))
    return [failure for _, failure in sorted(ranked, key=itemgetter(0))]
