"""Share a pod set out over a tree of topology domains, given how many pods each leaf has room for."""

from typing import NamedTuple

import numpy as np

from planner.engine.cluster.nodes import Column, Mask, Rows

_NEVER = np.iinfo(np.int64).max // 4


class Wish(NamedTuple):
    pods: int
    level: int  # counted from the top
    style: str
    slices: tuple[tuple[int, int], ...]  # level and size, outermost first; one pod at the lowest level by default


class DomainRoom(NamedTuple):
    """For each domain of one level."""

    pods: Column
    slices: Column
    leads: Mask  # it has room for the leader
    pods_if_led: Column  # what is left beside the leader
    slices_if_led: Column


class Packing(NamedTuple):
    pods: dict[int, int]  # by leaf
    leader: int | None


class Packer:
    """Domains are numbered in the order of their labels, so siblings are neighbours.

    `starts[level]` gives each domain's first child, and ends with the number of children.
    """

    def __init__(self, starts: list[Rows], wish: Wish, pods: Column, leader: tuple[Mask, Column] | None) -> None:
        self._starts, self._wish, self._led = starts, wish, leader is not None
        self._slice_level, self._slice = wish.slices[0]
        self._wanted = wish.pods // self._slice
        self._tightest_first = wish.style == "unconstrained"
        self._unit = [1] * (len(starts) + 1)  # below the outer slices, each domain takes a multiple of this
        for (outer, _), (inner, size) in zip(wish.slices, wish.slices[1:], strict=False):
            self._unit[outer + 1 : inner + 1] = [size] * (inner - outer)
        leads, beside = leader or (np.ones(len(pods), np.bool_), pods)
        self._rooms = [self._room(len(starts), pods, leads, beside, None)]
        for level in reversed(range(len(starts))):
            self._rooms.insert(0, self._above(level, self._rooms[0]))

    def most(self) -> int:
        """How many of the pods could be placed."""
        room = self._rooms[self._wish.level if self._wish.style == "required" else 0]
        slices = room.slices_if_led.max() if self._wish.style == "required" else room.slices.sum()
        return int(slices) * self._slice

    def pack(self) -> Packing | None:
        level, shares = self._top()
        for below in range(level + 1, len(self._rooms)):
            if shares is None:
                return None
            if below <= self._slice_level:  # whole slices may move between the chosen domains
                children = np.concatenate([self._children(below - 1, domain) for domain in shares.pods])
                shares = self._share_out(below, children, self._wanted * self._slice, self._led)
            else:
                shares = self._within_each(below, shares)
        return shares and Packing({leaf: n for leaf, n in shares.pods.items() if n}, shares.leader)

    def _room(
        self, level: int, pods: Column, leads: Mask, beside: Column, sums: tuple[Column, Column] | None
    ) -> DomainRoom:
        if sums is None or level >= self._slice_level:
            size = self._size(level)
            sums = pods // size, beside // size
        return DomainRoom(pods, sums[0], leads, beside, sums[1])

    def _size(self, level: int) -> int:
        return self._slice if level <= self._slice_level else self._unit[level]

    def _above(self, level: int, below: DomainRoom) -> DomainRoom:
        first, unit = self._starts[level][:-1], self._unit[level + 1]
        leads = np.logical_or.reduceat(below.leads, first)

        def summed(plain: Column, led: Column) -> tuple[Column, Column]:
            total = np.add.reduceat(plain, first)
            if not self._led:
                return total, total
            cheapest = np.minimum.reduceat(np.where(below.leads, plain - led, _NEVER), first)
            return total, np.where(leads, total - cheapest, 0)

        pods, beside = summed(below.pods // unit * unit, below.pods_if_led // unit * unit)
        return self._room(level, pods, leads, beside, summed(below.slices, below.slices_if_led))

    def _children(self, level: int, domain: int) -> Rows:
        return np.arange(*self._starts[level][domain : domain + 2])

    def _ranked(self, domains: Rows, slices: Column, pods: Column) -> Rows:
        first = slices[domains] if self._tightest_first else -slices[domains]
        return domains[np.lexsort((domains, pods[domains], first))]

    def _top(self) -> tuple[int, Packing | None]:
        """The tightest single domain at the level asked for; failing that, a wider one or several."""
        wish, pods = self._wish, self._wanted * self._slice
        widest = 0 if wish.style == "preferred" else wish.level
        for level in range(wish.level, widest - 1, -1):
            room = self._rooms[level]
            whole = (room.leads & (room.slices_if_led >= self._wanted)).nonzero()[0]
            if len(whole):
                best = int(whole[np.lexsort((room.pods_if_led[whole], room.slices_if_led[whole]))[0]])
                return level, Packing({best: pods}, best if self._led else None)
        if wish.style == "required" or room.slices.sum() < self._wanted:
            return level, None
        everything = np.arange(len(room.pods))
        hosts = self._ranked(everything, room.slices_if_led, room.pods_if_led) if self._led else None
        return level, self._share_out(level, everything, pods, self._led, hosts)

    def _within_each(self, level: int, above: Packing) -> Packing | None:
        pods: dict[int, int] = {}
        leader = None
        for domain, count in above.pods.items():
            shares = self._share_out(level, self._children(level - 1, domain), count, domain == above.leader)
            if shares is None:
                return None
            pods |= shares.pods
            leader = leader if shares.leader is None else shares.leader
        return Packing(pods, leader)

    def _share_out(self, level: int, domains: Rows, pods: int, led: bool, hosts: Rows | None = None) -> Packing | None:
        """Fill domains in turn. The last one used is the tightest that holds the rest."""
        room = self._rooms[level]
        size = self._size(level)
        # Inside a slice with no inner slices, Kueue goes by pods alone, so the emptiest domain comes last.
        loose = level > self._slice_level and size == 1
        order = self._ranked(domains, np.zeros_like(room.pods) if loose else room.slices, room.pods)
        left, shares, leader = pods // size, {}, None
        if led:
            hosts = order if hosts is None else hosts
            spare = room.slices[order].sum() - left
            hosts = hosts[room.leads[hosts] & (room.slices[hosts] - room.slices_if_led[hosts] <= spare)]
            if not len(hosts):
                return None
            leader = int(hosts[0])
            if room.slices_if_led[leader] >= left:
                leader = self._closest(order[room.leads[order]], room.slices_if_led, left)
            taken = min(left, int(room.slices_if_led[leader]))
            shares[leader], left, order = taken * size, left - taken, order[order != leader]
        order = order[room.slices[order] > 0] if left else order
        for index, domain in enumerate(order.tolist() if left or not shares else ()):
            if room.slices[domain] >= left:
                last = domain if self._tightest_first else self._closest(order[index:], room.slices, left)
                return Packing(shares | {last: left * size}, leader)
            shares[domain] = int(room.slices[domain]) * size
            left -= int(room.slices[domain])
        return None if left else Packing(shares, leader)

    @staticmethod
    def _closest(domains: Rows, room: Column, wanted: int) -> int:
        return int(domains[np.where(room[domains] >= wanted, room[domains], _NEVER).argmin()])
