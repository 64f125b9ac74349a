"""The geometry of a pool's history chart. The template draws it as SVG."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from planner.survey.trend import Point, Trend

LEFT, RIGHT, TOP, BOTTOM = 44, 468, 12, 150  # in a view box of 480 by 176
_MOST_DOTS = 40


@dataclass
class Chart:
    trend: Trend
    used_area: str
    free_area: str
    used_line: str
    total_line: str
    estimate_line: str
    runs_out: tuple[float, float] | None
    dots: list[tuple[float, float, Point]]
    counts: list[tuple[float, int]]  # the vertical axis
    dates: list[tuple[float, str, str]]  # the horizontal one: place, text and anchor


def _path(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x},{y}" for x, y in points)


def draw(trend: Trend) -> Chart:
    first, last = trend.points[0], trend.points[-1]
    span = max(last.taken_at - first.taken_at, timedelta(minutes=1))
    # The estimate is drawn no further ahead than the history reaches back.
    end = min(trend.runs_out_at or last.taken_at, last.taken_at + span)
    width = max(end - first.taken_at, span)
    highest = max(point.total for point in trend.points)

    def x(moment: datetime) -> float:
        return round(LEFT + (RIGHT - LEFT) * ((moment - first.taken_at) / width), 1)

    def y(count: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * count / highest, 1)

    used = [(x(point.taken_at), y(point.used)) for point in trend.points]
    free = [(x(point.taken_at), y(point.used + point.room)) for point in trend.points]
    ahead = (x(end), y(last.used + (trend.per_day or 0) * ((end - last.taken_at) / timedelta(days=1))))
    form = "%H:%M" if width < timedelta(days=1) else "%b %d"
    dates = [(x(first.taken_at), format(first.taken_at, form), "start"), (x(end), format(end, form), "end")]
    if x(end) - x(last.taken_at) > 70:
        dates.append((x(last.taken_at), format(last.taken_at, form), "middle"))
    dots = [(*place, point) for place, point in zip(used, trend.points, strict=True)]
    return Chart(
        trend=trend,
        used_area=_path([(used[0][0], BOTTOM), *used, (used[-1][0], BOTTOM)]),
        free_area=_path([*used, *reversed(free)]),
        used_line=_path(used),
        total_line=_path([*((x(p.taken_at), y(p.total)) for p in trend.points), (x(end), y(last.total))]),
        estimate_line=_path([used[-1], ahead]) if end > last.taken_at else "",
        runs_out=ahead if last.taken_at < end == trend.runs_out_at else None,
        dots=dots if len(dots) <= _MOST_DOTS else dots[-1:],
        counts=[(y(count), count) for count in sorted({0, highest // 2, highest})],
        dates=dates,
    )
