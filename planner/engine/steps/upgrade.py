"""upgrade: replace or drain a pool's nodes in waves, in name order."""

from collections.abc import Container
from typing import Annotated

from msgspec import Meta

from planner.engine.events import Interrupted, Wave
from planner.engine.simulation.state import Simulation
from planner.engine.steps.add_nodes import bring_up, reserve_copies
from planner.engine.steps.base import OnNodes
from planner.engine.steps.drain import drain
from planner.engine.steps.remove_nodes import RemoveNodes
from planner.engine.steps.uncordon import Uncordon
from planner.kube.errors import InputError
from planner.kube.objects import Key
from planner.kube.pods import Pod


class UpgradePool(OnNodes):
    disrupts = True
    max_surge: Annotated[int, Meta(ge=0)] = 0  # nodes of a wave that a copy takes over from
    max_unavailable: Annotated[int, Meta(ge=0)] | None = None  # those that are upgraded in place

    def run(self, sim: Simulation) -> None:
        names = self.chosen(sim)
        surge = self.max_surge
        size = surge + (int(not surge) if self.max_unavailable is None else self.max_unavailable)
        if not size:
            raise InputError("it cannot be 0 when maxSurge is 0", field="maxUnavailable")
        waves = [names[first : first + size] for first in range(0, len(names), size)]
        copy_of = reserve_copies(sim, {name: 1 for wave in waves for name in wave[:surge]}, lambda like: {})
        waiting: set[Key] = set()
        for wave in waves:
            since = len(sim.events)
            copies = {name: copy_of[name] for name in wave[:surge]}
            if copies:
                bring_up(sim, copies)
                sim.settle()
            evicted, blocked = _upgrade_wave(sim, wave, copies)
            waiting.update(pod.key for pod in evicted)
            waiting = {key for key in waiting if key in sim.objects.pods and key not in sim.cluster.row_of_pod}
            jobs = list(dict.fromkeys(event.job for event in sim.happened(Interrupted, since)))
            added = [name for made in copies.values() for name in made]
            sim.events.append(Wave(wave, added, evicted, len(waiting), blocked, jobs))
            if blocked:
                break
        if waiting:  # what stopped them midway, such as a cordon, may no longer be why they wait
            sim.placer.explainer.forget()
            sim.queue.retry_all()


def _upgrade_wave(sim: Simulation, left: list[str], replaced: Container[str]) -> tuple[list[Pod], list[str]]:
    """The pods evicted, and the nodes that are blocked. A node that comes back can free the drain of another."""
    evicted: list[Pod] = []
    while left:
        gone, refused = drain(sim, left)
        evicted += gone
        blocked = {refusal.node for refusal in refused}
        if not (done := [name for name in left if name not in blocked]):
            sim.events += refused
            break
        if removed := [name for name in done if name in replaced]:
            RemoveNodes(removed).run(sim)
        if kept := [name for name in done if name not in replaced]:
            Uncordon(kept).run(sim)
        sim.settle()
        left = sorted(blocked)
    return evicted, left


STEP = UpgradePool
