"""The jobs that wait for nodes, and whose turn it is.

Like jobs stand in one line, so that one refusal stands for them all. The lines that are short of room are shelved by
their devices, so that a freed node is compared with each shelf, however many amounts of CPU and memory a trace has.
"""

from bisect import insort
from collections.abc import Hashable, Iterator
from heapq import heappop, heappush
from typing import Generic, Protocol, TypeVar

from planner.engine.replay.room import Room
from planner.engine.scheduler.framework import Stop
from planner.engine.simulation.placer import Placer
from planner.kube.pods import Pod
from planner.kube.requests import is_extended

Rank = tuple[int, int]  # the least goes first, and no two are equal

_FEW_ROWS = 24  # up to here, looking at the freed nodes one by one beats counting over all


class Waiter(Protocol):
    models: tuple[Pod, ...]
    rank: Rank


W = TypeVar("W", bound=Waiter)


class BacklogLine(Generic[W]):
    def __init__(self, pod: Pod, copies: int) -> None:
        self.pod, self.copies = pod, copies
        self.room: Room | None = None  # once it may be short of it
        self.jobs: list[W] = []  # the first is last
        self.among: Heads[W] | None = None


class Heads(Generic[W]):
    """Lines, by the rank of their first jobs. A line is among one of these at most."""

    def __init__(self) -> None:
        self._heap: list[tuple[Rank, int, BacklogLine[W]]] = []

    def put(self, line: BacklogLine[W]) -> None:
        """Again whenever its first job changes."""
        line.among = self
        if line.jobs:
            heappush(self._heap, (line.jobs[-1].rank, id(line), line))

    def first(self) -> BacklogLine[W] | None:
        while self._heap:
            rank, _, line = self._heap[0]
            if line.among is self and line.jobs and line.jobs[-1].rank == rank:
                return line
            heappop(self._heap)
        return None


class Shelf(Heads[W]):
    def __init__(self, room: Room, copies: int) -> None:
        super().__init__()
        self.room, self.copies = room, copies  # a bound for each of its lines
        self.lacking = 1  # room for at least this many more copies must be freed
        self.passed: list[BacklogLine[W]] = []  # those that did not fit, since it was last woken
        self.covers: set[Pod] = {room.pod}

    def gains_enough(self, freed: set[int]) -> bool:
        if len(freed) > _FEW_ROWS or self.room.preempts():
            return True
        self.lacking -= self.room.on(freed, max(self.lacking, 1))
        return self.lacking <= 0

    def take_back(self) -> None:
        while self.passed:
            self.put(self.passed.pop())


class Backlog(Generic[W]):
    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self.lines: dict[tuple[Pod, ...], BacklogLine[W]] = {}
        self._due: Heads[W] = Heads()
        self._shelves: dict[Hashable, Shelf[W]] = {}
        self._awake: dict[Shelf[W], None] = {}
        self._refused: dict[BacklogLine[W], bool] = {}  # on other grounds than room; True if a pod's start may help too
        self._resting: list[BacklogLine[W]] = []  # until the next moment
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
            line = self.lines[job.models] = BacklogLine(job.models[0], job.models.count(job.models[0]))
            line.among = self._due
        insort(line.jobs, job, key=_backwards)
        if line.among and line.jobs[-1] is job:
            line.among.put(line)

    def remove(self, job: W) -> None:
        line = self.lines[job.models]
        if line.jobs[-1] is not job:
            line.jobs.remove(job)
            return
        line.jobs.pop()
        if not line.jobs:
            del self.lines[job.models]
        elif line.among:
            line.among.put(line)

    def new_moment(self) -> None:
        while self._resting:
            self._refused[self._resting.pop()] = False

    def turns(self) -> Iterator[W]:
        """Each job that is worth a try, in order. The caller removes it, or else says that it `failed`."""
        while True:
            if self._fresh or self._started:
                self._wake()
            line, shelf = self._due.first(), None
            for each in list(self._awake):
                if (head := each.first()) is None:
                    self._rest(each, 1)
                elif line is None or head.jobs[-1].rank < line.jobs[-1].rank:
                    line, shelf = head, each
            if line is None:
                self._freed = set()
                return
            if self._is_worth_a_try(line, shelf):
                yield line.jobs[-1]

    def failed(self, job: W, helped_by_starts: bool, left_traces: bool) -> None:
        """A try that `left_traces` evicted pods and still failed, and would do so for ever at one moment."""
        if not left_traces:
            self._fresh, self._started = set(), False
        if (line := self.lines.get(job.models)) is None:
            return
        line.among = None
        if left_traces:
            self._resting.append(line)
        elif not self._shelve_if_short(line):
            self._refused[line] = helped_by_starts

    def _is_worth_a_try(self, line: BacklogLine[W], shelf: Shelf[W] | None) -> bool:
        if shelf is None or line.room is None:
            return line.copies == 1 or not self._shelve_if_short(line)
        if (lacking := self._lack(shelf.room, shelf.copies)) > 0:
            self._rest(shelf, lacking)
            return False
        if len(shelf.covers) > 1 and self._lack(line.room, line.copies) > 0:
            line.among = None
            shelf.passed.append(line)
            return False
        return True

    def _lack(self, room: Room, copies: int) -> int:
        """At least, for what was short before this pass: so it needs one of the nodes that have just been freed."""
        if len(self._freed) <= _FEW_ROWS and not room.preempts():
            if not room.on(self._freed, 1):
                return 1
            if copies == 1:
                return 0
        return copies - room.anywhere(copies)

    def _shelve_if_short(self, line: BacklogLine[W]) -> bool:
        room = line.room = line.room or self._room(line.pod)
        if room is None or (lacking := line.copies - room.anywhere(line.copies)) <= 0:
            return False
        shape = room.pod.shape
        key = line.copies, shape.priority, *(each for each in shape.requests.items() if is_extended(each[0]))
        if (shelf := self._shelves.get(key)) is None:
            shelf = self._shelves[key] = Shelf(room, line.copies)
            shelf.lacking = lacking
        elif room.pod not in shelf.covers:
            shelf.room = shelf.room.or_else(room)
            shelf.covers.add(room.pod)
        shelf.lacking = min(shelf.lacking, lacking)
        if shelf in self._awake:
            line.among = None
            shelf.passed.append(line)
        else:
            shelf.put(line)
        return True

    def _rest(self, shelf: Shelf[W], lacking: int) -> None:
        del self._awake[shelf]
        shelf.lacking = lacking
        shelf.take_back()

    def _wake(self) -> None:
        fresh, self._fresh, self._started = self._fresh, set(), False
        self._freed |= fresh
        if fresh:
            for key, shelf in list(self._shelves.items()):
                if shelf in self._awake:
                    shelf.take_back()
                elif shelf.first() is None:
                    del self._shelves[key]
                elif shelf.gains_enough(fresh):
                    self._awake[shelf] = None
        for line in [line for line, by_starts in self._refused.items() if fresh or by_starts]:
            del self._refused[line]
            self._due.put(line)

    def _room(self, pod: Pod) -> Room | None:
        try:
            return None if pod.node else Room.of(self._placer, pod)
        except Stop:  # the scheduler will say why
            return None


def _backwards(job: Waiter) -> Rank:
    return -job.rank[0], -job.rank[1]
