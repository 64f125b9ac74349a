"""One scheduling cycle: filter every node, score those that are left, reserve on the best."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from planner.engine.cluster.arithmetic import Arithmetic, Formula
from planner.engine.cluster.derived import DerivedColumns, Score
from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.dra.state import Devices
from planner.engine.scheduler.framework import Failure, Plugin, Rule, Stop, Unknown, Unschedulable
from planner.engine.scheduler.plugins.noderesourcesfit import FitRule
from planner.engine.scheduler.profiles import DEFAULT_SCHEDULER, Profile, read_profiles
from planner.engine.scheduler.registry import PLUGINS
from planner.kube.kinds import Obj
from planner.kube.pods import Pod

_MOST_KINDS = 50_000  # of pod, whose rules are kept. A kind's rules take a few kilobytes.


class PluginRule(NamedTuple):
    plugin: Plugin
    rule: Rule
    weight: int
    fixed: Mask | None  # a static rule's mask


class PodRules:
    """Every plugin's rule for one kind of pod, sorted by the steps that they take part in."""

    def __init__(self, profile: Profile, plugins: dict[str, Plugin], extra: list[str], pod: Pod) -> None:
        self.profile = profile
        self.unmodelled = profile.unmodelled(pod, extra)
        steps = {}
        for name, plugin in plugins.items():
            if rule := plugin.rule_for(pod):
                fixed = rule.filter(pod, plugin.cluster.present) if rule.static else None
                steps[name] = PluginRule(plugin, rule, profile.weights.get(name, 0), fixed)
        self.beginners = [step for step in steps.values() if "begin" in step.rule.steps]
        self.scorers = [step for step in steps.values() if step.weight and step.plugin.weight and step.rule.scoring]
        self.deciders = [step for step in self.scorers if "score" in step.rule.steps]
        self.formulas = tuple((step.rule, step.weight) for step in self.scorers if "formula" in step.rule.steps)
        self.summed: Score | None = None  # of those; kinds that have the same ones share it
        self.filters: list[PluginRule] = []
        self.narrowing: list[PluginRule] = []
        self.reservers: list[PluginRule] = []
        self.fit: FitRule | None = None
        for name in (*profile.filters, *extra):
            if step := steps.pop(name, None):
                self._add_filter(step)

    def _add_filter(self, step: PluginRule) -> None:
        _, rule, _, fixed = step
        if "filter" in rule.steps and (fixed is None or np.count_nonzero(fixed) < len(fixed)):
            self.filters.append(step)
        if rule.only is not None:
            self.narrowing.append(step)
        if "reserve" in rule.steps:
            self.reservers.append(step)
        if isinstance(rule, FitRule):
            self.fit = rule


class Filtered(msgspec.Struct, eq=False):
    """A pod's filter results. They hold until the cluster changes or another pod is filtered."""

    pod: Pod
    rules: PodRules
    considered: Mask
    passed: list[Mask]  # after each of `rules.filters`; it ends early when no node is left
    feasible: Mask


class Refusal(NamedTuple):
    plugin: str
    failure: Failure
    node_count: int


