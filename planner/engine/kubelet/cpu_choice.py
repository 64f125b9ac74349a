"""Which CPUs the static CPU manager picks out of those it may use."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

from planner.engine.kubelet.hints import failure
from planner.engine.kubelet.machine import Layout, Level
from planner.kube.topology.policy import ACROSS_CORES, ACROSS_ZONES, BY_CACHE, FULL_CORES

# Spreading compares every choice of zones; this is far more than 8 zones can need.
_MOST_CHOICES = 20_000


def choose_cpus(
    layout: Layout, free: Iterable[int], count: int, options: frozenset[str], drifts: bool = False
) -> set[int]:
    """`free` must hold at least `count` CPUs. `drifts` is a fault of older kubelets: see `_drifted`."""
    pick = _Pick(layout, free, count, ACROSS_CORES in options)
    if count and ACROSS_ZONES in options:
        pick.spread_over_zones(layout.threads if FULL_CORES in options else 1, drifts)
    pick.pack(by_cache=BY_CACHE in options and ACROSS_ZONES not in options)
    return pick.taken


class _Pick:
    def __init__(self, layout: Layout, free: Iterable[int], count: int, across_cores: bool) -> None:
        self.layout = layout
        self.free = set(free)
        self.missing = count
        self.across_cores = across_cores
        self.taken: set[int] = set()

    def take(self, cpus: Iterable[int]) -> None:
        new = set(cpus)
        self.taken |= new
        self.free -= new
        self.missing -= len(new)

    def pack(self, by_cache: bool = False) -> None:
        """Whole sockets and zones, then caches, then whole cores, then threads; always the fullest place first."""
        layout = self.layout
        self._take_whole(layout.outer)
        self._take_whole(layout.outer, layout.inner)
        if by_cache and self.missing:
            self._take_by_cache()
        if not self.across_cores:
            self._take_whole(layout.outer, layout.inner, layout.cores)
        if not self.missing:
            return
        if self.across_cores:
            sockets = self._fullest_first(*self._path_to(layout.sockets))
            order = [cpu for socket in sockets for cpu in sorted(layout.sockets.members[socket] & self.free)]
        else:
            cores = self._fullest_first(layout.outer, layout.inner, layout.cores)
            order = [cpu for core in cores for cpu in sorted(layout.cores.members[core] & self.free)]
        self.take(order[: self.missing])

    def _path_to(self, level: Level) -> tuple[Level, ...]:
        return (level,) if level is self.layout.outer else (self.layout.outer, level)

    def _fullest_first(self, *path: Level) -> list[int]:
        """The groups of the last level that have a free CPU. Each level sorts by fewest free CPUs, then id."""
        counts = [Counter(level.of[cpu] for cpu in self.free) for level in path]
        places = {tuple(level.of[cpu] for level in path) for cpu in self.free}
        ranked = sorted(places, key=lambda place: [(n[group], group) for n, group in zip(counts, place, strict=True)])
        return list(dict.fromkeys(place[-1] for place in ranked))

    def _take_whole(self, *path: Level) -> None:
        level, layout = path[-1], self.layout
        if not self.missing:
            return
        for group in self._fullest_first(*path):
            cpus = level.members[group]
            # Sockets and cores count as whole only at the machine's usual size.
            usual = len(cpus) == level.usual_size or level is layout.zones or level is layout.caches
            if usual and len(cpus) <= self.missing and cpus <= self.free:
                self.take(cpus)

    def _take_by_cache(self) -> None:
        layout = self.layout
        path = (*self._path_to(layout.zones), layout.caches)
        for cache in self._fullest_first(*path):
            if self.missing >= layout.caches.usual_size:
                self._take_whole(*path)
            if not self.missing:
                return
            # The rest goes into this cache only if its lowest cores give exactly that many CPUs.
            cores = sorted({layout.cores.of[cpu] for cpu in layout.caches.members[cache] & self.free})
            needed = cores[: math.ceil(self.missing / layout.threads)]
            cpus = sorted(cpu for core in needed for cpu in layout.cores.members[core] & self.free)
            if self.missing % 2 and layout.threads > 1 and len(cpus) > self.missing:
                cpus.pop()
            if len(cpus) == self.missing:
                self.take(cpus)
                return

    def spread_over_zones(self, unit: int, drifts: bool) -> None:
        """Even shares from as few zones as possible, in units of `unit` CPUs. Takes nothing if that cannot be."""
        layout, count = self.layout, self.missing
        if count % unit:
            return
        zones = self._fullest_first(*self._path_to(layout.zones))
        free = {zone: len(layout.zones.members[zone] & self.free) for zone in zones}
        units_per_zone = math.ceil(math.ceil(len(layout.all) / unit) / len(layout.zones.members))
        for width in range(math.ceil(count // unit / units_per_zone), min(count // unit, len(zones)) + 1):
            share = count // width // unit * unit
            plans = islice(_plans(free, count, unit, share, width), _MOST_CHOICES)
            if best := min(plans, key=lambda plan: plan.unevenness, default=None):
                chosen, takers = best.chosen, best.takers
                if drifts:
                    chosen = _drifted(chosen, zones, stopped=best.unevenness == 0)
                    takers = _drifted(takers, best.with_spare, stopped=False)
                for zone in chosen:
                    self._take_from(zone, share)
                rest = (count - share * width) // unit
                for zone in takers * rest:
                    if rest and self._take_from(zone, unit):
                        rest -= 1
                if self.missing:
                    raise failure(f"accounting error, not enough CPUs allocated, remaining: {self.missing}")
                return

    def _take_from(self, zone: int, count: int) -> bool:
        part = _Pick(self.layout, self.layout.zones.members[zone] & self.free, count, self.across_cores)
        if len(part.free) < count:
            return False
        part.pack()
        self.take(part.taken)
        return True


class _Plan(NamedTuple):
    unevenness: float  # of the CPUs that it leaves free in each zone
    chosen: tuple[int, ...]  # the zones that give an even share
    with_spare: list[int]  # those of them that could give more
    takers: tuple[int, ...]  # those that give the rest, by turns


def _plans(free: dict[int, int], count: int, unit: int, share: int, width: int) -> Iterator[_Plan]:
    rest = (count - share * width) // unit
    for chosen in combinations(free, width):
        if sum(free[zone] // unit for zone in chosen) * unit < count or any(free[zone] < share for zone in chosen):
            continue
        left = {zone: size - share * (zone in chosen) for zone, size in free.items()}
        spare = [zone for zone in chosen if left[zone] >= unit]
        sizes = range(len(spare), 0, -1) if rest else [0]
        for size in sizes:
            for takers in combinations(spare, size):
                dealt = [zone for turn in range(rest) for zone in takers if left[zone] // unit > turn][:rest]
                if len(dealt) == rest:
                    after = [size - dealt.count(zone) * unit for zone, size in left.items()]
                    yield _Plan(_deviation(after), chosen, spare, takers)


def _drifted(best: tuple[int, ...], zones: list[int], stopped: bool) -> tuple[int, ...]:
    """The zones that an older kubelet really uses.

    It keeps its best choice in a buffer that later choices write to, if they start with the same 3 zones (of 4) or
    the same 5 (of 6 to 8). So it ends with the last of those, or with the next one where it stops early.
    """
    fixed = {4: 3, 6: 5, 7: 5, 8: 5}.get(len(best))
    if fixed is None:
        return best
    tails = list(combinations(zones[zones.index(best[fixed - 1]) + 1 :], len(best) - fixed))
    last = min(tails.index(best[fixed:]) + 1, len(tails) - 1) if stopped else -1
    return best[:fixed] + tails[last]


def _deviation(values: list[int]) -> float:
    """The kubelet rounds both steps to thousandths, which decides ties."""
    mean = _thousandths(sum(values) / len(values))
    return _thousandths(math.sqrt(sum((value - mean) ** 2 for value in values) / len(values)))


def _thousandths(number: float) -> float:
    return math.floor(number * 1000 + 0.5) / 1000
