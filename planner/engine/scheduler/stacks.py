"""Each node's pods in the order that preemption would evict them, as tables over all nodes."""

import math
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache

import numpy as np

from planner.engine.cluster.nodes import LARGEST, Column, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.budgets import Budgets
from planner.kube.pods import Pod

Holding = Callable[[Pod, str], int]  # how much of a resource a placed pod takes
Table = np.ndarray  # indexed by depth, then by row
_BEYOND = 2**62  # any priority


def started(pod: Pod) -> float:
    """A pod that has not started counts as the latest."""
    return _timestamp(pod.status["startTime"]) if "startTime" in pod.status else math.inf


@lru_cache(maxsize=4096)
def _timestamp(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (TypeError, ValueError, OverflowError):
        return math.inf


def importance(pod: Pod) -> tuple[int, float, str, str]:
    """The most important pod sorts first."""
    return (-pod.shape.priority, started(pod), pod.namespace, pod.name)


class Stacks:
    """The pods below some priority, the least important first. Below a node's last pod is one that none outranks."""

    def __init__(self, cluster: Cluster, held: Holding, budgets: Budgets, below: int, resources: set[str]) -> None:
        self._cluster, self._held, self._budgets = cluster, held, budgets
        self.below, self.resources = below, resources
        self._seen = len(cluster.touched)
        self._unread = cluster.nodes.all()  # whose pods have changed
        self._unsummed = cluster.nodes.none()  # where a budget allows another number
        self.depths: dict[int, int] = {}  # how far down each priority reaches on any node
        self.first_protected = cluster.nodes.zeros()  # the depth of the first that a budget may protect, and not bar
        self._allot(8)

    def _allot(self, depth: int) -> None:
        def table() -> Table:
            return np.zeros((depth, self._cluster.nodes.size), np.int64)

        self.priority, self._budget, self._rank = table(), table(), table()
        self.start = table().astype(np.float64)
        self.size = {name: table() for name in self.resources}
        # What a pod and those above it free: all of them, and without those whose budget allows nothing.
        self.freed = {name: table() for name in self.resources}
        self.safely_freed = {name: table() for name in self.resources}
        self._unread[:] = True

    def budgets_changed(self, rows: Iterable[int]) -> None:
        self._unsummed[list(rows)] = True

    def refresh(self, rows: Rows) -> None:
        cluster = self._cluster
        self._unread[cluster.touched[self._seen :].tolist()] = True
        self._seen = len(cluster.touched)
        unread = rows[self._unread[rows]]
        nodes = (cluster.pods_on[row].values() for row in unread.tolist())
        stacks = [[pod for pod in pods if pod.shape.priority < self.below] for pods in nodes]
        if (depth := max(map(len, stacks), default=0)) >= len(self.priority):
            self._allot(depth + depth // 2)
            self.refresh(rows)
            return
        if stacks:
            self._read(unread, stacks)
        if len(unsummed := rows[self._unsummed[rows]]):
            self._sum(unsummed)

    def _read(self, rows: Rows, stacks: list[list[Pod]]) -> None:
        depths: list[int] = []
        pods: list[Pod] = []
        places: list[tuple[int, int]] = []
        for stack in stacks:
            stack.sort(key=importance)
            depths += range(len(stack) - 1, -1, -1)
            pods += stack
            places += self._budgets.places(stack)
        cells = np.array(depths, np.intp), rows.repeat(list(map(len, stacks)))
        priorities = [pod.shape.priority for pod in pods]
        for priority, depth in set(zip(priorities, depths, strict=True)):
            self.depths[priority] = max(self.depths.get(priority, 0), depth + 1)

        def fill(table: Table, values: list[int] | list[float], elsewhere: int) -> None:
            table[:, rows] = elsewhere
            table[cells] = values

        fill(self.priority, priorities, _BEYOND)
        fill(self.start, list(map(started, pods)), 0)
        fill(self._budget, [number for number, _ in places], -1)
        fill(self._rank, [rank for _, rank in places], 0)
        for name, sizes in self.size.items():
            fill(sizes, [min(self._held(pod, name), LARGEST) for pod in pods], 0)
            self.freed[name][:, rows] = sizes[:, rows].cumsum(axis=0)
        self._unread[rows] = False
        self._unsummed[rows] = True

    def _sum(self, rows: Rows) -> None:
        allowed = self._budgets.allowed[self._budget[:, rows]]
        unbarred = allowed > 0
        protected = (self._rank[:, rows] > allowed) & unbarred
        protected[-1] = True
        self.first_protected[rows] = protected.argmax(axis=0)
        for name, sizes in self.size.items():
            self.safely_freed[name][:, rows] = (sizes[:, rows] * unbarred).cumsum(axis=0)
        self._unsummed[rows] = False

    def bounds(self, rows: Rows, lacking: dict[str, Column], top: int) -> tuple[Column, np.ndarray]:
        """Where the top victim has this priority: how few victims may do, and how late it may have started."""
        limit = self.depths[top]
        priority = self.priority[:limit].take(rows, axis=1)
        fewest = np.ones(len(rows), np.int64)
        for name, amount in lacking.items():
            largest = (self.size[name][:limit].take(rows, axis=1) * (priority <= top)).max(axis=0, initial=1)
            np.maximum(fewest, -(-amount // largest), out=fewest)
        return fewest, np.where(priority == top, self.start[:limit].take(rows, axis=1), -math.inf).max(axis=0)


def deepest(freed: dict[str, Table], rows: Rows, lacking: dict[str, Column], limit: int) -> Rows:
    """On each node, the depth of the last pod that must go; `limit` where the pods above that free too little."""
    depth = np.zeros(len(rows), np.intp)
    for name, amount in lacking.items():
        too_little = freed[name][:limit].take(rows, axis=1) < amount
        np.maximum(depth, too_little.sum(axis=0, dtype=np.int16), out=depth)
    return depth
