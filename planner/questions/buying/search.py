"""Find the cheapest mix of nodes with which the pods fit. The solver proposes, and a simulation decides."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from planner.kube.objects import Key
from planner.questions.buying.needs import PodNeed
from planner.questions.buying.solver import Mix, NodeChoice, Program
from planner.questions.buying.trials import Owner, Trial, Trials

# With what is kept in stock, this stays below the most that a draft may add.
MOST_NODES = 5_000
_MOST_COMPARED_ALONE = 8
# Once the budget is spent twice over, a count is narrowed down only to within this part of itself.
_CLOSE_ENOUGH = 50


class Subproblem(NamedTuple):
    """Pods that compete for no node with the others, so that they are sized apart."""

    choices: list[int]
    others: frozenset[Owner] = frozenset()


class Found(NamedTuple):
    mix: Mix
    hopeless: frozenset[Key]  # the pods that no number of these nodes places
    least: Mix | None  # the cheapest that is not ruled out; None if that is unknown
    one_fewer: dict[int, int]  # by choice: how many more pods fail
    alone: dict[int, int]  # by choice: how many would do with no other
    endless: bool = False  # it stopped at the most nodes that are tried


def counts_of(choices: Sequence[NodeChoice], mix: Mix) -> dict[str, int]:
    """By the node that is copied."""
    return {
        node: (count + len(choice.nodes) - 1 - position) // len(choice.nodes)
        for choice, count in zip(choices, mix, strict=True)
        for position, node in enumerate(choice.nodes)
    }


def cost_of(choices: Sequence[NodeChoice], mix: Mix) -> float:
    return float(f"{sum(count * choice.weight for choice, count in zip(choices, mix, strict=True)):.12g}")


class Search:
    """It assumes that more nodes never hurt, but what it gives, and one node fewer, are simulated."""

    def __init__(self, trials: Trials, program: Program, part: Subproblem, census: dict[Key, PodNeed] | None) -> None:
        """`census` has the part's pods, unless room on paper proves nothing about this demand."""
        self.trials = trials
        self.program = program
        self.part = part
        self.census = census
        self.choices, self.meter = program.choices, trials.meter
        self.none: Mix = (0,) * len(self.choices)
        self.hopeless: frozenset[Key] = frozenset()
        self._tried: dict[Mix, Trial] = {}

    def best(self, start: Mix) -> Found:
        plenty = self._grown(start, self.part.choices)
        self.hopeless = frozenset(self._run(plenty).failing)
        best = self._trimmed(plenty)
        alone = self._alone(best) if any(best) else dict.fromkeys(self.part.choices, self.none)
        # Of equally cheap mixes the first is kept, and one kind of node is simpler to buy than two.
        best = min([*alone.values(), best], key=self._rank)
        best, least = self._cheapest(best)
        best, one_fewer = self._confirmed(best if self._works(best) else plenty)
        counts = {index: mix[index] for index, mix in alone.items()}
        endless = bool(self.hopeless) and sum(plenty) >= MOST_NODES
        return Found(best, self.hopeless, least, one_fewer, counts, endless)

    def _run(self, mix: Mix) -> Trial:
        self._tried[mix] = self.trials.run(counts_of(self.choices, mix), self.part.others)
        return self._tried[mix]

    def _rank(self, mix: Mix) -> tuple[float, int]:
        return cost_of(self.choices, mix), sum(mix)

    def _works(self, mix: Mix) -> bool:
        return self._run(mix).failing.keys() <= self.hopeless

    def _short(self) -> list[Mix]:
        return [mix for mix, trial in self._tried.items() if not trial.failing.keys() <= self.hopeless]

    def _ruled_out(self, mix: Mix) -> bool:
        too_cheap = self._floor and cost_of(self.choices, mix) < cost_of(self.choices, self._floor)
        return bool(too_cheap) or any(all(map(int.__ge__, short, mix)) for short in self._short())

    @cached_property
    def _pods(self) -> Counter[PodNeed]:
        placeable = (need for key, need in (self.census or {}).items() if key not in self.hopeless)
        return Counter(need for need in placeable if need.takers or need.at_home)

    @cached_property
    def _floor(self) -> Mix | None:
        mix, certain = self.program.cheapest(self._pods, self.part.choices, []) if self._pods else (None, False)
        return mix if certain else None

    def _grown(self, mix: Mix, allowed: Sequence[int]) -> Mix:
        """Add nodes until every pod fits, or more would stand empty or pass a limit."""
        boost, before = 1.0, 0
        while (trial := self._run(mix)).failing:
            busy = [index for index in allowed if not trial.ample.issuperset(self.choices[index].nodes)]
            nodes = {node for index in busy for node in self.choices[index].nodes}
            pods = Counter(need for need in trial.failing.values() if not nodes.isdisjoint(need.takers))
            if before:  # the scheduler packs less tightly than the solver, by about as much as it just did
                boost *= min(before / (before - pods.total()), 3) if pods.total() < before else 2
            before = pods.total()
            more = [math.ceil(count * boost) for count in self.program.cover(pods, busy, mix)] if pods else []
            if not any(more) and (trial.queued or any(need.at_home for need in trial.failing.values())):
                # New nodes may draw other pods away from the ones that these need.
                more = [max(trial.largest_gang, mix[index] // 2) * (index in busy) for index in range(len(mix))]
            if (larger := self._within_limits(mix, more)) == mix:
                break
            mix = larger
        return mix

    def _within_limits(self, mix: Mix, more: Sequence[int]) -> Mix:
        for index, count in enumerate(more):
            mix = _with(mix, index, mix[index] + min(count, self._may_add(mix, index)))
        return mix

    def _may_add(self, mix: Mix, index: int) -> int:
        most = MOST_NODES - sum(mix)
        for limit in self.program.limits:
            takes = [limit.takes.get(choice.nodes[0], 0) for choice in self.choices]
            if takes[index]:
                most = min(most, (limit.left - sum(map(int.__mul__, takes, mix))) // takes[index])
        return max(most, 0)

    def _trimmed(self, mix: Mix) -> Mix:
        """Lower each count of a mix that works as far as it goes, the dearest first."""
        used = tuple(sum(self._run(mix).used[node] for node in choice.nodes) for choice in self.choices)
        mix = used if not self._ruled_out(used) and self._works(used) else mix
        for index in sorted(self.part.choices, key=lambda index: -self.choices[index].weight):
            enough, step = mix[index], 1
            short = next((n for n in range(enough - 1, -1, -1) if self._ruled_out(_with(mix, index, n))), -1)
            while enough - short > (max(enough // _CLOSE_ENOUGH, 1) if self.meter.overspent else 1):
                # With nothing known below, the answer is usually near the top.
                count = max(enough - step, (short + enough) // 2) if short < 0 else (short + enough) // 2
                if self._works(_with(mix, index, count)):
                    enough, step = count, step * 2
                else:
                    short = count
            mix = _with(mix, index, enough)
        return mix

    def _alone(self, best: Mix) -> dict[int, Mix]:
        if len(self.part.choices) == 1:
            return {self.part.choices[0]: best}
        found: dict[int, Mix] = {}
        waiting = [need for key, need in self._run(self.none).failing.items() if key not in self.hopeless]
        if len(self.part.choices) > _MOST_COMPARED_ALONE:
            return found
        for index in self.part.choices:
            nodes = self.choices[index].nodes
            if all(need.at_home or not need.takers or not need.takers.isdisjoint(nodes) for need in waiting):
                mix = best if best[index] == sum(best) else self._grown(self.none, [index])
                if self._works(mix):
                    found[index] = self._trimmed(mix)
        return found

    def _cheapest(self, best: Mix) -> tuple[Mix, Mix | None]:
        """Try the cheapest mix that nothing has ruled out, until that is the best one or the budget is spent."""
        if len(self.part.choices) <= 1 or not any(best):
            exact = not any(best) or self._ruled_out(tuple(max(count - 1, 0) for count in best))
            return best, best if exact else self._floor
        # With many nodes the mixes between the bound and the best are countless, and other work gains more.
        until = self.meter.work + self.meter.budget // (8 if sum(best) >= _CLOSE_ENOUGH else 2)
        while True:
            self.meter.work += 60 + len(self._pods) // 4
            least, certain = self.program.cheapest(self._pods, self.part.choices, list(_maximal(self._short())))
            if least is None or self._rank(least)[0] >= self._rank(best)[0]:
                return best, best if certain else self._floor
            if self.meter.spent or self.meter.work >= until:
                return best, least if certain else self._floor
            # If the most that is still cheaper fails, so does everything below it.
            if self._works(most := self._padded(least, cost_of(self.choices, best))):
                best = self._trimmed(most)

    def _padded(self, mix: Mix, below: float) -> Mix:
        for index in sorted(self.part.choices, key=lambda index: (not mix[index], -self.choices[index].weight)):
            spare = (below - cost_of(self.choices, mix)) / self.choices[index].weight
            mix = _with(mix, index, mix[index] + min(max(math.ceil(spare - 1e-7) - 1, 0), self._may_add(mix, index)))
        return mix

    def _confirmed(self, mix: Mix) -> tuple[Mix, dict[int, int]]:
        """A scheduler can do worse with more nodes, so one fewer of each is simulated and not inferred."""
        fewer: dict[int, int] = {}
        for index in self.part.choices:
            if not mix[index]:
                continue
            less = _with(mix, index, mix[index] - 1)
            if self.meter.overspent and less not in self._tried and mix[index] >= _CLOSE_ENOUGH:
                continue
            if self._works(less):
                return self._confirmed(less)
            fewer[index] = len(self._run(less).failing.keys() - self.hopeless)
        return mix, fewer


def _with(mix: Mix, index: int, count: int) -> Mix:
    return (*mix[:index], count, *mix[index + 1 :])


def _maximal(mixes: list[Mix]) -> Iterator[Mix]:
    return (mix for mix in mixes if not any(other != mix and all(map(int.__ge__, other, mix)) for other in mixes))
