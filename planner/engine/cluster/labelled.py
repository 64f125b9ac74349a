"""Find label sets by selector, and selectors by label set, without trying each against each."""

from collections.abc import Iterable, Mapping, Sized
from typing import Generic, TypeVar

from planner.kube.pods import Labels, Pod
from planner.kube.selectors import Selector, matches

T = TypeVar("T")
_ANY = ("", "")  # no label has an empty key


class LabelIndex:
    """The label sets in use in each namespace, by each of their labels."""

    def __init__(self, in_use: Iterable[tuple[str, Labels]]) -> None:
        self._having: dict[str, dict[tuple[str, str], dict[Labels, None]]] = {}  # by namespace and label
        for namespace, labels in in_use:
            self.add(namespace, labels)

    def add(self, namespace: str, labels: Labels) -> None:
        having = self._having.setdefault(namespace, {})
        for label in (_ANY, *labels.items()):
            having.setdefault(label, {})[labels] = None

    def remove(self, namespace: str, labels: Labels) -> None:
        having = self._having[namespace]
        for label in (_ANY, *labels.items()):
            del having[label][labels]
            if not having[label]:
                del having[label]
        if not having:
            del self._having[namespace]

    def matching(self, namespace: str, selector: Selector | None) -> list[Labels]:
        having = self._having.get(namespace, {})
        near = [labels for label in _rarest(selector or (), having) for labels in having.get(label, ())]
        return [labels for labels in near if matches(selector, labels)]


class SelectorIndex(Generic[T]):
    """Things that select pods, such as budgets, each filed under a label that its pods must have."""

    def __init__(self) -> None:
        self._needing: dict[str, dict[tuple[str, str], list[tuple[Selector, T]]]] = {}  # by namespace and label

    def add(self, namespace: str, selector: Selector | None, value: T) -> None:
        if selector is None:
            return
        filed = self._needing.setdefault(namespace, {})
        # The emptiest place, since many selectors share a label such as the name of a Helm release.
        for label in _rarest(selector, filed):
            filed.setdefault(label, []).append((selector, value))

    def remove(self, namespace: str, selector: Selector | None, value: T) -> None:
        filed = self._needing.get(namespace, {})
        for one_of in [[_ANY], *_needed(selector or ())]:
            for label in one_of:
                if kept := [entry for entry in filed.pop(label, ()) if entry[1] is not value]:
                    filed[label] = kept
        if not filed:
            self._needing.pop(namespace, None)

    def selecting(self, namespace: str, labels: Mapping[str, str]) -> list[T]:
        found: list[T] = []
        if filed := self._needing.get(namespace):
            for label in (_ANY, *labels.items()):
                for selector, value in filed.get(label, ()):
                    if matches(selector, labels):
                        found.append(value)
        return found


class CachedSelectorIndex(SelectorIndex[T]):
    """Remembers its answer for each kind of pod, so fill it before the first question."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[tuple[str, Labels], list[T]] = {}

    def covering(self, pod: Pod) -> list[T]:
        key = (pod.namespace, pod.labels)
        if key not in self._known:
            self._known[key] = self.selecting(*key)
        return self._known[key]


def _needed(selector: Selector) -> list[list[tuple[str, str]]]:
    """Lists of labels. A match has exactly one label of each list."""
    return [[(key, value) for value in dict.fromkeys(values)] for key, operator, values in selector if operator == "In"]


def _rarest(selector: Selector, filed: Mapping[tuple[str, str], Sized]) -> list[tuple[str, str]]:
    """Of those lists, the one under which the least is filed."""
    needed = _needed(selector) or [[_ANY]]
    if len(needed) == 1:
        return needed[0]
    return min(needed, key=lambda one_of: sum([len(filed.get(label, ())) for label in one_of]))
