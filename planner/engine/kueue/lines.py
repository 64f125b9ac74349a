"""The jobs that wait in one ClusterQueue."""

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterable
from heapq import heapify, heappop, heappush
from operator import attrgetter

from planner.engine.kueue.jobs import KueueJob

_rank = attrgetter("rank")


class Line:
    """Like jobs are filed together, so that one refusal stands for them all."""

    def __init__(self) -> None:
        self.kinds: dict[Hashable, list[KueueJob]] = {}

    def add(self, job: KueueJob) -> None:
        insort(self.kinds.setdefault(job.kind, []), job, key=_rank)

    def remove(self, job: KueueJob) -> None:
        alike = self.kinds[job.kind]
        del alike[bisect_left(alike, job.rank, key=_rank)]
        if not alike:
            del self.kinds[job.kind]

    def firsts(self) -> list[KueueJob]:
        """The first job of each kind."""
        return [alike[0] for alike in self.kinds.values()]

    def in_order(self) -> list[KueueJob]:
        return sorted((job for alike in self.kinds.values() for job in alike), key=_rank)


class Turn:
    """The kinds of job in a line that have yet to be tried, in order."""

    def __init__(self, line: Line, jobs: Iterable[KueueJob]) -> None:
        self._line = line
        self._first = {job.kind: line.kinds[job.kind][0] for job in jobs if job.kind in line.kinds}
        self._heap = [(job.rank, job) for job in self._first.values()]
        heapify(self._heap)
        self.preemptor: KueueJob | None = None  # it goes first until it has had the room that it made

    def head(self) -> KueueJob | None:
        heap = self._heap
        while heap and self._first.get(heap[0][1].kind) is not heap[0][1]:
            heappop(heap)
        return self.preemptor or (heap[0][1] if heap else None)

    def untried(self) -> Iterable[KueueJob]:
        return self._first.values()

    def renew(self, job: KueueJob) -> None:
        """A job has joined the line or left it: its kind is tried again, from the first."""
        if self.preemptor is job:
            self.preemptor = None
        alike = self._line.kinds.get(job.kind)
        if not alike:
            self._first.pop(job.kind, None)
        elif self._first.get(job.kind) is not alike[0]:
            self._first[job.kind] = alike[0]
            heappush(self._heap, (alike[0].rank, alike[0]))

    def set_aside(self, job: KueueJob) -> None:
        if self.preemptor is job:
            self.preemptor = None
        self._first.pop(job.kind, None)
