"""The fewest running pods to move so that waiting ones can start. Every move is simulated."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import msgspec

from planner.engine.cluster.owners import replacement
from planner.engine.drafts.playing import playing
from planner.engine.results import Options, Progress
from planner.engine.scheduler.budgets import Budgets
from planner.engine.scheduler.framework import Stop
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.world import World
from planner.kube.pods import Pod
from planner.questions.moves import may_move

MOST_PODS = 16
_MOST_FROM_A_NODE = 8
_MOST_TRIALS, _MOST_SETS = 1_500, 200_000


class Relocation(msgspec.Struct):
    pod: str
    source: str = msgspec.field(name="from")
    to: str
    restarts: bool = False  # a Job's pod, which loses its progress


class MovePlan(msgspec.Struct):
    moves: list[Relocation]  # none if no way was found
    starts: int  # how many of the pods would have a node
    fewest: bool  # whether every smaller set of moves, or with none every set, was ruled out


def make_room(world: World, pods: list[Pod], options: Options, progress: Progress) -> MovePlan:
    """Each pod in turn gets the fewest moves off one node, on top of those for the earlier ones."""
    with playing(world, [], options, progress) as play:
        play.sim.explaining = False
        search = _Search(play.sim, progress)
        room = MovePlan([], 0, fewest=False)
        for pod in pods:
            if not search.places(pod):
                if not (found := search.moves_for(pod)):
                    break
                room.moves += found
            room.starts += 1
    room.fewest = search.complete and room.starts <= 1
    return room


class _Search:
    def __init__(self, sim: Simulation, progress: Progress) -> None:
        self.world, self.cluster, self.progress = sim.world, sim.cluster, progress
        self.placer = sim.placer
        self.budgets = Budgets(sim.cluster)
        self.budgets.follow(sim.evictions.allowances())
        self.trials = self.sets = 0
        self.complete = True

    def places(self, pod: Pod, row: int | None = None) -> bool:
        allowed = None if row is None else self.cluster.nodes.named([self.cluster.nodes.names[row]])
        outcome = self.placer.place(Entry(pod, "pending"), allowed, preempt=False)
        return outcome.placed and not outcome.stuck

    def moves_for(self, pod: Pod) -> list[Relocation]:
        """What it finds stays done."""
        hopeful = dict(self._hopeful(pod))
        for size in range(1, _MOST_FROM_A_NODE + 1):
            for row, (movable, lacks) in hopeful.items():
                for leaving in self._sets(movable, size, lacks):
                    if self.trials >= _MOST_TRIALS:
                        self.complete = False
                        return []
                    if moves := self._try(pod, row, leaving):
                        return moves
        self.complete &= all(len(movable) <= _MOST_FROM_A_NODE for movable, _ in hopeful.values())
        return []

    def _hopeful(self, pod: Pod) -> Iterator[tuple[int, tuple[list[Pod], dict[str, int]]]]:
        """Each node where moving pods might help, with those pods and the resources that it lacks."""
        try:
            filtered = self.placer.scheduler.filter(pod)
            refusals = self.placer.scheduler.refusals(filtered)
        except Stop:
            return
        nodes = filtered.feasible.copy()  # where only the kubelet refuses it
        for _, failure, _ in refusals:
            if failure.resolvable or failure.code == "devices":
                nodes |= failure.nodes
        fit = filtered.rules.fit
        for row in nodes.nonzero()[0].tolist():
            short = fit.lacking_on(row) if fit else {}
            lacks = {name: amount for name, amount in short.items() if amount > 0}
            movable = [
                other
                for other in self.cluster.pods_on[row].values()
                if other.node and may_move(self.cluster, self.budgets, other)
            ]
            if pod.claims and not lacks:
                movable = [other for other in movable if other.claims]
            if movable and _covers(movable, lacks):
                yield row, (sorted(movable, key=lambda other: (_is_job(other), other.key)), lacks)

    def _sets(self, movable: list[Pod], size: int, lacks: dict[str, int]) -> Iterator[tuple[Pod, ...]]:
        largest = {name: sorted((_takes(pod, name) for pod in movable), reverse=True)[:size] for name in lacks}
        if any(sum(largest[name]) < amount for name, amount in lacks.items()):
            return
        tried = set()
        for leaving in combinations(movable, size):
            self.sets += 1
            if self.sets > _MOST_SETS:
                self.complete = False
                return
            likeness = frozenset(Counter(p if p.own_spec else (p.shape, p.labels) for p in leaving).items())
            if likeness not in tried and _covers(leaving, lacks):
                tried.add(likeness)
                yield leaving

    def _try(self, pod: Pod, row: int, leaving: tuple[Pod, ...]) -> list[Relocation]:
        self.trials += 1
        self.progress(0.5 + self.trials / _MOST_TRIALS / 2, "Trying moves")
        mark, node = self.world.journal.mark(), self.cluster.nodes.names[row]
        for other in leaving:
            self.world.remove_pod(other)
        moves = []
        if self.places(pod, row):
            for other in leaving:
                elsewhere = ~self.cluster.nodes.named([node])
                outcome = self.placer.place(Entry(replacement(other), "displaced"), elsewhere, preempt=False)
                if not outcome.placed or outcome.stuck:
                    break
                moves.append(Relocation(other.full_name, node, outcome.node or "", _is_job(other)))
        if len(moves) == len(leaving):
            return moves
        self.world.journal.rollback(mark)
        return []


def _is_job(pod: Pod) -> bool:
    return pod.owner is not None and pod.owner.kind == "Job"


def _takes(pod: Pod, resource: str) -> int:
    return pod.shape.requests.get(resource, int(resource == "pods"))


def _covers(pods: list[Pod] | tuple[Pod, ...], lacks: dict[str, int]) -> bool:
    return all(sum(_takes(pod, name) for pod in pods) >= amount for name, amount in lacks.items())
