"""The node and device lists."""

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
_NODE_CHOICES = ("instance_type", "capacity_type", "version")
_MOST_CHOICES = 200


@requires("viewer")
def nodes(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    rows = filters.NodeFilter(request.GET, selectors.node_rows(snapshot)).qs
    if request.GET.get("format") == "csv":
        return csv_response(f"nodes-{pk}.csv", _NODE_COLUMNS, rows.values_list(*_NODE_COLUMNS))
    summary = snapshot.typed_summary
    found = list(snapshot.nodes.values(*_NODE_CHOICES).distinct())
    choices = {name: sorted({row[name] for row in found} - {""})[:_MOST_CHOICES] for name in _NODE_CHOICES}
    context = {
        "sort": sort_order(request, filters.NODE_SORTS, "name"),
        "states": filters.NODE_STATES,
        "pools": [pool.name for pool in summary.pools if pool.nodes],
        "varied": {name: values for name, values in choices.items() if len(values) > 1},
        "free_gpus": {count: f"{count} or more free" for count in "1248" if summary.totals.gpus.total},
    }
    return _render(request, "nodes", snapshot, rows, context)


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
        "pools": [pool.name for pool in snapshot.typed_summary.pools if pool.devices],
    }
    return _render(request, "devices", snapshot, rows, context)


def _render(request: HttpRequest, noun: str, snapshot: Snapshot, rows: QuerySet, context: dict) -> HttpResponse:
    context |= {"noun": noun, "snapshot": snapshot, "summary": snapshot.typed_summary, "page": _page(request, rows)}
    return render_page(request, f"inventory/{noun}.html", context, fragment="rows")


def _page(request: HttpRequest, rows: QuerySet) -> Page:
    if not request.GET.get("q"):
        return paginate(request, rows)
    # A search reads every row, so it runs once for the ids, rather than once to count and again for the page.
    page = paginate(request, list(rows.values_list("pk", flat=True)))
    found = rows.model.objects.in_bulk(page.object_list)
    page.object_list = [found[pk] for pk in page.object_list if pk in found]
    return page
