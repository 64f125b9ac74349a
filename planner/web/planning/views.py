"""The Plan page, what its fields search, and a question's CSV."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from planner.accounts.access import requires, user_of
from planner.accounts.models import User
from planner.inventory import selectors as inventory
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.questions import table_of
from planner.scenarios import selectors
from planner.scenarios.credentials import taken_out
from planner.scenarios.models import Run
from planner.scenarios.plans import nodes, workloads
from planner.scenarios.plans.asking import BETTER
from planner.scenarios.reading import draft_for
from planner.web.common import csv_response, row_id
from planner.web.inventory.lookup import snapshot_or_404
from planner.web.once import once
from planner.web.planning.fields import Invalid
from planner.web.planning.page import CHOICES, PlanPage, is_mistyped, values_of

_FOUND = 20
_RECENT_RUNS = 6
_MARKED = "Nothing was asked or saved. See the marked fields."


@requires("viewer", write="viewer")
@never_cache
@once
def plan(request: HttpRequest, pk: int) -> HttpResponse:
    """The query fills in the form, over the values of the run that `from` names."""
    snapshot = snapshot_or_404(pk)
    posted = request.method == "POST"
    earlier = None if posted else _earlier(request.GET.get("from", ""))
    given: dict[str, Any] = request.POST.dict() if posted else _values(earlier, user_of(request)) | request.GET.dict()
    given = {name: value.replace("\0", "") for name, value in given.items() if "\0" not in name}
    page = PlanPage(snapshot, given, posted, request.FILES)
    problem = ""
    if earlier and is_mistyped(earlier) and list(request.GET) == ["from"]:
        problem = page.mark_mistake(earlier) or _MARKED
    saving = user_of(request).can("planner")
    if posted:
        try:
            if "save" not in request.POST:
                return redirect(page.ask(user_of(request)))
            if not saving:
                raise PermissionDenied("Saving a shape needs the planner role.")
            shape = page.save_shape(user_of(request))
            messages.success(request, f"Saved the shape {shape.name}. The cluster's page shows its headroom.")
            for name in taken_out(shape.draft)[:5]:
                messages.info(request, f"The data of {name} was taken out of the shape, and is not stored.")
            page = PlanPage(snapshot, given | {"shape": shape.name, "shape_name": ""}, posted, {})
        except Invalid:
            problem = _MARKED
        except InputError as error:
            problem = str(error)
    runs = (
        selectors.runs()
        .listed()
        .filter(snapshot__cluster=snapshot.cluster_id, automatic=False, wrong_param="")
        .defer("draft", "params")
    )
    context = {
        "snapshot": snapshot,
        "page": page,
        "problem": problem,
        "may_be_newer": bool(problem and earlier and earlier.question == "why"),
        "questions": {name: choice for name, choice in CHOICES.items() if saving or name != BETTER},
        "label_keys": nodes.domain_labels(snapshot),
        "label_pairs": nodes.label_pairs(snapshot),
        "runs": runs[:_RECENT_RUNS],
        "check_url": f"{reverse('draft-check')}?snapshot={pk}",
    }
    return render(request, "planning/plan.html", context, status=422 if posted and problem else 200)


def _earlier(run: str) -> Run | None:
    return Run.objects.filter(pk=run).first() if row_id(run) else None


def _values(run: Run | None, user: User) -> dict[str, str]:
    values = values_of(run) if run else {}
    return values | {"draft": draft_for(user, values.get("draft", ""))}


@requires("viewer")
@require_safe
def search(request: HttpRequest, pk: int) -> HttpResponse:
    """A few [value, remark] pairs for a field's list."""
    snapshot = snapshot_or_404(pk)
    kind, text, node = (request.GET.get(name, "").replace("\0", "").strip()[:300] for name in ("kind", "q", "node"))
    if kind == "workloads":
        found = workloads.search(snapshot, text, _FOUND)
    elif kind == "waiting":
        pending = snapshot.typed_summary.pending
        found = [(name, each.owner) for each in pending if text in (name := f"{each.namespace}/{each.name}")][:_FOUND]
    elif kind == "groupings":
        found = [(each, "") for each in ("namespace", "workload", "queue", "label:team")]
    elif kind == "devices":
        found = _devices(snapshot, node, text)
    else:
        rows = inventory.node_rows(snapshot).filter(name__icontains=text)[:_FOUND]
        found = [(row.name, f"{row.pool}, {row.pods:,} pods") for row in rows]
    return JsonResponse({"found": found})


def _devices(snapshot: Snapshot, node: str, text: str) -> list[tuple[str, str]]:
    rows = inventory.device_rows(snapshot).filter(node=node, source="dra", name__icontains=text)[: 2 * _FOUND]
    return [(row.name, ", ".join(filter(None, (row.model, row.holders or row.state)))) for row in rows]


@requires("viewer")
@require_safe
def as_csv(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.succeeded(), pk=pk)
    return csv_response(f"run-{pk}-{run.question}.csv", *table_of(run.question, run.result_json))
