"""Why a job waits: its place in line, the quota that is short, and who has borrowed it."""

from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

from planner.engine.kueue.jobs import JobKey, KueueJob
from planner.engine.kueue.queues import Queue
from planner.engine.kueue.quota import Slot
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.state import Kueue

QUOTA_CODES = ("short", "over-limit")


class Loan(NamedTuple):
    queue: str
    slot: Slot
    amount: int


class Wait(NamedTuple):
    queue: str  # empty where its LocalQueue leads nowhere
    place: int  # 0 for a job that is not in the line
    line: int
    reasons: list[QueueReason]  # the one that says most comes first
    loans: list[Loan]


class Diagnosis:
    """Of one moment: make another once anything has changed."""

    def __init__(self, kueue: Kueue, evicting: bool = True) -> None:
        """Without `evicting`, room that only an eviction would make counts as none."""
        self._kueue, self._evicting = kueue, evicting
        self._places: dict[Queue, dict[KueueJob, int]] = {}
        self._shortfalls: dict[tuple[Queue, Hashable], tuple[list[QueueReason], list[Loan]]] = {}
        self._loans: dict[tuple[object, Slot], list[Loan]] = {}

    def of(self, job: KueueJob) -> Wait:
        queue, kept_out = self._kueue.setup.route(job)
        if queue is None or kept_out:
            return Wait(queue.name if queue else "", 0, 0, [kept_out] if kept_out else [], [])
        places = self.places(queue)
        if (queue, job.kind) not in self._shortfalls:
            self._shortfalls[queue, job.kind] = self._shortfall(queue, job)
        reasons, loans = self._shortfalls[queue, job.kind]
        if queue.strict and places[job] > 1:
            reasons = [QueueReason("behind", next(iter(places)).full_name, queue.name), *reasons]
        return Wait(queue.name, places[job], len(places), reasons or [self._with_room(queue, job)], loans)

    def places(self, queue: Queue) -> dict[KueueJob, int]:
        if queue not in self._places:
            self._places[queue] = {job: place for place, job in enumerate(self._kueue.lines[queue].in_order(), 1)}
        return self._places[queue]

    def _shortfall(self, queue: Queue, job: KueueJob) -> tuple[list[QueueReason], list[Loan]]:
        assigner = self._kueue.assigner
        offer = assigner.offer(queue, job)
        reasons = list(offer.reasons)
        tried = set()
        while offer.bookmarks and not offer.good and offer.bookmarks not in tried:
            tried.add(offer.bookmarks)
            offer = assigner.offer(queue, job, offer.bookmarks)
            reasons += offer.reasons
        if offer.good and (self._evicting or not offer.victims):
            return [], []
        reasons = sorted(dict.fromkeys(reasons), key=_distance)
        slots = dict.fromkeys((reason.subject, reason.detail) for reason in reasons if reason.code == "short")
        return reasons, [loan for slot in slots for loan in self._loans_of(queue, slot) if loan.queue != queue.name]

    def _loans_of(self, queue: Queue, slot: Slot) -> list[Loan]:
        root = queue.path[-1]
        if (root, slot) not in self._loans:
            queues = (each for each in root.subtree() if isinstance(each, Queue) and each.unused(slot) < 0)
            loans = [Loan(each.name, slot, -each.unused(slot)) for each in queues]
            self._loans[root, slot] = sorted(loans, key=lambda loan: -loan.amount)
        return self._loans[root, slot]

    def _with_room(self, queue: Queue, job: KueueJob) -> QueueReason:
        """The head of a StrictFIFO line is tried in every cycle, and keeps the room that it waits for."""
        if job.key not in self._about_to_start:
            for other in self._kueue.setup.members[queue.path[-1]]:
                if other is not queue and other.strict and other.reclaims != "Any" and (places := self.places(other)):
                    return QueueReason("held-back", next(iter(places)).full_name, other.name)
        return QueueReason("untried")

    @cached_property
    def _about_to_start(self) -> set[JobKey]:
        """A snapshot may catch Kueue between two cycles."""
        with self._kueue.settled():
            return set(self._kueue.grants)


def _distance(reason: QueueReason) -> int:
    """Room that time may bring comes before room that is never there, and that before flavors that do not suit."""
    return {"short": 0, "no-domain": 0, "over-limit": 1, "never-a-domain": 1, "not-covered": 1}.get(reason.code, 2)
