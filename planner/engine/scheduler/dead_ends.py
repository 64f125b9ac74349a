"""Failures that only more room on some node can mend, and a quick test of whether any node now has that room."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.cycle import Filtered, Refusal
from planner.engine.scheduler.plugins.nodeunschedulable import NodeUnschedulable
from planner.engine.scheduler.preemption import lowest_priority


class DeadEnd(NamedTuple):
    """The least that a node must have before the pod is worth another try."""

    layout: object  # of the hardware, which `nodes` holds for
    nodes: Mask  # those whose labels, taints and size suit it
    requests: tuple[tuple[str, int], ...]
    priority: int


class DeadEnds:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._masks: dict[bytes, Mask] = {}

    def of(self, filtered: Filtered, refusals: list[Refusal], may_preempt: bool) -> DeadEnd | None:
        """None if something other than room on one node could help, or if the pod may go to a cordoned node."""
        steps, fit = filtered.rules.filters, filtered.rules.fit
        if not any(step.plugin.name == NodeUnschedulable.name for step in steps):
            return None
        nodes = ~fit.unequipped(filtered.pod) if fit else self._cluster.nodes.all()
        for step in steps:
            if step.fixed is not None:
                nodes &= step.fixed
        refusing = {refusal.plugin for refusal in refusals}
        # Preemption goes on to ask the plugins that no node has reached.
        is_local = all(step.rule.is_local() for step in steps if may_preempt or step.plugin.name in refusing)
        if not is_local and nodes.any():
            return None
        shared = self._masks.setdefault(nodes.tobytes(), nodes)
        requests = tuple(fit.from_every_node.items()) if fit else ()
        return DeadEnd(self._cluster.layout, shared, requests, filtered.pod.shape.priority)


class FreeRoom:
    """What the open ones among some nodes have free, as the cluster is now."""

    def __init__(self, cluster: Cluster, rows: Iterable[int]) -> None:
        self._cluster = cluster
        self._lowest = lowest_priority(cluster)
        listed = np.fromiter(rows, np.intp)
        self.rows = listed[cluster.present[listed] & ~cluster.cordoned[listed]]
        self._known: dict[object, bool] = {}  # replicas ask alike
        self._suitable: dict[int, Rows] = {}
        self._free: dict[tuple[int, str], tuple[np.ndarray, int]] = {}

    def may_hold(self, end: DeadEnd) -> bool:
        key = (id(end.nodes), end.requests, end.priority)
        if key not in self._known:
            self._known[key] = self._may_hold(end)
        return self._known[key]

    def _may_hold(self, end: DeadEnd) -> bool:
        kind = id(end.nodes)
        if kind not in self._suitable:
            self._suitable[kind] = self.rows[end.nodes[self.rows]]
        if not len(rows := self._suitable[kind]) or self._lowest < end.priority:  # it may preempt
            return bool(len(rows))
        for resource, count in end.requests:
            if (kind, resource) not in self._free:
                free = self._cluster.free(resource)[rows]
                self._free[kind, resource] = free, int(free.max())
            if self._free[kind, resource][1] < count:
                return False
        return bool(np.all([self._free[kind, resource][0] >= count for resource, count in end.requests], axis=0).any())
