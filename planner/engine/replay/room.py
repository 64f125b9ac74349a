"""An upper bound on how many copies of a pod fit. It spares the scheduler the tries that are sure to fail."""

from collections import defaultdict
from functools import reduce
from operator import and_

import numpy as np

from planner.engine.cluster.nodes import Column
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.plugins.noderesourcesfit import FitRule
from planner.engine.simulation.placer import Placer
from planner.kube.pods import Pod


class _ByPriority:
    """What the pods of each priority request."""

    def __init__(self, cluster: Cluster) -> None:
        self.columns: defaultdict[tuple[str, int], Column] = defaultdict(cluster.nodes.zeros)
        for placed in cluster.by_shape.values():
            for pod, row in placed.items():
                self.count(pod, row, 1)

    def count(self, pod: Pod, row: int, change: int) -> None:
        priority = pod.shape.priority
        self.columns["pods", priority][row] += change
        for name, amount in pod.shape.requests.items():
            self.columns[name, priority][row] += amount * change

    def below(self, resource: str, priority: int) -> Column | int:
        return sum(held for (name, level), held in self.columns.items() if name == resource and level < priority)


class Room:
    """By the scheduler's own rules for resources, and those that never change. Raises a `Stop` as it does."""

    def __init__(self, placer: Placer, pod: Pod) -> None:
        self._cluster, self._preemption, self._pod = placer.cluster, placer.preemption, pod
        rules = placer.scheduler.rules_for(pod)
        masks = (step.fixed for step in rules.filters if step.fixed is not None)
        self._eligible = reduce(and_, masks, placer.cluster.present)
        fit = self._fit = next((step.rule for step in rules.filters if isinstance(step.rule, FitRule)), None)
        # Devices come last in the rule, and are what most often runs out.
        self._limits = [(name, fit.wanted[name], *fit.limits[name]) for name in reversed(fit.limits)] if fit else []
        self._may_preempt = rules.profile.preempts and pod.shape.spec.get("preemptionPolicy") != "Never"

    def preempts(self) -> bool:
        return self._may_preempt and self._preemption.has_lower(self._pod)

    def on(self, rows: set[int], most: int) -> int:
        """On these few nodes, without preemption. It may stop counting at `most`."""
        total = 0
        for row in rows:
            here = most
            for _, wanted, limit, requested in self._limits:
                if (spare := limit.item(row) - requested.item(row)) < 0:
                    break
                here = min(here, spare // wanted + 1)
            else:
                total += here * self._eligible.item(row)
        return total

    def anywhere(self, most: int) -> int:
        if self._fit is None:
            return most * bool(self._eligible.any())
        held = self._cluster.index(_ByPriority, lambda: _ByPriority(self._cluster)) if self.preempts() else None
        rows = (self._eligible if held else self._eligible & self._fit.filter(self._pod, self._eligible)).nonzero()[0]
        if not held and not 0 < len(rows) < most:
            return len(rows)
        room = np.full(len(rows), most)
        for name, wanted, limit, requested in self._limits:
            staying = requested - held.below(name, self._pod.shape.priority) if held else requested
            np.minimum(room, (limit[rows] - staying[rows]) // wanted + 1, out=room)
        return int(np.maximum(room, 0).sum())
