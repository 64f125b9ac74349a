"""Size a cluster for a draft: as it is written, and then in the other ways that a user could apply it."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from planner.engine.controllers import controller_for
from planner.engine.drafts.playing import Play
from planner.engine.events import EvictionRefused, Notice, Rolled
from planner.engine.outcome import Outcome
from planner.engine.results import Answer, Progress
from planner.engine.simulation.placer import Placer
from planner.engine.simulation.state import Simulation
from planner.engine.steps.add_nodes import bring_up
from planner.questions.buying.needs import Needs
from planner.questions.buying.orders import Arrangement, arrangements
from planner.questions.buying.pools import AutoscaledPool
from planner.questions.buying.purchase import Purchase
from planner.questions.buying.scale_up import doubt_waiting_pods
from planner.questions.buying.search import Found, counts_of
from planner.questions.buying.trials import Meter, Owner, Trials, owner_key
from planner.questions.buying.yard import Copies, NodeToCopy, PoolLimit, Yard
from planner.questions.simulate import played_out
from planner.render.verdict import undetermined

# In pods placed. Past it the search winds up, and the answer says so.
_BUDGET = 20_000


class Sized(NamedTuple):
    found: Found
    arrangement: Arrangement
    as_written: Found
    exhaustive: bool  # whether no other arrangement is left that could do better
    on_paper: bool  # whether the solver's bound holds for this demand


class Sizing:
    def __init__(
        self, play: Play, sources: Sequence[NodeToCopy], yard: Yard, preempt: bool, progress: Progress
    ) -> None:
        """`play` has not begun. Each trial plays its draft afresh."""
        self.play, self.sources, self.preempt = play, sources, preempt
        self.yard = yard
        self.needs = Needs(self.yard.probes)
        self.meter = Meter(_BUDGET, progress)
        self._placers: dict[bool, list[Placer]] = {False: [], True: []}  # by whether they pack
        self.quotas: dict[str, int] = {}  # the pods that each ResourceQuota stops, once there is an answer
        self.doubts: list[str] = []  # and the drafted objects whose pods are unknown
        self._on_paper = self._separable = False
        self._written = Arrangement(play.sim.written, [])
        self._as_written = self._trials(self._written)

    def purchase(self, limits: Sequence[PoolLimit] = ()) -> Purchase:
        return Purchase(self._as_written, self.sources, limits)

    def best(self, purchase: Purchase, rearrange: bool) -> Sized:
        found = purchase.find(self._as_written, self._on_paper, self._separable)
        best = Sized(found, self._written, found, True, self._on_paper)
        helpable = any(purchase.today.failing[key].at_home for key in found.hopeless & purchase.today.failing.keys())
        others = arrangements(self.play, purchase.today) if rearrange and (any(found.mix) or helpable) else ()
        floor = purchase.floor(found) if others and self._on_paper and not helpable else 0
        for number, arrangement in enumerate(others):
            if purchase.rank(best.found)[1] <= floor and not helpable:
                break
            if self.meter.overspent or (self.meter.spent and number):
                return best._replace(exhaustive=False)
            other = purchase.find(self._trials(arrangement), self._on_paper, self._separable)
            if self._rank(purchase, other) < self._rank(purchase, best.found):
                best = best._replace(found=other, arrangement=arrangement)
        return best

    def _rank(self, purchase: Purchase, found: Found) -> tuple[int, int, float, int]:
        """Placing the draft counts before placing what was pending."""
        return sum(key not in self.play.sim.world.snapshot.pods for key in found.hopeless), *purchase.rank(found)

    def answer(self, purchase: Purchase, sized: Sized, pools: list[AutoscaledPool]) -> Answer:
        """Simulate the purchase in full, with a scheduler that remembers nothing of the search."""
        copies = self.yard.copies(counts_of(purchase.choices, sized.found.mix))
        self.meter.doing = "Checking the answer"
        for placers in self._placers.values():
            placers.clear()
        with self._played(sized.arrangement, copies, frozenset(), []) as play:
            play.sim.events += [event for event in self.play.sim.happened(Notice) if event.code == "warning"]
            answer = played_out(play, lambda: doubt_waiting_pods(play.sim, pools))
            stopped = (o.entry for o in play.sim.outcomes if not o.placed and not o.entry.arrives)
            self.quotas = dict(Counter(entry.over_quota for entry in stopped if entry.over_quota))
            self.doubts = undetermined(play.sim)
            return answer

    @contextmanager
    def _played(
        self, arrangement: Arrangement, copies: Copies, others: frozenset[Owner], placers: list[Placer]
    ) -> Iterator[Play]:
        outer = self.play.sim
        with outer.journal.fork():
            sim = Simulation(outer.world, outer.options, self.meter.report, controller_for)
            sim.placers, sim.preempting = placers, self.preempt
            if placers and placers[-1].layout is not sim.cluster.layout:
                placers.clear()
            left_out = [e for e in sim.queue.entries.values() if owner_key(e) in others] if others else []
            for entry in left_out:
                sim.queue.drop(entry.pod)
            yield Play(sim, arrangement.draft, prepared=lambda: bring_up(sim, copies))

    def _trials(self, arrangement: Arrangement) -> Trials:
        def attempt(
            copies: Copies, others: frozenset[Owner]
        ) -> Generator[tuple[Simulation, list[Outcome]], None, None]:
            with self._played(arrangement, copies, others, self._placers[arrangement.packing]) as play:
                sim = play.sim
                sim.explaining = False
                play.run()
                if not copies and arrangement is self._written and not others:
                    # While a rollout or a drain waits, its later pods and the room that it frees are unseen.
                    rolling = any(tally.old for tally in {e.workload: e.tally for e in sim.happened(Rolled)}.values())
                    self._on_paper = not (rolling or sim.happened(EvictionRefused) or self.preempt or sim.gate.queueing)
                    self._separable = self._on_paper and not play.disrupts
                yield sim, [*sim.outcomes, *play.try_unused_claims()]

        return Trials(self.yard, self.needs, self.meter, attempt)
