"""The columns that the two resource scores read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import LARGEST, Column
from planner.engine.cluster.state import Cluster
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


def scored_usage(
    cluster: Cluster, resources: list[Obj] | None, requests: Amounts, requested: Callable[[str], Column]
) -> list[Usage]:
    """A resource such as a GPU counts only for pods that ask for it."""
    listed = [(r["name"], r.get("weight") or 1) for r in resources or ()] or [("cpu", 1), ("memory", 1)]
    counted = tuple((name, weight) for name, weight in listed if name in _ALWAYS_SCORED or requests.get(name))
    nodes = cluster.nodes

    def shared() -> tuple[Column, list[Column]]:
        weights = sum(((nodes.allocatable(name) > 0) * weight for name, weight in counted), nodes.zeros())
        return np.maximum(weights, 1), [np.maximum(nodes.allocatable(name), 1) for name, _ in counted]

    total_weight, divisors = cluster.memo((Usage, counted), shared)
    usage = []
    for (name, weight), divisor in zip(counted, divisors, strict=True):
        wanted, allocatable = min(requests.get(name, 0), LARGEST), nodes.allocatable(name)
        usage.append(Usage(weight, wanted, allocatable, divisor, allocatable - wanted, requested(name), total_weight))
    return usage
