"""A resource pool: one generation of the slices that a driver publishes under one name."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from planner.kube.devices.slices import Device, Slice

# What a device takes: pairs of a counter's number and an amount.
Draw = tuple[tuple[int, int], ...]
# A device's compatibility groups on each counter set that it draws on. Having none is the group "".
Groups = tuple[tuple[str, frozenset[str]], ...]


def compatible(own: Groups, others: Iterable[Groups]) -> bool:
    """All the devices on one counter set must have a group in common."""
    common = dict(own)
    for groups in others:
        for counter_set, names in groups:
            if counter_set in common:
                common[counter_set] &= names
    return all(common.values())


def positions(bits: int) -> Iterator[int]:
    """The numbers of the set bits, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class CounterTable(NamedTuple):
    """A pool's counters, numbered."""

    names: list[tuple[str, str]]  # the set and the counter
    limits: tuple[int, ...]
    sets: tuple[int, ...]  # each counter's set, as the number of its first counter
    draws: tuple[Draw, ...]  # by device
    groups: tuple[Groups, ...]  # by device; empty unless some device has a compatibility group
    problem: str  # why the counters make the pool invalid

    def left(self, in_use: int) -> list[int]:
        remaining = list(self.limits)
        for position in positions(in_use):
            for counter, amount in self.draws[position]:
                remaining[counter] -= amount
        return remaining

    def blocked(self, in_use: int) -> list[int]:
        """The devices that those in use leave no counters for, or are not compatible with."""
        left = self.left(in_use)
        others = [self.groups[at] for at in positions(in_use)] if self.groups else []
        return [
            position
            for position, draw in enumerate(self.draws)
            if any(left[counter] < amount for counter, amount in draw)
            or (others and not compatible(self.groups[position], others))
        ]


class Pool:
    """Devices are in the order that the allocator tries them: by slice name, then as written."""

    def __init__(self, number: int, start: int, slices: list[Slice]) -> None:
        self.number = number
        self.slices = sorted(slices, key=lambda each: each.name)
        first = self.slices[0]
        self.driver, self.name, self.generation = first.driver, first.pool, first.generation
        self.devices: list[Device] = [device for each in self.slices for device in each.devices]
        self.start, self.end = start, start + len(self.devices)  # in the cluster's list of devices
        self.everything = (1 << len(self.devices)) - 1
        self.declared = max(each.declared for each in slices) or len(slices)
        self.position = {device.name: index for index, device in reversed(list(enumerate(self.devices)))}
        self.has_counters = any(device.counters for device in self.devices)
        homes = {each.where.node if each.where else "" for each in slices}
        self.node = homes.pop() if len(homes) == 1 else ""  # empty unless the whole pool is on one node
        self.stale = False  # a newer generation exists

    def __str__(self) -> str:
        return f"{self.driver}/{self.name}"

    @property
    def complete(self) -> bool:
        return len(self.slices) == self.declared

    @property
    def repeated_name(self) -> str:
        if len(self.position) == len(self.devices):
            return ""
        return min(name for name, count in Counter(device.name for device in self.devices).items() if count > 1)

    @cached_property
    def spans(self) -> tuple[tuple[int, int], ...]:
        """Where each slice's devices start and end."""
        spans, start = [], 0
        for each in self.slices:
            spans.append((start, start + len(each.devices)))
            start += len(each.devices)
        return tuple(spans)

    @cached_property
    def counters(self) -> CounterTable:
        """A device draws on a set of its own slice, as 1.33 and 1.34 require, or else on one anywhere in the pool."""
        names: list[tuple[str, str]] = []
        limits: list[int] = []
        sets: list[int] = []
        numbers: dict[tuple[str, str], dict[str, int]] = {}  # by slice ("" for any) and set
        problem = ""
        for each in self.slices:
            for set_name, amounts in each.counter_sets:
                if ("", set_name) in numbers:
                    problem = problem or f"duplicate counter set name {set_name}"
                own = numbers[each.name, set_name] = {name: len(names) + i for i, (name, _) in enumerate(amounts)}
                numbers.setdefault(("", set_name), own)
                sets += [len(names)] * len(amounts)
                names += [(set_name, name) for name, _ in amounts]
                limits += [amount for _, amount in amounts]
        draws = []
        for each in self.slices:
            for device in each.devices:
                draw = []
                for set_name, amounts in device.counters:
                    known = numbers.get((each.name, set_name), numbers.get(("", set_name)))
                    for name, amount in amounts:
                        if known is None:
                            problem = problem or f"counter set {set_name} not found"
                        elif name not in known:
                            problem = problem or f"counter {name} not found in counter set {set_name}"
                        else:
                            draw.append((known[name], amount))
                draws.append(tuple(draw))
        groups = tuple(map(_groups, self.devices)) if any(device.groups for device in self.devices) else ()
        return CounterTable(names, tuple(limits), tuple(sets), tuple(draws), groups, problem)


def _groups(device: Device) -> Groups:
    pairs = zip_longest((name for name, _ in device.counters), device.groups)
    return tuple((name, groups or frozenset([""])) for name, groups in pairs)


class Reach(NamedTuple):
    """A pool as one node sees it."""

    pool: Pool
    bits: int  # the devices that the node reaches
    incomplete: bool
    invalid: str
    usable: bool  # whether the allocator takes devices from it
