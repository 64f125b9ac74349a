"""Kueue's scheduling loop for one tree of queues: in each cycle, the head of every line gets a try."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Protocol

from planner.engine.kueue.flavors import Assigner, Bookmarks, FitMode, FlavorOffer
from planner.engine.kueue.jobs import KueueJob, QuotaGrant
from planner.engine.kueue.ledger import QuotaLedger
from planner.engine.kueue.lines import Line, Turn
from planner.engine.kueue.queues import Queue
from planner.engine.kueue.quota import Account, Usage
from planner.engine.kueue.victims import Victim

# Fair sharing can have queues evict each other for ever. A job that is evicted this often in one go shows that.
_MOST_EVICTIONS = 25


class Books(Protocol):
    ledger: QuotaLedger
    assigner: Assigner
    lines: dict[Queue, Line]

    def admit(self, offer: FlavorOffer) -> None: ...

    def preempt(self, victim: Victim, by: KueueJob) -> Queue | None:
        """Returns the queue whose line the victim has joined."""


class Cycles:
    def __init__(self, books: Books) -> None:
        self._books, self._ledger, self._assigner = books, books.ledger, books.assigner
        self._turns: dict[Queue, Turn] = {}
        self._bookmarks: dict[KueueJob, Bookmarks] = {}
        self._evictions: Counter[KueueJob] = Counter()
        self._reserved: list[QuotaGrant] = []
        self._moved = False
        self._untouched = True  # nothing has been taken since the offers of this cycle were made
        self.freed = False  # the jobs that were set aside deserve another try
        self.flapping: list[KueueJob] = []

    def run(self, due: dict[Queue, list[KueueJob]]) -> list[Queue]:
        """Try these jobs until nothing more happens. Returns the queues whose head is stuck, not set aside."""
        self._turns = {queue: Turn(self._books.lines[queue], jobs) for queue, jobs in due.items()}
        self._bookmarks, self.freed = {}, False
        self._moved, seen = True, set()
        while not self.flapping:
            if self._moved and self._all_hopeless():
                return []
            heads = {queue: head for queue, turn in self._turns.items() if (head := turn.head())}
            state = tuple((job, self._bookmarks.get(job)) for job in heads.values())
            if not heads or state in seen:
                return list(heads)
            seen.add(state)
            self._moved = False
            self._cycle(heads)
            if self._moved:
                seen.clear()
        return []

    def _all_hopeless(self) -> bool:
        """Then the cycles would only set each job aside in turn."""
        hopeless = self._assigner.hopeless
        for queue, turn in self._turns.items():
            if queue.strict or turn.preemptor:
                return False
            for job in turn.untried():
                if not hopeless(queue, job):
                    return False
        return True

    def _cycle(self, heads: dict[Queue, KueueJob]) -> None:
        assigner, offers = self._assigner, []
        hopeless = {queue for queue, job in heads.items() if assigner.hopeless(queue, job)}
        for queue, job in heads.items():
            # A hopeless job matters only by what it reserves against the others.
            if queue in hopeless and (queue.reclaims == "Any" or len(hopeless) == len(heads)):
                self._pass_over(queue, job, ())
            else:
                offers.append(assigner.offer(queue, job, self._bookmarks.get(job, ())))
        self._untouched = True
        in_order: Iterable[FlavorOffer]
        if self._ledger.setup.settings.fair and len(offers) > 1:
            in_order = _by_share(offers)
        else:
            in_order = sorted(offers, key=lambda each: (each.height, each.job.rank))
        evicted: dict[KueueJob, Queue | None] = {}  # with the line that each has joined
        for offer in in_order:
            self._decide(offer, evicted)
        for job, line in evicted.items():
            if line:
                self._turns.setdefault(line, Turn(self._books.lines[line], ())).renew(job)
        while self._reserved:
            self._ledger.suppose(self._reserved.pop(), -1)
            self._ledger.memo.clear()

    def _decide(self, offer: FlavorOffer, evicted: dict[KueueJob, Queue | None]) -> None:
        queue, job = offer.queue, offer.job
        if offer.good and any(victim.grant.job in evicted for victim in offer.victims):
            self._bookmarks[job] = offer.bookmarks
            return
        if offer.on_nodes and offer.good and self._has_room(offer) == (True, False):
            flavors = {flavor for part in offer.parts for flavor in part.flavors.values()}
            offer = self._assigner.offer(queue, job, only=flavors)
        if not offer.good:
            if offer.fit is not FitMode.NEVER and queue.reclaims != "Any":
                self._reserve(offer, _claim(offer))
            self._pass_over(queue, job, offer.bookmarks)
        elif not all(self._has_room(offer)):
            self._bookmarks[job] = offer.bookmarks
        elif offer.victims:
            self._preempt(offer, evicted)
        else:
            self._books.admit(offer)
            self._bookmarks.pop(job, None)
            self._turns[queue].renew(job)
            self._moved, self._untouched = True, False

    def _has_room(self, offer: FlavorOffer) -> tuple[bool, bool]:
        """In quota and on nodes, after those who came before it in this cycle."""
        if self._untouched:
            return True, True
        ledger = self._ledger
        for victim in offer.victims:
            ledger.suppose(victim.grant, -1)
        in_quota = all(count <= max(0, offer.queue.available(slot)) for slot, count in offer.usage.items())
        on_nodes = ledger.topologies.has_room(offer.parts)
        for victim in offer.victims:
            ledger.suppose(victim.grant, 1)
        return in_quota, on_nodes

    def _preempt(self, offer: FlavorOffer, evicted: dict[KueueJob, Queue | None]) -> None:
        """The victims rejoin their lines at once, and the job must win the room in the next cycle."""
        for victim in offer.victims:
            job = victim.grant.job
            evicted[job] = self._books.preempt(victim, offer.job)
            self._evictions[job] += 1
            if self._evictions[job] == _MOST_EVICTIONS:
                self.flapping += [job, offer.job]
        self._reserve(offer, offer.usage)
        self._bookmarks.pop(offer.job, None)
        if not offer.queue.strict:
            self._turns[offer.queue].preemptor = offer.job
        self._moved = self.freed = True

    def _reserve(self, offer: FlavorOffer, usage: Usage) -> None:
        """Keep room from the rest of this cycle."""
        self._reserved.append(QuotaGrant(offer.job, offer.queue.name, offer.parts, usage, 0))
        self._ledger.suppose(self._reserved[-1], 1)
        self._ledger.memo.clear()
        self._untouched = False

    def _pass_over(self, queue: Queue, job: KueueJob, bookmarks: Bookmarks) -> None:
        if bookmarks:
            self._bookmarks[job] = bookmarks
            return
        self._bookmarks.pop(job, None)
        if not queue.strict:
            self._turns[queue].set_aside(job)


def _claim(offer: FlavorOffer) -> Usage:
    """What a job that cannot make room keeps from others, so that they do not take what it is waiting for."""
    queue, claim = offer.queue, {}
    for slot, count in offer.usage.items():
        if not offer.height:
            claim[slot] = max(0, min(count, queue.unused(slot)))
        elif slot in queue.borrowing_limit:
            claim[slot] = max(0, min(count, queue.unused(slot) + queue.borrowing_limit[slot]))
        else:
            claim[slot] = count
    return claim


def _by_share(offers: list[FlavorOffer]) -> Iterator[FlavorOffer]:
    """A knockout up the tree. At each cohort, the offer wins that would leave its branch with the least share."""
    waiting: dict[Account, FlavorOffer] = {offer.queue: offer for offer in offers}
    standings: dict[Account, tuple[object, ...]] = {}  # of queues, whose usage stays as it is until their turn

    def standing(offer: FlavorOffer, branch: Account) -> tuple[object, ...]:
        if branch in standings:
            return standings[branch]
        offer.queue.charge(offer.usage)
        found = branch.borrows([slot for slot, count in offer.usage.items() if count]), branch.share, offer.job.rank
        offer.queue.charge(offer.usage, -1)
        if branch is offer.queue:
            standings[branch] = found
        return found

    def winner(account: Account) -> FlavorOffer | None:
        if not account.children:
            return waiting.get(account)
        entrants = [(offer, child) for child in account.children if (offer := winner(child))]
        return min(entrants, key=lambda entrant: standing(*entrant))[0] if entrants else None

    while best := winner(offers[0].queue.path[-1]):
        yield waiting.pop(best.queue)
