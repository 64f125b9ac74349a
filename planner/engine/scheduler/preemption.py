"""DefaultPreemption: find the node where evicting lower-priority pods makes room at the least cost."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache
from operator import ge, sub
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.budgets import Allowances
from planner.engine.scheduler.cycle import Filtered, PluginRule, PodRules, Refusal
from planner.engine.scheduler.framework import Stop
from planner.engine.scheduler.plugins.noderesourcesfit import FitRule
from planner.engine.scheduler.prospects import PRIORITY_OFFSET, Cost, Prospects
from planner.engine.scheduler.stacks import Holding, importance, started
from planner.kube.pods import Pod

_CHANGES_FOR_A_TRY = 100  # that can be read in the time that trying one node again takes


class NodeVictims(NamedTuple):
    row: int
    victims: list[Pod]  # the most important first
    violations: int  # victims that their disruption budget does not allow
    cost: Cost


class _Lineup(NamedTuple):
    """Pods that may be evicted from one node, in the order in which they are spared."""

    pods: list[Pod]
    protected: list[bool]  # whether its eviction would break a budget
    requests: list[tuple[int, ...]]  # of the resources that the preemptor asks for
    total: list[int]


class _Priorities:
    def __init__(self, cluster: Cluster) -> None:
        self.pods: Counter[int] = Counter()
        for shape, placed in cluster.by_shape.items():
            self.pods[shape.priority] += len(placed)

    def count(self, pod: Pod, row: int, change: int) -> None:
        priority = pod.shape.priority
        self.pods[priority] += change
        if not self.pods[priority]:
            del self.pods[priority]


def lowest_priority(cluster: Cluster) -> float:
    """Among the placed pods."""
    return min(cluster.lasting_index(_Priorities, lambda: _Priorities(cluster)).pods, default=math.inf)


class Preemption:
    def __init__(self, cluster: Cluster, held: Holding) -> None:
        self.cluster, self._held = cluster, held
        self.allowances: Callable[[], Allowances] = cache(Allowances)
        self._prospects = Prospects(cluster, held)
        self._lineups: dict[int, dict[Hashable, _Lineup]] = {}  # by row, until its pods change
        self._lined_up_at = len(cluster.touched)
        # Where only resources are at stake, a node's answer holds until its pods change.
        self._known: WeakKeyDictionary[PodRules, tuple[int, dict[int, NodeVictims | None]]] = WeakKeyDictionary()

    def has_lower(self, pod: Pod) -> bool:
        """Whether any placed pod has a lower priority."""
        return lowest_priority(self.cluster) < pod.shape.priority

    def choose(self, filtered: Filtered, refusals: list[Refusal]) -> NodeVictims | None:
        pod = filtered.pod
        if not filtered.rules.profile.preempts or pod.shape.spec.get("preemptionPolicy") == "Never":
            return None
        if not self.has_lower(pod):
            return None
        for row in self._prospects.follow(self.allowances()):
            self._lineups.pop(row, None)
            self._known.clear()
        hopeful = self.cluster.nodes.none()
        for _, failure, _ in refusals:
            if failure.resolvable:
                hopeful |= failure.nodes
        try:
            return self._already_begun(filtered, hopeful) or self._cheapest(filtered, hopeful)
        except Stop:  # a plugin's error ends preemption, and the pod keeps its first verdict
            return None

    def _already_begun(self, filtered: Filtered, hopeful: Mask) -> NodeVictims | None:
        """A nominated pod whose victims are still terminating waits for them, and evicts nobody else."""
        pod = filtered.pod
        row = self.cluster.nodes.row_of.get(pod.status.get("nominatedNodeName", ""))
        if row is None or not hopeful[row]:
            return None
        here = self.cluster.pods_on[row].values()
        leaving = [other for other in here if other.deleting and other.shape.priority < pod.shape.priority]
        fit, others = _split(filtered.rules)
        with self.cluster.journal.fork():
            found = self._on_node(row, self._line_up(leaving, fit), fit, set(leaving), self._checker(others, pod, row))
        return found and found._replace(violations=0)

    def _cheapest(self, filtered: Filtered, hopeful: Mask) -> NodeVictims | None:
        pod, rules = filtered.pod, filtered.rules
        fit, others = _split(rules)
        minding = [step for step in others if "minds" in step.rule.steps]
        hopeful = _passing([step for step in others if "minds" not in step.rule.steps], pod, hopeful)
        passing_now = _passing(minding, pod, hopeful)
        picky = [step.rule for step in minding]
        minded_nodes = self.cluster.nodes.none()
        for rule in picky:
            minded_nodes |= rule.minded_nodes()

        seen, known = self._known.get(rules) or (0, {})
        if len(self.cluster.touched) - seen > _CHANGES_FOR_A_TRY * len(known):
            known = {}
        else:
            for row in self.cluster.touched[seen:]:
                known.pop(row, None)
        best: NodeVictims | None = None
        rows = self.cluster.nodes.rows_in(passing_now | hopeful & minded_nodes)
        lacking = {name: fit.lacking(name)[rows] for name in fit.wanted} if fit else {}
        for least, row in self._prospects.best_first(rows, lacking, pod.shape.priority, minded_nodes[rows]):
            if best and best.cost <= least:
                break
            if row in known:
                found = known[row] if passing_now[row] else None
            else:
                lower = self._lower_on(row, pod.shape.priority, fit)
                asked = picky if minded_nodes[row] else ()
                if minded := {other for rule in asked for other in lower.pods if rule.minds(other)}:
                    with self.cluster.journal.fork():
                        found = self._on_node(row, lower, fit, minded, self._checker(minding, pod, row))
                elif passing_now[row]:
                    found = known[row] = self._on_node(row, lower, fit, minded, lambda: True)
                else:
                    continue
            if found and (best is None or found.cost < best.cost):
                best = found
        # What a pod's volumes conflict with differs between pods of one kind, so nothing is kept for them.
        self._known[rules] = (len(self.cluster.touched), {} if pod.volumes else known)
        return best

    def _lower_on(self, row: int, priority: int, fit: FitRule | None) -> _Lineup:
        touched = self.cluster.touched
        for changed in touched[self._lined_up_at :]:
            self._lineups.pop(changed, None)
        self._lined_up_at = len(touched)
        known = self._lineups.setdefault(row, {})
        key = (priority, *(fit.wanted if fit else ()))
        if key not in known:
            here = self.cluster.pods_on[row].values()
            known[key] = self._line_up([other for other in here if other.shape.priority < priority], fit)
        return known[key]

    def _line_up(self, pods: list[Pod], fit: FitRule | None) -> _Lineup:
        ordered = self._in_reprieve_order(pods)
        names = list(fit.wanted if fit else ())
        requests = [tuple([self._held(pod, name) for name in names]) for pod, _ in ordered]
        total = [sum(column) for column in zip(*requests, strict=True)] or [0] * len(names)
        return _Lineup([pod for pod, _ in ordered], [protected for _, protected in ordered], requests, total)

    def _checker(self, steps: list[PluginRule], pod: Pod, row: int) -> Callable[[], bool]:
        node = self.cluster.nodes.none()
        node[row] = True
        return lambda: bool(_passing(steps, pod, node)[row])

    def _on_node(
        self, row: int, lower: _Lineup, fit: FitRule | None, minded: set[Pod], passes: Callable[[], bool]
    ) -> NodeVictims | None:
        """Take every lower pod away, then give back as many as can stay. Only minded pods really move."""
        room = list(map(sub, lower.total, fit.lacking_on(row).values() if fit else ()))
        if any(left < 0 for left in room):
            return None
        for other in minded:
            self.cluster.remove_pod(other)
        if not passes():
            return None

        victims, violations = [], 0
        for other, protected, held in zip(lower.pods, lower.protected, lower.requests, strict=True):
            stays = all(map(ge, room, held))
            if stays and other in minded:
                self.cluster.add_pod(other, row)
                if not (stays := passes()):
                    self.cluster.remove_pod(other)
            if stays:
                room = list(map(sub, room, held))
            else:
                victims.append(other)
                violations += protected
        if not victims:
            return None
        victims.sort(key=importance)
        top = victims[0]
        total = sum(victim.shape.priority + PRIORITY_OFFSET for victim in victims)
        cost = Cost(violations, top.shape.priority, total, len(victims), -started(top), self.cluster.nodes.names[row])
        return NodeVictims(row, victims, violations, cost)

    def _in_reprieve_order(self, pods: list[Pod]) -> list[tuple[Pod, bool]]:
        """Pods whose eviction would break a budget come first; each group by importance."""
        pods = sorted(pods, key=importance)
        return sorted(zip(pods, self._prospects.budgets.protecting(pods), strict=True), key=lambda entry: not entry[1])


def _split(rules: PodRules) -> tuple[FitRule | None, list[PluginRule]]:
    return rules.fit, [step for step in rules.filters if step.rule is not rules.fit]


def _passing(steps: list[PluginRule], pod: Pod, candidates: Mask) -> Mask:
    for step in steps:
        mask = step.rule.filter(pod, candidates) if step.fixed is None and np.count_nonzero(candidates) else step.fixed
        if mask is not None:
            candidates = candidates & mask
    return candidates
