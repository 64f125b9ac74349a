"""A forecast's chart: a bar for today and for each period."""

import math
from typing import NamedTuple

from planner.questions.buying.forecast_answer import ForecastAnswer, ForecastPeriod
from planner.web.plots import Axis, Plot

_MOST_LABELS, _WIDEST_BAR = 9, 80


class PeriodBar(NamedTuple):
    x: float
    middle: float
    top: float
    height: float  # of what is added
    total: int
    label: str


class ForecastChart(NamedTuple):
    unit: str
    width: float
    today: float  # the top of what the cluster has now
    today_height: float
    bars: list[PeriodBar]
    wanted: str  # a line's points


def draw(found: ForecastAnswer) -> ForecastChart:
    """In GPUs, unless the nodes that it adds have none."""
    in_gpus = bool(found.gpus_added or (found.gpus and not found.added))
    moments: list[ForecastAnswer | ForecastPeriod] = [found, *found.periods]
    counts = [each.gpus if in_gpus else each.nodes for each in moments]
    wanted = [each.gpus_wanted for each in moments] if in_gpus else []
    plot = Plot(Axis(0, 720, len(counts)), Axis(196, 22, max([*counts, *wanted])))  # in a view box of 720 by 220
    width = min(plot.x.at(2 / 3), _WIDEST_BAR)
    today = plot.y.at(counts[0])
    labels = ["Today", *(f"{each.date:%b %Y}" for each in found.periods)]
    every = math.ceil(len(counts) / _MOST_LABELS)
    bars = []
    for place, (count, label) in enumerate(zip(counts, labels, strict=True)):
        middle, top = plot.at(place + 0.5, count)
        is_labelled = (len(counts) - 1 - place) % every == 0
        bars.append(PeriodBar(middle - width / 2, middle, top, today - top, count, label if is_labelled else ""))
    line = plot.line((place + 0.5, count) for place, count in enumerate(wanted))
    return ForecastChart("GPUs" if in_gpus else "nodes", width, today, plot.y.start - today, bars, line)
