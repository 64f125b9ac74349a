"""PodTopologySpread: keep matching pods even across the values of a node label."""

import math
from collections.abc import Iterable
from functools import cached_property, reduce
from operator import add, and_
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from planner.engine.cluster.counts import PodCounts, PodQuery
from planner.engine.cluster.labelled import SelectorIndex
from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.cluster.tally import PodTally
from planner.engine.scheduler.framework import MAX_SCORE, Change, Event, Failure, Plugin, Rule
from planner.engine.scheduler.plugins.nodeunschedulable import CORDON
from planner.kube.kinds import HOSTNAME, ZONE, Obj, dig, namespace_of
from planner.kube.pods import Pod
from planner.kube.selectors import Selector, equalities, label_selector, matches, show_selector, tolerated

_REASON = "node(s) didn't match pod topology spread constraints"
_SYSTEM_DEFAULTS = [
    {"topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway", "maxSkew": 3},
    {"topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway", "maxSkew": 5},
]


class PodTopologySpread(Plugin):
    name = "PodTopologySpread"
    weight = 2
    unblocked_by = {
        Change.POD_ADDED: "a matching pod lands in the emptiest domain",
        Change.POD_REMOVED: "a matching pod leaves a fuller domain",
        Change.NODE_ADDED: "a node is added",
        Change.NODE_UPDATED: "a node gets the topology label",
    }

    def rule_for(self, pod: Pod) -> Rule | None:
        written = self._constraints(pod)
        if not written:
            return None
        by_system = not pod.shape.spec.get("topologySpreadConstraints") and self.args.get("defaultingType") != "List"
        return _Rule(self, pod, written, by_system)

    @cached_property
    def _scopes(self) -> dict[bytes, "_Scope"]:
        return {}

    def scope(self, constraint: Obj, keys: list[str], spec: Obj) -> "_Scope":
        """Workloads that run on the same nodes share one."""
        selecting = None
        if constraint.get("nodeAffinityPolicy") != "Ignore":
            affinity = {"nodeAffinity": dig(spec, "affinity", "nodeAffinity")}
            selecting = {"nodeSelector": spec.get("nodeSelector"), "affinity": affinity}
        tolerations = (spec.get("tolerations") or []) if constraint.get("nodeTaintsPolicy") == "Honor" else None
        parts = (constraint["topologyKey"], keys, selecting, tolerations)
        if (key := msgspec.json.encode(parts)) not in self._scopes:
            self._scopes[key] = _Scope(self.cluster, *parts)
        return self._scopes[key]

    def could_help(self, pod: Pod, event: Event) -> bool:
        other = event.new or event.old
        if not isinstance(other, Pod):
            return event.change in self.unblocked_by
        return other.namespace == pod.namespace and any(matches(s, other.labels) for _, s in self._constraints(pod))

    def _constraints(self, pod: Pod) -> list[tuple[Obj, Selector | None]]:
        if own := pod.shape.spec.get("topologySpreadConstraints"):
            return [(constraint, _own_selector(constraint, pod)) for constraint in own]
        defaults = (
            self.args.get("defaultConstraints") if self.args.get("defaultingType") == "List" else _SYSTEM_DEFAULTS
        )
        selector = self._siblings(pod)
        return [(constraint, selector) for constraint in defaults or ()] if selector else []

    @cached_property
    def _services(self) -> SelectorIndex[dict[str, str]]:
        """Kept from one simulation to the next, while the Services stay the same."""
        services = list(self.cluster.objects.of("Service"))
        last: dict[str, Any] = self.cluster.memo(PodTopologySpread, dict)
        if last.get("services") != services:
            last.update(services=services, index=SelectorIndex())
            for service in services:
                if wanted := dig(service, "spec", "selector"):
                    last["index"].add(namespace_of(service), equalities(wanted), wanted)
        return last["index"]

    def _siblings(self, pod: Pod) -> Selector:
        """Selects the pods that share this one's Services and controller."""
        objects = self.cluster.objects
        labels: dict[str, str] = {}
        if pod.labels:
            for wanted in self._services.selecting(pod.namespace, pod.labels):
                labels |= wanted
        owner = pod.owner
        selector = dig(objects.get(owner.kind, owner.name, pod.namespace), "spec", "selector") if owner else None
        if owner and selector and owner.kind == "ReplicationController":
            labels |= selector
        elif owner and owner.kind in ("ReplicaSet", "StatefulSet", "Deployment"):  # a Deployment owns its copies
            return equalities(labels) + (label_selector(selector) or ())
        return equalities(labels)


def _own_selector(constraint: Obj, pod: Pod) -> Selector | None:
    selector = label_selector(constraint.get("labelSelector"))
    shared = {key: pod.labels[key] for key in constraint.get("matchLabelKeys") or () if key in pod.labels}
    return None if selector is None else selector + equalities(shared)


