"""A pool's history chart."""

from datetime import datetime, timedelta
from typing import NamedTuple

from planner.survey.trend import Point, Trend
from planner.web.plots import Plot, Tick, time_plot

_MOST_DOTS, _ROOM_FOR_A_DATE = 40, 70


class TrendChart(NamedTuple):
    trend: Trend
    plot: Plot
    levels: list[Tick]
    times: list[Tick]
    used_area: str
    free_area: str
    used_line: str
    total_line: str
    estimate_line: str
    runs_out: tuple[float, float] | None
    dots: list[tuple[float, float, Point]]


def draw(trend: Trend) -> TrendChart:
    first, last = trend.points[0], trend.points[-1]
    span = max(last.taken_at - first.taken_at, timedelta(minutes=1))
    # The estimate is drawn no further ahead than the history reaches back.
    end = min(trend.runs_out_at or last.taken_at, last.taken_at + span)
    width = max(end - first.taken_at, span)
    highest = max(point.total for point in trend.points)
    plot = time_plot(width.total_seconds(), highest)

    def since(moment: datetime) -> float:
        return (moment - first.taken_at).total_seconds()

    def date(moment: datetime, anchor: str) -> Tick:
        return Tick(plot.x.at(since(moment)), format(moment, "%b %d" if width.days else "%H:%M"), anchor)

    used = [(since(point.taken_at), point.used) for point in trend.points]
    free = [(since(point.taken_at), point.used + point.room) for point in trend.points]
    total = [(since(point.taken_at), point.total) for point in trend.points]
    ahead = (since(end), last.used + (trend.per_day or 0) * ((end - last.taken_at) / timedelta(days=1)))
    start = date(first.taken_at, "start")
    now = date(last.taken_at, "middle")
    finish = date(end, "end")
    dots = [(*plot.at(*value), point) for value, point in zip(used, trend.points, strict=True)]
    return TrendChart(
        trend=trend,
        plot=plot,
        levels=[Tick(plot.y.at(count), f"{count:,}") for count in sorted({0, highest // 2, highest})],
        times=[start, now, finish] if finish.place - now.place > _ROOM_FOR_A_DATE else [start, finish],
        used_area=plot.line([(0, 0), *used, (since(last.taken_at), 0)]),
        free_area=plot.line([*used, *reversed(free)]),
        used_line=plot.line(used),
        total_line=plot.line([*total, (since(end), last.total)]),
        estimate_line=plot.line([used[-1], ahead]) if end > last.taken_at else "",
        runs_out=plot.at(*ahead) if last.taken_at < end == trend.runs_out_at else None,
        dots=dots if len(dots) <= _MOST_DOTS else dots[-1:],
    )
