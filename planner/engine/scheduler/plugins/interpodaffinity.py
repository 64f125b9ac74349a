"""InterPodAffinity: the pod's wishes about other pods, and theirs about it."""

from collections.abc import Iterable, Iterator

import numpy as np

from planner.engine.cluster.counts import PodCounts
from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.cluster.tally import PodTally
from planner.engine.scheduler.framework import MAX_SCORE, Change, Event, Failure, Plugin, Rule, Unknown
from planner.engine.scheduler.terms import CarriedTerms, Term, terms_of
from planner.kube.kinds import dig
from planner.kube.pods import Pod
from planner.kube.selectors import REQUIRED, show_selector

_AFFINITY = "node(s) didn't match pod affinity rules"
_ANTI_AFFINITY = "node(s) didn't match pod anti-affinity rules"
_THEIR_ANTI_AFFINITY = "node(s) didn't satisfy existing pods anti-affinity rules"
_DETAILS = {
    _AFFINITY: "No pod with {selector} runs in the same {key}.",
    _ANTI_AFFINITY: "A pod with {selector} runs in the same {key}.",
    _THEIR_ANTI_AFFINITY: "A pod in the same {key} keeps pods with {selector} away.",
}


class InterPodAffinity(Plugin):
    name = "InterPodAffinity"
    weight = 2
    unblocked_by = {
        Change.POD_ADDED: "a pod that this one must be near is placed",
        Change.POD_REMOVED: "a pod that this one must be apart from ends",
        Change.NODE_ADDED: "a node is added",
    }

    def rule_for(self, pod: Pod) -> Rule:
        return _Rule(self, pod)

    def listens_for(self, pod: Pod, change: Change) -> bool:
        return change is not Change.POD_ADDED or bool(dig(pod.shape.spec, "affinity", "podAffinity", REQUIRED))

    def could_help(self, pod: Pod, event: Event) -> bool:
        other = event.new
        if event.change != Change.POD_ADDED or not isinstance(other, Pod):
            return event.change in self.unblocked_by
        counts = PodCounts.of(self.cluster)
        near = [term for term in terms_of(pod.shape, pod.namespace) if term.attracts and term.weight is None]
        return bool(near) and all(counts.selects(term.query, other.namespace, other.labels) for term in near)


class _Rule(Rule):
    def __init__(self, plugin: InterPodAffinity, pod: Pod) -> None:
        self.cluster, self.pod = plugin.cluster, pod
        self.counts = PodCounts.of(self.cluster)
        self.carried = CarriedTerms.of(self.cluster)
        self.hard_weight: int = plugin.args.get("hardPodAffinityWeight", 1)
        self.own = terms_of(pod.shape, pod.namespace)
        self._required = [term for term in self.own if term.weight is None]
        self.near = [term for term in self._required if term.attracts]
        # A neighbour must meet every required term at once.
        self.neighbours = self.counts.tally(*(term.query for term in self.near)) if self.near else None
        self.apart = [(t, self.counts.tally(t.query)) for t in self.own if not t.attracts and t.weight is None]
        self.pulls = [(t.key, _signed(t), self.counts.tally(t.query)) for t in self.own if t.weight is not None]
        self.scores_theirs = bool(self.pulls) or not plugin.args.get("ignorePreferredTermsOfExistingPods")
        self.repelled: list[tuple[Term, PodTally]] = []
        by_label = any(term.query.namespace_selector for term in self.own)
        self.blind = by_label and bool(self.cluster.objects.info.forbidden("Namespace"))
        self._theirs: set[Term] = set()
        self._additions_seen = 0

    def begin(self, pod: Pod) -> None:
        if self._additions_seen < self.carried.index.additions:
            self._read_new_terms()
        if self.blind:
            raise Unknown("its affinity selects namespaces by label, and the import could not list them")

    def _read_new_terms(self) -> None:
        new = [term for term in self.carried.about(self.pod) if term not in self._theirs]
        # The index is in the order of earlier questions, which must not show in an answer.
        in_order = sorted(new, key=repr) if len(new) > 1 else new
        for term in in_order:
            self._theirs.add(term)
            if not self._selects(term, self.pod):
                continue
            if term.weight is None and not term.attracts:
                self.repelled.append((term, self.carried.tally(term)))
            elif self.scores_theirs:
                weight = self.hard_weight if term.weight is None else _signed(term)
                self.pulls.append((term.key, weight, self.carried.tally(term)))
        self._additions_seen = self.carried.index.additions

    def _selects(self, term: Term, pod: Pod) -> bool:
        return self.counts.selects(term.query, pod.namespace, pod.labels)

    def _in_domain(self, key: str, tally: PodTally) -> Column:
        domains = self.cluster.nodes.domains(key)
        return tally.per_domain(domains)[domains.codes]

    def _checks(self) -> Iterator[tuple[str, Term, Mask]]:
        """Each requirement with the nodes that meet it, in the order upstream reports them."""
        if self.neighbours is not None:
            beside = [self._in_domain(term.key, self.neighbours) > 0 for term in self.near]
            # The first of a group that wants to be together may go anywhere that has the labels.
            first = not any(mask.any() for mask in beside) and all(self._selects(t, self.pod) for t in self.near)
            for term, mask in zip(self.near, beside, strict=True):
                yield _AFFINITY, term, self.cluster.nodes.domains(term.key).codes >= 0 if first else mask
        for reason, terms in ((_ANTI_AFFINITY, self.apart), (_THEIR_ANTI_AFFINITY, self.repelled)):
            for term, tally in terms:
                yield reason, term, self._in_domain(term.key, tally) == 0

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        if not (self.near or self.apart or self.repelled):
            return None
        return np.logical_and.reduce([mask for _, _, mask in self._checks()])

    def is_local(self) -> bool:
        return not (self.near or self.apart or self.repelled)

    def minds(self, other: Pod) -> bool:
        for term in self._required:
            if self._selects(term, other):
                return True
        return bool(self.repelled) and any(term in self.carried.carried_by(other) for term, _ in self.repelled)

    def minded_nodes(self) -> Mask | bool:
        tallies = [tally for _, tally in self.apart + self.repelled] + ([self.neighbours] if self.neighbours else [])
        return sum(tally.per_node(self.cluster.nodes.size) for tally in tallies) > 0

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        for reason, term, allowed in self._checks():
            detail = _DETAILS[reason].format(selector=show_selector(term.query.selector), key=term.key)
            apart = reason is not _AFFINITY
            yield Failure(reason, failed & ~allowed, apart, detail, "anti-affinity" if apart else "affinity", term.key)
            failed = failed & allowed

    def score(self, pod: Pod, rows: Rows) -> Column | int:
        if not self.pulls:
            return 0
        raw = np.sum([self._in_domain(key, tally)[rows] * weight for key, weight, tally in self.pulls], axis=0)
        least, spread = raw.min(), raw.max() - raw.min()
        return (MAX_SCORE * ((raw - least) / spread)).astype(np.int64) if spread else 0


def _signed(term: Term) -> int:
    return (term.weight or 0) * (1 if term.attracts else -1)
