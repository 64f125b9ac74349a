"""The least that preemption could cost on each node, so that only the promising nodes are tried pod by pod."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import LARGEST, Column, Rows
from planner.engine.cluster.state import Cluster
from planner.kube.pods import Pod

# Makes every priority count against a node, a negative one too.
PRIORITY_OFFSET = 2**31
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


class _Tiers:
    """For each priority and node, the total and the largest of one figure of the pods."""

    def __init__(self, cluster: Cluster, resource: str | None, held: Holding) -> None:
        """Without a resource, the figure is the pod's start, and only its largest means anything."""
        self._cluster, self._resource, self._held = cluster, resource, held
        self._stale, self._seen = cluster.nodes.all(), len(cluster.touched)
        self.total: defaultdict[int, Column] = defaultdict(cluster.nodes.zeros)
        self.most: defaultdict[int, np.ndarray] = defaultdict(
            cluster.nodes.zeros if resource else lambda: np.zeros(cluster.nodes.size)
        )

    def refresh(self, rows: Rows) -> "_Tiers":
        cluster, resource = self._cluster, self._resource
        self._stale[cluster.touched[self._seen :].tolist()], self._seen = True, len(cluster.touched)
        stale = rows[self._stale[rows]]
        self._stale[stale] = False
        for column in (*self.total.values(), *self.most.values()):
            column[stale] = 0
        for row in stale.tolist():
            figures: defaultdict[int, list[float]] = defaultdict(list)
            for pod in cluster.pods_on[row].values():
                figure = self._held(pod, resource) if resource else started(pod)
                figures[pod.shape.priority].append(figure)
            for priority, found in figures.items():
                self.most[priority][row] = min(max(found), LARGEST) if resource else max(found)
                self.total[priority][row] = min(sum(found), LARGEST) if resource else len(found)
        return self


class Prospects:
    def __init__(self, cluster: Cluster, held: Holding) -> None:
        self._cluster, self._held = cluster, held
        self._tiers: dict[str | None, _Tiers] = {}

    def _of(self, resource: str | None, rows: Rows) -> _Tiers:
        if resource not in self._tiers:
            self._tiers[resource] = _Tiers(self._cluster, resource, self._held)
        return self._tiers[resource].refresh(rows)

    def best_first(self, rows: Rows, lacking: dict[str, Column], below: int) -> Iterator[tuple[Cost, int]]:
        """Those of the rows where evicting pods of a priority below this could free what they lack.

        `rows` are in name order, and `lacking` has an entry for each of them.
        """
        lacking = {resource: amount for resource, amount in lacking.items() if (amount > 0).any()}
        pods, tables = self._of(None, rows), {resource: self._of(resource, rows) for resource in lacking}
        priorities = sorted(priority for priority in pods.total if priority < below)
        left, largest = dict(lacking), {resource: np.ones(len(rows), np.int64) for resource in lacking}
        undecided, names = np.ones(len(rows), np.bool_), self._cluster.nodes.names
        for priority in priorities:
            # The nodes on which the top victim has at least this priority, and perhaps no more.
            enough, fewest = undecided & (pods.total[priority][rows] > 0), np.ones(len(rows), np.int64)
            for resource, table in tables.items():
                left[resource] = np.maximum(left[resource] - table.total[priority][rows], 0)
                largest[resource] = np.maximum(largest[resource], table.most[priority][rows])
                enough &= left[resource] == 0
                fewest = np.maximum(fewest, -(-lacking[resource] // largest[resource]))
            undecided &= ~enough
            while enough.any():
                victims = int(fewest[enough].min())
                group = rows[enough & (fewest == victims)]
                enough &= fewest != victims
                total = priority + (victims - 1) * priorities[0] + victims * PRIORITY_OFFSET
                ages = -pods.most[priority][group]
                for place in np.argsort(ages, kind="stable"):
                    row = group.item(place)
                    yield Cost(0, priority, total, victims, ages.item(place), names[row]), row
