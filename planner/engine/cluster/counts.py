"""How many pods on each node match a selector, kept up to date as pods come and go."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from planner.engine.cluster.labelled import SelectorIndex
from planner.engine.cluster.nodes import Column, Domains
from planner.engine.cluster.state import Cluster
from planner.kube.kinds import labels_of
from planner.kube.pods import Labels, Pod
from planner.kube.selectors import Selector, matches

EVERY_NAMESPACE = "*"


class PodQuery(NamedTuple):
    """Pods with matching labels, in the listed namespaces or in ones that the second selector matches."""

    selector: Selector | None
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None = None

    @property
    def filed_under(self) -> set[str]:
        return set(self.namespaces) if self.namespace_selector is None else {EVERY_NAMESPACE}


# Pods that meet every query, and whether pods that are being deleted count.
_Wanted = tuple[tuple[PodQuery, ...], bool]


class PodCounts:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        # Thousands of workloads times thousands of nodes is too much to keep, so a column goes with its last rule.
        self._columns: WeakValueDictionary[_Wanted, Column] = WeakValueDictionary()
        self._known: set[_Wanted] = set()
        self._filed: SelectorIndex[_Wanted] = SelectorIndex()
        self._counted_in: dict[tuple[str, Labels], list[tuple[Column, bool]]] = {}  # by kind of pod

    @classmethod
    def of(cls, cluster: Cluster) -> "PodCounts":
        return cluster.index(cls, lambda: cls(cluster))

    def per_node(self, *queries: PodQuery, deleting: bool = True) -> Column:
        """A live column: it follows the cluster."""
        wanted = (queries, deleting)
        if (column := self._columns.get(wanted)) is None:
            rows = [
                row for placed in self._selected(queries) for pod, row in placed.items() if deleting or not pod.deleting
            ]
            column = self._columns[wanted] = np.bincount(np.array(rows, np.intp), minlength=self._cluster.nodes.size)
            self._file(wanted)
        return column

    def _selected(self, queries: tuple[PodQuery, ...]) -> list[dict[Pod, int]]:
        first = queries[0]
        groups: Iterable[dict[Pod, int]] = self._cluster.by_labels.values()
        if first.namespace_selector is None:
            groups = [group for name in set(first.namespaces) for group in self._cluster.selected(name, first.selector)]
        return [group for group in groups if self._meets(queries, next(iter(group)))]

    def _meets(self, queries: tuple[PodQuery, ...], pod: Pod) -> bool:
        return all(self.selects(query, pod.namespace, pod.labels) for query in queries)

    def _file(self, wanted: _Wanted) -> None:
        first = wanted[0][0]
        for namespace in first.filed_under if wanted not in self._known else ():
            self._filed.add(namespace, first.selector, wanted)
        self._known.add(wanted)
        self._counted_in.clear()

    def selects(self, query: PodQuery, namespace: str, labels: Mapping[str, str]) -> bool:
        if namespace not in query.namespaces and not (
            query.namespace_selector is not None and matches(query.namespace_selector, self._labels_of(namespace))
        ):
            return False
        return matches(query.selector, labels)

    def count(self, pod: Pod, row: int, change: int) -> None:
        if not self._known:
            return
        columns = self._counted_in.get((pod.namespace, pod.labels))
        if columns is None:
            near = [w for name in (pod.namespace, EVERY_NAMESPACE) for w in self._filed.selecting(name, pod.labels)]
            columns = [(c, w[1]) for w in near if (c := self._columns.get(w)) is not None and self._meets(w[0], pod)]
            self._counted_in[pod.namespace, pod.labels] = columns
        for column, deleting in columns:
            if deleting or not pod.deleting:
                column[row] += change

    def _labels_of(self, namespace: str) -> dict[str, str]:
        known = self._cluster.objects.get("Namespace", namespace)
        return {"kubernetes.io/metadata.name": namespace} | (labels_of(known) if known else {})


def domain_totals(domains: Domains, per_node: Column) -> Column:
    """The sum for each of a label's values, then a 0: index it with `domains.codes` to get each node's total."""
    totals = np.zeros(len(domains.values) + 1, np.int64)
    np.add.at(totals, domains.codes, per_node)
    totals[-1] = 0
    return totals
