"""Which nodes come closest to taking a pod. The scheduler's own order would blame labels for a missing toleration."""

from functools import reduce
from operator import add

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.scheduler.cycle import Filtered, Refusal, Scheduler

# A node that the pod does not select is not meant for it. One that could never hold it is little better. A taint or
# a cordon can be lifted, and whatever else is wrong passes as pods come and go.
_UNSELECTED, _UNEQUIPPED, _KEPT_OFF = 100, 50, 10
_WEIGHTS = {"NodeAffinity": _UNSELECTED, "TaintToleration": _KEPT_OFF, "NodeUnschedulable": _KEPT_OFF}


def remoteness(scheduler: Scheduler, filtered: Filtered) -> np.ndarray:
    """For each node, how far it is from ever taking the pod."""
    nodes, pod = scheduler.cluster.nodes, filtered.pod
    barred = {weight: nodes.none() for weight in (_UNSELECTED, _UNEQUIPPED, _KEPT_OFF)}
    for plugin, rule, _, fixed in filtered.rules.filters:
        if plugin.name in _WEIGHTS:
            passing = rule.filter(pod, filtered.considered) if fixed is None else fixed
            if passing is not None:
                barred[_WEIGHTS[plugin.name]] |= ~passing
        elif (unequipped := rule.unequipped(pod)) is not None:
            barred[_UNEQUIPPED] |= unequipped
    return reduce(add, [mask * np.uint8(weight) for weight, mask in barred.items()])


def on_closest(scheduler: Scheduler, filtered: Filtered, refusals: list[Refusal]) -> list[Refusal]:
    """The refusals of the one plugin that stops the closest nodes last, cut down to those nodes."""
    if refusals[0].plugin == refusals[-1].plugin and refusals[0].plugin not in _WEIGHTS:
        return refusals
    distance = remoteness(scheduler, filtered)
    least = int(distance[filtered.considered].min())
    closest = filtered.considered & (distance == least)
    if least >= _UNSELECTED:
        return _by_plugin(filtered, "NodeAffinity", closest) or refusals[-1:]
    plugin = next(each.plugin for each in reversed(refusals) if np.count_nonzero(each.failure.nodes & closest))
    refused = scheduler.cluster.nodes.none()
    for each in refusals:
        if each.plugin == plugin:
            refused |= each.failure.nodes & closest
    return _by_plugin(filtered, plugin, refused) or [each for each in refusals if each.plugin == plugin]


def _by_plugin(filtered: Filtered, plugin: str, nodes: Mask) -> list[Refusal]:
    rules = (step.rule for step in filtered.rules.filters if step.plugin.name == plugin)
    failures = (failure for rule in rules for failure in rule.failures(filtered.pod, nodes))
    return [Refusal(plugin, failure, count) for failure in failures if (count := int(np.count_nonzero(failure.nodes)))]
