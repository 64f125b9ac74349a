"""PodTopologySpread: keep matching pods even across the values of a node label."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from planner.engine.cluster.counts import PodCounts, PodQuery, domain_totals
from planner.engine.cluster.labelled import SelectorIndex
from planner.engine.cluster.nodes import Column, Domains, Mask, Rows
from planner.engine.cluster.state import Cluster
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
        return _Rule(self.cluster, pod, written, by_system)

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
        for wanted in self._services.selecting(pod.namespace, pod.labels) if pod.labels else ():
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


class _Constraint(NamedTuple):
    key: str
    max_skew: int
    min_domains: int
    selector: Selector | None
    domains: Domains
    pods: Column  # live
    included: Mask  # nodes whose pods count
    counts_itself: bool
    minds_cordon: bool  # a cordon is a taint too, so such a node's pods no longer count

    def counted(self, cordoned: Mask) -> Mask:
        return self.included & ~cordoned if self.minds_cordon else self.included


class _Rule(Rule):
    def __init__(self, cluster: Cluster, pod: Pod, written: list[tuple[Obj, Selector | None]], by_system: bool) -> None:
        self.cluster, self.namespace = cluster, pod.namespace
        hard = [entry for entry in written if entry[0].get("whenUnsatisfiable") != "ScheduleAnyway"]
        soft = [entry for entry in written if entry[0].get("whenUnsatisfiable") == "ScheduleAnyway"]
        self._hard = self.hard = [self._read(pod, *entry, self._labelled(hard)) for entry in hard]
        self._pod, self._written_soft, self._by_system = pod, soft, by_system
        self._present: Mask | None = None
        self._cordoned: Mask | None = None
        self._open_domains: list[Rows] = []

    @cached_property
    def scored(self) -> Mask:
        # The system's defaults still spread by host in a cluster that has no zones.
        return self.cluster.nodes.all() if self._by_system else self._labelled(self._written_soft)

    @cached_property
    def soft(self) -> list[_Constraint]:
        """A pod that fits nowhere never needs them."""
        return [self._read(self._pod, *entry, self.scored) for entry in self._written_soft]

    def _labelled(self, written: list[tuple[Obj, Selector | None]]) -> Mask:
        mask = self.cluster.nodes.all()
        for constraint, _ in written:
            mask &= self.cluster.nodes.domains(constraint["topologyKey"]).codes >= 0
        return mask

    def _read(self, pod: Pod, constraint: Obj, selector: Selector | None, included: Mask) -> _Constraint:
        nodes, spec = self.cluster.nodes, pod.shape.spec
        if constraint.get("nodeAffinityPolicy") != "Ignore":
            included = included & nodes.required_by(spec)
        if honors := constraint.get("nodeTaintsPolicy") == "Honor":
            included = included & ~nodes.repelling(spec.get("tolerations"))
        # An empty selector counts no pods, although it matches this one.
        pods = PodCounts.of(self.cluster).per_node(PodQuery(selector or None, (pod.namespace,)), deleting=False)
        key = constraint["topologyKey"]
        skew, least = constraint.get("maxSkew") or 1, constraint.get("minDomains") or 1
        minds_cordon = honors and not tolerated(CORDON, spec.get("tolerations"))
        itself = matches(selector, pod.labels)
        return _Constraint(key, skew, least, selector, nodes.domains(key), pods, included, itself, minds_cordon)

    def _follow_nodes(self) -> None:
        """Each mask is replaced when it changes."""
        present, cordoned = self.cluster.present, self.cluster.cordoned
        if self._present is not present or self._cordoned is not cordoned:
            self._present, self._cordoned = present, cordoned
            self.hard = [c._replace(included=c.counted(cordoned)) for c in self._hard]
            self._open_domains = [np.unique(c.domains.codes[c.included & present]) for c in self.hard]

    def _within_skew(self) -> list[Mask]:
        self._follow_nodes()
        masks = []
        for constraint, open_domains in zip(self.hard, self._open_domains, strict=True):
            totals = domain_totals(constraint.domains, constraint.pods * constraint.included)
            fewest = totals[open_domains].min() if len(open_domains) >= constraint.min_domains else 0
            allowed = totals + constraint.counts_itself - fewest <= constraint.max_skew
            allowed[-1] = False
            masks.append(allowed[constraint.domains.codes])
        return masks

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        return np.logical_and.reduce(self._within_skew()) if self.hard else None

    def is_local(self) -> bool:
        return not self.hard

    def minds(self, other: Pod) -> bool:
        return other.namespace == self.namespace and any(matches(c.selector, other.labels) for c in self.hard)

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        for constraint, allowed in zip(self.hard, self._within_skew(), strict=True):
            labelled = constraint.domains.codes >= 0
            yield Failure(
                f"{_REASON} (missing required label)",
                failed & ~labelled,
                False,
                f"They lack {constraint.key}.",
                "spread",
            )
            detail = (
                f"Pods with {show_selector(constraint.selector)} would differ by more than {constraint.max_skew} "
                f"between values of {constraint.key}."
            )
            yield Failure(_REASON, failed & labelled & ~allowed, True, detail, "spread")
            failed = failed & allowed

    def score(self, pod: Pod, rows: Rows) -> Column | int:
        counted = self.scored[rows]
        kept = rows[counted]
        if not self.soft or not len(kept):
            return 0
        crowding = np.zeros(len(kept))
        for constraint in self.soft:
            codes = constraint.domains.codes[kept]
            if constraint.key == HOSTNAME:
                pods, size = constraint.pods[kept], len(kept)
            else:
                included = constraint.counted(self.cluster.cordoned)
                pods = domain_totals(constraint.domains, constraint.pods * included)[codes]
                size = int(np.count_nonzero(np.bincount(codes + 1)))
            crowding += (pods * math.log(size + 2) + (constraint.max_skew - 1)) * (codes >= 0)
        raw = (crowding + 0.5).astype(np.int64)
        most, least = int(raw.max()), int(raw.min())
        scores = np.zeros(len(rows), np.int64)
        scores[counted] = MAX_SCORE * (most + least - raw) // most if most else MAX_SCORE
        return scores
