"""NodeResourcesBalancedAllocation: prefer nodes whose resources would be used in equal shares."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from planner.engine.cluster.derived import At
from planner.engine.cluster.nodes import Column, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import MAX_SCORE, Plugin, Rule
from planner.engine.scheduler.usage import Usage, score_column, scored_usage
from planner.kube.pods import Pod

_HALF = MAX_SCORE // 2


class NodeResourcesBalancedAllocation(Plugin):
    name = "NodeResourcesBalancedAllocation"
    weight = 1

    def rule_for(self, pod: Pod) -> Rule | None:
        return self.shared(tuple(pod.shape.requests.items()), lambda: self._new_rule(pod))

    def _new_rule(self, pod: Pod) -> Rule | None:
        cluster = self.cluster
        usage = scored_usage(self.devices, self.args.get("resources"), pod.shape.requests, cluster.requested)
        if not usage or (cluster.version >= (1, 33) and not any(use.wanted for use in usage)):
            return None
        return _Rule(cluster, usage)


class _Rule(Rule):
    def __init__(self, cluster: Cluster, usage: list[Usage]) -> None:
        self.cluster, self.usage = cluster, usage

    @cached_property
    def _scores(self) -> Callable[[], Column]:
        # Apart from the rule, so that no cycle keeps the columns once the rule has gone.
        formulas = _Formulas(self.usage)
        formula = formulas.improvement if self.cluster.version >= (1, 36) else formulas.balance
        return score_column(self.cluster, self.usage, formula)

    def score(self, pod: Pod, rows: Rows) -> Column:
        return self._scores()[rows]


class _Formulas:
    def __init__(self, usage: list[Usage]) -> None:
        self.usage = usage
        self.plain_pair = len(usage) == 2 and all(use.allocatable.all() for use in usage)

    def improvement(self, at: At) -> Any:
        after, before = np.floor(self.balance(at)), np.floor(self.balance(at, with_pod=False))
        return _HALF + (_HALF + after - before) // 2

    def balance(self, at: At, with_pod: bool = True) -> Any:
        """100 less the standard deviation of the shares in use, in percent."""
        shares = []
        for use in self.usage:
            share = (at(use.requested) + use.wanted * with_pod) / at(use.divisor)
            shares.append(min(share, 1.0) if type(share) is float else np.minimum(share, 1.0))
        if self.plain_pair:
            return (1 - abs(shares[0] - shares[1]) / 2) * MAX_SCORE
        has = np.array([at(use.allocatable) > 0 for use in self.usage])
        held, count = np.array(shares) * has, has.sum(axis=0)
        mean = held.sum(axis=0) / np.maximum(count, 1)
        deviation = np.sqrt((((held - mean) * has) ** 2).sum(axis=0) / np.maximum(count, 1))
        # Two shares take the short formula, whose rounding can differ.
        gap = held.max(axis=0) - np.where(has, held, 1.0).min(axis=0)
        return (1 - np.where(count == 2, gap / 2, deviation)) * MAX_SCORE
