"""What a queue can offer a job: a flavor for each resource, domains for its pods, and whom it would evict."""

from bisect import bisect_left
from enum import IntEnum
from typing import NamedTuple

from planner.engine.kueue.fair import FairSearch
from planner.engine.kueue.jobs import JobPart, KueueJob, PartGrant
from planner.engine.kueue.ledger import QuotaLedger
from planner.engine.kueue.queues import MULTI_CLUSTER, PROVISIONING, Queue
from planner.engine.kueue.quota import Slot, Usage
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.suitability import FlavorNeed, FlavorNeeds
from planner.engine.kueue.victims import PrioritySearch, Victim


class FitMode(IntEnum):
    NEVER = 0
    BLOCKED = 1  # it would have to evict, and may not
    PREEMPT = 2
    RECLAIM = 3  # it evicts only from other queues
    FREE = 4


# Where the next try begins in each need's list of flavors. Kueue goes on from the flavor that it tried last.
Bookmarks = tuple[tuple[int, int], ...]


class FlavorOffer:
    def __init__(self, queue: Queue, job: KueueJob) -> None:
        self.queue, self.job = queue, job
        self.fit = FitMode.FREE
        self.height = 0  # how far up the tree it borrows
        self.parts: tuple[PartGrant, ...] = ()
        self.usage: Usage = {}
        self.contested: list[Slot] = []
        self.on_nodes: list[tuple[str, PartGrant]] = []
        self.victims: list[Victim] = []
        self.reasons: list[QueueReason] = []
        self.bookmarks: Bookmarks = ()

    @property
    def good(self) -> bool:
        return self.fit is FitMode.FREE or bool(self.victims)


class _Choice(NamedTuple):
    flavor: str
    fit: FitMode
    height: int  # of its worst resource
    highest: int
    contested: list[Slot]


