"""The decorators with which an app's tasks.py declares its background work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from planner.jobs.context import Context
from planner.jobs.models import Job

QUEUES = ("runs", "imports")

Commit = Callable[[], object]
Work = TypeVar("Work", bound=Callable[[Context], Commit | None])
Chore = TypeVar("Chore", bound=Callable[[], object])


@dataclass(frozen=True)
class Handler:
    work: Callable[[Context], Commit | None]
    queue: str
    on_end: Callable[[Job], object] | None
    optional: bool = False


HANDLERS: dict[str, Handler] = {}
PERIODIC: dict[str, tuple[float, Callable[[], object]]] = {}


def handler(
    kind: str, *, queue: str = "runs", on_end: Callable[[Job], object] | None = None, optional: bool = False
) -> Callable[[Work], Work]:
    """Declare the function that does jobs of a kind.

    It may run more than once, so it writes nothing that a user can see. It returns a function that does, which runs
    at most once, in the transaction that marks the job succeeded. `on_end` runs in whichever transaction ends the job,
    however it ended. An `optional` job only saves others time, so the spare worker leaves it alone.
    """
    if queue not in QUEUES:
        raise ValueError(f"{queue!r} is not one of the queues {QUEUES}")

    def register(work: Work) -> Work:
        HANDLERS[kind] = Handler(work, queue, on_end, optional)
        return work

    return register


def periodic(seconds: float) -> Callable[[Chore], Chore]:
    """Have beat call a function this often. It must be brief, and safe when two beats call it together."""

    def register(chore: Chore) -> Chore:
        PERIODIC[f"{chore.__module__}.{chore.__name__}"] = (seconds, chore)
        return chore

    return register
