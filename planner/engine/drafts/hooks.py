"""Run a draft's Helm hooks, one at a time. A hook that gets its nodes runs to its end, and gives them back."""

from collections.abc import Callable

from planner.engine.cluster.owners import Ref
from planner.engine.drafts.helm import Phase
from planner.engine.drafts.sorting import Drafted
from planner.engine.simulation.state import Simulation
from planner.engine.steps.delete import delete


class Hooks:
    def __init__(self, sim: Simulation, by_phase: dict[Phase, list[Drafted]]) -> None:
        self.sim, self._by_phase = sim, by_phase
        self._running: list[Ref] = []

    def run(self, phase: Phase, apply: Callable[[Drafted], None]) -> None:
        sim = self.sim
        if self._running or (phase == "after" and self._by_phase[phase]):
            self._finish()
        for each in self._by_phase[phase]:
            if each.ref.find(sim.objects):
                delete(sim, each.ref)
            apply(each)
            sim.note("hook-run", each.ref.title, phase)
            if each.ref.kind in ("Pod", "Job"):
                self._running.append(each.ref)
            self._finish()

    def _finish(self) -> None:
        sim = self.sim
        sim.settle()
        for ref in list(self._running):
            own = sim.objects.pods.get(ref[1:]) if ref.kind == "Pod" else None
            pods = [own] if own else sim.families.pods_under(ref)
            if all(map(sim.is_placed, pods)):
                self._running.remove(ref)
                sim.gate.ended(ref)
                for pod in pods:
                    sim.finished += filter(None, [sim.queue.outcomes.get(pod.key)])
                    sim.reserved.add(pod.key)
                    sim.remove_pod(pod)
