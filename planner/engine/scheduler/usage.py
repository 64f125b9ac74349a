"""What the two resource scores read."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from planner.engine.cluster.arithmetic import Arithmetic, Formula
from planner.engine.cluster.nodes import LARGEST, Column
from planner.engine.dra.class_usage import ClassUsage
from planner.engine.dra.state import Devices
from planner.kube.kinds import Obj
from planner.kube.requests import Amounts

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")


class Supply(NamedTuple):
    """One resource that counts toward a pod's score."""

    name: str
    weight: int
    allocatable: Column
    divisor: Column  # allocatable, with 1 for 0
    free: Column  # live


class SupplyView(NamedTuple):
    """A supply as a formula reads it, with what a pod wants of it."""

    wanted: Any
    free: Any
    divisor: Any
    allocatable: Any
    weight: int


class Scored:
    """The resources that count for some pods."""

    def __init__(self, scoring: "ResourceScoring", weights: tuple[tuple[str, int], ...]) -> None:
        devices, cluster = scoring.devices, scoring.devices.cluster
        self.supplies: list[Supply] = []
        self._by_class: list[ClassUsage] = []  # where DRA supplies a resource on some nodes
        total = cluster.nodes.zeros()
        for name, weight in weights:
            has = cluster.nodes.allocatable(name)
            free = scoring.free(name)
            if name in devices.hardware.backing and cluster.version >= (1, 35):
                usage = cluster.index((ClassUsage, name, devices.hardware), partial(ClassUsage, devices, name))
                has, free = usage.allocatable, usage.free
                self._by_class.append(usage)
            self.supplies.append(Supply(name, weight, has, np.maximum(has, 1), free))
            total += (has > 0) * weight
        self._weights = np.maximum(total, 1)
        self.everywhere = all(supply.allocatable.all() for supply in self.supplies)

    def total_weight(self, how: Arithmetic) -> Formula:
        """Of the resources that each node has. Dividing by one number is several times quicker than by a column."""
        whole = how.constant(sum(supply.weight for supply in self.supplies))
        return (lambda rows: whole) if self.everywhere else how.column(self._weights).__getitem__

    def demands(self, how: Arithmetic, requests: Amounts) -> list[SupplyView]:
        found = []
        for name, weight, allocatable, divisor, free in self.supplies:
            wanted = how.constant(min(requests.get(name, 0), LARGEST))
            found.append(SupplyView(wanted, how.column(free), how.column(divisor), how.column(allocatable), weight))
        return found

    def kept_fresh(self, formula: Formula) -> Formula:
        """What DRA supplies is counted only when it is read."""

        def refreshing(rows: Any) -> Any:
            for usage in self._by_class:
                usage.refresh()
            return formula(rows)

        return refreshing if self._by_class else formula


class ResourceScoring:
    """One plugin's list of scored resources."""

    def __init__(self, devices: Devices, resources: list[Obj] | None, free: Callable[[str], Column]) -> None:
        self.devices = devices
        self.free = free
        self._listed = [(r["name"], r.get("weight") or 1) for r in resources or ()] or [("cpu", 1), ("memory", 1)]
        self._scored: dict[tuple[tuple[str, int], ...], Scored] = {}

    def of(self, requests: Amounts) -> Scored:
        """A resource such as a GPU counts only for pods that ask for it."""
        weights = tuple([item for item in self._listed if item[0] in _ALWAYS_SCORED or requests.get(item[0])])
        if weights not in self._scored:
            self._scored[weights] = Scored(self, weights)
        return self._scored[weights]
