"""PodDisruptionBudgets as preemption reads them: which cover a pod, and what they allow."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.labelled import CachedSelectorIndex
from planner.engine.cluster.state import Cluster
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.pods import Pod
from planner.kube.quantity import share_of
from planner.kube.selectors import Selector, label_selector

_UNLIMITED = 2**31


class Allowances:
    """What the budgets whose status is out of date allow now, by "namespace/name"."""

    def __init__(self) -> None:
        self.now: dict[str, int] = {}
        self.changed: list[str] = []  # each reader remembers how far it has read

    def set(self, name: str, allowed: int | None) -> None:
        """None goes back to the budget's status."""
        if self.now.get(name) != allowed:
            self.changed.append(name)
            if allowed is None:
                del self.now[name]
            else:
                self.now[name] = allowed


class Budget(NamedTuple):
    number: int  # its place in `Budgets.allowed`
    namespace: str
    selector: Selector | None
    by_status: int  # the disruptions that it allows
    disrupted: frozenset[str]  # pods whose eviction it has already counted


class Budgets:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._index: CachedSelectorIndex[Budget] = CachedSelectorIndex()
        self._named: dict[str, Budget] = {}
        self._followed: tuple[Allowances | None, int] = None, 0
        for obj in cluster.objects.of("PodDisruptionBudget"):
            namespace = namespace_of(obj)
            selector = label_selector(dig(obj, "spec", "selector"))
            allowed = dig(obj, "status", "disruptionsAllowed")
            if allowed is None:  # such as a drafted one
                pods = [pod for group in cluster.selected(namespace, selector) for pod in group]
                allowed = max(sum(map(cluster.is_ready, pods)) - desired_healthy(obj.get("spec") or {}, len(pods)), 0)
            disrupted = frozenset(dig(obj, "status", "disruptedPods") or ())
            budget = Budget(len(self._named), namespace, selector, allowed, disrupted)
            self._named[f"{namespace}/{name_of(obj)}"] = budget
            self._index.add(namespace, selector, budget)
        # The last entry is for pods that no budget covers.
        self.allowed = np.array([*(budget.by_status for budget in self._named.values()), _UNLIMITED], np.int64)

    def __bool__(self) -> bool:
        return bool(self._named)

    def follow(self, allowances: Allowances) -> set[int]:
        """Take these in place of the budgets' status. Gives the rows on which that changes who is protected."""
        earlier, seen = self._followed
        self._followed = allowances, len(allowances.changed)
        rows = set[int]()
        for name in self._named.keys() & (allowances.changed[seen:] if allowances is earlier else self._named):
            budget = self._named[name]
            before, now = self.allowed.item(budget.number), allowances.now.get(name, budget.by_status)
            if before != now:
                self.allowed[budget.number] = now
                groups = self._cluster.selected(budget.namespace, budget.selector)
                pods_on = Counter(chain.from_iterable(group.values() for group in groups))
                rows.update(row for row, pods in pods_on.items() if pods > min(before, now))
        return rows

    def covering(self, pod: Pod) -> list[Budget]:
        return self._index.covering(pod)

    def protecting(self, pods: list[Pod]) -> list[bool]:
        """For each pod, whether evicting it after those before it would break a budget."""
        allowed = self.allowed.item
        return [bool(own) and any(rank > allowed(number) for number, rank in own) for own in self._ranks(pods)]

    def places(self, pods: list[Pod]) -> list[tuple[int, int]]:
        """For each pod a number and a rank, such that it may be protected only if rank > allowed[number]."""
        found = []
        for own in self._ranks(pods):
            found.append(own[0] if len(own) == 1 else (-1, _UNLIMITED + bool(own)))
        return found

    def _ranks(self, pods: list[Pod]) -> list[list[tuple[int, int]]]:
        """Each pod's budgets by number, with how many disruptions it and those before it take of each."""
        spent: dict[int, int] = {}
        found = []
        for pod in pods:
            own = []
            for budget in self._index.covering(pod):
                # Preemption ignores an empty selector, and a pod without labels.
                if budget.selector and pod.labels and pod.name not in budget.disrupted:
                    spent[budget.number] = spent.get(budget.number, 0) + 1
                    own.append((budget.number, spent[budget.number]))
            found.append(own)
        return found


def desired_healthy(spec: Obj, expected: int) -> int:
    """How many of a budget's pods must stay healthy."""
    if spec.get("maxUnavailable") is None:
        return share_of(spec.get("minAvailable") or 0, expected)
    return max(expected - share_of(spec["maxUnavailable"], expected), 0)
