"""What became of one queue entry."""

from collections.abc import Sequence

import msgspec

from planner.engine.dra.results import AllocatedDevice
from planner.engine.events import Notice
from planner.engine.kubelet.results import Admission
from planner.engine.results import Explanation, NodeVerdict, Status
from planner.engine.scheduler.dead_ends import DeadEnd
from planner.engine.scheduler.framework import Plugin
from planner.engine.scheduler.queue import Entry
from planner.kube.pods import Pod


class Outcome(msgspec.Struct, eq=False):
    entry: Entry
    status: Status
    message: str = ""
    node: str | None = None
    devices: list[AllocatedDevice] = []
    victims: Sequence[tuple[Pod, str]] = ()  # each with the node it ran on
    ties: int = 0
    stuck: str = ""  # why a scheduled pod would never start
    admission: Admission | None = None
    nodes: dict[str, NodeVerdict] | None = None
    refusers: Sequence[Plugin] = ()  # whose hints decide whether it is tried again
    dead_end: DeadEnd | None = None  # what it needs of a node, if only more room on one could help
    freed_claim: bool = False  # the attempt gave up an allocation that no pod was using
    explanation: Explanation | None = None
    notices: tuple[Notice, ...] = ()
    warnings: list[str] = []

    @property
    def placed(self) -> bool:
        return self.status == "scheduled"
