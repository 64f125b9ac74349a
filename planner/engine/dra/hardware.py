"""Every published device, and which pools each node reaches. It never changes: other hardware is another one."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from planner.engine.cluster.nodes import Column, Mask, NodeTable, Rows
from planner.engine.dra.behaviour import Behaviour
from planner.engine.dra.matching import MATCH, Matcher
from planner.engine.dra.pools import Pool, Reach, positions
from planner.engine.dra.recent import Recent
from planner.kube.devices.classes import TaintTarget, backing_classes, expressions, read_class, read_taint_rule
from planner.kube.devices.decoding import canonical
from planner.kube.devices.slices import Device, DeviceId, Slice, Where, read_slice
from planner.kube.kinds import Obj, name_of
from planner.kube.objects import ObjectSet
from planner.kube.versions import Version

DeviceMask = NDArray[np.bool_]  # one entry per device


class Hardware:
    def __init__(
        self, objects: ObjectSet, nodes: NodeTable, version: Version, earlier: "Hardware | None" = None
    ) -> None:
        """Slices that an `earlier` one has read are not read again."""
        self.nodes = nodes
        self.version = version
        self.behaviour = Behaviour.of(version)
        self.classes = {each.name: each for each in map(read_class, objects.of("DeviceClass"))}
        self.backing = backing_classes(list(self.classes.values())) if version >= (1, 34) else {}
        self.pools: list[Pool] = []
        self.devices: list[Device] = []
        self.generations: dict[tuple[str, str], list[Pool]] = {}  # by driver and name, newest first
        shareable = not objects.of("DeviceTaintRule")  # a rule writes its taint on the devices
        known = earlier._read if earlier and shareable else {}
        read = {id(obj): known.get(id(obj)) or (obj, read_slice(obj)) for obj in objects.of("ResourceSlice")}
        self._read: dict[int, tuple[Obj, Slice]] = read if shareable else {}
        self._gather([each for _, each in read.values()])
        self.matcher = Matcher(self.devices, version)
        # Of rules without a selector. Before 1.37 the scheduler sees them on every device, but nothing evicts for them.
        self.stray_taints: list[Obj] = []
        for rule in map(read_taint_rule, sorted(objects.of("DeviceTaintRule"), key=name_of)):
            if rule.device_selector is None:
                if version >= (1, 37):
                    continue
                self.stray_taints.append(rule.taint)
            for device in self._targets(rule.device_selector or TaintTarget()):
                device.taints += (rule.taint,)
        self._selected: dict[bytes, list[int]] = {}
        # Each node's pools, in the order that the allocator tries them.
        self.reach: list[list[Reach]] = [[] for _ in range(nodes.size)]
        self.rows_of: list[list[int]] = [[] for _ in self.pools]
        self._connect()
        self.layouts: Recent[bytes, Column] = Recent(32)  # shared by the demands that tell devices apart alike

    @property
    def reads_labels(self) -> bool:
        """Whether some pool is reached through a node selector."""
        return bool(self._selected)

    def _gather(self, slices: list[Slice]) -> None:
        groups: dict[tuple[str, str, int], list[Slice]] = {}
        for each in slices:
            groups.setdefault((each.driver, each.pool, -each.generation), []).append(each)
        for key in sorted(groups):
            pool = Pool(len(self.pools), len(self.devices), groups[key])
            generations = self.generations.setdefault(key[:2], [])
            pool.stale = bool(generations)
            generations.append(pool)
            self.pools.append(pool)
            self.devices += pool.devices

    def _targets(self, target: TaintTarget) -> list[Device]:
        selectors = expressions(target.selectors)
        if target.device_class_name:
            if target.device_class_name not in self.classes:
                return []
            selectors = self.classes[target.device_class_name].selectors + selectors
        verdicts = self.matcher.verdicts(selectors)
        return [
            device
            for pool in self.pools
            if target.driver in ("", pool.driver) and target.pool in ("", pool.name)
            for index, device in enumerate(pool.devices, pool.start)
            if target.device in ("", device.name) and verdicts[index] == MATCH
        ]

    def rows_reaching(self, where: Where) -> list[int]:
        if where.node:
            row = self.nodes.row_of.get(where.node)
            return [] if row is None else [row]
        if not where.everywhere and where.selector is None:
            return []
        key = canonical(where.selector)
        if key not in self._selected:
            self._selected[key] = self.nodes.selected(where.selector).nonzero()[0].tolist()
        return self._selected[key]

    def _connect(self) -> None:
        for generations in self.generations.values():
            served: set[int] = set()  # a node sees only the newest generation that reaches it
            for pool in generations:
                verdicts: dict[tuple[int, int], Reach | None] = {}
                for row, seen in self._seen_from(pool).items():
                    if seen not in verdicts:
                        verdicts[seen] = self._judge(pool, *seen)
                    if row not in served and (reach := verdicts[seen]):
                        self.reach[row].append(reach)
                        self.rows_of[pool.number].append(row)
                    served.add(row)
        waiting = {pool for pool in self.pools if any(device.binding_conditions for device in pool.devices)}
        for row in {row for pool in waiting for row in self.rows_of[pool.number]}:
            self.reach[row].sort(key=lambda reach: reach.pool in waiting)  # devices that are ready go first

    def _seen_from(self, pool: Pool) -> dict[int, tuple[int, int]]:
        """For each node that reaches the pool: which devices, and in how many slices."""
        if pool.node:
            row = self.nodes.row_of.get(pool.node)
            return {} if row is None else {row: (pool.everything, len(pool.slices))}
        seen: dict[int, tuple[int, int]] = {}
        for each, (start, end) in zip(pool.slices, pool.spans, strict=True):
            if each.where:
                in_slice = dict.fromkeys(self.rows_reaching(each.where), (1 << end) - (1 << start))
            else:
                in_slice = {}
                for position, device in enumerate(each.devices, start):
                    for row in self.rows_reaching(device.where):
                        in_slice[row] = in_slice.get(row, 0) | 1 << position
            for row, bits in in_slice.items():
                before, count = seen.get(row, (0, 0))
                seen[row] = (before | bits, count + 1)
        return seen

    def _judge(self, pool: Pool, bits: int, slices: int) -> Reach | None:
        behaviour, incomplete, invalid = self.behaviour, slices != pool.declared, ""
        if behaviour.whole_pools and incomplete:
            if pool.stale:
                return None
            incomplete = not pool.complete
        if pool.repeated_name:
            names = [pool.devices[position].name for position in positions(bits)]
            if behaviour.checks_pools and len(set(names)) < len(names):
                invalid = f"duplicate device name {pool.repeated_name}"
            else:  # never hand out one device twice
                bits &= sum(1 << position for position in pool.position.values())
        if behaviour.whole_pools and pool.has_counters and not incomplete:
            invalid = invalid or pool.counters.problem
        return Reach(pool, bits, incomplete, invalid, not invalid and not (incomplete and behaviour.whole_pools))

    @cached_property
    def reach_numbers(self) -> list[tuple[int, list[int]]]:
        """For each node: a number that is equal where pools are reached alike, and the numbers of its pools."""
        seen: dict[object, int] = {}
        return [
            (seen.setdefault(tuple([reach[1:] for reach in reaches]), len(seen)), [r.pool.number for r in reaches])
            for reaches in self.reach
        ]

    def devices_on(self, row: int) -> list[Device]:
        """A node's pools laid end to end, which is how a search numbers their devices."""
        reaches = self.reach[row]
        if len(reaches) == 1:
            return reaches[0].pool.devices
        return [device for reach in reaches for device in reach.pool.devices]

    def locate(self, device: DeviceId) -> tuple[Pool, int] | None:
        """A device's newest pool and its position there."""
        for pool in self.generations.get(device[:2], ()):
            if (position := pool.position.get(device[2])) is not None:
                return pool, position
        return None

    @cached_property
    def has_shareable(self) -> bool:
        return any(device.shareable for device in self.devices)

    @cached_property
    def has_footprints(self) -> bool:
        return any(device.footprints for device in self.devices)

    @cached_property
    def pool_of(self) -> Rows:
        """Each device's pool number."""
        return np.repeat(np.arange(len(self.pools)), [len(pool.devices) for pool in self.pools]).astype(np.intp)

    @cached_property
    def structure(self) -> list[int]:
        """For each pool, a number that pools with the same slices and counters share."""
        seen: dict[object, int] = {}
        return [
            seen.setdefault((bool(pool.node), pool.spans, pool.has_counters and pool.counters[1:5]), len(seen))
            for pool in self.pools
        ]

    @cached_property
    def _audiences(self) -> tuple[Rows, Rows, list[tuple[Rows, Rows]]]:
        """The devices that one node reaches, with their rows; then each group of devices that several nodes reach."""
        numbers: list[int] = []
        homes: list[int] = []
        groups: dict[tuple[int, int], list[int]] = {}
        for row, reaches in enumerate(self.reach):
            for reach in reaches:
                if reach.pool.node and reach.bits == reach.pool.everything:
                    numbers += range(reach.pool.start, reach.pool.end)
                    homes += [row] * len(reach.pool.devices)
                else:
                    groups.setdefault((reach.pool.start, reach.bits), []).append(row)
        shared = [
            (np.array(list(positions(bits)), np.intp) + start, np.array(rows, np.intp))
            for (start, bits), rows in groups.items()
        ]
        return np.array(numbers, np.intp), np.array(homes, np.intp), shared

    def per_node(self, counts: NDArray[np.bool_] | NDArray[np.int64]) -> NDArray[np.int64]:
        """The sum, for each node, over the devices that it reaches."""
        numbers, homes, shared = self._audiences
        totals = np.bincount(homes, counts[numbers], self.nodes.size).astype(np.int64)
        for members, rows in shared:
            totals[rows] += counts[members].sum()
        return totals

    def renumbered(self, codes: NDArray[np.int64]) -> NDArray[np.int64]:
        """Codes that say only which of a node's own devices are equal, so that nodes differing in ids look alike.

        Zero stays zero. The codes come back unchanged if a device that several nodes reach has another.
        """
        numbers, homes, shared = self._audiences
        if any(codes[members].any() for members, _ in shared):
            return codes
        own = codes[numbers]
        _, first, group = np.unique(
            homes * (int(codes.max(initial=0)) + 1) + own, return_index=True, return_inverse=True
        )
        renumbered = np.zeros_like(codes)
        renumbered[numbers] = (first[group] - np.searchsorted(homes, homes) + 1) * (own != 0)
        return renumbered

    def reached_from(self, nodes: Mask) -> DeviceMask:
        numbers, homes, shared = self._audiences
        reached = np.zeros(len(self.devices), np.bool_)
        reached[numbers] = nodes[homes]
        for members, rows in shared:
            reached[members] |= nodes[rows].any()
        return reached

    @cached_property
    def usable(self) -> DeviceMask:
        """The devices that the allocator would consider on some node."""
        usable = np.zeros(len(self.devices), np.bool_)
        for reach in {id(reach): reach for reaches in self.reach for reach in reaches if reach.usable}.values():
            if reach.bits == reach.pool.everything:
                usable[reach.pool.start : reach.pool.end] = True
            else:
                usable[[reach.pool.start + position for position in positions(reach.bits)]] = True
        return usable

    @cached_property
    def published(self) -> DeviceMask:
        """The devices of each pool's newest generation, and older ones that some node still goes by."""
        return np.array([not pool.stale or bool(self.rows_of[pool.number]) for pool in self.pools], np.bool_)[
            self.pool_of
        ]
