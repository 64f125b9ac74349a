"""Who holds which quota and nodes."""

import math
from bisect import bisect_left, insort
from collections.abc import Hashable
from typing import Any

from planner.engine.cluster.state import Cluster
from planner.engine.kueue.jobs import QuotaGrant, eviction_order
from planner.engine.kueue.queues import Queue, Setup
from planner.engine.kueue.quota import NO_SHARE, Account, Slot
from planner.engine.kueue.topology import Topologies


class QuotaLedger:
    def __init__(self, cluster: Cluster, setup: Setup) -> None:
        self.setup, self._journal = setup, cluster.journal
        self.topologies = Topologies(cluster, setup.flavors)
        self.memo: dict[Hashable, Any] = {}  # what holds until usage next changes

    def add(self, grant: QuotaGrant) -> None:
        self.enter(grant, 1)
        self._journal.record(self.enter, grant, -1)

    def remove(self, grant: QuotaGrant) -> None:
        self.enter(grant, -1)
        self._journal.record(self.enter, grant, 1)

    def enter(self, grant: QuotaGrant, sign: int) -> None:
        """Add or remove without the journal."""
        queue = self.setup.queues.get(grant.queue)
        if queue is None:
            return
        self.suppose(grant, sign)
        self.memo.clear()
        if sign > 0:
            insort(queue.running, grant, key=eviction_order)
        else:
            del queue.running[bisect_left(queue.running, eviction_order(grant), key=eviction_order)]
        priority = grant.job.priority
        for slot, count in grant.usage.items():
            by_priority = queue.used_at.setdefault(slot, {})
            by_priority[priority] = by_priority.get(priority, 0) + count * sign

    def suppose(self, grant: QuotaGrant, sign: int) -> None:
        """Change only the totals, for a trial that changes them back."""
        self.setup.queues[grant.queue].charge(grant.usage, sign)
        self.topologies.hold(grant.parts, sign)

    def ceiling(self, queue: Queue, slot: Slot, priority: int) -> int:
        """No job of this priority gets more of the slot now, whomever it evicts. It spares most searches."""
        key = queue, slot, priority
        found = self.memo.get(key)
        if found is None:
            found = self.memo[key] = max(0, self._ceiling(queue, slot, priority))
        return found

    def _ceiling(self, queue: Queue, slot: Slot, priority: int) -> int:
        own = _evictable(queue, slot, priority)
        ceiling = queue.available(slot) + own
        if queue.parent is None or queue.reclaims == "Never":
            return ceiling
        if self.setup.settings.fair:
            return max(ceiling, queue.unused(slot) + own + _fair_loan(queue, queue.parent, slot, priority))
        if queue.preempts_to_borrow:
            return queue.most(slot)
        # It may take back its own quota, and that of each cohort below the root.
        ceiling = max(ceiling, queue.unused(slot) + own)
        reserves = queue.in_reserve(slot)
        for cohort in queue.path[1:-1]:
            ceiling = max(ceiling, cohort.unused(slot) + reserves)
            reserves += cohort.in_reserve(slot)
        return ceiling


def _evictable(queue: Queue, slot: Slot, priority: int) -> int:
    """At most this much is held by the queue's own jobs that one of this priority may evict."""
    total = 0
    if queue.preempts_own != "Never":
        below = priority + (queue.preempts_own == "LowerOrNewerEqualPriority")
        for level, count in queue.used_at.get(slot, {}).items():
            if level < below:
                total += count
    return total


def _fair_loan(queue: Queue, cohort: Account, slot: Slot, priority: int) -> int:
    """The most that it can borrow by evicting others: beyond this its share would be the largest in its cohort."""
    largest = max((other.share for other in cohort.children if other is not queue), default=NO_SHARE)
    if cohort.parent or largest.weightless:
        return queue.most(slot) + queue.used.get(slot, 0)
    loan = math.ceil(largest.value * queue.weight * cohort.lendable.get(slot[1], 0) / 1000)
    for other in queue.quota:
        if other[1] == slot[1] and other != slot:
            loan -= max(0, -queue.unused(other) - _evictable(queue, other, priority))
    return max(0, loan)
