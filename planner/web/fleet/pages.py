"""The fleet page: a hub's sets, clusters and placements."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from planner.accounts.access import requires, user_of
from planner.engine.fleet.overview import ClusterView, Overview, PlacementView, overview
from planner.engine.fleet.schema import SET_LABEL
from planner.fleets import hubs
from planner.inventory import services as inventory
from planner.inventory.models import Cluster, Snapshot
from planner.inventory.totals import gpu_totals
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.web import common
from planner.web.fleet.change_forms import ClusterLabelsForm
from planner.web.fleet.fields import LabelsField

_NO_SET = "In no set"
_SHOWN_ELSEWHERE = ("name", SET_LABEL)


@dataclass
class Fleet:
    """The hub that a URL names. The stand-in for the imported clusters has no snapshot."""

    name: str
    snapshot: Snapshot | None

    @classmethod
    def named(cls, name: str) -> "Fleet":
        try:
            return cls(name, hubs.snapshot_of(name))
        except Cluster.DoesNotExist:
            raise Http404 from None

    @cached_property
    def objects(self) -> ObjectSet:
        return hubs.fleet_objects(self.snapshot)

    @cached_property
    def overview(self) -> Overview:
        return overview(self.objects, self.snapshot.taken_at if self.snapshot else None)

    @property
    def url(self) -> str:
        return reverse("fleet-hub", args=[self.name])

    def context(self) -> dict[str, Any]:
        return {"hub": self, "snapshot": self.snapshot}


@requires("viewer")
@require_safe
def fleet(request: HttpRequest, name: str = "") -> HttpResponse:
    known = [cluster.name for cluster in hubs.hubs()]
    hub = Fleet.named(name or (*known, hubs.STAND_IN)[0])
    context = hub.context() | {"hubs": known, "stand_in": hubs.STAND_IN}
    try:
        found = hub.overview
    except InputError as error:
        return render(request, "fleet/fleet.html", context | {"error": str(error)})
    query = request.GET.get("q", "").strip().lower()
    chosen_set = request.GET.get("set", "")
    clusters = common.paginate(request, _grouped(found, query, chosen_set))
    imported = hubs.members(cluster.name for cluster in found.clusters)
    context |= {
        "fleet": found,
        "query": request.GET.get("q", ""),
        "chosen_set": chosen_set,
        "clusters": clusters,
        "rows": [
            {
                "group": group,
                "view": cluster,
                "labels": _labels(cluster),
                "claims": _claims(cluster),
                "imported": imported.get(cluster.name),
            }
            for group, cluster in clusters
        ],
        "gpu_totals": gpu_totals(Cluster.objects.filter(pk__in=[each.pk for each in imported.values()])),
        "available": sum(cluster.state == "available" for cluster in found.clusters),
        "tainted": sum(bool(cluster.taints) for cluster in found.clusters),
        "unsatisfied": sum(map(_is_unsatisfied, found.placements)),
        "sets": common.paginate(request, found.sets, 25, "sets"),
        "placements": common.paginate(request, found.placements, 25, "placements"),
    }
    # The three lists each swap only themselves, and the id of the one that asks says which it is.
    fragment = {"fleet-sets": "sets", "fleet-placements": "placements"}.get(request.headers.get("HX-Target", ""))
    return common.render_page(request, "fleet/fleet.html", context, fragment=fragment or "clusters")


def _is_unsatisfied(placement: PlacementView) -> bool:
    condition = placement.conditions.get("PlacementSatisfied")
    return condition is not None and condition.status != "True"


def _labels(cluster: ClusterView) -> list[str]:
    return [f"{key}={value}" for key, value in cluster.labels.items() if key not in _SHOWN_ELSEWHERE]


def _claims(cluster: ClusterView) -> list[str]:
    return [f"{key}={value}" for key, value in cluster.claims.items()]


def _grouped(found: Overview, query: str, chosen_set: str) -> list[tuple[str, ClusterView]]:
    """Each cluster once, under the smallest of its sets, or under the one that was asked for."""
    size = {each.name: len(each.clusters) for each in found.sets}
    rows = []
    for cluster in found.clusters:
        text = " ".join(
            (cluster.name, *_labels(cluster), *_claims(cluster), *cluster.taints, *cluster.placements)
        ).lower()
        if all(word in text for word in query.split()) and chosen_set in ("", *cluster.sets):
            rows.append((chosen_set or min(cluster.sets, key=size.__getitem__, default=_NO_SET), cluster))
    return sorted(rows, key=lambda row: (row[0] == _NO_SET, row[0]))


@requires("planner")
@require_http_methods(["GET", "HEAD", "POST"])
def labels(request: HttpRequest, name: str) -> HttpResponse:
    cluster = get_object_or_404(Cluster, name=name)
    hub = Fleet(hubs.STAND_IN, None)
    form = ClusterLabelsForm(request.POST or None, initial={"labels": LabelsField.show(cluster.labels)})
    if form.is_valid():
        try:
            inventory.set_labels(cluster, form.cleaned_data["labels"], user_of(request))
        except InputError as error:
            form.add_error("labels", error.message)
        else:
            messages.success(request, f"The labels of {cluster.name} are saved.")
            return common.saved(request, redirect(hub.url))
    context = {"hub": hub, "cluster": cluster, "form": form}
    return render(request, "fleet/labels.html", context, status=422 if form.errors else 200)
