"""PodDisruptionBudgets: which cover a pod, and how many of their pods may go."""

import math
from collections import defaultdict
from typing import NamedTuple

from planner.engine.cluster.state import Cluster
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.pods import Labels, Pod
from planner.kube.selectors import Selector, label_selector, matches


class Budget(NamedTuple):
    name: str  # "namespace/name"
    selector: Selector | None
    allowed: int
    disrupted: frozenset[str]  # pods whose eviction it has already counted


class Budgets:
    def __init__(self, cluster: Cluster) -> None:
        self._by_namespace: defaultdict[str, list[Budget]] = defaultdict(list)
        self._covering: dict[tuple[str, Labels], list[Budget]] = {}
        for obj in cluster.objects.of("PodDisruptionBudget"):
            namespace, selector = namespace_of(obj), label_selector(dig(obj, "spec", "selector"))
            allowed = dig(obj, "status", "disruptionsAllowed")
            if allowed is None:
                allowed = _allowed_by_spec(cluster, obj, selector)
            disrupted = frozenset(dig(obj, "status", "disruptedPods") or ())
            self._by_namespace[namespace].append(Budget(f"{namespace}/{name_of(obj)}", selector, allowed, disrupted))

    def covering(self, pod: Pod) -> list[Budget]:
        key = (pod.namespace, pod.labels)
        if key not in self._covering:
            self._covering[key] = [b for b in self._by_namespace[pod.namespace] if matches(b.selector, pod.labels)]
        return self._covering[key]


def _allowed_by_spec(cluster: Cluster, obj: Obj, selector: Selector | None) -> int:
    """For a budget with no status, such as a drafted one: what its controller would work out."""
    pods = [
        pod
        for (namespace, labels), placed in cluster.by_labels.items()
        if namespace == namespace_of(obj) and matches(selector, labels)
        for pod in placed
    ]
    healthy = sum(pod.ready for pod in pods)

    def number(value: int | str) -> int:
        text = str(value)
        return math.ceil(len(pods) * int(text[:-1]) / 100) if text[:-1].isdecimal() and text[-1] == "%" else int(value)

    unavailable = dig(obj, "spec", "maxUnavailable")
    needed = number(dig(obj, "spec", "minAvailable") or 0) if unavailable is None else len(pods) - number(unavailable)
    return max(healthy - max(needed, 0), 0)
