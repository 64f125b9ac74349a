"""The node and device lists."""

from typing import Any

from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from planner.accounts.access import requires
from planner.inventory import filters, selectors
from planner.inventory.models import Snapshot
from planner.survey.results import DeviceSummary, NodeSummary
from planner.web.common import csv_response, paginate, render_page, sort_order
from planner.web.inventory.lookup import snapshot_or_404

_NODE_COLUMNS = [name for name in NodeSummary.__struct_fields__ if name != "labels_hash"]
_NODE_CHOICES = {"instance_type": "instance type", "capacity_type": "capacity type", "version": "kubelet"}
_MOST_CHOICES = 200


@requires("viewer")
def nodes(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    rows = filters.NodeFilter(request.GET, selectors.node_rows(snapshot)).qs
    if request.GET.get("format") == "csv":
        return csv_response(f"nodes-{pk}.csv", _NODE_COLUMNS, rows.values_list(*_NODE_COLUMNS))
    context: dict[str, Any] = {"sort": sort_order(request, filters.NODE_SORTS, "name"), "states": filters.NODE_STATES}
    # A column of which no node says anything is left out.
    found = list(snapshot.nodes.values(*_NODE_CHOICES).distinct())
    context["choices"] = [
        (name, label, request.GET.get(name), sorted({row[name] for row in found} - {""})[:_MOST_CHOICES])
        for name, label in _NODE_CHOICES.items()
    ]
    context["has_types"] = any(values for name, _, _, values in context["choices"] if name != "version")
    return _render(request, "inventory/nodes.html", snapshot, rows, context)


@requires("viewer")
def devices(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    rows = filters.DeviceFilter(request.GET, selectors.device_rows(snapshot)).qs
    if request.GET.get("format") == "csv":
        columns = DeviceSummary.__struct_fields__
        return csv_response(f"devices-{pk}.csv", columns, rows.values_list(*columns))
    context = {
        "sort": sort_order(request, filters.DEVICE_SORTS, "node"),
        "states": filters.DEVICE_STATES,
        "categories": {"gpu": "GPUs", "nic": "NICs", "cpu": "CPUs", "other": "Other"},
        "models": list(dict.fromkeys(stock.model for stock in snapshot.typed_summary.totals.devices)),
    }
    return _render(request, "inventory/devices.html", snapshot, rows, context)


def _render(request: HttpRequest, template: str, snapshot: Snapshot, rows: QuerySet, context: dict) -> HttpResponse:
    context |= {"snapshot": snapshot, "summary": snapshot.typed_summary, "page": _page(request, rows)}
    return render_page(request, template, context, fragment="rows")


def _page(request: HttpRequest, rows: QuerySet) -> Page:
    if not request.GET.get("q"):
        return paginate(request, rows)
    # A search reads every row, so it runs once for the ids, rather than once to count and again for the page.
    page = paginate(request, list(rows.values_list("pk", flat=True)))
    found = rows.model.objects.in_bulk(page.object_list)
    page.object_list = [found[pk] for pk in page.object_list if pk in found]
    return page
