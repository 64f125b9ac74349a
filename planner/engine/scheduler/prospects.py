"""The least that preemption could cost on each node, so that only the promising nodes are tried pod by pod."""

from collections.abc import Generator, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.budgets import Allowances, Budgets
from planner.engine.scheduler.stacks import Holding, Stacks, deepest

# Makes every priority count against a node, a negative one too.
PRIORITY_OFFSET = 2**31


class Cost(NamedTuple):
    """Of one node's victims. Lower is better."""

    violations: int
    top_priority: int
    priority_sum: int
    victims: int
    age: float  # of equals, lose the least work: this is minus the top victim's start
    node: str


class Prospects:
    """Preemption spares the most important pods first. So its top victim is the first pod that, with all the less
    important ones, frees enough, and the same goes for what is then still lacking. That is worked out for all nodes
    at once. Where a budget or another plugin has a say, the sizes of the pods give only a bound.
    """

    def __init__(self, cluster: Cluster, held: Holding) -> None:
        self._cluster, self._held = cluster, held
        self._stacks: Stacks | None = None

    @cached_property
    def budgets(self) -> Budgets:
        return Budgets(self._cluster)

    def follow(self, allowances: Allowances) -> set[int]:
        """Gives the rows on which other pods are protected now."""
        rows = self.budgets.follow(allowances)
        if rows and self._stacks:
            self._stacks.budgets_changed(rows)
        return rows

    def _stacks_for(self, rows: Rows, resources: set[str], below: int) -> Stacks:
        stacks = self._stacks
        if stacks is None or stacks.below < below or not resources <= stacks.resources:
            if stacks:
                below = max(below, stacks.below)
                resources = resources | stacks.resources
            stacks = self._stacks = Stacks(self._cluster, self._held, self.budgets, below, resources)
        stacks.refresh(rows)
        return stacks

    def best_first(
        self, rows: Rows, lacking: dict[str, Column], below: int, minded: Mask
    ) -> Iterator[tuple[Cost, int]]:
        """Those of the rows where evicting pods of a priority below this could free what they lack.

        `rows` are in name order, and `lacking` and `minded` have an entry for each of them.
        """
        lacking = {name: amount for name, amount in lacking.items() if amount.max(initial=0) > 0}
        stacks = self._stacks_for(rows, set(lacking), below)
        # First the nodes that may do without breaking a budget, and then those that must break one.
        left = yield from self._in_order(stacks, rows, lacking, below, minded, violations=0)
        if self.budgets and left.any():
            unsure = np.ones(left.sum(), np.bool_)
            yield from self._in_order(stacks, rows[left], _at(lacking, left), below, unsure, violations=1)

    def _in_order(
        self, stacks: Stacks, rows: Rows, lacking: dict[str, Column], below: int, minded: Mask, violations: int
    ) -> Generator[tuple[Cost, int], None, Mask]:
        """Returns which of the rows it did not give."""
        names = self._cluster.nodes.names
        priorities = sorted(priority for priority in stacks.depths if priority < below)
        limit = max((stacks.depths[priority] for priority in priorities), default=0)
        depth = deepest(stacks.freed if violations else stacks.safely_freed, rows, lacking, limit)
        top = stacks.priority[depth, rows]
        for priority in priorities:
            tier = (top == priority).nonzero()[0]
            groups = _by_victims(stacks, rows[tier], _at(lacking, tier), depth[tier], minded[tier], priority)
            for victims, group, ages in groups:
                total = priority + (victims - 1) * priorities[0] + victims * PRIORITY_OFFSET
                for place in np.argsort(ages, kind="stable"):
                    row = group.item(place)
                    yield Cost(violations, priority, total, victims, ages.item(place), names[row]), row
        return top >= below


def _by_victims(
    stacks: Stacks, rows: Rows, lacking: dict[str, Column], depth: Rows, minded: Mask, priority: int
) -> Iterator[tuple[int, Rows, np.ndarray]]:
    """The rows in groups by the fewest victims that each could do with, and the least age of each one's top victim."""
    exact = ~minded & (depth < stacks.first_protected[rows])
    ages = -stacks.start[depth, rows]
    fewest = np.ones(len(rows), np.int64)
    if len(bounded := (~exact).nonzero()[0]):
        fewest[bounded], latest = stacks.bounds(rows[bounded], _at(lacking, bounded), priority)
        ages[bounded] = -latest
    victims = 0
    while len(rows):
        victims += 1
        lacking = {name: amount - stacks.size[name][depth, rows] for name, amount in lacking.items()}
        covered = np.all([amount <= 0 for amount in lacking.values()], axis=0)
        done = np.where(exact, covered, fewest <= victims)
        yield victims, rows[done], ages[done]
        left = ~done
        rows, exact, fewest, ages = rows[left], exact[left], fewest[left], ages[left]
        lacking = _at(lacking, left)
        depth = deepest(stacks.safely_freed, rows, lacking, int(depth.max()))


def _at(lacking: dict[str, Column], some: Mask | Rows) -> dict[str, Column]:
    return {name: amount[some] for name, amount in lacking.items()}
