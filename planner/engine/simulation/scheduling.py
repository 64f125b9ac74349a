"""The scheduler's side of a simulation: the pods that wait, what became of each, and which are worth another try."""

from collections.abc import Callable, Iterable, Iterator

from planner.engine.cluster.state import Cluster
from planner.engine.outcome import Outcome
from planner.engine.results import Progress
from planner.engine.scheduler.framework import Change, Stop
from planner.engine.scheduler.gangs import Gang, declared_gang
from planner.engine.scheduler.queue import Entry, EventLog, in_order
from planner.engine.simulation.backlog import LARGE_BACKLOG, FirstPass, Reuse
from planner.engine.simulation.gang_placer import place_gang
from planner.engine.simulation.parked import Parked
from planner.engine.simulation.placer import Placer
from planner.kube.errors import InputError
from planner.kube.objects import Key
from planner.kube.pods import Pod

# --explain lists every node for every pod. Past this many pairs the answer would run to gigabytes.
MAX_EXPLAINED_VERDICTS = 2_000_000
_REPORT_EVERY = 64


class Scheduling:
    def __init__(self, cluster: Cluster, progress: Progress) -> None:
        self.cluster, self.progress = cluster, progress
        self.entries: dict[Key, Entry] = {}  # every pod that has been queued and still exists
        self.outcomes: dict[Key, Outcome] = {}  # the latest of each, in the order that they were first tried
        self._next: dict[Key, Entry] = {}
        self._failed_at: dict[Key, int] = {}
        self._hints = EventLog()
        self.parked = Parked(cluster)  # failed pods too, which hints are not asked about
        self._woken: set[Key] = set()  # for the batch at hand, whose dead ends may still hold at their turn
        self._reuse: Reuse | None = None
        self._offered: Reuse | None = None
        self.warnings: list[str] = []  # of attempts that were made elsewhere, such as in the first pass
        self._ticks = 0

    def reuse(self, kept: FirstPass) -> None:
        """For the first batch. Nothing may have changed yet."""
        self._offered = Reuse(kept)
        self.warnings = kept.warnings

    def add(self, entry: Entry) -> None:
        key = entry.pod.key
        self.entries[key] = self._next[key] = entry

    @property
    def untried(self) -> Iterable[Entry]:
        return self._next.values()

    def drop(self, pod: Pod) -> Entry | None:
        key = pod.key
        self.outcomes.pop(key, None)
        self._next.pop(key, None)
        self._failed_at.pop(key, None)
        self.parked.pods.pop(key, None)
        self._woken.discard(key)
        return self.entries.pop(key, None)

    def hint(self, change: Change, pod: Pod) -> None:
        if self._failed_at:
            self._hints.add(change, pod)

    def retry_all(self) -> None:
        """Parked pods see for themselves whether nodes have come, opened or changed."""
        self._next |= {key: self.entries[key] for key in self._failed_at}
        self._failed_at.clear()

    def next_batch(self) -> list[Entry]:
        """New pods, and failed ones that something since could help."""
        if self._hints:
            self._retry_helped()
        woken = self.parked.wake()
        self._next |= {key: self.entries[key] for key in woken}
        self._woken = set(woken)
        self._reuse = self._offered
        self._offered = None
        batch = in_order(self._next.values())
        self._next = {}
        return batch

    def retry_parked(self, wanted: Callable[[Entry], bool]) -> None:
        """They will fail again, with a message that is up to date."""
        if self.parked.outdated:
            for key in [key for key in self.parked.pods if wanted(self.entries[key])]:
                del self.parked.pods[key]
                self._next[key] = self.entries[key]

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
        placer.noting_dead_ends = len(self.entries) >= LARGE_BACKLOG and not placer.options.no_retry
        for outcome in self._outcomes(placer, batch):
            pod = outcome.entry.pod
            key = (pod.namespace, pod.name)
            if self.entries.get(key) is outcome.entry:
                self.outcomes[key] = outcome
                if outcome.dead_end and not outcome.entry.gang:
                    self.parked.pods[key] = outcome.dead_end
                elif outcome.node is None:
                    self._failed_at[key] = self._hints.clock
            if outcome.freed_claim:
                self.parked.void()
            if outcome.victims and outcome.node:
                self.parked.gain(self.cluster.nodes.row_of[outcome.node])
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
                if members:
                    yield from place_gang(placer, unit, members, _running_members(placer, unit), self._tick)
            elif self._exists(unit):
                self._tick()
                known = self._known_failure(placer, unit) if self._woken or self._reuse else None
                yield known or placer.place(unit)

    def _known_failure(self, placer: Placer, entry: Entry) -> Outcome | None:
        pod = entry.pod
        key = (pod.namespace, pod.name)
        if key in self._woken:
            last = self.outcomes[key]
            return last if last.dead_end and self.parked.holds(last.dead_end) else None
        if not self._reuse or key not in self._reuse.kept.failed or entry.refused or entry.only_on:
            return None
        position, kept = self._reuse.kept.failed[key]
        # Where a pod that was placed ahead of it then is not now, there is room that it has not seen.
        for then in self._reuse.placed_before(position):
            now = self.outcomes.get(then.entry.pod.key)
            if not (now and now.entry.pod is then.entry.pod and now.placed and _same_place(now, then)):
                self.parked.gain(self.cluster.nodes.row_of[then.node or ""])
        holds = kept.entry.pod is pod and kept.dead_end and self.parked.holds(kept.dead_end)
        return self._reuse.again(kept, entry) if holds and not placer.detailed(pod) else None

    def _exists(self, entry: Entry) -> bool:
        """A preemption earlier in the batch can fail a Job, which then deletes its pods."""
        return self.entries.get((entry.pod.namespace, entry.pod.name)) is entry

    def _tick(self) -> None:
        self._ticks += 1
        if self._ticks % _REPORT_EVERY == 1:
            done, total = len(self.outcomes), len(self.entries)
            self.progress(done / total, f"Placing pods: {done:,} of {total:,}")


def _same_place(one: Outcome, other: Outcome) -> bool:
    return (one.node, one.devices, one.admission) == (other.node, other.devices, other.admission)


def _gang_of(placer: Placer, entry: Entry) -> Gang | None:
    if entry.pod.node or not (entry.gang or entry.pod.shape.names_group):
        return None
    entry.gang = entry.gang or declared_gang(placer.cluster.objects, entry.pod)
    return entry.gang


def _running_members(placer: Placer, gang: Gang) -> list[int]:
    rows = []
    if gang.min_count is not None:
        for shape, placed in placer.cluster.by_shape.items():
            if shape.names_group:
                rows += [row for pod, row in placed.items() if _is_member(placer, pod, gang)]
    return rows


def _is_member(placer: Placer, pod: Pod, gang: Gang) -> bool:
    try:
        return pod.namespace == gang.namespace and declared_gang(placer.cluster.objects, pod) == gang
    except Stop:
        return False
