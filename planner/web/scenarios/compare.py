"""Two runs side by side."""

from typing import Any

import msgspec
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import capfirst
from django.views.decorators.http import require_safe

from planner.accounts.access import requires, user_of
from planner.questions.differences import MEASURES, with_totals
from planner.scenarios import comparing, selectors
from planner.scenarios.models import Run
from planner.scenarios.reading import draft_for
from planner.web.common import csv_response, download, paginate
from planner.web.scenarios.diff import draft_diff


@requires("viewer")
@require_safe
def choose(request: HttpRequest, pk: int) -> HttpResponse:
    """Pick the other run, from any scenario."""
    run = get_object_or_404(selectors.runs(), pk=pk)
    search = request.GET.get("q", "").strip()
    simulations = selectors.runs().listed().succeeded().filter(question__in=comparing.comparable_with(run))
    others = simulations.exclude(pk=pk).filter(scenario__name__icontains=search)
    others = others.alias(near=Q(snapshot__cluster=run.snapshot.cluster_id)).order_by("-near", "-pk")
    page = paginate(request, others.defer("draft", "params"), 25)
    context = {"run": run, "scenario": run.scenario, "snapshot": run.snapshot, "page": page, "search": search}
    return render(request, "scenarios/compare_choose.html", context)


@requires("viewer")
@require_safe
def side_by_side(request: HttpRequest, pk: int, other: int) -> HttpResponse:
    first, second = (get_object_or_404(selectors.runs(), pk=each) for each in (pk, other))
    if comparing.are_replays(first, second) and first.succeeded and second.succeeded:
        return _replays(request, first, second)
    comparison = comparing.compare_runs(first, second) if first.has_answer and second.has_answer else None
    if request.GET.keys() & {"json", "csv"}:
        if comparison is None:
            raise Http404
        stem = f"run-{pk}-against-{other}"
        if "csv" in request.GET:
            return csv_response(f"{stem}.csv", *with_totals(comparison, comparing.titles_of(first, second)))
        return download(msgspec.json.encode(comparison), f"{stem}.json", "application/json")
    context = _frame(request, first, second) | {"comparison": comparison}
    if comparison:
        totals = comparison.first, comparison.second
        context |= {
            "measures": [(label, *(getattr(each, name) for each in totals)) for name, label in MEASURES.items()],
            "fullest": max(each.most_on_a_node for each in totals),
            "differences": paginate(request, comparison.differences, 20),
            "loads": paginate(request, comparison.nodes, 8, "nodes"),
        }
    return render(request, "scenarios/compare.html", context)


def _replays(request: HttpRequest, first: Run, second: Run) -> HttpResponse:
    *answers, comparison = comparing.replays_of(first, second)
    stem = f"run-{first.pk}-against-{second.pk}"
    if "csv" in request.GET:
        return csv_response(f"{stem}.csv", *comparison.table(comparing.names_of(first, second)))
    if "json" in request.GET:
        return download(msgspec.json.encode(comparison), f"{stem}.json", "application/json")
    context = _frame(request, first, second) | {"comparison": comparison, "answers": answers}
    return render(request, "scenarios/compare.html", context)


def _frame(request: HttpRequest, first: Run, second: Run) -> dict[str, Any]:
    names = [capfirst(name) for name in comparing.names_of(first, second)]
    return {
        "scenario": first.scenario,
        "snapshot": first.snapshot,
        "first": first,
        "second": second,
        "names": names,
        "sides": list(zip(names, (first, second), strict=True)),
        "of_strategies": comparing.are_strategies(first, second),
        "diff": draft_diff(*(draft_for(user_of(request), run.draft) for run in (first, second))),
    }
