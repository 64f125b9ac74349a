"""Simulate the demand with some nodes added, and undo it."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from typing import NamedTuple

from planner.engine.events import NodeAdded
from planner.engine.outcome import Outcome
from planner.engine.results import Progress
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.kube.objects import Key
from planner.questions.buying.needs import NOTHING_HELPS, Needs, PodNeed
from planner.questions.buying.yard import Copies, Yard
from planner.questions.queued_sizing import waiting_in_line

Owner = tuple[str, str]  # a namespace, and a workload or a bare pod
# Given the nodes to bring up and the owners whose pods it may leave out, it gives each settled simulation that has to
# work, with the outcomes that count in it. It undoes them as it goes on.
Attempt = Callable[[Copies, frozenset[Owner]], Generator[tuple[Simulation, list[Outcome]], None, None]]


def owner_key(entry: Entry) -> Owner:
    return entry.pod.namespace, entry.workload or entry.pod.name


class Trial(NamedTuple):
    failing: dict[Key, PodNeed]
    used: Counter[str]  # added nodes that got a pod, by the node that they copy
    ample: set[str]  # the nodes of which more copies would only stand empty
    largest_gang: int  # among the failing pods
    queued: bool  # whether a job waits in Kueue, which may be for nodes
    census: dict[Key, tuple[Owner, PodNeed]]  # every pod, where that was asked for


class Meter:
    """Work is counted in pods placed, so that where a search stops does not depend on the machine."""

    def __init__(self, budget: int, progress: Progress) -> None:
        self.budget, self._progress = budget, progress
        self.work = self.trials = 0
        self.doing = ""

    @property
    def spent(self) -> bool:
        return self.work >= self.budget

    @property
    def overspent(self) -> bool:
        return self.work >= 2 * self.budget

    def report(self, *_: object) -> None:
        # Half way when the budget is spent: what has begun by then is still finished.
        self._progress(self.work / (self.work + self.budget), self.doing)


class Trials:
    def __init__(self, yard: Yard, needs: Needs, meter: Meter, attempt: Attempt) -> None:
        self.yard = yard
        self.needs = needs
        self.meter = meter
        self.attempt = attempt
        self._done: dict[tuple[frozenset[tuple[str, int]], frozenset[Owner]], Trial] = {}

    def run(self, counts: Mapping[str, int], others: frozenset[Owner] = frozenset(), census: bool = False) -> Trial:
        """The pods of `others` do not count."""
        key = (frozenset(item for item in counts.items() if item[1]), others)
        if key not in self._done:
            self.meter.trials += 1
            self.meter.doing = f"Simulation {self.meter.trials:,}: with {sum(counts.values()):,} more nodes"
            self.meter.report()
            self._done[key] = self._read(self.yard.copies(counts), others, census)
        return self._done[key]

    def _read(self, copies: Copies, others: frozenset[Owner], census: bool) -> Trial:
        trial = Trial({}, Counter(), set(), 1, False, {})
        hosts = set[str | None]()
        with closing(self.attempt(copies, others)) as attempts:
            for sim, outcomes in attempts:
                self.meter.work += len(outcomes) + 60
                # A pod that comes with a node is no reason to add another.
                added = {event.name for event in sim.happened(NodeAdded)}
                outcomes = [o for o in outcomes if o.entry.only_on not in added and owner_key(o.entry) not in others]
                failed = [outcome for outcome in outcomes if not outcome.placed or outcome.stuck]
                hosts.update(outcome.node for outcome in outcomes if outcome.placed)
                if census and not trial.census and failed:
                    for each, need in zip(outcomes, self.needs.read(sim, outcomes, outcomes), strict=True):
                        trial.census[each.entry.pod.key] = (owner_key(each.entry), need)
                trial.failing.update(
                    zip((o.entry.pod.key for o in failed), self.needs.read(sim, failed, outcomes), strict=True)
                )
                in_line = waiting_in_line(sim)
                trial.failing.update((key, NOTHING_HELPS) for keys in in_line.values() for key in keys)
                gangs = Counter(outcome.entry.gang for outcome in failed if outcome.entry.gang)
                largest = max([trial.largest_gang, *gangs.values(), *(job.pods for job in in_line)])
                trial = trial._replace(largest_gang=largest, queued=trial.queued or bool(in_line))
        trial.used.update({node: len(hosts.intersection(names)) for node, names in copies.items()})
        for node, names in copies.items():
            if self.yard.has_no_use_for_more(node, [name for name in names if name not in hosts], trial.largest_gang):
                trial.ample.add(node)
        return trial
