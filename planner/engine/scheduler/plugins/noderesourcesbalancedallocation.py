"""NodeResourcesBalancedAllocation: prefer nodes whose resources would be used in equal shares."""

from functools import cached_property

import numpy as np

from planner.engine.cluster.derived import constant
from planner.engine.cluster.nodes import Column, Rows
from planner.engine.scheduler.framework import MAX_SCORE, Plugin, Rule
from planner.engine.scheduler.usage import ResourceScoring, Scored
from planner.kube.pods import Pod
from planner.kube.requests import Amounts

_HALF = MAX_SCORE // 2
_ZERO, _ONE, _TWO, _FULL = constant(0), constant(1.0), constant(2.0), constant(float(MAX_SCORE))


class NodeResourcesBalancedAllocation(Plugin):
    name = "NodeResourcesBalancedAllocation"
    weight = 1

    @cached_property
    def _scoring(self) -> ResourceScoring:
        return ResourceScoring(self.devices, self.args.get("resources"), self.cluster.free)

    def rule_for(self, pod: Pod) -> Rule | None:
        requests = pod.shape.requests
        return self.shared(tuple(requests.items()), lambda: self._new_rule(requests))

    def _new_rule(self, requests: Amounts) -> Rule | None:
        scored = self._scoring.of(requests)
        version = self.cluster.version
        if not scored.supplies or (version >= (1, 33) and not any(requests.get(s.name) for s in scored.supplies)):
            return None
        return _Rule(scored, requests, by_improvement=version >= (1, 36))


class _Rule(Rule):
    def __init__(self, scored: Scored, requests: Amounts, by_improvement: bool) -> None:
        self.scored = scored
        self.demand = scored.demand(requests)
        self.plain_pair = len(self.demand) == 2 and scored.everywhere
        self.formula = self.improvement if by_improvement else self.balance

    def score(self, pod: Pod, rows: Rows) -> Column:
        return self.scored.scores(self.formula, rows)

    def improvement(self, rows: Rows) -> np.ndarray:
        after = np.floor(self.balance(rows))
        before = np.floor(self.balance(rows, with_pod=False))
        return _HALF + (_HALF + after - before) // 2

    def balance(self, rows: Rows, with_pod: bool = True) -> np.ndarray:
        """100 less the standard deviation of the shares in use, in percent."""
        shares = []
        for supply, wanted in self.demand:
            whole = supply.divisor[rows]  # the share of a node that has none is not read
            used = whole - supply.free[rows] + (wanted if with_pod else _ZERO)
            shares.append(np.minimum(used / whole, _ONE))
        if self.plain_pair:
            return (_ONE - abs(shares[0] - shares[1]) / _TWO) * _FULL
        has = np.array([supply.allocatable[rows] > 0 for supply, _ in self.demand])
        held = np.array(shares) * has
        count = has.sum(axis=0)
        mean = held.sum(axis=0) / np.maximum(count, 1)
        deviation = np.sqrt((((held - mean) * has) ** 2).sum(axis=0) / np.maximum(count, 1))
        # Two shares take the short formula, whose rounding can differ.
        gap = held.max(axis=0) - np.where(has, held, 1.0).min(axis=0)
        return (1 - np.where(count == 2, gap / 2, deviation)) * MAX_SCORE
