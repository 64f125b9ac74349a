"""A filter that skips the nodes whose kubelet would refuse the pod, as a topology-aware scheduler does."""

from collections.abc import Iterable

from planner.engine.cluster.nodes import Mask
from planner.engine.kubelet.state import Kubelets
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule
from planner.engine.world import World
from planner.kube.pods import Pod


class NodeResourceTopologyMatch(Plugin):
    name = "NodeResourceTopologyMatch"
    unblocked_by = {Change.POD_REMOVED: "a pod ends, freeing room inside one NUMA zone"}

    def __init__(self, world: World) -> None:
        super().__init__(world.cluster, world.devices, {})
        self.kubelets = world.kubelets

    def rule_for(self, pod: Pod) -> Rule | None:
        return _Rule(self.kubelets) if self.kubelets.known.any() else None


class _Rule(Rule):
    def __init__(self, kubelets: Kubelets) -> None:
        self.kubelets = kubelets

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        return self.kubelets.would_admit(pod, candidates)

    def is_local(self) -> bool:
        return True

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        yield Failure(
            "cannot align pod", failed, False, "The totals have room, but the kubelet would refuse it.", "numa"
        )
