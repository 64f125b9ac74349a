"""A cluster's Usage tab: who held its GPUs over time."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from planner.accounts.access import requires
from planner.scenarios.usage_history import DEFAULT_DAYS, MOST_DAYS, history_of
from planner.survey.gpu_hours import LONGEST_GAP, OTHERS, Moment, UsageHistory
from planner.web.common import csv_response, paginate
from planner.web.inventory.lookup import cluster_or_404
from planner.web.plots import Axis, Plot

_RANGES = {7: "7 days", DEFAULT_DAYS: "30 days", 90: "90 days", 365: "A year", MOST_DAYS: "All"}
_MOST_BANDS = 7


class Band(NamedTuple):
    name: str
    hue: int
    outlines: list[str]  # one for each stretch without a long gap, in a square of side 100


@requires("viewer")
@require_safe
def history(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_or_404(name)
    by = request.GET.get("by", "namespace")
    days = next((each for each in _RANGES if str(each) == request.GET.get("days")), DEFAULT_DAYS)
    found = history_of(cluster, by, days)
    if request.GET.get("format") == "csv":
        return csv_response(f"{cluster.name}-usage.csv", *found.table())
    top = max((sum(moment.gpus.values()) for moment in found.moments), default=0)
    context = {
        "cluster": cluster,
        "snapshot": cluster.latest,
        "found": found,
        "days": days,
        "ranges": _RANGES,
        "groups": paginate(request, found.groups, 20),
        "top": top,
        "bands": _bands(found, top) if found.hours and top else [],
    }
    return render(request, "planning/usage.html", context)


def _bands(found: UsageHistory, top: float) -> list[Band]:
    """The largest groups, stacked from the bottom, and then all the others as one."""
    names = [group.name for group in found.groups if group.name != OTHERS][:_MOST_BANDS]
    start, span = found.moments[0].at, found.moments[-1].at - found.moments[0].at
    stretches: list[list[Moment]] = []
    for moment in found.moments:
        if not stretches or moment.at - stretches[-1][-1].at > LONGEST_GAP:
            stretches.append([])
        stretches[-1].append(moment)

    plot = Plot(Axis(0, 100, span.total_seconds()), Axis(100, 0, top))

    def edge(moments: list[Moment], bands: int) -> list[tuple[float, float]]:
        """The top of the lowest `bands` bands."""
        heights = (
            sum(m.gpus.values() if bands > len(names) else (m.gpus.get(n, 0) for n in names[:bands])) for m in moments
        )
        return [((m.at - start).total_seconds(), gpus) for m, gpus in zip(moments, heights, strict=True)]

    return [
        Band(
            name,
            _MOST_BANDS if name == OTHERS else place,
            [plot.line([*edge(each, place + 1), *edge(each, place)[::-1]]) for each in stretches],
        )
        for place, name in enumerate([*names, OTHERS] if len(found.groups) > len(names) else names)
    ]
