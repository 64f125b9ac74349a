"""Running pods whose claims the snapshot lacks. They hold devices, and nothing says which."""

from collections.abc import Container

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.dra.hardware import Hardware
from planner.engine.dra.pools import Pool
from planner.kube.kinds import dig
from planner.kube.objects import Key
from planner.kube.pods import Pod


def may_claim(pod: Pod) -> bool:
    return (
        "resourceClaims" in pod.own_spec
        or "extendedResourceClaimStatus" in pod.status
        or "nodeAllocatableResourceClaimStatuses" in pod.status
    )


def claims_named_by(pod: Pod) -> list[str]:
    if not may_claim(pod):
        return []
    special = dig(pod.status, "extendedResourceClaimStatus", "resourceClaimName")
    return [name for name in dict.fromkeys([*(use.claim for use in pod.claims), special]) if name]


class Unaccounted:
    """False when there is no such pod. A pod that goes takes its doubt with it."""

    def __init__(self, cluster: Cluster, hardware: Hardware, claims: Container[Key], claiming: list[Pod]) -> None:
        """`claiming` are the running pods that may have claims."""
        self.cluster, self.hardware = cluster, hardware
        self.pods: dict[Key, tuple[int, str]] = {}  # each pod's row, and a claim that it lacks
        self._found: tuple[dict[Pool, str], Mask] | None = None
        if not hardware.pools:
            return
        for pod in claiming:
            for name in claims_named_by(pod):
                if (pod.namespace, name) not in claims:
                    self.pods[pod.key] = (cluster.row_of_pod[pod.key], name)

    def __bool__(self) -> bool:
        return bool(self.pods)

    def release(self, pod: Pod) -> bool:
        """Says whether the pod was one of them."""
        if pod.key not in self.pods:
            return False
        self.cluster.journal.record(self._forget)
        self.cluster.journal.delete(self.pods, pod.key)
        self._forget()
        return True

    def reason(self, pool: Pool) -> str:
        """Why it is unknown which of the pool's devices are free. Empty if it is known."""
        return self._look()[0].get(pool, "") if self.pods else ""

    def reason_on(self, row: int) -> str:
        return next(filter(None, (self.reason(reach.pool) for reach in self.hardware.reach[row])), "")

    @property
    def nodes(self) -> Mask:
        """Those that reach such a pool."""
        return self._look()[1]

    def _forget(self) -> None:
        self._found = None

    def _look(self) -> tuple[dict[Pool, str], Mask]:
        if self._found is None or len(self._found[1]) != self.cluster.nodes.size:
            reasons, nodes = {}, self.cluster.nodes.none()
            for (namespace, name), (row, claim) in sorted(self.pods.items(), reverse=True):
                for reach in self.hardware.reach[row]:
                    reasons[reach.pool] = f"the snapshot lacks the claim {claim} of the running pod {namespace}/{name}"
            for pool in reasons:
                nodes[list(self.hardware.rows_of[pool.number])] = True
            self._found = reasons, nodes
        return self._found
