"""A run's pages: its answer, one pod in detail, downloads, and starting it again."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from planner.accounts.access import requires, user_of
from planner.engine.results import NodeVerdict
from planner.fleets.fits import asks_anywhere, placements_to_fit
from planner.jobs import services as jobs
from planner.kube.errors import InputError
from planner.render.answer_table import answer_table
from planner.scenarios import comparing, credentials, selectors, services, unsaved
from planner.scenarios.models import SIMULATE, Run, Scenario
from planner.scenarios.reading import draft_for
from planner.sources.writing import list_as_yaml
from planner.web.common import csv_response, download, paginate
from planner.web.once import once
from planner.web.planning.page import is_mistyped
from planner.web.scenarios.answers import answer_context

COMPARABLE_RUNS = 6


def _run(pk: int) -> Run:
    return get_object_or_404(selectors.runs(), pk=pk)


def _answered(pk: int) -> Run:
    run = _run(pk)
    if not run.has_answer:
        raise Http404
    return run


def _frame(run: Run) -> dict[str, Any]:
    return {"run": run, "scenario": run.scenario, "snapshot": run.snapshot}


@requires("viewer")
@require_safe
def detail(request: HttpRequest, pk: int, report: bool = False) -> HttpResponse:
    run = _run(pk)
    if run.job and run.job.is_active:
        jobs.wait_if_new(run.job)
        run = _run(pk)
    if is_mistyped(run):
        return redirect(reverse("plan", args=[run.snapshot_id], query={"from": pk}))
    others = selectors.runs().listed().succeeded().filter(scenario=run.scenario_id).exclude(pk=pk).defer("draft")
    context = _frame(run) | {
        "report": report,
        "others": others.filter(question__in=comparing.comparable_with(run)).defer("params")[:COMPARABLE_RUNS],
        "has_newer_snapshot": run.snapshot.cluster.latest_id not in (None, run.snapshot_id),
        "draft": draft_for(user_of(request), run.draft),
        "taken_out": credentials.taken_out(run.draft),
        "draft_changed": run.scenario
        and not run.variant
        and not Scenario.objects.filter(pk=run.scenario_id or 0, draft=run.draft).exists(),
    }
    if run.has_answer:
        context |= answer_context(request, run.answer, report)
        context["on_members"] = run.question == SIMULATE and bool(placements_to_fit(run))
        context["anywhere"] = context["on_members"] and asks_anywhere(run)
        context["has_claims"] = any(pod.devices for pod in run.answer.pods) or any(c.devices for c in run.answer.claims)
    elif run.succeeded:
        context |= {"result": run.result, "result_template": f"planning/results/{run.question}.html"}
    return render(request, "scenarios/run.html", context)


@requires("viewer", write="viewer")
def pod(request: HttpRequest, pk: int, position: int) -> HttpResponse:
    """One pod of an answer. Posting starts the run that scores every node for it."""
    run = _answered(pk)
    if position >= len(run.answer.pods):
        raise Http404
    found = run.answer.pods[position]
    key = f"{found.namespace}/{found.name}"
    if request.method == "POST":
        try:
            if not user_of(request).can("planner"):
                unsaved.check_turn(user_of(request))
            services.start_scores(run, key, user_of(request))
        except InputError as error:
            messages.error(request, str(error))
        return redirect("run-pod", pk, position)
    scoring = services.scores_run(run, key)
    verdicts = found.nodes
    if verdicts is None and scoring and scoring.succeeded:
        same = (each for each in scoring.answer.pods if (each.namespace, each.name) == (found.namespace, found.name))
        verdicts = next(same, found).nodes or {}
    context = _frame(run) | {
        "pod": found,
        "why": None if found.explanation is None else run.answer.explanations[found.explanation],
        "warnings": [each for each in run.answer.warnings if found.workload and each.startswith(f"{found.workload} ")],
        "scoring": scoring,
        "drawable": found.node in run.answer.added_nodes or run.snapshot.nodes.filter(name=found.node or "").exists(),
        "scores": None if verdicts is None else _score_table(request, verdicts, found.node),
    }
    return render(request, "scenarios/pod.html", context)


def _score_table(request: HttpRequest, verdicts: dict[str, NodeVerdict], chosen: str | None) -> dict[str, Any]:
    search = request.GET.get("q", "").strip()
    plugins = list(dict.fromkeys(plugin for verdict in verdicts.values() for plugin in verdict.scores or ()))
    nodes = [node for node in verdicts if search.lower() in node.lower()]
    nodes.sort(key=lambda node: (node != chosen, not verdicts[node].fits, -(verdicts[node].score or 0), node))
    page = paginate(request, nodes, 25)
    return {
        "search": search,
        "plugins": plugins,
        "page": page,
        "fitting": sum(verdict.fits for verdict in verdicts.values()),
        "total": len(verdicts),
        "rows": [(node, verdicts[node], [(verdicts[node].scores or {}).get(p) for p in plugins]) for node in page],
    }


def _on_run(act: Callable[[HttpRequest, Run], HttpResponse]) -> Callable[..., HttpResponse]:
    """A planner's button. Finds the run, and shows a refusal on its page."""

    @requires("planner")
    @require_POST
    @once
    @wraps(act)
    def view(request: HttpRequest, pk: int) -> HttpResponse:
        run = _run(pk)
        try:
            return act(request, run)
        except InputError as error:
            messages.error(request, str(error))
            return redirect(run)

    return view


@_on_run
def rerun(request: HttpRequest, run: Run) -> HttpResponse:
    again = services.rerun(run, user_of(request))
    if run.succeeded and again.snapshot_id != run.snapshot_id and "compare" in request.POST:
        return redirect("run-compare", run.pk, again.pk)
    return redirect(again)


@_on_run
def strategies(request: HttpRequest, run: Run) -> HttpResponse:
    if run.scenario is None:
        raise Http404
    pair = comparing.start_strategies(run.scenario, user_of(request), like=run)
    return redirect("run-compare", *(each.pk for each in pair))


@_on_run
def delete(request: HttpRequest, run: Run) -> HttpResponse:
    services.delete_run(run, user_of(request))
    messages.success(request, f"Deleted run {run.pk}, with its draft and its answer.")
    return redirect(Scenario.objects.filter(pk=run.scenario_id or 0).first() or "scenarios")


@requires("viewer")
@require_safe
def as_json(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.succeeded(), pk=pk)
    return download(run.result_json, f"run-{pk}.json", "application/json")


@requires("viewer")
@require_safe
def as_csv(request: HttpRequest, pk: int) -> HttpResponse:
    return csv_response(f"run-{pk}.csv", *answer_table(_answered(pk).answer))


@requires("viewer")
@require_safe
def claims(request: HttpRequest, pk: int) -> HttpResponse:
    content = b"".join(list_as_yaml(_answered(pk).resource_claims))
    return download(content, f"run-{pk}-claims.yaml", "application/yaml")
