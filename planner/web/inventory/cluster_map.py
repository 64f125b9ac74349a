"""The cluster map, with its histogram of free GPUs and its table."""

from collections import Counter
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from planner.accounts.access import requires
from planner.engine.wording import counted
from planner.inventory import rosters
from planner.inventory.models import Snapshot
from planner.kube.kinds import HOSTNAME, ZONE
from planner.scenarios.models import Run
from planner.scenarios.nodes import find_run
from planner.survey.roster.cells import Cell, cells_after, cells_of, free_by_node, gone_in
from planner.web.common import csv_response, paginate, render_page, wants_fragment
from planner.web.inventory.lookup import snapshot_or_404
from planner.web.inventory.map_drawing import NAME_OF, Drawing, group_of
from planner.web.inventory.rosters import while_drawn_up

_MOST_LABELS, _MOST_BARS = 200, 17
_COLUMNS = ("node", "group", "state", "busy_percent", "gpus", "gpus_free", "held_by", "change")


class FreeCount(NamedTuple):
    free: int
    nodes: int
    before: int
    height: int  # of 100
    height_before: int


@requires("viewer")
def cluster_map(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    run = find_run(snapshot, request.GET["run"]) if request.GET.get("run") else None
    if waiting := while_drawn_up(request, snapshot, "Map"):
        return waiting
    by, colour, model = (request.GET.get(name, "") for name in ("group", "colour", "model"))
    by = by or "pool"
    cells = _of_model(_cells(snapshot, run), model)
    listed = sorted(cells, key=lambda cell: (not cell.change, cell.node.name)) if run else cells
    if request.GET.get("format") == "csv":
        return csv_response(f"map-{pk}.csv", _COLUMNS, (_row(cell, by) for cell in listed))
    page = paginate(request, listed)
    query = f"?run={run.pk}" if run else ""
    context: dict[str, Any] = {"snapshot": snapshot, "run": run, "scenario": run and run.scenario, "query": query}
    context |= {"by": by, "page": page, "rows": [dict(zip(_COLUMNS, _row(c, by), strict=True)) for c in page]}
    if wants_fragment(request) and request.headers.get("HX-Target") != "map":
        return render_page(request, "inventory/map.html", context, fragment="rows")
    nodes = rosters.nodes(snapshot).all
    drawing = Drawing(cells, colour, reverse("nodes", args=[pk]), query)
    context |= {
        "colour": colour if colour in NAME_OF else "state",
        "drawing": drawing,
        "groups": drawing.groups(by),
        "has_plain": any(not cell.marks for cell in cells),
        "sentence": _sentence(cells),
        "bars": _bars(cells, _of_model(cells_of(nodes), model) if run else []),
        "labels": sorted({key for node in nodes for key in node.labels} - {HOSTNAME, ZONE})[:_MOST_LABELS],
        "models": sorted({gpu.model for node in nodes for gpu in node.gpus}),
    }
    return render_page(request, "inventory/map.html", context, fragment="map")


def _cells(snapshot: Snapshot, run: Run | None) -> list[Cell]:
    nodes = rosters.nodes(snapshot).all
    if run is None:
        return cells_of(nodes)
    return cells_after(nodes, rosters.pods(snapshot).all if gone_in(run.answer) else [], run.answer)


def _of_model(cells: list[Cell], model: str) -> list[Cell]:
    """`*` stands for any model."""
    return [cell for cell in cells if any(model in ("*", mark.gpu.model) for mark in cell.marks)] if model else cells


def _row(cell: Cell, by: str) -> tuple[object, ...]:
    held = Counter(name for mark in cell.marks for name in {NAME_OF["workload"](each) for each in mark.holders})
    said = [f"{name} ({count})" for name, count in sorted(held.items(), key=lambda item: (-item[1], item[0]))]
    holders = ", ".join(said if cell.marks else map(NAME_OF["workload"], cell.holders))
    node = cell.node
    return node.name, group_of(cell, by), cell.state, node.busy, len(cell.marks), cell.free, holders, cell.change


def _sentence(cells: list[Cell]) -> str:
    usable = [(cell.free, len(cell.marks)) for cell in cells if cell.marks and cell.state == "ready"]
    known = [(free, total) for free, total in usable if free is not None]
    unseen = len(usable) - len(known)
    unknown = f" What is free on {counted(unseen, 'node')} is unknown." if unseen > 0 else ""
    if not known:
        return unknown.strip() or "No schedulable node has a GPU."
    if not (total := sum(free for free, _ in known)):
        return f"No GPU is wholly free on a schedulable node.{unknown}"
    whole = sum(free == size for free, size in known)
    nodes = counted(sum(free > 0 for free, _ in known), "schedulable node")
    verdict = {0: "no node is", 1: "1 node is"}.get(whole, f"{whole:,} nodes are")
    return f"{counted(total, 'GPU')} {'is' if total == 1 else 'are'} free on {nodes}; {verdict} wholly free.{unknown}"


def _bars(cells: list[Cell], earlier: list[Cell]) -> list[FreeCount]:
    """Up to the size of the largest node, so that a lack of whole ones shows."""
    now, before = free_by_node(cells), free_by_node(earlier)
    if not (found := now.keys() | before.keys()):
        return []
    largest = max(len(cell.marks) for cell in (*cells, *earlier))
    counts = range(largest + 1) if largest < _MOST_BARS else sorted({*found, largest})
    tallest = max((*now.values(), *before.values()))

    def height(nodes: int) -> int:
        return max(round(100 * nodes / tallest), 2) if nodes else 0

    return [FreeCount(free, now[free], before[free], height(now[free]), height(before[free])) for free in counts]