class _Scope:
    """The nodes whose pods a constraint counts."""

    def __init__(
        self, cluster: Cluster, key: str, keys: list[str], selecting: Obj | None, tolerations: list[Obj] | None
    ) -> None:
        """They have all of `keys`. `selecting` and `tolerations` are None where the constraint ignores them."""
        nodes = cluster.nodes
        self._cluster = cluster
        self.domains = nodes.domains(key)
        self.has_key = self.domains.codes >= 0
        self.labelled = nodes.all()
        for each in keys:
            self.labelled &= nodes.domains(each).codes >= 0
        self.everywhere = bool(self.has_key.all() and self.labelled.all())
        self._included = self.labelled & nodes.required_by(selecting or {})
        if tolerations is not None:
            self._included &= ~nodes.repelling(tolerations)
        # A cordon is a taint too, so such a node's pods no longer count.
        self._minds_cordon = tolerations is not None and not tolerated(CORDON, tolerations)
        self._open: tuple[Mask, Mask, Rows] | None = None

    def included(self) -> Mask:
        return self._included & ~self._cluster.cordoned if self._minds_cordon else self._included

    def open_domains(self) -> Rows:
        present, cordoned = self._cluster.present, self._cluster.cordoned  # each is replaced when it changes
        if self._open is None or self._open[0] is not present or self._open[1] is not cordoned:
            nodes = np.bincount(self.domains.codes[self.included() & present])
            self._open = present, cordoned, nodes.nonzero()[0]
        return self._open[2]


class _Constraint(NamedTuple):
    key: str
    max_skew: int
    min_domains: int
    selector: Selector | None
    scope: _Scope
    pods: PodTally
    counts_itself: bool

    def per_domain(self) -> Column:
        return self.pods.per_domain(self.scope.domains, self.scope.included())

    def within_skew(self) -> Mask:
        totals, open_domains = self.per_domain(), self.scope.open_domains()
        fewest = totals[open_domains].min() if len(open_domains) >= self.min_domains else 0
        allowed = totals <= self.max_skew + fewest - self.counts_itself
        allowed[-1] = False
        return allowed[self.scope.domains.codes]

    def crowding(self, rows: Rows) -> NDArray[np.float64]:
        scope = self.scope
        if self.key == HOSTNAME:
            crowding = self.pods.per_node(len(scope.has_key))[rows] * math.log(len(rows) + 2) + (self.max_skew - 1)
            return crowding if scope.everywhere else crowding * scope.has_key[rows]
        codes = scope.domains.codes[rows]
        seen = np.zeros(len(scope.domains.values) + 1, np.bool_)
        seen[codes] = True
        by_domain = self.per_domain() * math.log(np.count_nonzero(seen) + 2) + (self.max_skew - 1)
        by_domain[-1] = 0
        return by_domain[codes]


_Written = list[tuple[Obj, Selector | None]]


class _Rule(Rule):
    def __init__(self, plugin: PodTopologySpread, pod: Pod, written: _Written, by_system: bool) -> None:
        self._plugin, self._pod, self._by_system = plugin, pod, by_system
        self._written_soft = [entry for entry in written if entry[0].get("whenUnsatisfiable") == "ScheduleAnyway"]
        self.hard = self._read([entry for entry in written if entry[0].get("whenUnsatisfiable") != "ScheduleAnyway"])
        self._soft: list[_Constraint] | None = None  # a pod that fits nowhere never needs them

    def _read(self, written: _Written) -> list[_Constraint]:
        plugin, pod, constraints = self._plugin, self._pod, []
        # The system's defaults still spread by host in a cluster that has no zones.
        keys = [] if self._by_system else [constraint["topologyKey"] for constraint, _ in written]
        for constraint, selector in written:
            # An empty selector counts no pods, although it matches this one.
            pods = PodCounts.of(plugin.cluster).tally(PodQuery(selector or None, (pod.namespace,)), deleting=False)
            skew, least = constraint.get("maxSkew") or 1, constraint.get("minDomains") or 1
            scope = plugin.scope(constraint, keys, pod.shape.spec)
            itself = matches(selector, pod.labels)
            constraints.append(_Constraint(constraint["topologyKey"], skew, least, selector, scope, pods, itself))
        return constraints

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        return reduce(and_, [constraint.within_skew() for constraint in self.hard]) if self.hard else None

    def is_local(self) -> bool:
        return not self.hard

    def minds(self, other: Pod) -> bool:
        return other.namespace == self._pod.namespace and any(matches(c.selector, other.labels) for c in self.hard)

    def minded_nodes(self) -> Mask | bool:
        return sum(constraint.pods.per_node(self._plugin.cluster.nodes.size) for constraint in self.hard) > 0

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        for constraint in self.hard:
            labelled, allowed = constraint.scope.has_key, constraint.within_skew()
            lacking = f"They lack {constraint.key}."
            yield Failure(f"{_REASON} (missing required label)", failed & ~labelled, False, lacking, "spread")
            detail = (
                f"Pods with {show_selector(constraint.selector)} would differ by more than {constraint.max_skew} "
                f"between values of {constraint.key}."
            )
            yield Failure(_REASON, failed & labelled & ~allowed, True, detail, "spread")
            failed = failed & allowed

    def score(self, pod: Pod, rows: Rows) -> Column | int:
        if self._soft is None:
            self._soft = self._read(self._written_soft)
        if not self._soft:
            return 0
        scope = self._soft[0].scope
        if scope.everywhere:
            return _by_crowding(self._soft, rows)
        scores = np.zeros(len(rows), np.int64)
        counted = scope.labelled[rows]
        if counted.any():
            scores[counted] = _by_crowding(self._soft, rows[counted])
        return scores


def _by_crowding(constraints: list[_Constraint], rows: Rows) -> Column | int:
    crowding = reduce(add, [constraint.crowding(rows) for constraint in constraints])
    raw = (crowding + 0.5).astype(np.int64)
    most, least = raw.item(raw.argmax()), raw.item(raw.argmin())
    return MAX_SCORE if most == least else (most + least - raw) * MAX_SCORE // most
