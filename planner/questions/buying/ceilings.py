"""The autoscalers' limits and the ResourceQuotas that a forecast's growth passes. More hardware lifts neither."""

from collections.abc import Iterator

from planner.engine.simulation.state import Simulation
from planner.kube.pods import Pod
from planner.questions.buying.pools import autoscaled_pools
from planner.questions.buying.scale_up import limit_text


class Ceilings:
    """Tells of each once, when it is first passed."""

    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self._pools = autoscaled_pools(sim)
        self._left = {(pool, limit.resource): limit.left for pool in self._pools for limit in pool.limits(sim)}
        self._passed: set[object] = set()

    def of_pools(self) -> Iterator[str]:
        for pool in self._pools:
            for limit in pool.limits(self.sim):
                key = (pool, limit.resource)
                if limit.left < min(self._left[key], 0) and key not in self._passed:
                    self._passed.add(key)
                    yield f"The autoscaler's limit of {limit_text(limit)} for {limit.pool} must rise."

    def of_quotas(self, pods: list[Pod]) -> Iterator[str]:
        """Count these new pods against their quotas, as if each quota had risen."""
        for pod in pods:
            if excess := self.sim.quotas.charge(pod):
                self.sim.quotas.charge(pod, force=True)
                if excess.wanted is not None and (key := (excess.quota, excess.resource)) not in self._passed:
                    self._passed.add(key)
                    yield f"The ResourceQuota {excess.quota} must rise, for {excess.resource}."
