"""Waits by group, and means over time."""

from array import array
from collections.abc import Callable, Iterable

import numpy as np

from planner.engine.replay.clock import Clock
from planner.engine.wording import counted
from planner.questions.replaying.answer import JobTimes, Span, Waits
from planner.survey.occupancy import Occupancy

NO_QUEUE = "(none)"
_SPANS = 200


def waits_of(name: str, jobs: list[JobTimes]) -> Waits:
    """The 95th percentile is a wait that some job really has: the least that 95% do not exceed."""
    waits = np.array([job.wait for job in jobs if job.wait is not None], np.float64)
    if not len(waits):
        return Waits(name, len(jobs), len(jobs))
    figures = waits.mean(), np.median(waits), np.percentile(waits, 95, method="inverted_cdf"), waits.max()
    return Waits(name, len(jobs), len(jobs) - len(waits), *(round(float(each), 3) for each in figures))


def by_queue(jobs: list[JobTimes]) -> list[Waits]:
    return _grouped(jobs, lambda job: (0, job.queue or NO_QUEUE))


def by_size(jobs: list[JobTimes], sizes: Iterable[float], noun: str) -> list[Waits]:
    """Each group holds the sizes up to a power of two."""
    groups = {size: _size_group(size, noun) for size in set(sizes)}
    of = iter(sizes)
    return _grouped(jobs, lambda _: groups[next(of)])


def _size_group(size: float, noun: str) -> tuple[int, str]:
    if not size:
        return 0, f"no {noun}"
    most = 1 << max(int(np.ceil(size)) - 1, 0).bit_length()
    return most, counted(most, noun) if most <= 2 else f"{most // 2 + 1:,} to {most:,} {noun}s"


def _grouped(jobs: list[JobTimes], group_of: Callable[[JobTimes], tuple[int, str]]) -> list[Waits]:
    groups: dict[tuple[int, str], list[JobTimes]] = {}
    for job in jobs:
        groups.setdefault(group_of(job), []).append(job)
    return [waits_of(name, groups[rank, name]) for rank, name in sorted(groups)]


class History:
    """What was held and what waited, from each moment to the next."""

    def __init__(self, occupancy: Occupancy) -> None:
        self._occupancy = occupancy
        self._rows = array("d")

    def observe(self, clock: Clock) -> None:
        self._rows.extend((clock.now, self._occupancy.used, self._occupancy.scattered, clock.waiting))

    def spans(self, until: float, count: int = _SPANS) -> list[Span]:
        if not until:
            return []
        rows = np.frombuffer(self._rows).reshape(-1, 4)
        times = rows[:, 0]
        edges = np.linspace(0, until, count + 1)
        capacity = self._occupancy.capacity or 1
        means = []
        for values, whole in zip(rows.T[1:], (capacity, capacity, 1), strict=True):
            area = np.concatenate(([0], np.cumsum(values[:-1] * np.diff(times))))
            means.append((np.diff(np.interp(edges, times, area)) * count / until / whole).round(4).tolist())
        return list(map(Span, edges.round(3).tolist(), *means))