class Assigner:
    def __init__(self, ledger: QuotaLedger) -> None:
        self._ledger, self._setup = ledger, ledger.setup
        self._search = FairSearch if ledger.setup.settings.fair else PrioritySearch
        self.needs = FlavorNeeds(ledger.setup)

    def hopeless(self, queue: Queue, job: KueueJob) -> bool:
        """A quick and sure no."""
        ceiling, priority = self._ledger.ceiling, job.priority
        for options in self.needs.least(queue, job.parts):
            for usage in options:
                for slot, count in usage:
                    if count > ceiling(queue, slot, priority):
                        break
                else:
                    break
            else:
                return True
        return False

    def offer(
        self, queue: Queue, job: KueueJob, bookmarks: Bookmarks = (), only: set[str] | None = None
    ) -> FlavorOffer:
        """For the whole job if possible, else for the most pods that it accepts. `only` narrows the flavors."""
        starts = dict(bookmarks)
        offer = self._offer(queue, job, job.parts, starts, only)
        spare = 0 if offer.good else sum(part.size - part.least for part in job.parts)
        if spare:
            tried: dict[int, FlavorOffer] = {}

            def works(cut: int) -> bool:
                parts = tuple(p._replace(size=p.size - (p.size - p.least) * cut // spare) for p in job.parts)
                tried[cut] = self._offer(queue, job, parts, starts, only)
                return tried[cut].good

            offer = tried.get(bisect_left(range(spare + 1), True, key=works), offer)
        if offer.on_nodes and FitMode.NEVER < offer.fit < FitMode.FREE:
            for victim in offer.victims:
                self._ledger.suppose(victim.grant, -1)
            self._place(offer, emptied=not offer.victims)
            for victim in offer.victims:
                self._ledger.suppose(victim.grant, 1)
        return offer

    def _offer(
        self, queue: Queue, job: KueueJob, parts: tuple[JobPart, ...], starts: dict[int, int], only: set[str] | None
    ) -> FlavorOffer:
        offer = FlavorOffer(queue, job)
        usage: Usage = {}
        flavors: dict[str, dict[str, str]] = {part.name: {} for part in parts}
        marks: list[tuple[tuple[int, int], str]] = []
        for index, need in enumerate(self.needs.of(queue, parts)):
            choice, following = self._choose(offer, need, usage, starts.get(index, 0), only)
            if choice is None:
                offer.fit = FitMode.NEVER
                offer.bookmarks = tuple(mark for mark, team in marks if team != need.team)
                return offer
            if following:
                marks.append(((index, following), need.team))
            offer.fit = min(offer.fit, choice.fit)
            offer.height = max(offer.height, choice.highest)
            offer.contested += choice.contested
            for resource, count in need.amounts.items():
                usage[choice.flavor, resource] = usage.get((choice.flavor, resource), 0) + count
            for name, resources in need.askers.items():
                if resources or self._setup.flavors[choice.flavor].topology:
                    flavors[name] |= dict.fromkeys(resources or need.amounts, choice.flavor)
        offer.usage = usage
        offer.bookmarks = tuple(mark for mark, _ in marks)
        offer.parts = tuple(PartGrant(part.name, part.pods, part.size, flavors[part.name]) for part in parts)
        self._find_nodes(offer)
        if FitMode.NEVER < offer.fit < FitMode.FREE:
            wanted = {slot: count for slot, count in usage.items() if count}
            offer.victims = self._search(self._ledger, queue, job, wanted, offer.contested, offer.on_nodes).run()
        return offer

    def _choose(
        self, offer: FlavorOffer, need: FlavorNeed, usage: Usage, start: int, only: set[str] | None
    ) -> tuple[_Choice | None, int]:
        """The best flavor from `start` on, and where to begin next time."""
        queue, best, reasons = offer.queue, None, []
        following = 0
        for index in range(start, len(need.options)):
            flavor, misfit = need.options[index]
            if misfit:
                reasons.append(misfit)
            if misfit or (only is not None and flavor not in only):
                continue
            choice = self._weigh(offer, need, flavor, usage, reasons)
            if choice.fit is FitMode.NEVER:
                continue
            looks_on = choice.fit is FitMode.BLOCKED or (choice.fit < FitMode.FREE and queue.looks_past_preempting)
            if not looks_on and not (choice.height and queue.looks_past_borrowing):
                best = choice
                following = (index + 1) % len(need.options)
                break
            if best is None or _merit(queue, choice.fit, choice.height) > _merit(queue, best.fit, best.height):
                best = choice
        if best is None or best.fit < FitMode.FREE:
            offer.reasons += reasons
        return best, following

    def _weigh(
        self, offer: FlavorOffer, need: FlavorNeed, flavor: str, usage: Usage, reasons: list[QueueReason]
    ) -> _Choice:
        """A flavor is as good as it is for its worst resource."""
        queue = offer.queue
        worst = (FitMode.FREE, 0)
        highest = 0
        contested = []
        for resource, asked in need.amounts.items():
            slot = flavor, resource
            count = asked + usage.get(slot, 0)
            available = max(0, queue.available(slot))
            if count <= available:
                found = FitMode.FREE, queue.lender(slot, count).height
            elif count > queue.most(slot):
                reasons.append(QueueReason("over-limit", flavor, resource, count, queue.most(slot), need.team))
                found = FitMode.NEVER, 0
            else:
                reasons.append(QueueReason("short", flavor, resource, count, available, need.team))
                found = self._by_evicting(queue, offer.job, slot, count)
                contested.append(slot)
            if found != worst and _merit(queue, *found) < _merit(queue, *worst):
                worst = found
            highest = max(highest, found[1])
        return _Choice(flavor, *worst, highest, contested)

    def _by_evicting(self, queue: Queue, job: KueueJob, slot: Slot, count: int) -> tuple[FitMode, int]:
        ledger = self._ledger
        lender = queue.lender(slot, count)
        to_borrow = queue.preempts_to_borrow or (self._setup.settings.fair and queue.reclaims != "Never")
        if count > queue.nominal.get(slot, 0) and lender.parent is None and not to_borrow:
            return FitMode.NEVER, 0
        age = job.created if queue.preempts_own == "LowerOrNewerEqualPriority" else 0
        key = queue, slot, job.priority, age, count
        if key not in ledger.memo:
            victims = [victim.grant for victim in self._search(ledger, queue, job, {slot: count}, [slot]).run()]
            for grant in victims:
                ledger.suppose(grant, -1)
            height = queue.lender(slot, count).height
            for grant in victims:
                ledger.suppose(grant, 1)
            if any(grant.queue == queue.name for grant in victims):
                mode = FitMode.PREEMPT
            else:
                mode = FitMode.RECLAIM if victims else FitMode.BLOCKED
            ledger.memo[key] = mode, height
        return ledger.memo[key]

    def _find_nodes(self, offer: FlavorOffer) -> None:
        queue = offer.queue
        for part in offer.parts:
            if part.size and (part.pods.topology or queue.only_topology):
                flavors = {name for name in part.flavors.values() if self._setup.flavors[name].topology}
                if len(flavors) != 1:
                    offer.fit = FitMode.NEVER
                    offer.reasons.append(QueueReason("topology-flavors", found=len(flavors), pod_set=part.name))
                    return
                # Where the nodes have yet to be made, or are in another cluster, Kueue chooses them later.
                if all(check.controller not in (MULTI_CLUSTER, PROVISIONING) for check in queue.checks_on(flavors)):
                    offer.on_nodes.append((flavors.pop(), part))
        if not offer.on_nodes:
            return
        if offer.fit is FitMode.FREE:
            if not (failure := self._place(offer, emptied=False)):
                return
            offer.fit = FitMode.BLOCKED
            offer.reasons.append(failure)
        if failure := self._place(offer, emptied=True):
            offer.fit = FitMode.NEVER
            offer.reasons = [reason for reason in offer.reasons if reason.code != "no-domain"]
            offer.reasons.append(failure._replace(code="never-a-domain"))
        else:
            offer.contested += [(flavor, name) for _, part in offer.on_nodes for name, flavor in part.flavors.items()]

    def _place(self, offer: FlavorOffer, emptied: bool) -> QueueReason | None:
        found = self._ledger.topologies.place(offer.on_nodes, emptied)
        if isinstance(found, QueueReason):
            return found
        offer.parts = tuple(part._replace(placed=found.get(part.name)) for part in offer.parts)
        return None


def _merit(queue: Queue, fit: FitMode, height: int) -> tuple[int, int, int]:
    """Higher is better."""
    standing = min(fit, FitMode.PREEMPT)
    return (standing, -height, fit) if queue.would_rather_preempt else (standing, fit, -height)
