"""A pool's devices over time, and a straight-line estimate of when none will be free."""

import statistics
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import msgspec

_FEWEST_POINTS = 3
_SHORTEST_SPAN = timedelta(hours=1)
_HORIZON_DAYS = 730
_DAY = timedelta(days=1)


class Point(msgspec.Struct):
    snapshot: int
    taken_at: datetime
    total: int
    used: float
    free: int  # wholly free
    room: float  # neither used nor unavailable, counting what is left of shared devices


class Trend(msgspec.Struct):
    pool: str
    category: str
    points: list[Point]  # oldest first
    per_day: float | None  # the least-squares slope of `used`; None with too little history
    runs_out_at: datetime | None  # None if use is not growing, or the day is years away
    estimate: str


def trends(usage: Iterable[tuple[int, datetime, Sequence[Sequence]]]) -> list[Trend]:
    """From each snapshot's id, time and (pool, category, total, used, free, unavailable), oldest first."""
    series: dict[tuple[str, str], list[Point]] = {}
    current: set[tuple[str, str]] = set()
    for snapshot, taken_at, pools in usage:
        current = {(pool, category) for pool, category, *_ in pools} or current
        for pool, category, total, used, free, unavailable in pools:
            points = series.setdefault((pool, category), [])
            if points and points[-1].taken_at == taken_at:
                points.pop()  # the same moment imported twice is one observation
            points.append(Point(snapshot, taken_at, total, used, free, round(max(total - used - unavailable, 0), 4)))
    ordered = sorted(current, key=lambda key: (key[1], -series[key][-1].total, key[0]))
    return [_trend(pool, category, series[pool, category]) for pool, category in ordered]


def _trend(pool: str, category: str, points: list[Point]) -> Trend:
    first, last = points[0], points[-1]
    trend = Trend(pool, category, points, None, None, "")
    if len(points) >= _FEWEST_POINTS and last.taken_at - first.taken_at >= _SHORTEST_SPAN:
        days = [(point.taken_at - first.taken_at) / _DAY for point in points]
        trend.per_day = round(statistics.linear_regression(days, [point.used for point in points]).slope, 4)

    if not last.room:
        trend.runs_out_at, trend.estimate = last.taken_at, "It has run out: none is free in the newest snapshot."
    elif trend.per_day is None:
        trend.estimate = f"No estimate yet: it needs {_FEWEST_POINTS} snapshots, taken over an hour or more."
    elif trend.per_day <= 0:
        trend.estimate = "Use is not growing, so a straight line never runs out."
    elif (days_left := last.room / trend.per_day) > _HORIZON_DAYS:
        trend.estimate = "Straight-line estimate: more than two years before none is free."
    else:
        trend.runs_out_at = end = last.taken_at + days_left * _DAY
        rate = f"{trend.per_day * 7:,.1f}".removesuffix(".0")
        trend.estimate = f"Straight-line estimate: at {rate} more a week, none is free by {end.day} {end:%B %Y}."
    return trend
