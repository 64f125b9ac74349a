"""Among many waiting pods, those at a dead end are set aside until a node that suits them has gained room."""

from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.dead_ends import DeadEnd, FreeRoom
from planner.kube.objects import Key


class Parked:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._layout = cluster, cluster.layout
        self.pods: dict[Key, DeadEnd] = {}
        self.outdated = False  # whether some have stayed here through a change that may alter their message
        self._open = (cluster.present, cluster.cordoned)
        self._gained: set[int] = set()  # rows, since the last waking
        self._woken_by: set[int] = set()
        self._room: tuple[object, FreeRoom] | None = None
        self._void = self._woken_void = False

    def gain(self, row: int) -> None:
        """A pod has left this node."""
        self._gained.add(row)

    def void(self) -> None:
        """Something has changed that no dead end takes account of."""
        self._void = True

    def wake(self) -> list[Key]:
        """Takes out the pods that are worth a try."""
        cluster = self._cluster
        present, cordoned = self._open
        if cluster.layout is not self._layout:
            self._void = True
        elif present is not cluster.present or cordoned is not cluster.cordoned:
            self._gained.update((cluster.present & ~cluster.cordoned & (cordoned | ~present)).nonzero()[0].tolist())
        self._open, self._layout = (cluster.present, cluster.cordoned), cluster.layout
        self._woken_by = self._gained
        self._woken_void = self._void
        self._gained = set()
        self._void = False
        self._room = None
        self.outdated |= bool(self.pods and self._woken_by)
        if not self.pods or not (self._woken_void or len(self._current_room().rows)):
            return []
        woken = [key for key, end in self.pods.items() if not self.holds(end)]
        for key in woken:
            del self.pods[key]
        return woken

    def holds(self, end: DeadEnd) -> bool:
        """Whether a pod that was still at this dead end before the last waking would fail now."""
        if self._void or self._woken_void or end.layout is not self._cluster.layout:
            return False
        return not (self._gained or self._woken_by) or not self._current_room().may_hold(end)

    def _current_room(self) -> FreeRoom:
        moment = (len(self._cluster.touched), len(self._gained))
        if self._room is None or self._room[0] != moment:
            self._room = moment, FreeRoom(self._cluster, self._gained | self._woken_by)
        return self._room[1]
