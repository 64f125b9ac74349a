"""Whom a job evicts to get its quota."""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from planner.engine.kueue.jobs import KueueJob, PartGrant, QuotaGrant, eviction_order
from planner.engine.kueue.ledger import QuotaLedger
from planner.engine.kueue.queues import Queue
from planner.engine.kueue.quota import Account, Slot, Usage
from planner.engine.kueue.reasons import QueueReason

Ground = Literal["priority", "reclaim", "borrowing", "fair-share"]


class Victim(NamedTuple):
    grant: QuotaGrant
    ground: Ground


class VictimSearch:
    """One job's attempt to make room. Whatever it finds, the ledger ends as it began."""

    def __init__(
        self,
        ledger: QuotaLedger,
        queue: Queue,
        job: KueueJob,
        usage: Usage,
        contested: list[Slot],
        on_nodes: Sequence[tuple[str, PartGrant]] = (),
    ) -> None:
        self.ledger, self.queue, self.job = ledger, queue, job
        self.usage, self.contested, self.on_nodes = usage, contested, on_nodes
        self.taken: list[Victim] = []

    def run(self) -> list[Victim]:
        """Empty if no allowed evictions make enough room."""
        ceiling, queue, priority = self.ledger.ceiling, self.queue, self.job.priority
        if any(count > ceiling(queue, slot, priority) for slot, count in self.usage.items()):
            return []
        return self.find()

    def find(self) -> list[Victim]:
        raise NotImplementedError

    def exposed(self, queue: Queue) -> Iterator[QuotaGrant]:
        """The jobs of a queue that the policies let this one evict, and that hold something it needs."""
        job = self.job
        policy = self.queue.preempts_own if queue is self.queue else self.queue.reclaims
        if policy == "Never":
            return
        for grant in queue.running:
            other = grant.job
            if policy != "Any" and other.priority >= job.priority:
                if other.priority > job.priority or policy == "LowerPriority":
                    return
                if other.created <= job.created:
                    continue
            if not grant.usage.keys().isdisjoint(self.contested):
                yield grant

    def take(self, victim: Victim) -> None:
        self.ledger.suppose(victim.grant, -1)
        self.taken.append(victim)

    def fits(self, may_borrow: bool = True) -> bool:
        queue = self.queue
        for slot, count in self.usage.items():
            if count > max(0, queue.available(slot)) or (not may_borrow and count > queue.unused(slot)):
                return False
        return not (self.on_nodes and isinstance(self.ledger.topologies.place(self.on_nodes), QueueReason))

    def finish(self, enough: bool, may_borrow: bool = True) -> list[Victim]:
        """Spare each victim that turns out not to be needed, the last taken first, and put the ledger back."""
        taken, self.taken = self.taken, []
        needed = taken[-1:] if enough else taken
        if enough:
            for victim in reversed(taken[:-1]):
                self.ledger.suppose(victim.grant, 1)
                if not self.fits(may_borrow):
                    self.ledger.suppose(victim.grant, -1)
                    needed.insert(0, victim)
        for victim in needed:
            self.ledger.suppose(victim.grant, 1)
        return needed if enough else []


class PrioritySearch(VictimSearch):
    """Without fair sharing: borrowers go first, then the queue's own jobs."""

    def find(self) -> list[Victim]:
        queue = self.queue
        owed, others = self._borrowers()
        if not (owed or others) or not (queue.preempts_to_borrow or all(queue.unused(s) > 0 for s in self.contested)):
            attempts = [True]
        else:
            attempts = [True, False] if owed or queue.preempts_to_borrow else [False, True]
        for may_borrow in attempts:
            own = (Victim(grant, "priority") for grant in self.exposed(queue))
            outside = self._outside(others, may_borrow)
            for victim in chain((Victim(grant, "reclaim") for grant in self._while_borrowing(owed)), outside, own):
                self.take(victim)
                if self.fits(may_borrow):
                    return self.finish(True, may_borrow)
            self.finish(False)
        return []

    def _borrowers(self) -> tuple[list[Queue], list[Queue]]:
        """The queues that borrow from a subtree which has room for this job, and the other borrowers."""
        owed: list[Queue] = []
        others: list[Queue] = []
        if self.queue.reclaims == "Never":
            return owed, others
        usage, has_room = self.usage, False
        for below, cohort in pairwise(self.queue.path):
            has_room = has_room or all(count <= below.unused(slot) for slot, count in usage.items())
            usage = {slot: max(0, count - below.in_reserve(slot)) for slot, count in usage.items()}
            borrowers = owed if has_room else others
            for sibling in cohort.children:
                if sibling is not below:
                    borrowers.extend(self._borrowers_in(sibling))
        return owed, others

    def _borrowers_in(self, account: Account) -> Iterator[Queue]:
        if account.borrows(self.contested):
            if isinstance(account, Queue) and not account.inactive and next(self.exposed(account), None):
                yield account
            for child in account.children:
                yield from self._borrowers_in(child)

    def _outside(self, queues: list[Queue], may_borrow: bool) -> Iterator[Victim]:
        """A job that would itself borrow may evict only those that `borrowWithinCohort` names."""
        threshold, allowed = self.queue.borrow_threshold, self.queue.preempts_to_borrow
        highest = self.job.priority - 1 if threshold is None else min(threshold, self.job.priority - 1)
        if may_borrow and not allowed:
            return
        for grant in self._while_borrowing(queues):
            if allowed and grant.job.priority <= highest:
                yield Victim(grant, "borrowing")
            elif may_borrow:
                return
            else:
                yield Victim(grant, "reclaim")

    def _while_borrowing(self, queues: list[Queue]) -> Iterator[QuotaGrant]:
        """The queues' jobs in the order of eviction. A queue is safe once it, or a cohort above it, stops borrowing."""
        apart = {queue.name: [each for each in queue.path if each not in self.queue.path] for queue in queues}

        def still_borrows(name: str) -> bool:
            return all(account.borrows(self.contested) for account in apart[name])

        def of(queue: Queue) -> Iterator[QuotaGrant]:
            for grant in self.exposed(queue):
                if not still_borrows(queue.name):
                    return
                yield grant

        return (grant for grant in merge(*map(of, queues), key=eviction_order) if still_borrows(grant.queue))
