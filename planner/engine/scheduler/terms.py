"""Pod affinity terms, and where the running pods that carry each term are."""

from typing import NamedTuple

from planner.engine.cluster.counts import PodQuery
from planner.engine.cluster.nodes import Column
from planner.engine.cluster.state import Cluster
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
        listed, namespace_selector = tuple(term.get("namespaces") or ()), label_selector(term.get("namespaceSelector"))
        if not listed and namespace_selector is None:
            listed = (namespace,)
        query = PodQuery(label_selector(term.get("labelSelector")), listed, namespace_selector)
        return Term(attracts, weight, term.get("topologyKey") or "", query)

    found = []
    for attracts, field in ((True, "podAffinity"), (False, "podAntiAffinity")):
        if rules := dig(shape.spec, "affinity", field):
            found += [read(attracts, None, term) for term in rules.get(REQUIRED) or ()]
            for entry in rules.get(PREFERRED) or ():
                found.append(read(attracts, entry.get("weight") or 0, entry.get("podAffinityTerm") or {}))
    return found


class CarriedTerms:
    """For each distinct term among the placed pods, how many pods on each node carry it."""

    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self.terms: list[tuple[Term, Column]] = []  # only grows
        self._column_of: dict[Term, Column] = {}
        self._carried: dict[tuple[PodShape, str], list[tuple[Term, Column]]] = {}
        for shape, placed in cluster.by_shape.items():
            if "affinity" in shape.spec:
                for pod, row in placed.items():
                    self.count(pod, row, 1)

    @classmethod
    def of(cls, cluster: Cluster) -> "CarriedTerms":
        return cluster.index(cls, lambda: cls(cluster))

    def carried_by(self, pod: Pod) -> list[tuple[Term, Column]]:
        if "affinity" not in pod.shape.spec:
            return []
        key = (pod.shape, pod.namespace)
        if key not in self._carried:
            self._carried[key] = [(term, self._column(term)) for term in terms_of(*key)]
        return self._carried[key]

    def count(self, pod: Pod, row: int, change: int) -> None:
        for _, column in self.carried_by(pod):
            column[row] += change

    def _column(self, term: Term) -> Column:
        if term not in self._column_of:
            self._column_of[term] = self._nodes.zeros()
            self.terms.append((term, self._column_of[term]))
        return self._column_of[term]
