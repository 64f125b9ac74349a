"""NodeUnschedulable: keep pods off cordoned nodes."""

from collections.abc import Iterable

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule
from planner.kube.pods import Pod
from planner.kube.selectors import tolerated

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


class NodeUnschedulable(Plugin):
    name = "NodeUnschedulable"
    unblocked_by = {Change.NODE_UPDATED: "a node is uncordoned", Change.NODE_ADDED: "a node is added"}

    def rule_for(self, pod: Pod) -> Rule | None:
        return None if tolerated(_CORDON, pod.shape.spec.get("tolerations")) else _Rule(self.cluster)


class _Rule(Rule):
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        cordoned = self.cluster.cordoned
        return ~cordoned if np.count_nonzero(cordoned) else None

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        yield Failure("node(s) were unschedulable", failed, detail="They are cordoned.")
