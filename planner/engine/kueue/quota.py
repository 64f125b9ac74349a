"""The tree of cohorts and queues, as accounts that lend to their parent and borrow from it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from planner.kube.kinds import Obj, dig
from planner.kube.quantity import amount, parse

Slot = tuple[str, str]  # a flavor and a resource
Usage = dict[Slot, int]


class Share(NamedTuple):
    """An account's part of what can be borrowed. Shares compare: any of weight zero is above all others."""

    weightless: bool
    value: float


NO_SHARE = Share(False, 0.0)


class Account:
    """A cohort, or the quota side of a ClusterQueue."""

    def __init__(self, name: str, spec: Obj) -> None:
        self.name = name
        self.parent: Account | None = None
        self.children: list[Account] = []
        self.height = 0  # steps down to the furthest queue
        weight = dig(spec, "fairSharing", "weight")
        self.weight = 1.0 if weight is None else float(parse(weight))
        self.nominal: Usage = {}
        self.borrowing_limit: Usage = {}
        self.lending_limit: Usage = {}
        for slot, written in written_quotas(spec):
            self.nominal[slot] = amount(slot[1], written.get("nominalQuota") or 0)
            for field, limits in (("borrowingLimit", self.borrowing_limit), ("lendingLimit", self.lending_limit)):
                if written.get(field) is not None:
                    limits[slot] = amount(slot[1], written[field])
        self.quota: Usage = {}  # its own, and what its children lend
        self.kept: Usage = {}  # the part of `quota` that it never lends
        self.used: Usage = {}  # for a cohort: what its children use beyond what they keep
        self._share: Share | None = None
        self._most: Usage = {}

    def total_up(self) -> None:
        """Work out the quotas of this subtree, once its shape is final."""
        self.quota = dict(self.nominal)
        for child in self.children:
            child.total_up()
            self.height = max(self.height, child.height + 1)
            for slot, count in child.quota.items():
                self.quota[slot] = self.quota.get(slot, 0) + count - child.kept.get(slot, 0)
        self.kept = {slot: max(0, self.quota[slot] - limit) for slot, limit in self.lending_limit.items()}

    @cached_property
    def path(self) -> tuple["Account", ...]:
        """Itself, its parent, and so on to the root."""
        return (self, *self.parent.path) if self.parent else (self,)

    def subtree(self) -> Iterator["Account"]:
        yield self
        for child in self.children:
            yield from child.subtree()

    def charge(self, usage: Usage, sign: int = 1) -> None:
        """Not journalled: the caller takes it back, or records how to."""
        path = self.path
        for slot, count in usage.items():
            change = count * sign
            for account in path:
                before = account.used.get(slot, 0)
                account.used[slot] = before + change
                if kept := account.kept.get(slot):
                    change = max(0, before + change - kept) - max(0, before - kept)
        for account in path:
            account._share = None

    def unused(self, slot: Slot) -> int:
        """Negative while it borrows."""
        return self.quota.get(slot, 0) - self.used.get(slot, 0)

    def in_reserve(self, slot: Slot) -> int:
        """What it keeps and does not use."""
        return max(0, self.kept[slot] - self.used.get(slot, 0)) if slot in self.kept else 0

    def available(self, slot: Slot) -> int:
        """How much more it can use now. Negative where a quota has been cut below what is in use."""
        if self.parent is None:
            return self.unused(slot)
        room = self.in_reserve(slot) + self.parent.available(slot)
        limit = self.borrowing_limit.get(slot)
        return room if limit is None else min(room, self.unused(slot) + limit)

    def most(self, slot: Slot) -> int:
        """What it could use if nothing else ran."""
        if slot not in self._most:
            most = self.quota.get(slot, 0)
            if self.parent:
                reach = self.kept.get(slot, 0) + self.parent.most(slot)
                most = min(reach, most + self.borrowing_limit[slot]) if slot in self.borrowing_limit else reach
            self._most[slot] = most
        return self._most[slot]

    def borrows(self, slots: "Usage | list[Slot]") -> bool:
        used, quota = self.used, self.quota
        return any(used.get(slot, 0) > quota.get(slot, 0) for slot in slots)

    def lender(self, slot: Slot, count: int) -> "Account":
        """The nearest account on its path whose own quota has room for `count` more, or else the root."""
        for account in self.path:
            if count <= account.unused(slot):
                break
            count -= account.in_reserve(slot)
        return account

    @property
    def share(self) -> Share:
        """The largest fraction that it borrows of any resource, over all flavors, in thousandths and by weight."""
        if self._share is None:
            borrowed: dict[str, int] = {}
            for slot, quota in self.quota.items():
                if (excess := self.used.get(slot, 0) - quota) > 0:
                    borrowed[slot[1]] = borrowed.get(slot[1], 0) + excess
            lendable = self.parent.lendable if self.parent else {}
            ratio = max((n * 1000.0 / lendable[name] for name, n in borrowed.items() if lendable.get(name)), default=0)
            self._share = Share(not self.weight, ratio / (self.weight or 1)) if ratio else NO_SHARE
        return self._share

    @cached_property
    def lendable(self) -> dict[str, int]:
        """By resource, over all flavors."""
        totals: dict[str, int] = {}
        for slot in self.path[-1].quota:
            totals[slot[1]] = totals.get(slot[1], 0) + self.most(slot)
        return totals


def written_quotas(spec: Obj) -> Iterator[tuple[Slot, Obj]]:
    """Each entry of a ClusterQueue's or a Cohort's resource groups."""
    for group in spec.get("resourceGroups") or ():
        for flavor in group.get("flavors") or ():
            for entry in flavor.get("resources") or ():
                yield (flavor.get("name") or "", entry.get("name") or ""), entry
