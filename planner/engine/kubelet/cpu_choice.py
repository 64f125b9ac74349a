"""Which CPUs the static CPU manager picks out of those it may use."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations

from planner.engine.kubelet.machine import Layout, Level
from planner.kube.topology.policy import ACROSS_CORES, ACROSS_ZONES, BY_CACHE, FULL_CORES

# Spreading compares every choice of zones; this is far more than 8 zones can need.
_MOST_CHOICES = 20_000


def choose_cpus(layout: Layout, free: Iterable[int], count: int, options: frozenset[str]) -> set[int]:
    """`free` must hold at least `count` CPUs."""
    pick = _Pick(layout, free, count, ACROSS_CORES in options)
    if count and ACROSS_ZONES in options:
        pick.spread_over_zones(layout.threads if FULL_CORES in options else 1)
    pick.pack(by_cache=BY_CACHE in options and ACROSS_ZONES not in options)
    return pick.taken


class _Pick:
    def __init__(self, layout: Layout, free: Iterable[int], count: int, across_cores: bool) -> None:
        self.layout, self.free, self.missing, self.across_cores = layout, set(free), count, across_cores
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

    def spread_over_zones(self, unit: int) -> None:
        """Even shares from as few zones as possible, in units of `unit` CPUs. Takes nothing if that cannot be."""
        layout, count = self.layout, self.missing
        if count % unit:
            return
        zones = self._fullest_first(*self._path_to(layout.zones))
        free = {zone: len(layout.zones.members[zone] & self.free) for zone in zones}
        units_per_zone = math.ceil(math.ceil(len(layout.all) / unit) / len(layout.zones.members))
        for width in range(math.ceil(count // unit / units_per_zone), min(count // unit, len(zones)) + 1):
            best, evenness = None, math.inf
            for _, steps in zip(range(_MOST_CHOICES), _shares(free, count, unit, width), strict=False):
                left = dict(free)
                for zone, size in steps:
                    left[zone] -= size
                if (deviation := _deviation(list(left.values()))) < evenness:
                    best, evenness = steps, deviation
            if best is not None:
                for zone, size in best:
                    part = _Pick(layout, layout.zones.members[zone] & self.free, size, self.across_cores)
                    part.pack()
                    self.take(part.taken)
                return


def _shares(free: dict[int, int], count: int, unit: int, width: int) -> Iterator[list[tuple[int, int]]]:
    """Each way to take an even share from `width` zones and deal out the rest, as (zone, CPUs) steps."""
    share = count // width // unit * unit
    for chosen in combinations(free, width):
        if sum(free[zone] // unit for zone in chosen) * unit < count or any(free[zone] < share for zone in chosen):
            continue
        even, rest = [(zone, share) for zone in chosen], (count - share * width) // unit
        if not rest:
            yield even
            continue
        spare = {zone: (free[zone] - share) // unit for zone in chosen if free[zone] - share >= unit}
        for size in range(len(spare), 0, -1):
            for takers in combinations(spare, size):
                dealt = [(zone, unit) for turn in range(rest) for zone in takers if spare[zone] > turn]
                if len(dealt) >= rest:
                    yield even + dealt[:rest]


def _deviation(values: list[int]) -> float:
    """The kubelet rounds both steps to thousandths, which decides ties."""
    mean = _thousandths(sum(values) / len(values))
    return _thousandths(math.sqrt(sum((value - mean) ** 2 for value in values) / len(values)))


def _thousandths(number: float) -> float:
    return math.floor(number * 1000 + 0.5) / 1000
