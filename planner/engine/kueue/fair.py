"""Fair sharing: those with the smallest share of the cohort go first, and evict those with the largest."""

from collections import deque
from collections.abc import Iterator

from planner.engine.kueue.jobs import QuotaGrant, eviction_order
from planner.engine.kueue.queues import Queue
from planner.engine.kueue.quota import Account, Share
from planner.engine.kueue.settings import FINAL_SHARE
from planner.engine.kueue.victims import Victim, VictimSearch

Exposed = dict[Account, deque[QuotaGrant]]


class FairSearch(VictimSearch):
    """Shares are compared with the job's own usage already counted."""

    def find(self) -> list[Victim]:
        queue, strategies = self.queue, self.ledger.setup.settings.strategies
        contenders = [queue]
        if queue.reclaims != "Never":
            members = self.ledger.setup.members[queue.path[-1]]
            contenders += [other for other in members if other is not queue and other.borrows(self.contested)]
        queue.charge(self.usage)
        entitled = not queue.borrows(self.contested)
        if not entitled and len(contenders) > 1:
            contenders = self._within_reach(contenders)
        exposed: Exposed = {other: deque(self.exposed(other)) for other in contenders}
        spared: Exposed = {}
        enough = self._first_pass(exposed, spared, entitled, strategies[0] == FINAL_SHARE)
        if not enough and len(strategies) > 1:
            enough = self._second_pass(spared)
        queue.charge(self.usage, -1)
        return self.finish(enough)

    def _within_reach(self, contenders: list[Queue]) -> list[Queue]:
        """Leave out the queues whose share is below the least that ours can fall to."""
        own = list(self.exposed(self.queue))
        for grant in own:
            self.queue.charge(grant.usage, -1)
        floors = {account: account.share for account in self.queue.path}
        for grant in own:
            self.queue.charge(grant.usage)
        sides = {other: self._sides(other) for other in contenders[1:]}
        reached = {other for other, (ours, theirs) in sides.items() if floors[ours] <= theirs.share}
        # An eviction inside one of our cohorts lowers that cohort's share, and so may put others in reach.
        lowest = min((sides[other][0].height for other in reached), default=self.queue.path[-1].height)
        return [self.queue, *(other for other, (ours, _) in sides.items() if other in reached or ours.height > lowest)]

    def _first_pass(self, exposed: Exposed, spared: Exposed, entitled: bool, by_final_share: bool) -> bool:
        for queue in self._largest_first(exposed):
            grants = exposed[queue]
            if queue is self.queue or entitled:
                self.take(Victim(grants.popleft(), "priority" if queue is self.queue else "reclaim"))
            else:
                ours, theirs = self._sides(queue)
                mine = ours.share
                while grants and not self._is_fair(mine, theirs, queue, grants[0], by_final_share):
                    spared.setdefault(queue, deque()).append(grants.popleft())
                if not grants:
                    continue
                self.take(Victim(grants.popleft(), "fair-share"))
            if self._fits_now():
                return True
        return False

    def _second_pass(self, spared: Exposed) -> bool:
        """Each queue that has a larger share than ours gives up one more job."""
        for queue in self._largest_first(spared):
            ours, theirs = self._sides(queue)
            grant = spared.pop(queue)[0]
            if ours.share < theirs.share:
                self.take(Victim(grant, "fair-share"))
                if self._fits_now():
                    return True
        return False

    @staticmethod
    def _is_fair(mine: Share, theirs: Account, queue: Account, grant: QuotaGrant, by_final_share: bool) -> bool:
        if not by_final_share or mine > theirs.share:
            return mine < theirs.share
        queue.charge(grant.usage, -1)
        final = theirs.share
        queue.charge(grant.usage)
        return mine <= final

    def _fits_now(self) -> bool:
        self.queue.charge(self.usage, -1)
        fits = self.fits()
        self.queue.charge(self.usage)
        return fits

    def _sides(self, other: Account) -> tuple[Account, Account]:
        """Our branch and theirs, just below the cohort where they meet."""
        return next(pair for pair in zip(self.queue.path[::-1], other.path[::-1], strict=False) if pair[0] != pair[1])

    def _largest_first(self, exposed: Exposed) -> Iterator[Account]:
        """Again and again, the queue that is reached by following the largest share down from the root."""
        branches: dict[Account, dict[Account, None]] = {}
        for queue in exposed:
            for account, parent in zip(queue.path, queue.path[1:], strict=False):
                branches.setdefault(parent, {})[account] = None

        def largest(account: Account) -> Account | None:
            if isinstance(account, Queue):
                return account if exposed.get(account) else None
            children = branches.get(account, {})
            while children:
                share = max(child.share for child in children)
                child = min((child for child in children if child.share == share), key=on_a_tie)
                if (child in self.queue.path or child.borrows(child.quota)) and (found := largest(child)):
                    return found
                del children[child]
            return None

        def on_a_tie(account: Account) -> tuple[object, ...]:
            grants = exposed.get(account)
            return (True, account is self.queue, eviction_order(grants[0])) if grants else (False,)

        while found := largest(self.queue.path[-1]):
            yield found
