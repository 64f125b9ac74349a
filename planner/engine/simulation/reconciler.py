"""What a simulation asks of a controller."""

from typing import NamedTuple, Protocol

from planner.engine.events import Cause, Tally
from planner.engine.scheduler.queue import Entry
from planner.kube.pods import Pod


class Vacancy(NamedTuple):
    """A pod that was taken from its controller."""

    pod: Pod
    node: str
    cause: Cause
    entry: Entry  # the same pod, to be queued again


class Reconciler(Protocol):
    """The controller of one workload."""

    def reconcile(self) -> None: ...

    def lose(self, vacancy: Vacancy) -> None: ...

    def tally(self) -> Tally | None: ...

    def conclude(self) -> None: ...
