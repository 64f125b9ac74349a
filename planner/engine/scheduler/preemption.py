"""DefaultPreemption: find the node where evicting lower-priority pods makes room at the least cost."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.budgets import Budgets
from planner.engine.scheduler.cycle import Filtered, PluginRule, PodRules, Refusal
from planner.engine.scheduler.framework import Stop
from planner.engine.scheduler.plugins.noderesourcesfit import FitRule
from planner.kube.pods import Pod

_NOT_STARTED = "~"  # sorts after every timestamp


class Candidate(NamedTuple):
    row: int
    victims: list[Pod]  # the most important first
    violations: int  # victims that their disruption budget does not allow
    cost: tuple[int, int, int, int]  # lower is better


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


class Preemption:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        # Where only resources are at stake, a node's answer holds until its pods change.
        self._known: WeakKeyDictionary[PodRules, tuple[int, dict[int, Candidate | None]]] = WeakKeyDictionary()

    @cached_property
    def budgets(self) -> Budgets:
        return Budgets(self.cluster)

    def has_lower(self, pod: Pod) -> bool:
        """Whether any placed pod has a lower priority."""
        priorities = self.cluster.index(_Priorities, lambda: _Priorities(self.cluster)).pods
        return bool(priorities) and min(priorities) < pod.shape.priority

    def choose(self, filtered: Filtered, refusals: list[Refusal]) -> Candidate | None:
        pod = filtered.pod
        if not filtered.rules.profile.preempts or pod.shape.spec.get("preemptionPolicy") == "Never":
            return None
        if not self.has_lower(pod):
            return None
        hopeful = self.cluster.nodes.none()
        for _, failure, _ in refusals:
            if failure.resolvable:
                hopeful |= failure.nodes
        try:
            if begun := self._already_begun(filtered, hopeful):
                return begun
            candidates = self._candidates(filtered, hopeful)
        except Stop:  # a plugin's error ends preemption, and the pod keeps its first verdict
            return None
        if not candidates:
            return None
        least = min(candidate.cost for candidate in candidates)
        # Of equals, lose the least work: take the node whose top victim started last.
        return max((c for c in candidates if c.cost == least), key=lambda c: _importance(c.victims[0])[1])

    def _already_begun(self, filtered: Filtered, hopeful: Mask) -> Candidate | None:
        """A nominated pod whose victims are still terminating waits for them, and evicts nobody else."""
        pod = filtered.pod
        row = self.cluster.nodes.row_of.get(pod.status.get("nominatedNodeName", ""))
        if row is None or not hopeful[row]:
            return None
        here = self.cluster.pods_on[row].values()
        leaving = [other for other in here if other.deleting and other.shape.priority < pod.shape.priority]
        fit, others = _split(filtered.rules)
        with self.cluster.journal.fork():
            found = self._on_node(row, leaving, fit, set(leaving), self._checker(others, pod, row))
        return found and found._replace(violations=0)

    def _candidates(self, filtered: Filtered, hopeful: Mask) -> list[Candidate]:
        pod, rules = filtered.pod, filtered.rules
        fit, others = _split(rules)
        minding = [step for step in others if step.has("minds")]
        hopeful = _passing([step for step in others if not step.has("minds")], pod, hopeful)
        passing_now = _passing(minding, pod, hopeful)

        seen, known = self._known.get(rules) or (0, {})
        for row in self.cluster.touched[seen:] if known else ():
            known.pop(row, None)
        found = []
        for row in self.cluster.nodes.rows_in(hopeful).tolist():
            if row in known:
                found.append(known[row] if passing_now[row] else None)
                continue
            lower = [other for other in self.cluster.pods_on[row].values() if other.shape.priority < pod.shape.priority]
            minded = {other for step in minding for other in lower if step.rule.minds(other)}
            if minded:
                with self.cluster.journal.fork():
                    found.append(self._on_node(row, lower, fit, minded, self._checker(minding, pod, row)))
            elif passing_now[row]:
                known[row] = self._on_node(row, lower, fit, minded, lambda: True)
                found.append(known[row])
        # What a pod's volumes conflict with differs between pods of one kind, so nothing is kept for them.
        self._known[rules] = (len(self.cluster.touched), {} if pod.volumes else known)
        return [candidate for candidate in found if candidate]

    def _checker(self, steps: list[PluginRule], pod: Pod, row: int) -> Callable[[], bool]:
        node = self.cluster.nodes.none()
        node[row] = True
        return lambda: bool(_passing(steps, pod, node)[row])

    def _on_node(
        self, row: int, lower: list[Pod], fit: FitRule | None, minded: set[Pod], passes: Callable[[], bool]
    ) -> Candidate | None:
        """Take every lower pod away, then give back as many as can stay. Only minded pods really move."""
        spare = (
            {name: int(limit[row] - requested[row]) for name, (limit, requested) in fit.limits.items()} if fit else {}
        )
        held = {other: [other.shape.requests.get(name, int(name == "pods")) for name in spare] for other in lower}
        room = [sum(column) for column in zip(spare.values(), *held.values(), strict=True)]
        if any(left < 0 for left in room):
            return None
        for other in minded:
            self.cluster.remove_pod(other)
        if not passes():
            return None

        victims, violations = [], 0
        for other, protected in self._in_reprieve_order(lower):
            left = [free - taken for free, taken in zip(room, held[other], strict=True)]
            stays = min(left, default=0) >= 0
            if stays and other in minded:
                self.cluster.add_pod(other, row)
                if not (stays := passes()):
                    self.cluster.remove_pod(other)
            if stays:
                room = left
            else:
                victims.append(other)
                violations += protected
        if not victims:
            return None
        victims.sort(key=_importance)
        # The offset makes every priority count against a node, a negative one too.
        total = sum(victim.shape.priority + 2**31 for victim in victims)
        return Candidate(row, victims, violations, (violations, victims[0].shape.priority, total, len(victims)))

    def _in_reprieve_order(self, pods: list[Pod]) -> list[tuple[Pod, bool]]:
        """Pods whose eviction would break a budget come first; each group by importance."""
        spent: dict[str, int] = {}
        marked = []
        for pod in sorted(pods, key=_importance):
            protected = False
            for budget in self.budgets.covering(pod) if pod.labels else ():
                if budget.selector and pod.name not in budget.disrupted:  # preemption ignores an empty selector
                    spent[budget.name] = spent.get(budget.name, 0) + 1
                    protected |= spent[budget.name] > budget.allowed
            marked.append((pod, protected))
        return sorted(marked, key=lambda entry: not entry[1])


def _split(rules: PodRules) -> tuple[FitRule | None, list[PluginRule]]:
    fit = next((step.rule for step in rules.filters if isinstance(step.rule, FitRule)), None)
    return fit, [step for step in rules.filters if step.rule is not fit]


def _importance(pod: Pod) -> tuple[int, str, str, str]:
    return (-pod.shape.priority, pod.status.get("startTime") or _NOT_STARTED, pod.namespace, pod.name)


def _passing(steps: list[PluginRule], pod: Pod, candidates: Mask) -> Mask:
    for step in steps:
        mask = step.rule.filter(pod, candidates) if step.fixed is None and candidates.any() else step.fixed
        if mask is not None:
            candidates = candidates & mask
    return candidates
