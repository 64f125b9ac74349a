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
        fit = next((step.rule for step in rules.filters if isinstance(step.rule, FitRule)), None)
        # Devices come last in the rule, and are what most often runs out.
        self._limits = [(name, fit.wanted[name], *fit.limits[name]) for name in reversed(fit.limits)] if fit else []
        self._may_preempt = rules.profile.preempts and pod.shape.spec.get("preemptionPolicy") != "Never"

    def on_any(self, rows: set[int]) -> bool:
        """Whether one copy may fit on one of these nodes."""
        for row in rows:
            for _, _, limit, requested in self._limits:
                if requested.item(row) > limit.item(row):
                    break
            else:
                if self._eligible.item(row):
                    return True
        return False

    def preempts(self) -> bool:
        return self._may_preempt and self._preemption.has_lower(self._pod)

    def holds(self, copies: int) -> bool:
        held = self._cluster.index(_ByPriority, lambda: _ByPriority(self._cluster)) if self.preempts() else None
        room = self._eligible * copies
        for name, wanted, limit, requested in self._limits:
            spare = limit - requested + held.below(name, self._pod.shape.priority) if held else limit - requested
            np.minimum(room, spare // wanted + 1, out=room)
        return int(np.maximum(room, 0).sum()) >= copies
