"""PodDisruptionBudgets as preemption reads them: which cover a pod, and what they allow."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

from planner.engine.cluster.labelled import CachedSelectorIndex
from planner.engine.cluster.state import Cluster
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.pods import Pod
from planner.kube.quantity import share_of
from planner.kube.selectors import Selector, label_selector


class Budget(NamedTuple):
    name: str  # "namespace/name"
    selector: Selector | None
    allowed: int
    disrupted: frozenset[str]  # pods whose eviction it has already counted


class Budgets:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._index: CachedSelectorIndex[Budget] = CachedSelectorIndex()
        self._named: dict[str, Budget] = {}
        self._now: dict[str, int] = {}  # what those allow whose status is out of date
        for obj in cluster.objects.of("PodDisruptionBudget"):
            namespace = namespace_of(obj)
            selector = label_selector(dig(obj, "spec", "selector"))
            allowed = dig(obj, "status", "disruptionsAllowed")
            if allowed is None:  # such as a drafted one
                pods = [pod for group in cluster.selected(namespace, selector) for pod in group]
                allowed = max(sum(map(cluster.is_ready, pods)) - desired_healthy(obj.get("spec") or {}, len(pods)), 0)
            disrupted = frozenset(dig(obj, "status", "disruptedPods") or ())
            budget = Budget(f"{namespace}/{name_of(obj)}", selector, allowed, disrupted)
            self._named[budget.name] = budget
            self._index.add(namespace, selector, budget)

    def follow(self, allowances: dict[str, int]) -> set[int]:
        """Take these in place of the budgets' status. Gives the rows on which that changes who is protected."""
        rows = set[int]()
        if allowances == self._now:
            return rows
        before, self._now = self._now, allowances.copy()
        for name in {name for name, _ in before.items() ^ allowances.items()} & self._named.keys():
            budget = self._named[name]
            least, most = sorted((before.get(name, budget.allowed), allowances.get(name, budget.allowed)))
            if least < most:
                groups = self._cluster.selected(name.partition("/")[0], budget.selector)
                pods_on = Counter(chain.from_iterable(group.values() for group in groups))
                rows.update(row for row, pods in pods_on.items() if pods > least)
        return rows

    def allowed(self, budget: Budget) -> int:
        return self._now.get(budget.name, budget.allowed)

    def __bool__(self) -> bool:
        return bool(self._named)

    def bars(self, pod: Pod) -> bool:
        """Whether evicting it would break a budget, whichever other pods go."""
        return any(self.allowed(budget) <= 0 for budget in self._counting(pod))

    def _counting(self, pod: Pod) -> list[Budget]:
        """Preemption ignores an empty selector, and a pod without labels."""
        covering = self._index.covering(pod)
        return covering and [
            each for each in covering if each.selector and pod.labels and pod.name not in each.disrupted
        ]

    def covering(self, pod: Pod) -> list[Budget]:
        return self._index.covering(pod)

    def protecting(self, pods: list[Pod]) -> list[bool]:
        """For each pod, whether evicting it after those before it would break a budget."""
        spent: dict[str, int] = {}
        found = []
        for pod in pods:
            protected = False
            for budget in self._counting(pod):
                spent[budget.name] = spent.get(budget.name, 0) + 1
                protected |= spent[budget.name] > self.allowed(budget)
            found.append(protected)
        return found


def desired_healthy(spec: Obj, expected: int) -> int:
    """How many of a budget's pods must stay healthy."""
    if spec.get("maxUnavailable") is None:
        return share_of(spec.get("minAvailable") or 0, expected)
    return max(expected - share_of(spec["maxUnavailable"], expected), 0)
