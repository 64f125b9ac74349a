"""The nodes that came closest to taking a pod, with everything that each one lacks."""

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.explain.closest import remoteness
from planner.engine.results import NearMiss
from planner.engine.scheduler.cycle import Filtered, PluginRule, Scheduler
from planner.engine.scheduler.framework import Failure, Stop
from planner.engine.scheduler.plugins.noderesourcesfit import FitRule
from planner.engine.wording import agreeing
from planner.kube.pods import Pod
from planner.kube.quantity import spoken

_SHOWN = 3


def near_misses(scheduler: Scheduler, filtered: Filtered) -> list[NearMiss]:
    """Unlike the scheduler, this asks every plugin about every node."""
    nodes, pod, considered = scheduler.cluster.nodes, filtered.pod, filtered.considered
    distance = remoteness(scheduler, filtered).astype(float)
    failing: list[tuple[PluginRule, Mask]] = []
    for step in filtered.rules.filters:
        try:
            mask = step.rule.filter(pod, considered) if step.fixed is None else step.fixed
        except Stop:
            continue
        if mask is None:
            continue
        failing.append((step, considered & ~mask))
        if isinstance(step.rule, FitRule):
            for name, wanted in step.rule.wanted.items():
                short = np.clip(step.rule.lacking(name) / wanted, 0, 1)
                distance += short + (short > 0)
        else:
            distance += ~mask * 1.5
    rows = considered.nonzero()[0]
    return [
        NearMiss(nodes.names[row], [lack for step, failed in failing if failed[row] for lack in _lacks(step, pod, row)])
        for row in rows[np.argsort(distance[rows], kind="stable")[:_SHOWN]].tolist()
    ]


def _lacks(step: PluginRule, pod: Pod, row: int) -> list[str]:
    if isinstance(step.rule, FitRule):
        return [_shortfall(name, count) for name, count in step.rule.lacking_on(row).items() if count > 0]
    node = step.plugin.cluster.nodes.none()
    node[row] = True
    return [_of_one_node(failure) for failure in step.rule.failures(pod, node) if failure.nodes[row]]


def _of_one_node(failure: Failure) -> str:
    """A failure's detail is written for all of its nodes."""
    text = failure.explained or failure.reason
    return f"It {agreeing(text.removeprefix('They '), 1)}" if text.startswith("They ") else text


def _shortfall(resource: str, count: int) -> str:
    if resource == "pods":
        return "It has no pod slot left."
    return f"It is short by {spoken(resource, count)}{'' if resource == 'cpu' else f' of {resource}'}."
