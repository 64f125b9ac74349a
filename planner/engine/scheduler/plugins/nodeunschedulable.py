"""NodeUnschedulable: keep pods off cordoned nodes."""

from collections.abc import Iterable

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule
from planner.kube.pods import Pod
from planner.kube.selectors import tolerated

CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


class NodeUnschedulable(Plugin):
    name = "NodeUnschedulable"
    unblocked_by = {Change.NODE_UPDATED: "a node is uncordoned", Change.NODE_ADDED: "a node is added"}

    def rule_for(self, pod: Pod) -> Rule | None:
        if tolerated(CORDON, pod.shape.spec.get("tolerations")):
            return None
        return self.shared(None, lambda: _Rule(self.cluster))


class _Rule(Rule):
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._cordoned: Mask | None = None
        self._open: Mask | None = None

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        if self._cordoned is not self.cluster.cordoned:  # a cordon replaces the array
            self._cordoned = self.cluster.cordoned
            self._open = ~self._cordoned if self._cordoned.any() else None
        return self._open

    def is_local(self) -> bool:
        return True

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        yield Failure("node(s) were unschedulable", failed, detail="They are cordoned.", code="cordoned")
