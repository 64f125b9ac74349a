"""The queue: the order pods are tried in, and which failed pods a later event is worth retrying."""

from collections.abc import Callable, Hashable, Iterable
from typing import Literal

import msgspec

from planner.engine.scheduler.framework import Change, Event, Plugin
from planner.engine.scheduler.gangs import Gang
from planner.kube.pods import Pod

Origin = Literal["pending", "displaced", "draft"]
_RANK = {"pending": 0, "displaced": 1, "draft": 2}


class Entry(msgspec.Struct, eq=False):
    pod: Pod
    origin: Origin = "draft"
    workload: str = ""  # "Deployment/train"
    previous_node: str = ""
    only_on: str = ""  # a DaemonSet's pod is for one node
    gang: Gang | None = None
    # The verdict of a pod that never reaches the scheduler: a status and its message.
    refused: tuple[Literal["error", "unknown", "gated"], str] | None = None
    over_quota: str = ""  # the ResourceQuota that refuses it, as "namespace/name"
    preempted_by: str = ""  # for a pod that replaces one which preemption evicted
    arrives: bool = False  # with its node, which is new, so before any other pod can take its room
    blames: Origin | None = None  # with it: the origin of the pod that began the chain of preemptions
    # For a pod whose maker deals with Kueue itself. It is called in place of a controller if the pod is evicted.
    on_loss: Callable[[], None] | None = None


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """By priority, then the snapshot's before the draft's, then as written."""
    return sorted(entries, key=_turn)


def _turn(entry: Entry) -> tuple[bool, int, int]:
    """A nominated pod holds its room against pods of equal priority too, so it goes ahead of them."""
    rank = -1 if entry.pod.status.get("nominatedNodeName") else _RANK[entry.origin]
    return (not entry.arrives, -entry.pod.shape.priority, rank)


class EventLog:
    """What has happened, with only the latest of alike events kept."""

    def __init__(self) -> None:
        self.clock = 0
        self._latest: dict[Change, dict[Hashable, tuple[int, Pod]]] = {change: {} for change in Change}

    def __bool__(self) -> bool:
        return any(self._latest.values())

    def clear(self) -> None:
        """Every waiting pod has been checked against what is here."""
        for events in self._latest.values():
            events.clear()

    def add(self, change: Change, pod: Pod) -> None:
        self.clock += 1
        self._latest[change][pod.namespace, pod.labels] = (self.clock, pod)

    def could_help(self, pod: Pod, refusers: Iterable[Plugin], since: int) -> bool:
        """Ask the plugins that refused a pod whether anything after `since` is worth another try."""
        return any(
            moment > since and plugin.could_help(pod, _event(change, other))
            for plugin in refusers
            for change in plugin.unblocked_by
            if self._latest[change] and plugin.listens_for(pod, change)
            for moment, other in self._latest[change].values()
        )


def _event(change: Change, pod: Pod) -> Event:
    return Event(change, old=pod) if change in (Change.POD_REMOVED, Change.DEVICE_FREED) else Event(change, new=pod)
