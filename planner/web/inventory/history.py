"""A cluster's snapshots: the chart, pinning and deleting, and comparing two."""

import msgspec
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from planner.accounts.access import requires, user_of
from planner.inventory import history, selectors, services
from planner.inventory.models import Snapshot
from planner.survey.diff import CSV_HEADER
from planner.web.common import csv_response, download, paginate, render_page, row_id, wants_fragment
from planner.web.inventory import chart
from planner.web.inventory.lookup import cluster_or_404, snapshot_or_404

_RANGES = {7: "7 days", 30: "30 days", 90: "90 days", history.MOST_DAYS: "All"}
_MOST_CHARTS, _MOST_CHOICES = 24, 50


def _number(request: HttpRequest, name: str) -> int:
    return row_id(request.GET.get(name, "")) or 0


@requires("viewer")
def history_page(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_or_404(name)
    days = min(_number(request, "days") or history.DEFAULT_DAYS, history.MOST_DAYS)
    trends = [] if wants_fragment(request) else history.cluster_trends(cluster, days)
    charts = [chart.draw(trend) for trend in trends[:_MOST_CHARTS] if len(trend.points) > 1]
    context = {
        "cluster": cluster,
        "snapshot": cluster.latest,
        "page": paginate(request, cluster.snapshots.brief().select_related("job", "created_by"), 25),
        "charts": charts,
        "more_charts": max(len(trends) - _MOST_CHARTS, 0),
        "days": days,
        "ranges": _RANGES,
    }
    return render_page(request, "inventory/history.html", context, fragment="rows")


@requires("planner")
@require_POST
def pin(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    services.set_pinned(snapshot, request.POST.get("pinned") == "true", user_of(request))
    messages.success(request, f"Snapshot {pk} is {'pinned: it will be kept' if snapshot.pinned else 'unpinned'}.")
    return redirect("cluster-history", snapshot.cluster.name)


@requires("planner")
@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk, ready=False)
    try:
        services.delete_snapshot(snapshot, user_of(request))
        messages.success(request, f"Snapshot {pk} is deleted.")
    except services.InUse as error:
        messages.error(request, str(error))
    return redirect("cluster-history", snapshot.cluster.name)


@requires("viewer")
def compare(request: HttpRequest) -> HttpResponse:
    after = snapshot_or_404(_number(request, "after"))
    before = snapshot_or_404(_number(request, "before")) if request.GET.get("before") else history.previous(after)
    diff = history.compare(before, after) if before else None
    if form := request.GET.get("format"):
        if not before or not diff or form not in ("csv", "json"):
            raise Http404
        filename = f"snapshot-{before.pk}-to-{after.pk}.{form}"
        if form == "csv":
            return csv_response(filename, CSV_HEADER, diff.csv_rows())
        return download(msgspec.json.encode(diff), filename, "application/json")
    context = {
        "snapshot": after,
        "cluster": after.cluster,
        "before": before,
        "diff": diff,
        "page": paginate(request, diff.nodes if diff else []),
        "choices": _choices(after, before),
    }
    return render_page(request, "inventory/compare.html", context, fragment="rows")


def _choices(after: Snapshot, before: Snapshot | None) -> list[Snapshot]:
    """The cluster's recent snapshots, and the latest of other clusters."""
    ready = Snapshot.objects.ready().brief().select_related("cluster")
    own = ready.filter(cluster=after.cluster)[:_MOST_CHOICES]
    others = ready.filter(pk__in=selectors.clusters().values("latest"))[:_MOST_CHOICES]
    found = {*own, *others, after, before or after}
    return sorted(found, key=lambda s: (s.cluster != after.cluster, s.cluster.name, -s.taken_at.timestamp(), -s.pk))
