"""Pod affinity terms, and where the running pods that carry each term are."""

from typing import NamedTuple

from planner.engine.cluster.counts import EVERY_NAMESPACE, PodQuery
from planner.engine.cluster.labelled import SelectorIndex
from planner.engine.cluster.state import Cluster
from planner.engine.cluster.tally import PodTally
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod, PodShape
from planner.kube.selectors import PREFERRED, REQUIRED, label_selector


class Term(NamedTuple):
    attracts: bool  # affinity, rather than anti-affinity
    weight: int | None  # None when the term is required
    key: str
    query: PodQuery


def terms_of(shape: PodShape, namespace: str) -> list[Term]:
    def read(attracts: bool, weight: int | None, term: Obj) -> Term:
        listed = tuple(term.get("namespaces") or ())
        namespace_selector = label_selector(term.get("namespaceSelector"))
        if not listed and namespace_selector is None:
            listed = (namespace,)
        query = PodQuery(label_selector(term.get("labelSelector")), listed, namespace_selector)
        return Term(attracts, weight, term.get("topologyKey") or "", query)

    if "affinity" not in shape.spec:
        return []
    found = []
    for attracts, field in ((True, "podAffinity"), (False, "podAntiAffinity")):
        if rules := dig(shape.spec, "affinity", field):
            found += [read(attracts, None, term) for term in rules.get(REQUIRED) or ()]
            for entry in rules.get(PREFERRED) or ():
                found.append(read(attracts, entry.get("weight") or 0, entry.get("podAffinityTerm") or {}))
    return found


class _Carriers:
    """One term, and the row of each placed pod that carries it."""

    def __init__(self, term: Term) -> None:
        self.term = term
        self.rows: list[int] = []


class _TermIndex:
    """The distinct terms of the placed pods, filed by the labels that they select."""

    def __init__(self, cluster: Cluster) -> None:
        self.additions = 0
        self.carriers: dict[Term, _Carriers] = {}
        self.filed: SelectorIndex[_Carriers] = SelectorIndex()
        self._kinds: dict[tuple[PodShape, str], list[_Carriers]] = {}
        self._pods: dict[tuple[PodShape, str], int] = {}
        for shape, placed in cluster.by_shape.items():
            if "affinity" in shape.spec:
                for pod, row in placed.items():
                    self.count(pod, row, 1)

    def terms(self, pod: Pod) -> list[Term]:
        known = self._kinds.get((pod.shape, pod.namespace))
        return terms_of(pod.shape, pod.namespace) if known is None else [each.term for each in known]

    def count(self, pod: Pod, row: int, change: int) -> None:
        if "affinity" not in pod.shape.spec:
            return
        kind = (pod.shape, pod.namespace)
        if kind not in self._kinds:
            self._kinds[kind] = [self._entered(term) for term in terms_of(*kind)]
            self._pods[kind] = 0
        self._pods[kind] += change
        for each in self._kinds[kind]:
            if change > 0:
                each.rows.append(row)
                continue
            each.rows.remove(row)
            if not each.rows:
                del self.carriers[each.term]
                for namespace in each.term.query.filed_under:
                    self.filed.remove(namespace, each.term.query.selector, each)
        if not self._pods[kind]:
            del self._kinds[kind], self._pods[kind]

    def _entered(self, term: Term) -> _Carriers:
        if term not in self.carriers:
            self.carriers[term] = _Carriers(term)
            self.additions += 1
            for namespace in term.query.filed_under:
                self.filed.add(namespace, term.query.selector, self.carriers[term])
        return self.carriers[term]


class CarriedTerms:
    """How many pods on each node carry a term, for the terms that some rule has asked about."""

    def __init__(self, cluster: Cluster) -> None:
        self.index = cluster.lasting_index(_TermIndex, lambda: _TermIndex(cluster))
        self._tallies: dict[Term, PodTally] = {}

    @classmethod
    def of(cls, cluster: Cluster) -> "CarriedTerms":
        return cluster.index(cls, lambda: cls(cluster))

    def about(self, pod: Pod) -> list[Term]:
        """The carried terms that select its labels. One with a namespace selector may still not select the pod."""
        filed = self.index.filed
        return [each.term for name in (pod.namespace, EVERY_NAMESPACE) for each in filed.selecting(name, pod.labels)]

    def carried_by(self, pod: Pod) -> list[Term]:
        return self.index.terms(pod) if "affinity" in pod.shape.spec else []

    def tally(self, term: Term) -> PodTally:
        """It follows the cluster."""
        if term not in self._tallies:
            self._tallies[term] = PodTally(self.index.carriers[term].rows)
        return self._tallies[term]

    def count(self, pod: Pod, row: int, change: int) -> None:
        if self._tallies:
            for term in self.carried_by(pod):
                if tally := self._tallies.get(term):
                    tally.add(row, change)
