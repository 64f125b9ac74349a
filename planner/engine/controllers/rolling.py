"""A rolling update of another project's workload. It replaces units: single pods, or gangs."""

from collections import deque
from collections.abc import Callable, Iterable

from planner.engine.events import Tally
from planner.engine.simulation.state import Simulation
from planner.kube.objects import Key
from planner.kube.quantity import share_of
from planner.kube.record import SIDE_BY_SIDE, Pace

Unit = list[Key]


class Roll:
    def __init__(
        self, sim: Simulation, pace: Pace, old: list[Unit], new: Iterable[tuple[int, Callable[[], Unit]]]
    ) -> None:
        """`new` has each unit's number of pods, and the function that creates them."""
        self.sim = sim
        self._to_make = deque(new)
        self._old = deque(sorted(filter(None, old), key=self._is_ready))  # those that serve nobody go first
        self._starting: list[Unit] = []
        self._ready = self._ready_pods = 0
        self._wanted = len(self._to_make)
        self._wanted_pods = sum(size for size, _ in self._to_make)
        self._switches = pace == SIDE_BY_SIDE
        surge = len(self._old) if self._switches else share_of(pace[0], self._wanted)
        unavailable = share_of(pace[1], self._wanted, round_up=False)
        self._most = self._wanted + surge
        self._least = self._wanted - (unavailable if surge or unavailable else 1)

    def advance(self) -> None:
        starting, self._starting = self._starting, []
        for unit in starting:
            if self._is_ready(unit):
                self._ready = self._ready + 1
                self._ready_pods = self._ready_pods + len(unit)
            else:
                self._starting.append(unit)
        may_end = not self._switches or self._ready == self._wanted
        while may_end and self._old and len(self._old) + self._ready > self._least:
            for key in self._old.popleft():
                if pod := self.sim.objects.pods.get(key):
                    self.sim.delete_pod(pod)
        while self._to_make and len(self._old) + len(self._starting) + self._ready < self._most:
            self._starting.append(self._to_make.popleft()[1]())

    def tally(self) -> Tally:
        starting, old = (sum(map(len, units)) for units in (self._starting, self._old))
        return Tally(self._wanted_pods, self._ready_pods, starting, old, self._ready == self._wanted and not old)

    def _is_ready(self, unit: Unit) -> bool:
        return are_ready(self.sim, unit)


def are_ready(sim: Simulation, unit: Unit) -> bool:
    pods = (sim.objects.pods.get(key) for key in unit)
    return all(pod and sim.is_placed(pod) and sim.cluster.is_ready(pod) for pod in pods)
