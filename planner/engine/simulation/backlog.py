"""A long backlog is tried once for a World. Its failures then serve every question that does nothing to mend them."""

import copy

import msgspec

from planner.engine.outcome import Outcome
from planner.engine.results import Explanation, Options, Progress
from planner.engine.scheduler.queue import Entry, in_order
from planner.engine.simulation.placer import Placer
from planner.engine.world import World
from planner.kube.objects import Key

# With fewer pods than this, trying each one whenever the real scheduler would costs little.
LARGE_BACKLOG = 200


class FirstPass(msgspec.Struct):
    """One try for each of the snapshot's pending pods, with nothing drafted."""

    placed: list[Outcome] = []  # in order
    # Each pod that met a dead end, after so many had been placed.
    failed: dict[Key, tuple[int, Outcome]] = {}
    warnings: list[str] = []


def first_pass(world: World, topology_aware: bool, explaining: bool, progress: Progress) -> FirstPass:
    """Ask while the cluster is as the snapshot shows it."""
    key = (FirstPass, topology_aware, explaining)
    return world.cluster.memo(key, lambda: _try_backlog(world, topology_aware, explaining, progress))


def _try_backlog(world: World, topology_aware: bool, explaining: bool, progress: Progress) -> FirstPass:
    found, pending = FirstPass(), world.owners.pending
    placer = Placer(world, Options(topology_aware=topology_aware))
    placer.explaining, placer.noting_dead_ends = explaining, True
    entries = in_order(
        Entry(pod, "pending", workload) for pod, workload in world.owners.pending_workloads if not pod.shape.names_group
    )
    with world.journal.fork():
        world.journal.assign(world, on_trial=False)
        for done, entry in enumerate(entries):
            if done % 256 == 0:
                progress(0, f"Trying the pending pods: {done:,} of {len(pending):,}")
            outcome = placer.place(entry)
            if outcome.dead_end:
                found.failed[entry.pod.key] = (len(found.placed), outcome)
            elif outcome.placed:
                found.placed.append(outcome)
            if done + 1 - len(found.failed) > len(found.failed) + LARGE_BACKLOG + len(pending) // 10:
                break  # few of these pods meet a dead end, and every question tries the others anew
    found.warnings = placer.scheduler.warnings
    return found


class Reuse:
    """One simulation's way through a first pass."""

    def __init__(self, kept: FirstPass) -> None:
        self.kept, self._compared = kept, 0
        self._explanations: dict[int, Explanation] = {}

    def placed_before(self, position: int) -> list[Outcome]:
        """The placements up to there that have not been asked for yet."""
        start = self._compared
        self._compared = max(self._compared, position)
        return self.kept.placed[start:position]

    def again(self, kept: Outcome, entry: Entry) -> Outcome:
        """An answer writes to its explanations, so each simulation has copies."""
        explanation = kept.explanation
        if explanation is not None:
            if id(explanation) not in self._explanations:
                self._explanations[id(explanation)] = _copied(explanation)
            explanation = self._explanations[id(explanation)]
        return Outcome(
            entry, kept.status, kept.message, refusers=kept.refusers, dead_end=kept.dead_end, explanation=explanation
        )


def _copied(explanation: Explanation) -> Explanation:
    made = copy.copy(explanation)
    if explanation.claims:
        made.claims = copy.copy(explanation.claims)
    if explanation.suggestions:
        made.advice[:] = explanation.advice
    return made
