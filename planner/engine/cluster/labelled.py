"""Find label sets by selector, and selectors by label set, without trying each against each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from planner.kube.pods import Labels, Pod
from planner.kube.selectors import Selector, matches

T = TypeVar("T")
_ANY = ("", "")  # no label has an empty key


class LabelIndex:
    """The label sets in use in each namespace, by each of their labels."""

    def __init__(self, in_use: Iterable[tuple[str, Labels]]) -> None:
        self._having: dict[tuple[str, tuple[str, str]], dict[Labels, None]] = {}
        for namespace, labels in in_use:
            self.add(namespace, labels)

    def add(self, namespace: str, labels: Labels) -> None:
        for label in (_ANY, *labels.items()):
            self._having.setdefault((namespace, label), {})[labels] = None

    def remove(self, namespace: str, labels: Labels) -> None:
        for label in (_ANY, *labels.items()):
            del self._having[namespace, label][labels]
            if not self._having[namespace, label]:
                del self._having[namespace, label]

    def matching(self, namespace: str, selector: Selector | None) -> list[Labels]:
        choices = ([self._having.get((namespace, label), {}) for label in one_of] for one_of in _needed(selector or ()))
        fewest = min(choices, key=lambda groups: sum(map(len, groups)))
        return [labels for group in fewest for labels in group if matches(selector, labels)]


class SelectorIndex(Generic[T]):
    """Things that select pods, such as budgets, each filed under a label that its pods must have."""

    def __init__(self) -> None:
        self._needing: defaultdict[tuple[str, tuple[str, str]], list[tuple[Selector, T]]] = defaultdict(list)

    def add(self, namespace: str, selector: Selector | None, value: T) -> None:
        if selector is None:
            return
        # The emptiest place, since many selectors share a label such as the name of a Helm release.
        emptiest = min(
            _needed(selector),
            key=lambda one_of: (one_of == [_ANY], sum(len(self._needing.get((namespace, x), ())) for x in one_of)),
        )
        for label in emptiest:
            self._needing[namespace, label].append((selector, value))

    def remove(self, namespace: str, selector: Selector | None, value: T) -> None:
        for place in ((namespace, label) for one_of in _needed(selector or ()) for label in one_of):
            if kept := [entry for entry in self._needing.pop(place, ()) if entry[1] is not value]:
                self._needing[place] = kept

    def selecting(self, namespace: str, labels: Mapping[str, str]) -> list[T]:
        filed = (entry for label in (_ANY, *labels.items()) for entry in self._needing.get((namespace, label), ()))
        return [value for selector, value in filed if matches(selector, labels)]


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


def _needed(selector: Selector) -> Iterator[list[tuple[str, str]]]:
    """Lists of labels. A match has exactly one label of each list."""
    yield [_ANY]
    for requirement in selector:
        if requirement.operator == "In":
            yield [(requirement.key, value) for value in dict.fromkeys(requirement.values)]
