"""NodeResourcesFit's ways of ranking nodes by how full they get."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from planner.engine.cluster.arithmetic import Arithmetic, Formula
from planner.engine.cluster.nodes import Column
from planner.engine.scheduler.framework import MAX_SCORE
from planner.engine.scheduler.usage import SupplyView
from planner.kube.kinds import Obj, dig

# From the arithmetic, the demands and each node's total weight, to the score.
Strategy = Callable[[Arithmetic, list[SupplyView], Formula], Formula]


def strategy_of(written: Obj | None) -> Strategy:
    kind = dig(written, "type")
    if kind != "RequestedToCapacityRatio":
        return _most_allocated if kind == "MostAllocated" else _least_allocated
    shape = dig(written, "requestedToCapacityRatio", "shape")
    points = [(point.get("utilization") or 0, (point.get("score") or 0) * 10) for point in shape]
    return partial(_by_curve, np.array([_on_line(points, percent) for percent in range(101)], np.int64))


def _least_allocated(how: Arithmetic, demands: list[SupplyView], total_weight: Formula) -> Formula:
    maximum, zero, full = how.maximum, how.constant(0), how.constant(MAX_SCORE)

    def formula(rows: Any) -> Any:
        total = None
        for wanted, free, divisor, _, weight in demands:
            part = maximum(free[rows] - wanted, zero) * full // divisor[rows]
            if weight != 1:
                part *= weight
            total = part if total is None else total + part
        return total // total_weight(rows)

    return formula


def _percent_used(how: Arithmetic, demand: SupplyView, rows: Any) -> Any:
    """0 on a node that lacks the resource."""
    left = how.maximum(demand.free[rows] - demand.wanted, 0)
    return (demand.allocatable[rows] - left) * MAX_SCORE // demand.divisor[rows]


def _most_allocated(how: Arithmetic, demands: list[SupplyView], total_weight: Formula) -> Formula:
    return lambda rows: sum(_percent_used(how, each, rows) * each.weight for each in demands) // total_weight(rows)


def _by_curve(curve: Column, how: Arithmetic, demands: list[SupplyView], _: Formula) -> Formula:
    """Only a resource that scores above 0 has weight."""
    score_at = how.column(curve)

    def formula(rows: Any) -> Any:
        total = weights = 0
        for each in demands:
            score = score_at[_percent_used(how, each, rows)] * (each.allocatable[rows] > 0)
            total += score * each.weight
            weights += (score > 0) * each.weight
        return (2 * total + weights) // (2 * weights + (weights == 0))  # the mean, with halves rounded up

    return formula


def _on_line(points: list[tuple[int, int]], x: int) -> int:
    if x <= points[0][0]:
        return points[0][1]
    for (x0, y0), (x1, y1) in pairwise(points):
        if x <= x1:
            return y0 + int((y1 - y0) * (x - x0) / (x1 - x0))  # toward zero, also on a falling line
    return points[-1][1]
