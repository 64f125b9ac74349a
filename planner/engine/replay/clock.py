"""Simulated time, and what it does to one job."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from math import inf

from planner.engine.kueue.reasons import QueueReason


class JobCourse:
    """One job's course. Times are seconds from the start of the replay."""

    __slots__ = (
        "duration",
        "end",
        "lost",
        "name",
        "namespace",
        "pods",
        "preemptions",
        "queue",
        "start",
        "submit",
        "unknown",
        "why",
    )

    def __init__(self, namespace: str, name: str, pods: int, submit: float, duration: float) -> None:
        self.namespace = namespace
        self.name = name
        self.pods = pods
        self.submit = submit
        self.duration = duration
        self.queue = ""  # its ClusterQueue
        self.start: float | None = None  # of its last run
        self.end: float | None = None
        self.preemptions = 0
        self.lost: float = 0  # the time that it ran for nothing
        self.why: str | QueueReason = ""  # it never runs
        self.unknown = False  # whether that, or its start, is in doubt


class Clock:
    def __init__(self) -> None:
        self.now: float = 0
        self.waiting = 0  # jobs that have arrived and do not run
        self._ends: list[tuple[float, int, JobCourse, Callable[[], None]]] = []
        self._current: dict[JobCourse, int] = {}  # a run that was cut short leaves its end on the heap
        self._numbers = count()

    def start(self, run: JobCourse, finish: Callable[[], None], since: float | None = None) -> None:
        """`finish` is called when it has run for its duration. `since` is for one that runs already."""
        run.start = self.now if since is None else since
        number = self._current[run] = next(self._numbers)
        self.waiting -= 1
        if run.duration != inf:
            run.end = max(round(run.start + run.duration, 6), self.now)
            heappush(self._ends, (run.end, number, run, finish))

    def interrupt(self, run: JobCourse) -> None:
        """It will start again from nothing."""
        if run.start is None:
            return
        if run.start < self.now:
            run.preemptions += 1
            run.lost += self.now - run.start
        run.start = run.end = None
        del self._current[run]
        self.waiting += 1

    def next_end(self) -> float | None:
        ends = self._ends
        while ends and self._current.get(ends[0][2]) != ends[0][1]:
            heappop(ends)
        return ends[0][0] if ends else None

    def ending(self) -> Iterator[Callable[[], None]]:
        """The `finish` of each run that ends now."""
        while self.next_end() == self.now:
            _, _, run, finish = heappop(self._ends)
            del self._current[run]
            yield finish
