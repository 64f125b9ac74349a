"""The least that preemption could cost on each node, so that only the promising nodes are tried pod by pod."""

import math
from collections.abc import Callable, Generator, Iterator
from datetime import datetime
from functools import cached_property
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.budgets import Budgets
from planner.kube.pods import Pod

# Makes every priority count against a node, a negative one too.
PRIORITY_OFFSET = 2**31
_BEYOND = 2**62  # any priority, and any amount
Holding = Callable[[Pod, str], int]  # how much of a resource a placed pod takes


class Cost(NamedTuple):
    """Of one node's victims. Lower is better."""

    violations: int
    top_priority: int
    priority_sum: int
    victims: int
    age: float  # of equals, lose the least work: this is minus the top victim's start
    node: str


def started(pod: Pod) -> float:
    """A pod that has not started counts as the latest."""
    try:
        return datetime.fromisoformat(pod.status["startTime"]).timestamp() if "startTime" in pod.status else math.inf
    except (TypeError, ValueError, OverflowError):
        return math.inf


def importance(pod: Pod) -> tuple[int, float, str, str]:
    """The most important pod sorts first."""
    return (-pod.shape.priority, started(pod), pod.namespace, pod.name)


class _Stacks:
    """Each node's pods below some priority, the least important first. Tables are indexed by depth, then by row."""

    def __init__(
        self, cluster: Cluster, held: Holding, budgets: Budgets, below: int, resources: set[str], safely: bool
    ) -> None:
        """With `safely`, a pod whose budget allows nothing is left out."""
        self._safely = safely
        self._cluster, self._held, self._budgets = cluster, held, budgets
        self.below, self.resources = below, resources
        self._stale = cluster.nodes.all()
        self._seen = len(cluster.touched)
        self.depths: dict[int, int] = {}  # how far down each priority reaches on any node
        self.first_protected = cluster.nodes.zeros()  # the depth of the first pod that a budget may protect
        self._allot(8)

    def _allot(self, depth: int) -> None:
        shape = (depth, self._cluster.nodes.size)
        self.priority = np.zeros(shape, np.int64)
        self.start = np.zeros(shape)
        self.latest = np.zeros(shape)  # start, among the pods of the same priority
        self.freed = {name: np.zeros(shape, np.int64) for name in self.resources}  # by this pod and those before it
        self.largest = {name: np.zeros(shape, np.int64) for name in self.resources}  # pod, of this priority or less
        self._stale[:] = True

    def refresh(self, rows: Rows) -> None:
        cluster = self._cluster
        self._stale[cluster.touched[self._seen :].tolist()] = True
        self._seen = len(cluster.touched)
        stale = rows[self._stale[rows]].tolist()
        stacks = [[pod for pod in cluster.pods_on[row].values() if pod.shape.priority < self.below] for row in stale]
        if (depth := max(map(len, stacks), default=0)) >= len(self.priority):
            self._allot(depth + depth // 2)
            self.refresh(rows)
            return
        for row, pods in zip(stale, stacks, strict=True):
            self._read(row, pods)

    def _read(self, row: int, pods: list[Pod]) -> None:
        self._stale[row] = False
        pods.sort(key=importance)
        protected = self._budgets.protecting(pods)
        if self._safely and True in protected:
            kept = [not (may and self._budgets.bars(pod)) for pod, may in zip(pods, protected, strict=True)]
            pods, protected = list(compress(pods, kept)), list(compress(protected, kept))
        protected.reverse()
        self.first_protected[row] = protected.index(True) if True in protected else _BEYOND
        pods.reverse()
        depth = len(pods)
        priorities = [pod.shape.priority for pod in pods]
        starts = list(map(started, pods))
        ends = {priority: place + 1 for place, priority in enumerate(priorities)}
        for priority, end in ends.items():
            self.depths[priority] = max(self.depths.get(priority, 0), end)
        self.priority[:depth, row], self.priority[depth:, row] = priorities, _BEYOND
        self.start[:depth, row] = starts
        self.latest[:depth, row] = [starts[priorities.index(priority)] for priority in priorities]
        for name in self.resources:
            sizes = [min(self._held(pod, name), _BEYOND // depth) for pod in pods]
            self.freed[name][:depth, row] = list(accumulate(sizes))
            self.freed[name][depth:, row] = _BEYOND
            largest = list(accumulate(sizes, max))
            self.largest[name][:depth, row] = [largest[ends[priority] - 1] for priority in priorities]

    def deepest(self, rows: Rows, lacking: dict[str, Column], limit: int) -> Rows:
        """On each node, the depth of the last pod that must go; `limit` where the pods above that free too little."""
        depth = np.zeros(len(rows), np.intp)
        for name, amount in lacking.items():
            too_little = self.freed[name][:limit].take(rows, axis=1) < amount
            np.maximum(depth, too_little.sum(axis=0, dtype=np.int16), out=depth)
        return depth

    def without(self, rows: Rows, lacking: dict[str, Column], depth: Rows) -> dict[str, Column]:
        """What each node still lacks once its pod at that depth has gone."""
        return {
            name: amount - self.freed[name][depth, rows] + self.freed[name][depth - 1, rows] * (depth > 0)
            for name, amount in lacking.items()
        }


class Prospects:
    """Preemption spares the most important pods first. So its top victim is the first pod that, with all the less
    important ones, frees enough, and the same goes for what is then still lacking. That is worked out for all nodes
    at once. Where a budget or another plugin has a say, the sizes of the pods give only a bound.
    """

    def __init__(self, cluster: Cluster, held: Holding) -> None:
        self._cluster, self._held = cluster, held
        self._stacks: dict[bool, _Stacks] = {}

    @cached_property
    def budgets(self) -> Budgets:
        return Budgets(self._cluster)

    def _stacks_for(self, rows: Rows, resources: set[str], below: int, safely: bool) -> _Stacks:
        stacks = self._stacks.get(safely)
        if stacks is None or stacks.below < below or not resources <= stacks.resources:
            if stacks:
                below = max(below, stacks.below)
                resources = resources | stacks.resources
            stacks = self._stacks[safely] = _Stacks(self._cluster, self._held, self.budgets, below, resources, safely)
        stacks.refresh(rows)
        return stacks

    def best_first(
        self, rows: Rows, lacking: dict[str, Column], below: int, minded: Mask
    ) -> Iterator[tuple[Cost, int]]:
        """Those of the rows where evicting pods of a priority below this could free what they lack.

        `rows` are in name order, and `lacking` and `minded` have an entry for each of them.
        """
        lacking = {name: amount for name, amount in lacking.items() if (amount > 0).any()}
        # First the nodes that may do without breaking a budget, and then those that must break one.
        left = yield from self._in_order(rows, lacking, below, minded, violations=0)
        if self.budgets and left.any():
            lacking = {name: amount[left] for name, amount in lacking.items()}
            unsure = np.ones(left.sum(), np.bool_)
            yield from self._in_order(rows[left], lacking, below, unsure, violations=1)

    def _in_order(
        self, rows: Rows, lacking: dict[str, Column], below: int, minded: Mask, violations: int
    ) -> Generator[tuple[Cost, int], None, Mask]:
        """Returns which of the rows it did not give."""
        stacks = self._stacks_for(rows, set(lacking), below, safely=not violations)
        names = self._cluster.nodes.names
        priorities = sorted(priority for priority in stacks.depths if priority < below)
        limit = max((stacks.depths[priority] for priority in priorities), default=0)
        depth = stacks.deepest(rows, lacking, limit)
        top = stacks.priority[depth, rows]
        for priority in priorities:
            tier = (top == priority).nonzero()[0]
            own = {name: amount[tier] for name, amount in lacking.items()}
            for victims, group, ages in _by_victims(stacks, rows[tier], own, depth[tier], minded[tier]):
                total = priority + (victims - 1) * priorities[0] + victims * PRIORITY_OFFSET
                for place in np.argsort(ages, kind="stable"):
                    row = group.item(place)
                    yield Cost(violations, priority, total, victims, ages.item(place), names[row]), row
        return top >= below


def _by_victims(
    stacks: _Stacks, rows: Rows, lacking: dict[str, Column], depth: Rows, minded: Mask
) -> Iterator[tuple[int, Rows, np.ndarray]]:
    """The rows in groups by the fewest victims that each could do with, and the least age of each one's top victim."""
    exact = ~minded & (depth < stacks.first_protected[rows])
    ages = -np.where(exact, stacks.start[depth, rows], stacks.latest[depth, rows])
    bounded = (~exact).nonzero()[0]
    fewest = np.ones(len(rows), np.int64)
    for name, amount in lacking.items():
        largest = np.maximum(stacks.largest[name][depth[bounded], rows[bounded]], 1)
        fewest[bounded] = np.maximum(fewest[bounded], -(-amount[bounded] // largest))
    victims = 0
    while len(rows):
        victims += 1
        lacking = stacks.without(rows, lacking, depth)
        covered = np.all([amount <= 0 for amount in lacking.values()], axis=0)
        done = np.where(exact, covered, fewest <= victims)
        yield victims, rows[done], ages[done]
        left = ~done
        rows = rows[left]
        exact = exact[left]
        fewest = fewest[left]
        ages = ages[left]
        lacking = {name: amount[left] for name, amount in lacking.items()}
        depth = stacks.deepest(rows, lacking, int(depth.max()))
