"""How many pods on each node match a selector, kept up to date as pods come and go."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from planner.engine.cluster.labelled import SelectorIndex
from planner.engine.cluster.state import Cluster
from planner.engine.cluster.tally import PodTally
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
        self._tallies: dict[_Wanted, PodTally] = {}
        self._filed: SelectorIndex[_Wanted] = SelectorIndex()
        self._counted_in: dict[str, dict[Labels, list[tuple[PodTally, bool]]]] = {}  # by namespace and labels

    @classmethod
    def of(cls, cluster: Cluster) -> "PodCounts":
        return cluster.index(cls, lambda: cls(cluster))

    def tally(self, *queries: PodQuery, deleting: bool = True) -> PodTally:
        """It follows the cluster."""
        wanted = (queries, deleting)
        if (tally := self._tallies.get(wanted)) is None:
            placed = [entry for group in self._selected(queries) for entry in group.items()]
            tally = self._tallies[wanted] = PodTally([row for pod, row in placed if deleting or not pod.deleting])
            for namespace in queries[0].filed_under:
                self._filed.add(namespace, queries[0].selector, wanted)
                if namespace == EVERY_NAMESPACE:
                    self._counted_in.clear()
                else:
                    self._counted_in.pop(namespace, None)
        return tally

    def _selected(self, queries: tuple[PodQuery, ...]) -> list[dict[Pod, int]]:
        first = queries[0]
        groups: Iterable[dict[Pod, int]] = self._cluster.by_labels.values()
        if first.namespace_selector is None:
            groups = [group for name in set(first.namespaces) for group in self._cluster.selected(name, first.selector)]
            queries = queries[1:]
        return [group for group in groups if not queries or self._meets(queries, next(iter(group)))]

    def _meets(self, queries: tuple[PodQuery, ...], pod: Pod) -> bool:
        return all(self.selects(query, pod.namespace, pod.labels) for query in queries)

    def selects(self, query: PodQuery, namespace: str, labels: Mapping[str, str]) -> bool:
        if namespace not in query.namespaces and not (
            query.namespace_selector is not None and matches(query.namespace_selector, self._labels_of(namespace))
        ):
            return False
        return matches(query.selector, labels)

    def count(self, pod: Pod, row: int, change: int) -> None:
        if not self._tallies:
            return
        known = self._counted_in.setdefault(pod.namespace, {})
        if pod.labels not in known:
            near = self._filed.selecting(pod.namespace, pod.labels) + self._filed.selecting(EVERY_NAMESPACE, pod.labels)
            known[pod.labels] = [(self._tallies[each], each[1]) for each in near if self._meets(each[0], pod)]
        for tally, deleting in known[pod.labels]:
            if deleting or not pod.deleting:
                tally.add(row, change)

    def _labels_of(self, namespace: str) -> dict[str, str]:
        known = self._cluster.objects.get("Namespace", namespace)
        return {"kubernetes.io/metadata.name": namespace} | (labels_of(known) if known else {})
