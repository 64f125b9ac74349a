"""The columns that the two resource scores read."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from planner.engine.cluster.derived import At, DerivedColumn
from planner.engine.cluster.nodes import LARGEST, Column
from planner.engine.cluster.state import Cluster
from planner.engine.dra.class_usage import ClassUsage
from planner.engine.dra.state import Devices
from planner.kube.kinds import Obj
from planner.kube.requests import Amounts

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")


class Usage(NamedTuple):
    """One resource that counts toward a pod's score."""

    weight: int
    wanted: int
    allocatable: Column
    divisor: Column  # allocatable, with 1 for 0
    left: Column  # allocatable, less what the pod wants
    requested: Column  # live
    total_weight: Column  # of all the scored resources that each node has, and at least 1
    by_class: ClassUsage | None  # where DRA supplies the resource on some nodes


def scored_usage(
    devices: Devices, resources: list[Obj] | None, requests: Amounts, requested: Callable[[str], Column]
) -> list[Usage]:
    """A resource such as a GPU counts only for pods that ask for it."""
    listed = [(r["name"], r.get("weight") or 1) for r in resources or ()] or [("cpu", 1), ("memory", 1)]
    counted = tuple((name, weight) for name, weight in listed if name in _ALWAYS_SCORED or requests.get(name))
    cluster, nodes = devices.cluster, devices.cluster.nodes
    backed = {
        name: cluster.index((ClassUsage, name, devices.hardware), partial(ClassUsage, devices, name))
        for name, _ in counted
        if name in devices.hardware.backing and cluster.version >= (1, 35)
    }
    room = [backed[name].allocatable if name in backed else nodes.allocatable(name) for name, _ in counted]

    def shared() -> tuple[Column, list[Column]]:
        weights = sum(((has > 0) * weight for has, (_, weight) in zip(room, counted, strict=True)), nodes.zeros())
        return np.maximum(weights, 1), [np.maximum(has, 1) for has in room]

    total_weight, divisors = cluster.memo((Usage, counted), shared)
    usage = []
    for (name, weight), has, divisor in zip(counted, room, divisors, strict=True):
        wanted, by_class = min(requests.get(name, 0), LARGEST), backed.get(name)
        used = by_class.requested if by_class else requested(name)
        usage.append(Usage(weight, wanted, has, divisor, has - wanted, used, total_weight, by_class))
    return usage


def score_column(cluster: Cluster, usage: list[Usage], formula: Callable[[At], Any]) -> Callable[[], Column]:
    """What gives the scores as they are now. Storing them drops their fractions, as upstream does."""
    column, classes = DerivedColumn(cluster, formula, np.int64), [use.by_class for use in usage if use.by_class]

    def current() -> Column:
        for each in classes:
            each.refresh()
        return column.current()

    return current if classes else column.current
