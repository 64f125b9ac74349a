"""One purchase: look at the demand once, split it into parts that do not compete, and size each."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.questions.buying.needs import PodNeed
from planner.questions.buying.search import Found, Search, Subproblem, cost_of, counts_of
from planner.questions.buying.solver import Mix, NodeChoice, Program
from planner.questions.buying.trials import Owner, Trials
from planner.questions.buying.yard import NodeToCopy, PoolLimit

# With fewer pods a trial is quick, and nothing is gained by splitting.
_SPLIT_FROM = 200


class Purchase:
    def __init__(self, trials: Trials, sources: Sequence[NodeToCopy], limits: Sequence[PoolLimit] = ()) -> None:
        self.today = trials.run({}, census=True)
        self._yard = trials.yard
        self._waiting = Counter(self.today.failing.values())
        self.choices = self._choices(sources, limits)
        self.program = Program(trials.needs, self.choices, limits)
        self.none: Mix = (0,) * len(self.choices)
        takeable = {need: count for need, count in self._waiting.items() if need.takers}
        self.guess = self.program.cover(takeable, range(len(self.choices)), self.none) if takeable else self.none
        self._yard.stock(counts_of(self.choices, self.guess))

    def find(self, trials: Trials, on_paper: bool, separable: bool) -> Found:
        """`on_paper` if the pods seen with no node added are all the demand, and today's room is all there is."""
        everything = Subproblem(self._useful(range(len(self.choices))))
        parts = self._parts() if separable and len(self.today.census) >= _SPLIT_FROM else []
        if len(parts) < 2:
            return self._search(trials, everything, on_paper, self.guess)
        found = _joined([self._search(trials, part, on_paper, self.guess) for part in parts])
        if trials.run(counts_of(self.choices, found.mix)).failing.keys() <= found.hopeless:
            return found
        return self._search(trials, everything, on_paper, found.mix)  # they did affect each other

    def rank(self, found: Found) -> tuple[int, float, int]:
        """Lower is better."""
        return len(found.hopeless), cost_of(self.choices, found.mix), sum(found.mix)

    def floor(self, found: Found) -> float:
        """What the same pods cost on paper. No order or scheduler setting does better."""
        pods = Counter(need for key, (_, need) in self.today.census.items() if key not in found.hopeless)
        placeable = {need: count for need, count in pods.items() if need.takers or need.at_home}
        mix, certain = self.program.cheapest(placeable, range(len(self.choices)), []) if placeable else (None, False)
        return cost_of(self.choices, mix) if mix and certain else 0

    def _search(self, trials: Trials, part: Subproblem, on_paper: bool, start: Mix) -> Found:
        census = {key: need for key, (owner, need) in self.today.census.items() if owner not in part.others}
        own = tuple(count * (index in part.choices) for index, count in enumerate(start))
        return Search(trials, self.program, part, census if on_paper else None).best(own)

    def _choices(self, sources: Sequence[NodeToCopy], limits: Sequence[PoolLimit]) -> list[NodeChoice]:
        """A pool's zones take turns, unless some pod or limit tells them apart."""
        alike: dict[object, list[NodeToCopy]] = {}
        takers = {need.takers for need in self._waiting}
        for source in sources:
            seen = [source.node in each for each in takers] + [limit.takes.get(source.node) for limit in limits]
            alike.setdefault((source.name, source.price, source.size, *seen), []).append(source)
        return [
            NodeChoice(group[0].name, tuple(each.node for each in group), float(group[0].price or group[0].size))
            for group in alike.values()
        ]

    def _useful(self, indexes: Sequence[int]) -> list[int]:
        """Without those that take none of the pods, where it is known what those are."""
        if self.today.queued or not self.today.census:
            return list(indexes)
        takers = frozenset().union(*self._waiting_takers())
        return [index for index in indexes if not takers.isdisjoint(self.choices[index].nodes)]

    def _waiting_takers(self) -> set[frozenset[str]]:
        return {need.takers for need in (*self._waiting, *(need for _, need in self.today.census.values()))}

    def _parts(self) -> list[Subproblem]:
        needs: dict[Owner, set[PodNeed]] = {}
        for owner, need in self.today.census.values():
            needs.setdefault(owner, set()).add(need)
        by_reach: dict[bytes, tuple[Mask, set[Owner]]] = {}
        for owner, own in needs.items():
            if masks := [need.reach for need in own if len(need.reach)]:
                reach = np.logical_or.reduce(masks)
                by_reach.setdefault(reach.tobytes(), (reach, set()))[1].add(owner)
        groups: list[tuple[Mask, set[Owner]]] = []
        for reach, owners in by_reach.values():
            for other in [group for group in groups if (group[0] & reach).any()]:
                reach, owners = reach | other[0], owners | other[1]
                groups = [group for group in groups if group is not other]
            groups.append((reach, owners))
        everyone = frozenset().union(*(owners for _, owners in groups))
        parts = []
        for _, owners in groups:
            takers = {node for owner in owners for need in needs[owner] for node in need.takers}
            choices = [index for index, choice in enumerate(self.choices) if not takers.isdisjoint(choice.nodes)]
            parts.append(Subproblem(choices, everyone - owners))
        shared = Counter(index for part in parts for index in part.choices)
        return [] if self.program.limits or max(shared.values(), default=0) > 1 else parts


def _joined(parts: list[Found]) -> Found:
    def total(mixes: list[Mix]) -> Mix:
        return tuple(map(sum, zip(*mixes, strict=True)))

    leasts = [part.least for part in parts if part.least]
    buying = [part for part in parts if any(part.mix)]
    return Found(
        mix=total([part.mix for part in parts]),
        hopeless=frozenset().union(*(part.hopeless for part in parts)),
        least=total(leasts) if len(leasts) == len(parts) else None,
        one_fewer={index: count for part in parts for index, count in part.one_fewer.items()},
        alone=buying[0].alone if len(buying) == 1 else {},
        endless=any(part.endless for part in parts),
    )
