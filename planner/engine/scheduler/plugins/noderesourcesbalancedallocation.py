"""NodeResourcesBalancedAllocation: prefer nodes whose resources would be used in equal shares."""

from functools import cached_property, reduce
from operator import add, mul
from typing import Any

from planner.engine.cluster.arithmetic import Arithmetic, Formula
from planner.engine.scheduler.framework import MAX_SCORE, Plugin, Rule
from planner.engine.scheduler.usage import ResourceScoring, Scored
from planner.kube.pods import Pod
from planner.kube.requests import Amounts

_HALF = MAX_SCORE // 2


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
        self.scored, self.requests, self.by_improvement = scored, requests, by_improvement

    def formula(self, how: Arithmetic) -> Formula:
        after = _balance(how, self.scored, self.requests)
        if not self.by_improvement:
            return self.scored.kept_fresh(after)
        before = _balance(how, self.scored, {})
        half, two = how.constant(_HALF), how.constant(2)
        return self.scored.kept_fresh(lambda rows: half + (half + after(rows) - before(rows)) // two)


def _balance(how: Arithmetic, scored: Scored, requests: Amounts) -> Formula:
    """100 less the standard deviation of the shares in use, in percent. Fractions are dropped, as upstream does."""
    demands, minimum, truncated = scored.demands(how, requests), how.minimum, how.truncated
    one, two, full = map(how.constant, (1.0, 2.0, float(MAX_SCORE)))
    plain_pair = len(demands) == 2 and scored.everywhere

    def formula(rows: Any) -> Any:
        shares = []
        for wanted, free, divisor, _, _ in demands:
            whole = divisor[rows]  # the share of a node that has none is not read
            shares.append(minimum((whole - free[rows] + wanted) / whole, one))
        if plain_pair:
            deviation = abs(shares[0] - shares[1]) / two
        else:
            deviation = _deviation(how, shares, [each.allocatable[rows] > 0 for each in demands])
        return truncated((one - deviation) * full)

    return formula


def _deviation(how: Arithmetic, shares: list[Any], has: list[Any]) -> Any:
    """Of the shares of the resources that a node has."""
    held = [share * counts for share, counts in zip(shares, has, strict=True)]
    count = how.maximum(sum(has), 1)
    mean = reduce(add, held) / count  # from Python 3.12, sum() rounds floats otherwise than arrays
    distances = [(share - mean) * counts for share, counts in zip(held, has, strict=True)]
    least = reduce(how.minimum, [how.where(counts, share, 1.0) for share, counts in zip(held, has, strict=True)])
    # Two shares take the short formula, whose rounding can differ.
    gap = reduce(how.maximum, held) - least
    return how.where(count == 2, gap / 2, how.sqrt(reduce(add, map(mul, distances, distances)) / count))
