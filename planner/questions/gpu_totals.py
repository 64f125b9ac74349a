"""The GPUs that are held before and after a change, and what the difference costs."""

from collections import defaultdict

from planner.engine.kueue.state import Admitted
from planner.engine.results import GpuTotals
from planner.engine.simulation.state import Simulation
from planner.survey.consumers import kinds_of
from planner.survey.gpu_hours import GpuKind, cost_of
from planner.survey.holdings import held_gpus


class GpuTally:
    """Made before the draft is played."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._before = self._held()

    def totals(self) -> GpuTotals:
        before, after, prices = self._before, self._held(), self._sim.options.prices
        totals = GpuTotals(_by_model(before), _by_model(after))
        differences = {kind: round(after.get(kind, 0) - before.get(kind, 0), 6) for kind in {*before, *after}}
        if prices and (changed := {kind: gpus for kind, gpus in differences.items() if gpus}):
            totals.cost = cost_of(changed, prices)
            totals.cost_unit = prices.unit
        return totals

    def _held(self) -> dict[GpuKind, float]:
        """What a pod that was pending already gets is not the draft's doing, unless the draft got its job admitted."""
        sim = self._sim
        started = {event.grant.job.key for event in sim.happened(Admitted)}
        pending = (each.entry.pod for each in sim.outcomes if each.entry.origin == "pending")
        left_out = {pod.key for pod in pending if sim.gate.pods.job_of(pod) not in started}
        holdings = [each for each in held_gpus(sim.world) if each.pod.key not in left_out]
        priced = kinds_of(sim.world, holdings) if sim.options.prices else {}
        found: defaultdict[GpuKind, float] = defaultdict(float)
        for _, model, gpus, row in holdings:
            found[priced.get((row, model)) or GpuKind(model, "", "", "", 0)] += gpus
        return found


def _by_model(held: dict[GpuKind, float]) -> dict[str, float]:
    found: defaultdict[str, float] = defaultdict(float)
    for kind, gpus in held.items():
        found[kind.model] += gpus
    return {model: round(gpus, 2) for model, gpus in found.items()}
