"""The fleet's part of a run's page: fit, impact, one placement in detail, and the downloads."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from planner.accounts.access import requires, user_of
from planner.engine.fleet.groups import placement_decisions
from planner.engine.fleet.results import Impact, PlacementResult
from planner.engine.fleet.selecting import is_object_name
from planner.engine.results import Answer
from planner.fleets import drafts, fits, hubs
from planner.fleets.models import Fit
from planner.questions.fleet_fit import PlacementFit
from planner.render.headlines import banner_of
from planner.render.verdict import worst
from planner.scenarios import selectors
from planner.scenarios.models import Run
from planner.sources.writing import dump_yaml_documents
from planner.web import common
from planner.web.once import once

_YAML = "application/yaml"
_MOST_FIT_ROWS = 100


def _answered(pk: int) -> Run:
    run = get_object_or_404(selectors.runs(), pk=pk)
    if not run.has_answer:
        raise Http404
    return run


@requires("viewer")
@require_safe
def result(request: HttpRequest, pk: int) -> HttpResponse:
    run = _answered(pk)
    query = request.GET.urlencode()
    page_url = run.get_absolute_url() + (f"?{query}" if query else "")
    if not common.wants_fragment(request):
        return redirect(page_url)
    placements, impact = run.answer.placements, run.answer.impact
    by_interest = sorted(placements, key=lambda each: (not each.drafted, each.state == "satisfied", not each.lost))
    asked = [each for each in placements if each.key == request.GET.get("placement")]
    context: dict[str, Any] = {"run": run, "placements": placements, "impact": impact}
    if impact:
        context["reached"] = _reached(impact)
    if shown := (asked or by_interest)[:1]:
        context |= {
            "placement": shown[0],
            "clusters": common.paginate(request, _cluster_rows(shown[0]), 25, "clusters"),
        }
    if not request.headers.get("HX-Target"):
        return render(request, "fleet/result_body.html", context)
    # Another placement or page was asked for. The address that is kept is the run's own.
    response = render(request, "fleet/result_placement.html", context)
    response["HX-Push-Url"] = page_url
    return response


def _reached(impact: Impact) -> list[dict[str, Any]]:
    """Those that move come first."""
    entries = sorted(impact.drafted + impact.requeued, key=lambda each: not (each.gained or each.lost))
    return [
        {
            "entry": each,
            "key": f"{each.namespace}/{each.name}",
            "drafted": each in impact.drafted,
            "routes": [(impact.changes[route.change], route) for route in each.through],
        }
        for each in entries
    ]


def _cluster_rows(placement: PlacementResult) -> list[dict[str, Any]]:
    """Every cluster: the chosen, then the others by how far they came."""
    reasons = {c: drop.reason for stage in reversed(placement.funnel) for drop in stage.dropped for c in drop.clusters}
    groups = {name: group for group in placement.groups for name in group.clusters}
    names = dict.fromkeys([*placement.scores, *placement.clusters, *reasons])
    return [
        {
            "name": name,
            "group": groups.get(name),
            "reason": reasons.get(name, ""),
            "total": placement.scores.get(name),
            "scores": [
                column.scores.get(name, 0) if name in placement.scores else None for column in placement.prioritizers
            ],
        }
        for name in sorted(names, key=lambda name: name not in groups)
    ]


@requires("viewer")
@require_http_methods(["GET", "HEAD", "POST"])
def fit(request: HttpRequest, pk: int) -> HttpResponse:
    """The workload on each candidate. A POST cancels the jobs, or starts those that are due."""
    run = _answered(pk)
    if request.method == "POST":
        if "cancel" in request.POST:
            fits.cancel_fits(run)
        else:
            fits.start_fits(run, user_of(request))
    if not common.wants_fragment(request):
        return redirect(run)
    pending = fits.pending(run)
    total = Fit.objects.filter(run=run).count()
    if pending and "polling" in request.GET:
        return render(request, "fleet/result_fit.html#progress", {"done": total - pending, "total": total})
    compared = [] if pending else fits.compared(run)
    names = {row.cluster for each in compared for row in each.candidates[:_MOST_FIT_ROWS]}
    rows = Fit.objects.filter(run=run).select_related("snapshot__cluster")
    rows = rows.only("cluster", "run", "snapshot__taken_at", "snapshot__cluster__stale_reason")
    tried = {each.cluster: each.snapshot for each in rows}
    newest = hubs.members(names)
    context = {
        "run": run,
        "anywhere": fits.asks_anywhere(run),
        "pending": pending,
        "done": total - pending,
        "total": total,
        "compared": [
            (each, [(row, tried.get(row.cluster)) for row in each.candidates[:_MOST_FIT_ROWS]]) for each in compared
        ],
        "can_retry": any(getattr(tried.get(name), "pk", None) != cluster.latest_id for name, cluster in newest.items())
        or Fit.objects.filter(run=run, result__isnull=True).exists(),
    }
    if compared:
        context |= _banner(run, compared) | {"report": "report" in request.GET}
    response = render(request, "fleet/result_fit.html", context)
    if "polling" in request.GET:
        response["HX-Retarget"], response["HX-Reswap"] = "#fleet-fit", "outerHTML"
    return response


def _banner(run: Run, compared: list[PlacementFit]) -> dict[str, Any]:
    """One for the Placements and their workload together. What decides the verdict comes first."""
    hub = [] if fits.asks_anywhere(run) else [run.answer]
    parts: list[PlacementFit | Answer] = [*compared, *hub]
    verdict = worst(*(each.verdict for each in parts))
    parts.sort(key=lambda each: each.verdict != verdict)
    return {
        "verdict": verdict,
        "banner": banner_of(" ".join(dict.fromkeys(each.summary for each in parts))),
        "assumptions": [text for answer in hub for text in answer.assumptions],
        "warnings": [text for answer in hub for text in answer.warnings],
    }


@requires("planner")
@require_POST
@once
def retire(request: HttpRequest, pk: int) -> HttpResponse:
    run = _answered(pk)
    cluster = request.POST.get("cluster", "")
    if not is_object_name(cluster):
        raise Http404
    return redirect(drafts.retire_in(run, cluster, user_of(request)))


@requires("viewer")
@require_safe
def decisions(request: HttpRequest, pk: int) -> HttpResponse:
    objects = [obj for each in _answered(pk).answer.placements for obj in placement_decisions(each)]
    return common.download(dump_yaml_documents(objects), f"run-{pk}-decisions.yaml", _YAML)


@requires("viewer")
@require_safe
def scores(request: HttpRequest, pk: int) -> HttpResponse:
    return common.download(dump_yaml_documents(fits.scores(_answered(pk))), f"run-{pk}-scores.yaml", _YAML)