class Scheduler:
    """Serves one question. Make it after the draft's changes are in the cluster."""

    def __init__(self, cluster: Cluster, devices: Devices, extra_filters: Sequence[Plugin] = ()) -> None:
        self.cluster, self.devices, self._extra = cluster, devices, extra_filters
        self.profiles = read_profiles(cluster.objects.get("KubeSchedulerConfiguration", ""))
        self._plugins: dict[str, dict[str, Plugin]] = {}
        self._rules: dict[Hashable, PodRules] = {}
        self._sums: dict[Hashable, Score] = {}
        self._columns = DerivedColumns(cluster)
        self._hidden = cluster.objects.info.forbidden("Node", "Pod")

    @property
    def warnings(self) -> list[str]:
        return sorted({w for plugins in self._plugins.values() for p in plugins.values() for w in p.warnings})

    def profile_of(self, pod: Pod) -> Profile | None:
        return self.profiles.get(pod.shape.spec.get("schedulerName") or DEFAULT_SCHEDULER)

    def plugins_of(self, profile: Profile) -> dict[str, Plugin]:
        if profile.name not in self._plugins:
            running = [p for p in PLUGINS if p.name in profile.filters or (p.weight and p.name in profile.weights)]
            made = [p(self.cluster, self.devices, profile.args.get(p.name, {})) for p in running]
            for plugin in self._extra:
                if plugin.name in profile.foreign:
                    warning = f"The kubelet's admission stands in for {plugin.name}, whose scores are left out."
                    plugin.warnings.add(warning)
            self._plugins[profile.name] = {plugin.name: plugin for plugin in (*made, *self._extra)}
        return self._plugins[profile.name]

    def rules_for(self, pod: Pod) -> PodRules:
        key = kind_of(pod)
        rules = self._rules.get(key)
        if rules is None:
            profile = self.profile_of(pod)
            if profile is None:
                name = pod.shape.spec["schedulerName"]
                raise Unknown(f"it is bound for the scheduler {name}, which Stowplan does not model")
            if len(self._rules) >= _MOST_KINDS:
                self._rules.clear()
            extra = [plugin.name for plugin in self._extra]
            rules = self._rules[key] = PodRules(profile, self.plugins_of(profile), extra, pod)
            if rules.formulas:
                rules.summed = self._sums.setdefault(rules.formulas, Score(partial(_summed, rules.formulas)))
        return rules

    def filter(self, pod: Pod, allowed: Mask | None = None) -> Filtered:
        """Raises a `Stop` when the attempt ends for all nodes at once. `allowed` narrows the nodes looked at."""
        rules = self.rules_for(pod)
        if self._hidden:
            raise Unknown(f"the import could not list {self._hidden[0]}s")
        if rules.unmodelled:
            raise Unknown(rules.unmodelled)
        considered = self.cluster.present if allowed is None else self.cluster.present & allowed
        candidates, passed = considered, []
        try:
            for step in rules.beginners:
                step.rule.begin(pod)
            for step in rules.narrowing:
                candidates = candidates & step.rule.only  # type: ignore[operator]
            any_left = 1 in candidates.tobytes()  # several times quicker than any()
            for step in rules.filters:
                if not any_left:
                    break
                mask = step.rule.filter(pod, candidates) if step.fixed is None else step.fixed
                if mask is not None:
                    candidates = candidates & mask
                    any_left = 1 in candidates.tobytes()
                passed.append(candidates)
        except Stop as stop:
            stop.plugin = step.plugin.name
            raise
        return Filtered(pod, rules, considered, passed, candidates)

    def best(self, filtered: Filtered, rows: Rows) -> tuple[int, int]:
        """The winning row among the feasible ones, which ascend, and how many others scored the same."""
        rules = filtered.rules
        total: Column | None = None
        if len(rows) > 1:
            if rules.summed:
                total = self._columns.read(rules.summed, rows)
            for step in rules.deciders:
                score = step.rule.score(filtered.pod, rows)
                if not isinstance(score, int):  # the same score everywhere decides nothing
                    weighted = score if step.weight == 1 else score * step.weight
                    total = weighted if total is None else total + weighted
        if total is None:
            return self.cluster.nodes.first_by_name(rows), len(rows) - 1
        tied = total == total[total.argmax(), ...]  # the dots keep it an array, which NumPy compares sooner
        return self.cluster.nodes.first_by_name(rows, tied), int(np.count_nonzero(tied)) - 1

    def scores(self, filtered: Filtered, rows: Rows) -> dict[str, Column]:
        """Each plugin's weighted score for the feasible rows."""
        zeros = np.zeros(len(rows), np.int64)
        return {s.plugin.name: zeros + s.rule.score(filtered.pod, rows) * s.weight for s in filtered.rules.scorers}

    def reserve(self, filtered: Filtered, row: int) -> None:
        for step in filtered.rules.reservers:
            step.rule.reserve(filtered.pod, row)

    def refusals(self, filtered: Filtered) -> list[Refusal]:
        """Why each considered node was filtered out, by the first plugin that refused it."""
        found, before = [], filtered.considered
        for step in filtered.rules.narrowing:
            after = before & step.rule.only  # type: ignore[operator]
            found.append((step.plugin.name, Failure(self.left_out(step.plugin.name), before & ~after)))
            before = after
        for step, after in zip(filtered.rules.filters, filtered.passed, strict=False):
            if after is not before and np.count_nonzero(failed := before & ~after):
                found += [(step.plugin.name, failure) for failure in step.rule.failures(filtered.pod, failed)]
            before = after
        return [Refusal(name, f, count) for name, f in found if (count := int(np.count_nonzero(f.nodes)))]

    def left_out(self, plugin: str) -> str:
        if self.cluster.version < (1, 31):
            return "node is filtered out by the prefilter result"
        return f"node(s) didn't satisfy plugin(s) [{plugin}]"

    def message(self, cause: list[Refusal] | Unschedulable, considered: Mask | None = None) -> str:
        """The first sentence of the FailedScheduling event. Nodes not considered count as ruled out by name."""
        total = np.count_nonzero(self.cluster.present)
        if not total:
            return "no nodes available to schedule pods"
        if isinstance(cause, Unschedulable):
            return f"0/{total} nodes are available: {cause}."
        nodes: dict[str, Mask] = {}
        for _, failure, _ in cause:
            nodes[failure.reason] = nodes[failure.reason] | failure.nodes if failure.reason in nodes else failure.nodes
        if considered is not None and considered is not self.cluster.present:
            reason = self.left_out("NodeAffinity")
            nodes[reason] = self.cluster.present & ~considered | nodes.get(reason, False)
        parts = sorted(f"{count} {reason}" for reason, mask in nodes.items() if (count := np.count_nonzero(mask)))
        return f"0/{total} nodes are available: {', '.join(parts)}."


def _summed(rules: Sequence[tuple[Rule, int]], how: Arithmetic) -> Formula:
    formulas = [(rule.formula(how), weight) for rule, weight in rules]

    def formula(rows: Any) -> Any:
        total = None
        for score, weight in formulas:
            weighted = score(rows) if weight == 1 else score(rows) * weight
            total = weighted if total is None else total + weighted
        return total

    return formula


def kind_of(pod: Pod) -> Hashable:
    """Equal for pods that can share rules."""
    if not pod.own_spec and not pod.metadata:
        return (pod.shape, pod.namespace, pod.labels)
    volumes = tuple(map(_volume_kind, pod.volumes)) if "volumes" in pod.own_spec else ()
    owner = pod.owner if pod.metadata else None
    return (pod.shape, pod.namespace, pod.labels, owner, volumes, "resourceClaims" in pod.own_spec)


def _volume_kind(volume: Obj) -> Hashable:
    return "persistentVolumeClaim" in volume or "ephemeral" in volume or msgspec.json.encode(volume)
