"""Every NUMA zone of a snapshot, to find the nodes that have one big enough."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from django import forms
from django.http import HttpRequest, HttpResponse

from planner.accounts.access import requires
from planner.inventory import rosters
from planner.kube.quantity import is_bytes
from planner.survey.results import ZoneRoom
from planner.web.common import csv_response, paginate, render_page
from planner.web.inventory.lookup import snapshot_or_404
from planner.web.inventory.rosters import while_drawn_up


def resources_of(zones: Iterable[ZoneRoom]) -> list[str]:
    found = {resource for zone in zones for resource, total in zone.total.items() if total}
    return sorted(found, key=lambda name: (name != "cpu", name != "memory", "/" in name, name))


def cells_of(zone: ZoneRoom, resources: list[str]) -> list[tuple[str, int, int]]:
    return [(name, zone.free.get(name, 0), zone.total.get(name, 0)) for name in resources]


def _unit(resource: str) -> tuple[str, int]:
    """What to call a resource in the unit that is typed, and that unit's size."""
    if resource == "cpu":
        return "CPUs", 1000
    return (f"{resource} (GiB)", 2**30) if is_bytes(resource) else (resource, 1)


class NeedsForm(forms.Form):
    """The least that one zone must have free."""

    def __init__(self, resources: list[str], given: Mapping[str, str]) -> None:
        super().__init__(given)
        for name in resources:
            self.fields[name] = forms.DecimalField(label=_unit(name)[0], required=False, min_value=0, max_value=10**9)

    def least(self) -> dict[str, Decimal]:
        return {name: count * _unit(name)[1] for name, count in self.cleaned_data.items() if count}


@requires("viewer")
def zones(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    if waiting := while_drawn_up(request, snapshot, "NUMA zones"):
        return waiting
    nodes = [node for node in rosters.nodes(snapshot).all if node.zones]
    resources = resources_of(zone for node in nodes for zone in node.zones)
    form = NeedsForm(resources, request.GET)
    found = []
    if form.is_valid():
        least = form.least().items()
        search, pool = request.GET.get("q", "").strip().lower(), request.GET.get("pool", "")
        for node in nodes:
            if search in node.name and pool in ("", node.pool):
                found += [(node, zone) for zone in node.zones if all(zone.free.get(r, 0) >= n for r, n in least)]
    found.sort(key=lambda each: (each[0].state != "ready", -each[1].free.get("cpu", 0)))
    if request.GET.get("format") == "csv":
        header = ["node", "pool", "state", "policy", "zone", *(f"free {_unit(name)[0]}" for name in resources)]
        rows = ([node.name, node.pool, node.state, *_in_units(zone, resources)] for node, zone in found)
        return csv_response(f"zones-{pk}.csv", header, rows)
    page = paginate(request, found)
    context = {
        "snapshot": snapshot,
        "noun": "zones",
        "form": form,
        "page": page,
        "pools": sorted({node.pool for node in nodes}),
        "known": len(nodes),
        "matching": len({node.name for node, _ in found}),
        "resources": resources,
        "rows": [(node, zone, cells_of(zone, resources)) for node, zone in page],
    }
    return render_page(request, "inventory/zones.html", context, fragment="rows")


def _in_units(zone: ZoneRoom, resources: list[str]) -> list[object]:
    amounts = (f"{free / _unit(name)[1]:g}" if total else "" for name, free, total in cells_of(zone, resources))
    return [zone.policy, zone.zone, *amounts]
