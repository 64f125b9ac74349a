"""The static memory manager, while it admits one pod.

Its central rule: a zone serves either containers that sit on it alone, or one fixed group of zones.
"""

from collections import Counter
from collections.abc import Iterable

from planner.engine.kubelet.demand import Need
from planner.engine.kubelet.hints import Affinity, Hints, failure
from planner.engine.kubelet.machine import Machine, ZoneMask, mask_of, zones_in
from planner.kube.requests import Amounts
from planner.kube.topology.model import Block

FreeMemory = dict[tuple[str, int], int]  # bytes, by kind and zone
Groups = dict[int, ZoneMask]  # for each zone in use, the set of zones that its containers sit on


def charge(free: FreeMemory, block: Block) -> dict[int, int]:
    """Fill the block's zones in order of id, and say how much went to each."""
    shares, left = {}, block.size
    for zone in block.zones:
        shares[zone] = min(left, free.get((block.kind, zone), 0))
        if shares[zone]:
            free[block.kind, zone] -= shares[zone]
            left -= shares[zone]
    return shares


def memory_books(machine: Machine, blocks: Iterable[Block]) -> tuple[FreeMemory, Groups]:
    free = {(kind, zone): size for kind, sizes in machine.memory.items() for zone, size in sizes.items()}
    groups: Groups = {}
    for block in sorted(blocks, key=lambda block: len(block.zones)):
        charge(free, block)
        for zone in block.zones:
            groups.setdefault(zone, mask_of(block.zones))
    return free, groups


class MemoryManager:
    def __init__(self, machine: Machine, free: FreeMemory, groups: Groups) -> None:
        self.machine = machine
        self.free = dict(free)
        self.groups = dict(groups)
        self.reusable: Counter[tuple[ZoneMask, str]] = Counter()  # held by this pod's finished init containers

    def wanted(self, need: Need) -> Amounts:
        machine = self.machine
        if machine.coarse:  # a kind that the zones do not list is checked against the node alone
            return {kind: size for kind, size in need.memory.items() if kind in machine.memory}
        return need.memory if machine.memory else {}

    def hints(self, need: Need) -> dict[str, Hints]:
        """The same hints for each kind. Memory that fits nowhere gives none, and fails later."""
        wanted = self.wanted(need)
        hints = self._possible(wanted) if wanted else {}
        return dict.fromkeys(wanted, hints) if hints else {}

    def allocate(self, need: Need, affinity: Affinity) -> tuple[Block, ...]:
        if not (wanted := self.wanted(need)):
            return ()
        if not affinity.mask:
            affinity = self._widened(wanted, affinity, "default")
        if not self._has_room(wanted, zones_in(affinity.mask), 0):
            affinity = self._widened(wanted, affinity, "extended")
        mask = affinity.mask
        zones = zones_in(affinity.mask)
        if len(zones) > 1 and not self._may_group(mask, zones):
            raise failure("[memorymanager] preferred hint violates NUMA node allocation")
        for kind, size in wanted.items():
            reusable = self.reusable[mask, kind]
            charge(self.free, Block(kind, max(size - reusable, 0), zones))
            self.reusable[mask, kind] = max(reusable, size) if need.finishes else max(reusable - size, 0)
        self.groups.update(dict.fromkeys(zones, mask))
        return tuple(Block(kind, size, zones) for kind, size in sorted(wanted.items()))

    def _possible(self, wanted: Amounts) -> Hints:
        hints: Hints = {}
        width, installed = 0, self.machine.memory
        for mask, zones in self.machine.sets.items():
            if any(sum(installed.get(kind, {}).get(z, 0) for z in zones) < size for kind, size in wanted.items()):
                continue
            width = width or len(zones)
            if self._may_group(mask, zones) and self._has_room(wanted, zones, mask):
                hints[mask] = len(zones) == width
        return hints

    def _may_group(self, mask: ZoneMask, zones: tuple[int, ...]) -> bool:
        return all(self.groups.get(zone, mask) == mask for zone in zones)

    def _has_room(self, wanted: Amounts, zones: tuple[int, ...], reusing: ZoneMask) -> bool:
        return all(
            sum(self.free.get((kind, zone), 0) for zone in zones) + self.reusable[reusing, kind] >= size
            for kind, size in wanted.items()
        )

    def _widened(self, wanted: Amounts, affinity: Affinity, which: str) -> Affinity:
        """The best set of zones that has room and includes the Topology Manager's."""
        hints = {mask: good for mask, good in self._possible(wanted).items() if mask & affinity.mask == affinity.mask}
        if not hints and which == "default":
            cause = "no NUMA nodes with enough memory is available"
            raise failure(f"[memorymanager] failed to get the default NUMA affinity, {cause}")
        if not hints:
            raise failure("[memorymanager] failed to find NUMA nodes to extend the current topology hint")
        best = min(hints, key=lambda mask: (not hints[mask], mask.bit_count(), mask))
        if affinity.preferred and not hints[best]:
            raise failure(f"[memorymanager] failed to find the {which} preferred hint")
        return Affinity(best, hints[best])
