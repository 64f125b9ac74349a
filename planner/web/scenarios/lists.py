"""The list of scenarios, and the part of it that the home and cluster pages show."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from planner.accounts.access import requires
from planner.inventory.models import Cluster
from planner.jobs.models import ACTIVE
from planner.scenarios import selectors
from planner.scenarios.models import VerdictChange
from planner.web.common import paginate, render_page, sort_order

SORTS = {
    "name": "name",
    "cluster": "snapshot__cluster__name",
    "verdict": "last_verdict",
    "owner": "owner__username",
    "edited": "updated_at",
}
DASHBOARD_SCENARIOS, DASHBOARD_CHANGES = 12, 5
CHANGES_SHOWN_FOR = timedelta(days=7)
_OWN = Q(from_plan=False) | Q(watched=True)  # as against those that only hold a question once asked


@requires("viewer")
@require_safe
def scenarios(request: HttpRequest) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    cluster = request.GET.get("cluster", "")
    found = selectors.scenarios().defer("draft")
    plans = "plans" in request.GET
    hidden = 0 if plans or search else found.exclude(_OWN).count()
    if hidden:
        found = found.filter(_OWN)
    if search:
        found = found.filter(
            Q(name__icontains=search) | Q(description__icontains=search) | Q(owner__username__iexact=search)
        )
    if cluster:
        found = found.filter(snapshot__cluster__name=cluster)
    if "watched" in request.GET:
        found = found.filter(watched=True)
    sort = sort_order(request, SORTS, "-edited")
    direction = "-" if sort.startswith("-") else ""
    context = {
        "page": paginate(request, found.order_by(direction + SORTS[sort.removeprefix("-")], "-id"), 25),
        "sort": sort,
        "hidden": hidden,
        "search": search,
        "chosen_cluster": cluster,
        "cluster_names": Cluster.objects.exclude(latest=None).values_list("name", flat=True),
        "filtered": bool(search or cluster or "watched" in request.GET),
    }
    return render_page(request, "scenarios/list.html", context, fragment="rows")


@requires("viewer")
@require_safe
def dashboard(request: HttpRequest) -> HttpResponse:
    """Recent changes of verdict, and the latest scenarios with their answers. `?cluster=` narrows both."""
    found = selectors.scenarios().filter(_OWN).defer("draft")
    changed = _changes(request).filter(created_at__gte=timezone.now() - CHANGES_SHOWN_FOR)
    if cluster := request.GET.get("cluster", ""):
        found = found.filter(snapshot__cluster__name=cluster)
    recent = list(found[:DASHBOARD_SCENARIOS])
    shown = list(changed[:DASHBOARD_CHANGES])
    rest = changed.exclude(pk__in=[change.pk for change in shown])
    context = {
        "scenarios": recent,
        "changes": shown,
        "more_changes": rest.count(),
        "more_worse": rest.exclude(verdict="fits").count(),
        "chosen_cluster": cluster,
        "working": any(scenario.last_state in ACTIVE for scenario in recent),
    }
    return render(request, "scenarios/dashboard.html", context)


@requires("viewer")
@require_safe
def changes(request: HttpRequest) -> HttpResponse:
    context = {"page": paginate(request, _changes(request)), "chosen_cluster": request.GET.get("cluster", "")}
    return render(request, "scenarios/changes.html", context)


def _changes(request: HttpRequest) -> QuerySet[VerdictChange]:
    found = selectors.verdict_changes()
    cluster = request.GET.get("cluster", "")
    return found.filter(scenario__snapshot__cluster__name=cluster) if cluster else found
