"""The pod and workload lists."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from planner.accounts.access import requires
from planner.inventory import roster_filters, rosters
from planner.inventory.models import Snapshot
from planner.web.common import csv_response, moment, paginate, render_page, sort_order, wants_fragment
from planner.web.inventory.lookup import snapshot_or_404

_MOST_CHOICES = 500


def while_drawn_up(request: HttpRequest, snapshot: Snapshot, title: str) -> HttpResponse | None:
    """The page to show until the snapshot's roster is there."""
    if rosters.is_there(snapshot):
        return None
    if wants_fragment(request):
        return HttpResponseClientRefresh()
    return render(request, "inventory/drawing_up.html", {"snapshot": snapshot, "title": title})


@requires("viewer", write="viewer")
@require_POST
def draw_up(request: HttpRequest, pk: int) -> HttpResponse:
    job = rosters.job_for(snapshot_or_404(pk))
    return render(request, "inventory/drawing_up.html#progress", {"job": job}) if job else HttpResponseClientRefresh()


@requires("viewer")
def pods(request: HttpRequest, pk: int) -> HttpResponse:
    return _list(request, snapshot_or_404(pk), roster_filters.PODS, lambda rows: {"states": roster_filters.POD_STATES})


@requires("viewer")
def workloads(request: HttpRequest, pk: int) -> HttpResponse:
    listing = roster_filters.WORKLOADS
    return _list(request, snapshot_or_404(pk), listing, lambda rows: {"kinds": sorted({row.kind for row in rows})})


def _list(
    request: HttpRequest,
    snapshot: Snapshot,
    listing: roster_filters.RosterList,
    choices: Callable[[list], dict[str, Any]],
) -> HttpResponse:
    if waiting := while_drawn_up(request, snapshot, listing.noun.capitalize()):
        return waiting
    found = listing.find(snapshot, request.GET)
    if request.GET.get("format") == "csv":
        return csv_response(f"{listing.noun}-{snapshot.pk}.csv", listing.columns, map(msgspec.structs.astuple, found))
    page = paginate(request, found)
    context = {
        "snapshot": snapshot,
        "noun": listing.noun,
        "page": page,
        "rows": [(row, _age(snapshot, row.created)) for row in page],
        "sort": sort_order(request, listing.columns, "namespace"),
    }
    if not wants_fragment(request):
        every = listing.read(snapshot).all
        context["namespaces"] = sorted({row.namespace for row in every})[:_MOST_CHOICES]
        context |= choices(every) | {"pods_known": snapshot.typed_summary.pods_known, "total": len(every)}
    return render_page(request, f"inventory/{listing.noun}.html", context, fragment="rows")


def _age(snapshot: Snapshot, created: str) -> str:
    """When the snapshot was taken, as kubectl writes it."""
    if not (made := moment(created)):
        return ""
    minutes = max(int((snapshot.taken_at - made).total_seconds() // 60), 0)
    if minutes < 120:
        return f"{minutes}m"
    return f"{minutes // 60}h" if minutes < 48 * 60 else f"{minutes // 1440}d"
