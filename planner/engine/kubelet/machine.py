"""A node as its kubelet's managers see it: hardware and policy, with no names and no occupancy."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import combinations
from math import comb

from planner.kube.topology.model import Cpu
from planner.kube.topology.policy import Policy

# A set of zones is a bit mask of their ids, as in the kubelet, which also breaks ties by the lower mask.
ZoneMask = int
# Every set of 10 zones. A kubelet accepts more than 8 only when told to.
_MOST_MASKS = 1023


def mask_of(zones: Iterable[int]) -> ZoneMask:
    return sum(1 << zone for zone in set(zones))


def zones_in(mask: ZoneMask) -> tuple[int, ...]:
    return tuple(zone for zone in range(mask.bit_length()) if mask >> zone & 1)


def zone_sets(zones: tuple[int, ...]) -> dict[ZoneMask, tuple[int, ...]]:
    """The non-empty sets of these zones, narrowest first. Of very many zones, only the narrow sets and the whole."""
    found: dict[ZoneMask, tuple[int, ...]] = {}
    for width in range(1, len(zones) + 1):
        if width > 1 and len(found) + comb(len(zones), width) > _MOST_MASKS:
            return found | {mask_of(zones): zones}
        found.update((mask_of(chosen), chosen) for chosen in combinations(zones, width))
    return found


class Level:
    """One way of grouping CPUs: by socket, zone, cache or core."""

    def __init__(self, of: dict[int, int]) -> None:
        self.of = of
        members: dict[int, set[int]] = {}
        for cpu, group in of.items():
            members.setdefault(group, set()).add(cpu)
        self.members = {group: frozenset(cpus) for group, cpus in sorted(members.items())}
        self.usual_size = len(of) // max(len(members), 1)


class Layout:
    def __init__(self, cpus: tuple[Cpu, ...]) -> None:
        self.all = frozenset(cpu.id for cpu in cpus)
        self.zones = Level({cpu.id: cpu.numa or 0 for cpu in cpus})
        self.sockets = Level({cpu.id: cpu.socket or 0 for cpu in cpus})
        # The kubelet knows a core by its lowest thread.
        self.cores = Level(_named_by_first(cpus, lambda c: c.id if c.core is None else (c.socket, c.numa, c.core)))
        self.threads = max(self.cores.usual_size, 1)
        # cAdvisor reports a cache as "uncore" unless it is as large as a zone or as small as a core.
        sizes = Counter(cpu.l3 for cpu in cpus)
        self.caches = Level(
            {
                cpu.id: cpu.socket or 0
                if cpu.l3 is None or sizes[cpu.l3] in (self.threads, len(self.zones.members[cpu.numa or 0]))
                else cpu.l3
                for cpu in cpus
            }
        )
        zones_first = len(self.sockets.members) >= len(self.zones.members)
        self.outer, self.inner = (self.zones, self.sockets) if zones_first else (self.sockets, self.zones)


def _named_by_first(cpus: tuple[Cpu, ...], key: Callable[[Cpu], object]) -> dict[int, int]:
    first: dict[object, int] = {}
    return {cpu.id: first.setdefault(key(cpu), cpu.id) for cpu in cpus}


class Machine:
    """Nodes of one model with one policy share a Machine, and so share answers."""

    def __init__(
        self,
        layout: Layout,
        policy: Policy,
        distances: dict[int, tuple[int, ...]],
        reserved: frozenset[int],
        memory: dict[str, dict[int, int]],
        devices: dict[str, Counter[ZoneMask]],
        coarse: bool,
        drifts: bool,
    ) -> None:
        self.layout = layout
        self.policy = policy
        self.reserved = reserved
        self.coarse = coarse
        self.drifts = drifts  # whether its kubelet has the fault described in cpu_choice
        self.memory = memory  # allocatable bytes, by kind and zone; empty unless the memory manager is static
        self.devices = devices  # how many of each resource have each locality; 0 is unknown
        self.zones = tuple(distances)
        self.all_zones = mask_of(self.zones)
        complete = all(len(row) == len(distances) for row in distances.values())
        self.distances = {z: dict(zip(self.zones, row, strict=True)) for z, row in distances.items() if complete}

    @cached_property
    def reserved_cores(self) -> frozenset[int]:
        """Every thread of a core that has a reserved one."""
        cores = self.layout.cores
        return frozenset().union(*(cores.members[cores.of[cpu]] for cpu in self.reserved))

    @cached_property
    def cpu_sets(self) -> dict[ZoneMask, tuple[int, ...]]:
        return zone_sets(tuple(self.layout.zones.members))

    @cached_property
    def _considered(self) -> tuple[int, ...]:
        """Machines with dozens of zones leave most of them empty, and those cannot change a hint's worth."""
        if not self.too_wide(len(self.zones)):
            return self.zones
        used = set(self.layout.zones.members)
        used.update(zone for sizes in self.memory.values() for zone, size in sizes.items() if size)
        used.update(zone for places in self.devices.values() for mask in places for zone in zones_in(mask))
        return tuple(sorted(used))

    @cached_property
    def sets(self) -> dict[ZoneMask, tuple[int, ...]]:
        return zone_sets(self._considered)

    @property
    def sets_cut_short(self) -> bool:
        return self.policy.topology in ("best-effort", "restricted") and self.too_wide(len(self._considered))

    @staticmethod
    def too_wide(zones: int) -> bool:
        return 2**zones - 1 > _MOST_MASKS

    def spread(self, mask: ZoneMask) -> int:
        """The summed distance within a set of zones, which orders sets of one width as their average does."""
        zones = zones_in(mask)
        return sum(self.distances[one][other] for one in zones for other in zones) if self.distances else 0
