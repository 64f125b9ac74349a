"""The jobs that wait for nodes. Like jobs stand in one line, so that one refusal stands for them all."""

from bisect import insort
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import Generic, Protocol, TypeVar

from planner.engine.replay.room import Room
from planner.engine.scheduler.framework import Stop
from planner.engine.simulation.placer import Placer
from planner.kube.pods import Pod

_FEW_ROWS = 24  # up to here, looking at the freed nodes one by one beats counting over all


class Waiter(Protocol):
    models: tuple[Pod, ...]
    rank: tuple[int, int]  # the least goes first, and no two are equal


W = TypeVar("W", bound=Waiter)


class Line(Generic[W]):
    def __init__(self, room: Room | None, copies: int) -> None:
        self.room, self.copies = room, copies
        self.jobs: list[W] = []  # the first is last
        self.due = True
        self.lacking = 0  # room for at least this many more copies must be freed
        self.was_short = False  # so that it needs one of the nodes that have just been freed

    def may_fit(self, freed: set[int]) -> bool:
        room = self.room
        if room is None or (self.copies == 1 and not self.was_short):
            return True
        if self.was_short and len(freed) <= _FEW_ROWS and not room.preempts():
            if not room.on(freed, 1):
                self.lacking = 1
                return False
            if self.copies == 1:
                return True
        return self.has_room()

    def has_room(self) -> bool:
        self.lacking = self.copies - self.room.anywhere(self.copies) if self.room else 0
        return self.lacking <= 0

    def gains_enough(self, freed: set[int]) -> bool:
        if self.room is None or len(freed) > _FEW_ROWS or self.room.preempts():
            return True
        self.lacking -= self.room.on(freed, self.lacking)
        return self.lacking <= 0


class Backlog(Generic[W]):
    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self.lines: dict[tuple[Pod, ...], Line[W]] = {}
        self._rooms: dict[Pod, Room | None] = {}
        self._heap: list[tuple[tuple[int, int], int, Line[W]]] = []  # the heads of the lines that are due a try
        self._short: dict[Line[W], None] = {}  # of resources, so that only a freed node with room helps
        self._refused: dict[Line[W], bool] = {}  # on other grounds; True if another pod's start may help too
        self._resting: list[Line[W]] = []  # until the next moment
        self._fresh: set[int] = set()  # freed rows that have yet to wake anybody
        self._freed: set[int] = set()  # and those that have, in this pass
        self._started = False
        placer.cluster.watch(self)

    def count(self, pod: Pod, row: int, change: int) -> None:
        if change < 0:
            self._fresh.add(row)
        else:
            self._started = True

    def add(self, job: W) -> None:
        line = self.lines.get(job.models)
        if line is None:
            line = self.lines[job.models] = Line(self._room(job.models[0]), job.models.count(job.models[0]))
        insort(line.jobs, job, key=_backwards)
        if line.due and line.jobs[-1] is job:
            self._offer(line)

    def remove(self, job: W) -> None:
        line = self.lines[job.models]
        if line.jobs[-1] is not job:
            line.jobs.remove(job)
            return
        line.jobs.pop()
        if not line.jobs:
            del self.lines[job.models]
            self._short.pop(line, None)
            self._refused.pop(line, None)
        elif line.due:
            self._offer(line)

    def new_moment(self) -> None:
        while self._resting:
            self._refused[self._resting.pop()] = False

    def turns(self) -> Iterator[W]:
        """Each job that is worth a try, in order. The caller removes it, or else says that it `failed`."""
        while True:
            if self._fresh or self._started:
                self._wake()
            if not self._heap:
                self._freed = set()
                return
            rank, _, line = heappop(self._heap)
            if not (line.due and line.jobs and line.jobs[-1].rank == rank):
                continue
            if line.may_fit(self._freed):
                yield line.jobs[-1]
            else:
                line.due, self._short[line] = False, None

    def failed(self, job: W, helped_by_starts: bool, left_traces: bool) -> None:
        """A try that `left_traces` evicted pods and still failed, and would do so for ever at one moment."""
        if not left_traces:
            self._fresh, self._started = set(), False
        if (line := self.lines.get(job.models)) is None:
            return
        line.due = False
        if left_traces:
            self._resting.append(line)
        elif not line.has_room():
            self._short[line] = None
        else:
            self._refused[line] = helped_by_starts

    def _wake(self) -> None:
        fresh, self._fresh, self._started = self._fresh, set(), False
        self._freed |= fresh
        for line in [line for line in self._short if line.gains_enough(fresh)] if fresh else ():
            del self._short[line]
            line.due = line.was_short = True
            self._offer(line)
        for line in [line for line, by_starts in self._refused.items() if fresh or by_starts]:
            del self._refused[line]
            line.due, line.was_short = True, False
            self._offer(line)

    def _offer(self, line: Line[W]) -> None:
        if line.jobs:
            heappush(self._heap, (line.jobs[-1].rank, id(line), line))

    def _room(self, pod: Pod) -> Room | None:
        if pod not in self._rooms:
            try:
                self._rooms[pod] = None if pod.node else Room(self._placer, pod)
            except Stop:  # the scheduler will say why
                self._rooms[pod] = None
        return self._rooms[pod]


def _backwards(job: Waiter) -> tuple[int, int]:
    return -job.rank[0], -job.rank[1]
