"""An upper bound on how many copies of a pod fit. It spares the scheduler the tries that are sure to fail."""

from collections import defaultdict
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import Column, Mask
from planner.engine.cluster.state import Cluster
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


class _Limit(NamedTuple):
    resource: str
    wanted: int
    free: Column


class Room(NamedTuple):
    placer: Placer
    pod: Pod
    eligible: Mask
    limits: list[_Limit]
    may_preempt: bool

    @classmethod
    def of(cls, placer: Placer, pod: Pod) -> "Room":
        """By the scheduler's own rule for resources, and those that never change. Raises a `Stop` as it does."""
        rules = placer.scheduler.rules_for(pod)
        masks = (step.fixed for step in rules.filters if step.fixed is not None)
        wanted = rules.fit.from_every_node if rules.fit else {}
        # Devices come last in the rule, and are what most often runs out.
        limits = [_Limit(name, wanted[name], placer.cluster.free(name)) for name in reversed(wanted)]
        may_preempt = rules.profile.preempts and pod.shape.spec.get("preemptionPolicy") != "Never"
        return cls(placer, pod, reduce(and_, masks, placer.cluster.present), limits, may_preempt)

    def or_else(self, other: "Room") -> "Room":
        """A bound for both, whose pods have one priority."""
        theirs = {limit.resource: limit for limit in other.limits}
        limits = [_Limit(name, min(n, theirs[name].wanted), free) for name, n, free in self.limits if name in theirs]
        return Room(
            self.placer, self.pod, self.eligible | other.eligible, limits, self.may_preempt or other.may_preempt
        )

    def preempts(self) -> bool:
        return self.may_preempt and self.placer.preemption.has_lower(self.pod)

    def on(self, rows: set[int], enough: int) -> int:
        """On these few nodes, without preemption. It may stop counting at `enough`."""
        total = 0
        for row in rows:
            here = enough
            for _, wanted, free in self.limits:
                if (spare := free.item(row)) < wanted:
                    break
                here = min(here, spare // wanted)
            else:
                total += here * self.eligible.item(row)
        return total

    def anywhere(self, enough: int) -> int:
        cluster, fitting, spares = self.placer.cluster, self.eligible, []
        held = cluster.index(_ByPriority, lambda: _ByPriority(cluster)) if self.preempts() else None
        for name, wanted, free in self.limits:
            spare = free + held.below(name, self.pod.shape.priority) if held else free
            fitting = fitting & (spare >= wanted)
            spares.append((wanted, spare))
        rows = fitting.nonzero()[0]
        if not 0 < len(rows) < enough:
            return len(rows)
        room = np.full(len(rows), enough)
        for wanted, spare in spares:
            np.minimum(room, spare[rows] // wanted, out=room)
        return int(room.sum())
