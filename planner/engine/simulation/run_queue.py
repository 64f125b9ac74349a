"""Work through a queue: single pods and gangs, replacements for preempted pods, and retries."""

from collections.abc import Iterable

from planner.engine.results import Progress, no_progress
from planner.engine.scheduler.framework import Change, Stop
from planner.engine.scheduler.gangs import Gang, declared_gang
from planner.engine.scheduler.queue import Entry, EventLog, in_order
from planner.engine.simulation.gang_placer import place_gang
from planner.engine.simulation.outcome import Outcome
from planner.engine.simulation.placer import Placer
from planner.engine.simulation.running import replacement, stays_with_node, workload_of
from planner.kube.objects import Key
from planner.kube.pods import Pod

_REPORT_EVERY = 64


def run_queue(placer: Placer, queue: list[Entry], progress: Progress = no_progress) -> list[Outcome]:
    """One outcome for each entry, in order, then those of the pods that replace preempted ones."""
    return _Run(placer, queue, progress).finish()


class _Run:
    def __init__(self, placer: Placer, queue: list[Entry], progress: Progress) -> None:
        self.placer, self.cluster, self.progress = placer, placer.cluster, progress
        self.entries: dict[Key, Entry] = {entry.pod.key: entry for entry in queue}
        self.outcomes: dict[Key, Outcome] = {}
        self.events = EventLog()
        self.failed_at: dict[Key, int] = {}
        self.replacements: list[Entry] = []
        self._ticks = 0

    def finish(self) -> list[Outcome]:
        batch = list(self.entries.values())
        while batch:
            self._try_all(batch)
            batch, self.replacements = self.replacements, []
            if not self.placer.options.no_retry:
                batch += self._worth_retrying()
            batch = in_order(batch)
        return [self.outcomes[key] for key in self.entries]

    def _try_all(self, batch: list[Entry]) -> None:
        gangs: dict[Gang, list[Entry]] = {}
        units: list[Entry | Gang] = []
        for entry in batch:
            try:
                gang = self._gang_of(entry)
            except Stop as stop:
                self._record([self.placer.stopped_by(entry, stop)])
                continue
            if gang is None or gang not in gangs:  # a gang is tried at its first pod's turn
                units.append(gang or entry)
            if gang:
                gangs.setdefault(gang, []).append(entry)
        for unit in units:
            if isinstance(unit, Entry):
                self._tick()
                self._record([self.placer.place(unit)])
            else:
                self._record(place_gang(self.placer, unit, gangs[unit], self._running_members(unit), self._tick))

    def _gang_of(self, entry: Entry) -> Gang | None:
        spec = entry.pod.shape.spec
        if entry.pod.node or not (entry.gang or "schedulingGroup" in spec or "workloadRef" in spec):
            return None
        entry.gang = entry.gang or declared_gang(self.cluster.objects, entry.pod)
        return entry.gang

    def _running_members(self, gang: Gang) -> list[int]:
        rows = []
        for shape, placed in self.cluster.by_shape.items() if gang.min_count is not None else ():
            if "schedulingGroup" in shape.spec or "workloadRef" in shape.spec:
                rows += [row for pod, row in placed.items() if self._is_member(pod, gang)]
        return rows

    def _is_member(self, pod: Pod, gang: Gang) -> bool:
        try:
            return pod.namespace == gang.namespace and declared_gang(self.cluster.objects, pod) == gang
        except Stop:
            return False

    def _record(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            pod = outcome.entry.pod
            key = (pod.namespace, pod.name)
            self.outcomes[key] = outcome
            for victim, node in outcome.victims:
                self._evicted(victim, node, pod)
            if outcome.status == "scheduled":
                self.events.add(Change.POD_ADDED, pod)
                if outcome.devices:
                    self.events.add(Change.CLAIM_ALLOCATED, pod)
            elif outcome.node is None:
                self.failed_at[key] = self.events.clock

    def _evicted(self, victim: Pod, node: str, by: Pod) -> None:
        self.events.add(Change.POD_REMOVED, victim)
        if victim.claims:
            self.events.add(Change.DEVICE_FREED, victim)
        earlier = self.entries.get(victim.key)
        if earlier is None and (victim.owner is None or victim.deleting):
            return  # nothing makes it again
        workload = workload_of(self.cluster.objects, victim)
        entry = Entry(replacement(victim), "displaced", workload, node, preempted_by=by.full_name)
        if earlier:  # placed earlier in this run, so it is still the same request
            entry = Entry(entry.pod, earlier.origin, earlier.workload, earlier.previous_node, earlier.only_on)
            entry.preempted_by = earlier.preempted_by
        elif stays_with_node(victim):
            entry.only_on = node
        self.entries[victim.key] = entry
        self.replacements.append(entry)

    def _worth_retrying(self) -> list[Entry]:
        helped = {
            key
            for key, since in self.failed_at.items()
            if self.events.could_help(self.entries[key].pod, self.outcomes[key].refusers, since)
        }
        gangs = {self.entries[key].gang for key in helped} - {None}
        again = [key for key in self.failed_at if key in helped or self.entries[key].gang in gangs]
        for key in again:
            del self.failed_at[key]
        return [self.entries[key] for key in again]

    def _tick(self) -> None:
        self._ticks += 1
        if self._ticks % _REPORT_EVERY == 1:
            done, total = len(self.outcomes), len(self.entries)
            self.progress(done / total, f"Placing pods: {done:,} of {total:,}")
