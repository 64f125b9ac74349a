"""A replay's charts over time. Two replays share their axes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from planner.questions.replaying.answer import ReplayAnswer, length
from planner.web.plots import Plot, Tick, time_plot

_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, *(3600 * hours for hours in (1, 2, 3, 6, 12, 24, 48, 120, 240, 480, 720)))


class ReplayChart(NamedTuple):
    title: str
    note: str
    lines: list[str]  # the points of one for each replay
    plot: Plot
    levels: list[Tick]
    times: list[Tick]


def charts(answers: Sequence[ReplayAnswer]) -> list[ReplayChart]:
    if not all(answer.over_time for answer in answers):
        return []
    resource = answers[0].resource
    return [
        _chart(answers, "utilisation", "Utilisation", f"{resource} held"),
        _chart(answers, "fragmentation", "Fragmentation", f"{resource} free on partly used nodes"),
        _chart(answers, "waiting", "Jobs waiting", "For quota or for nodes"),
    ]


def _chart(answers: Sequence[ReplayAnswer], field: str, title: str, note: str) -> ReplayChart:
    ends = [2 * answer.over_time[-1].start - answer.over_time[-2].start for answer in answers]
    until = max(ends) or 1
    highest = max(getattr(span, field) for answer in answers for span in answer.over_time)
    is_share = field != "waiting"
    if field == "utilisation":
        top = 1.0
    elif is_share:
        top = min(_round_top(highest * 100) / 100, 1)
    else:
        top = _round_top(highest)

    plot = time_plot(until, top)
    lines = []
    for answer, end in zip(answers, ends, strict=True):
        points = [(span.start, getattr(span, field)) for span in answer.over_time]
        lines.append(plot.line([(0, 0), *points, (end, points[-1][1]), (end, 0)]))
    levels = [Tick(plot.y.at(value), f"{value:.0%}" if is_share else f"{value:,.0f}") for value in (0, top / 2, top)]
    step = next((each for each in _STEPS if until / each <= 5), math.ceil(until / 5 / _STEPS[-1]) * _STEPS[-1])
    times = [Tick(plot.x.at(at), length(at) if at else "0") for at in range(0, int(until * 0.97) + 1, step)]
    return ReplayChart(title, note, lines, plot, levels, times)


def _round_top(highest: float) -> float:
    """A round number whose half is whole."""
    scale = 10 ** max(math.floor(math.log10(highest or 1)), 0)
    return next(each * scale for each in (2, 4, 6, 8, 10) if each * scale >= highest)
