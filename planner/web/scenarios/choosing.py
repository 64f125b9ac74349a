"""Finding the snapshot that a new scenario is for."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from planner.inventory import selectors as inventory
from planner.inventory.models import Snapshot
from planner.web.common import row_id


def find_snapshot(given: str) -> Snapshot | None:
    if not row_id(given):
        return None
    return Snapshot.objects.ready().select_related("cluster").filter(pk=given).first()


def snapshot_of_form(request: HttpRequest) -> Snapshot | None:
    """The one that is named. If it was deleted while the user typed, another, so that the form can come back."""
    found = find_snapshot(request.POST.get("snapshot", "")) or find_snapshot(request.GET.get("snapshot", ""))
    if found:
        return found
    ready = Snapshot.objects.ready().select_related("cluster")
    cluster = (request.POST or request.GET).get("cluster", "").replace("\0", "")
    return ready.filter(cluster__name=cluster).first() or (ready.first() if request.method == "POST" else None)


def choose_snapshot(request: HttpRequest) -> HttpResponse:
    """For a page that needs `?snapshot=` and has none."""
    if "snapshot" in request.GET:
        raise Http404
    clusters = [cluster for cluster in inventory.clusters() if cluster.latest_id]
    if len(clusters) == 1:
        return redirect(f"{request.path}?snapshot={clusters[0].latest_id}&{request.GET.urlencode()}".rstrip("&"))
    return render(request, "scenarios/choose_cluster.html", {"clusters": clusters})
