"""The scheduler's side of a simulation: the pods that wait, what became of each, and which are worth another try."""

from collections.abc import Callable, Iterator

from planner.engine.outcome import Outcome
from planner.engine.results import Progress
from planner.engine.scheduler.framework import Change, Stop
from planner.engine.scheduler.gangs import Gang, declared_gang
from planner.engine.scheduler.queue import Entry, EventLog, in_order
from planner.engine.simulation.gang_placer import place_gang
from planner.engine.simulation.placer import Placer
from planner.kube.errors import InputError
from planner.kube.objects import Key
from planner.kube.pods import Pod

# --explain lists every node for every pod. Past this many pairs the answer would run to gigabytes.
MAX_EXPLAINED_VERDICTS = 2_000_000
_REPORT_EVERY = 64


class Scheduling:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.entries: dict[Key, Entry] = {}  # every pod that has been queued and still exists
        self.outcomes: dict[Key, Outcome] = {}  # the latest of each, in the order that they were first tried
        self._next: dict[Key, Entry] = {}
        self._failed_at: dict[Key, int] = {}
        self._hints = EventLog()
        self._ticks = 0

    def add(self, entry: Entry) -> None:
        key = entry.pod.key
        self.entries[key] = self._next[key] = entry

    def drop(self, pod: Pod) -> Entry | None:
        key = pod.key
        self.outcomes.pop(key, None)
        self._next.pop(key, None)
        self._failed_at.pop(key, None)
        return self.entries.pop(key, None)

    def hint(self, change: Change, pod: Pod) -> None:
        if self._failed_at:
            self._hints.add(change, pod)

    def retry_all(self) -> None:
        self._next |= {key: self.entries[key] for key in self._failed_at}
        self._failed_at.clear()

    def next_batch(self) -> list[Entry]:
        """New pods, and failed ones that something since could help."""
        if self._hints:
            self._retry_helped()
        batch, self._next = in_order(self._next.values()), {}
        return batch

    def _retry_helped(self) -> None:
        helped = {
            key
            for key, since in self._failed_at.items()
            if self._hints.could_help(self.entries[key].pod, self.outcomes[key].refusers, since)
        }
        gangs = {self.entries[key].gang for key in helped} - {None}
        for key in [key for key in self._failed_at if key in helped or self.entries[key].gang in gangs]:
            del self._failed_at[key]
            self._next[key] = self.entries[key]
        self._hints.clear()

    def try_all(self, placer: Placer, batch: list[Entry], tried: Callable[[Outcome], None]) -> None:
        """`tried` hears of each outcome before the next pod or gang has its turn."""
        pairs = len(self.entries) * placer.cluster.nodes.size
        if placer.options.explain and pairs > MAX_EXPLAINED_VERDICTS:
            raise InputError(
                f"explaining {len(self.entries):,} pods on {placer.cluster.nodes.size:,} nodes is past the limit of "
                f"{MAX_EXPLAINED_VERDICTS:,} verdicts; explain one pod instead"
            )
        for outcome in self._outcomes(placer, batch):
            pod = outcome.entry.pod
            key = (pod.namespace, pod.name)
            if self.entries.get(key) is outcome.entry:
                self.outcomes[key] = outcome
                if outcome.node is None:
                    self._failed_at[key] = self._hints.clock
            tried(outcome)

    def _outcomes(self, placer: Placer, batch: list[Entry]) -> Iterator[Outcome]:
        gangs: dict[Gang, list[Entry]] = {}
        units: list[Entry | Gang] = []
        for entry in batch:
            try:
                gang = _gang_of(placer, entry)
            except Stop as stop:
                yield placer.stopped_by(entry, stop)
                continue
            if gang is None or gang not in gangs:  # a gang is tried at its first pod's turn
                units.append(gang or entry)
            if gang:
                gangs.setdefault(gang, []).append(entry)
        for unit in units:
            if not isinstance(unit, Entry):
                members = list(filter(self._exists, gangs[unit]))
                yield from (
                    place_gang(placer, unit, members, _running_members(placer, unit), self._tick) if members else ()
                )
            elif self._exists(unit):
                self._tick()
                yield placer.place(unit)

    def _exists(self, entry: Entry) -> bool:
        """A preemption earlier in the batch can fail a Job, which then deletes its pods."""
        return self.entries.get((entry.pod.namespace, entry.pod.name)) is entry

    def _tick(self) -> None:
        self._ticks += 1
        if self._ticks % _REPORT_EVERY == 1:
            done, total = len(self.outcomes), len(self.entries)
            self.progress(done / total, f"Placing pods: {done:,} of {total:,}")


def _gang_of(placer: Placer, entry: Entry) -> Gang | None:
    spec = entry.pod.shape.spec
    if entry.pod.node or not (entry.gang or "schedulingGroup" in spec or "workloadRef" in spec):
        return None
    entry.gang = entry.gang or declared_gang(placer.cluster.objects, entry.pod)
    return entry.gang


def _running_members(placer: Placer, gang: Gang) -> list[int]:
    rows = []
    for shape, placed in placer.cluster.by_shape.items() if gang.min_count is not None else ():
        if "schedulingGroup" in shape.spec or "workloadRef" in shape.spec:
            rows += [row for pod, row in placed.items() if _is_member(placer, pod, gang)]
    return rows


def _is_member(placer: Placer, pod: Pod, gang: Gang) -> bool:
    try:
        return pod.namespace == gang.namespace and declared_gang(placer.cluster.objects, pod) == gang
    except Stop:
        return False
