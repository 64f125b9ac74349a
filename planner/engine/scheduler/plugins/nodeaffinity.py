"""NodeAffinity: the pod's nodeSelector and node affinity, and any that its profile adds."""

from collections.abc import Iterable
from functools import cached_property

import msgspec

from planner.engine.cluster.nodes import Column, Mask, NodeTable, Rows
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule, Unschedulable, normalized
from planner.engine.scheduler.lacking import unmet_label
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod
from planner.kube.selectors import PREFERRED, REQUIRED, equalities, requirements, show_selector


class NodeAffinity(Plugin):
    name = "NodeAffinity"
    weight = 2
    unblocked_by = {
        Change.NODE_UPDATED: "a node gets the labels that the pod selects",
        Change.NODE_ADDED: "a node is added",
    }

    def rule_for(self, pod: Pod) -> Rule | None:
        spec = pod.shape.spec
        added = self.args.get("addedAffinity") or {}
        own = (spec.get("nodeSelector"), dig(spec, "affinity", "nodeAffinity"))
        if not (added or any(own)):
            return None
        return self.shared(msgspec.json.encode(own), lambda: _Rule(self.cluster.nodes, spec, added))


class _Rule(Rule):
    static = True

    def __init__(self, nodes: NodeTable, spec: Obj, added: Obj) -> None:
        own = dig(spec, "affinity", "nodeAffinity") or {}
        self.nodes, self.spec = nodes, spec
        self.terms: list[Obj] = dig(own, REQUIRED, "nodeSelectorTerms") or []
        self.enforced = nodes.selected(added.get(REQUIRED))
        self.allowed = self.enforced & nodes.required_by(spec)
        self.named = _named_nodes(self.terms)
        self.only = None if self.named is None else nodes.named(self.named)
        self.preference: Column | None = None
        if preferred := [*(own.get(PREFERRED) or ()), *(added.get(PREFERRED) or ())]:
            self.preference = nodes.zeros()
            for term in preferred:
                self.preference += nodes.matching_term(term.get("preference") or {}) * (term.get("weight") or 0)

    def begin(self, pod: Pod) -> None:
        if self.named is not None and not self.named:
            raise Unschedulable("pod affinity terms conflict")

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        return self.allowed

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        yield Failure("node(s) didn't match scheduler-enforced node affinity", failed & ~self.enforced)
        yield Failure("node(s) didn't match Pod's node affinity/selector", failed & self.enforced, detail=self._wish)

    def score(self, pod: Pod, rows: Rows) -> Column | int:
        return 0 if self.preference is None else normalized(self.preference[rows])

    def _wish(self) -> str:
        return self._wished

    @cached_property
    def _wished(self) -> str:
        selector = equalities(self.spec.get("nodeSelector"))
        choices = [
            selector + requirements(term.get("matchExpressions")) + requirements(term.get("matchFields"))
            for term in self.terms
        ]
        by_label = selector + (requirements(self.terms[0].get("matchExpressions")) if len(self.terms) == 1 else ())
        asked = "; or ".join(map(show_selector, choices or [selector]))
        return f"The pod asks for {asked}. {unmet_label(self.nodes, by_label)}".strip()


def _named_nodes(terms: list[Obj]) -> set[str] | None:
    """The nodes that the terms name, if every term names some. The scheduler then looks at no others."""
    named: set[str] = set()
    for term in terms:
        fields = requirements(term.get("matchFields"))
        lists = [set(field.values) for field in fields if field.key == "metadata.name" and field.operator == "In"]
        if not lists:
            return None
        named |= set.intersection(*lists)
    return named if terms else None
