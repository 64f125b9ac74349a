"""Which devices are in use, and a number for each node that is equal where nodes are used alike."""

from collections.abc import Hashable

import msgspec
import numpy as np

from planner.engine.dra.hardware import Hardware
from planner.engine.dra.pools import Pool
from planner.kube.devices.allocations import DeviceResult
from planner.kube.devices.capacity import Amounts, added
from planner.kube.objects import Key

STATE_BITS = 21
_MOST_STATES = 100_000


class Usage(msgspec.Struct, frozen=True, gc=False, cache_hash=True):
    """What is in use of one pool."""

    taken: int = 0  # a bit for each device that is taken whole
    shares: tuple[tuple[int, Amounts], ...] = ()  # by position: the capacity consumed of a shareable device

    @property
    def in_use(self) -> int:
        return self.taken | sum(1 << position for position, _ in self.shares)


class Ledger:
    """`Devices` records the undo: each `hold` is reversed by a `drop`."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.usage = [Usage()] * len(hardware.pools)
        self.holds: list[dict[Key, list[tuple[int, DeviceResult]]]] = [{} for _ in hardware.pools]
        self.local = hardware.nodes.zeros()  # the state of each node's own pools
        self.state = hardware.nodes.zeros()  # with that of the pools that it shares with others
        self.epoch = 0  # goes up when the states are numbered afresh
        self._numbers: dict[Hashable, int] = {}
        self._own = [[reach.pool.number for reach in reaches if reach.pool.node] for reaches in hardware.reach]
        groups: dict[tuple[int, ...], list[int]] = {}
        for row, reaches in enumerate(hardware.reach):
            groups.setdefault(tuple(reach.pool.number for reach in reaches if not reach.pool.node), []).append(row)
        # For each shared pool: the groups of nodes that reach it, each with all the pools that it shares.
        self._groups: dict[int, list[tuple[tuple[int, ...], np.ndarray]]] = {}
        for numbers, rows in groups.items():
            for number in numbers:
                self._groups.setdefault(number, []).append((numbers, np.array(rows, np.intp)))
        self._shared = hardware.nodes.zeros()
        self._changed: set[Pool] = set(hardware.pools)

    def hold(self, claim: Key, results: tuple[DeviceResult, ...]) -> None:
        """A result whose device is no longer published holds nothing."""
        for pool, entries in self._by_pool(results).items():
            self.holds[pool.number][claim] = entries
            self._use(pool, self.usage[pool.number], entries)

    def drop(self, claim: Key, results: tuple[DeviceResult, ...]) -> None:
        for pool in self._by_pool(results):
            holds = self.holds[pool.number]
            del holds[claim]
            self._use(pool, Usage(), [entry for entries in holds.values() for entry in entries])

    def _by_pool(self, results: tuple[DeviceResult, ...]) -> dict[Pool, list[tuple[int, DeviceResult]]]:
        found: dict[Pool, list[tuple[int, DeviceResult]]] = {}
        for result in results:
            driver, name, device = result.device
            for pool in self.hardware.generations.get((driver, name), ()):
                if (position := pool.position.get(device)) is not None:
                    found.setdefault(pool, []).append((position, result))
        return found

    def _use(self, pool: Pool, before: Usage, entries: list[tuple[int, DeviceResult]]) -> None:
        taken = before.taken
        shares = dict(before.shares) if before.shares else {}
        for position, result in entries:
            if result.admin and not self.hardware.behaviour.admin_holds:
                continue
            if result.share is None or not pool.devices[position].shareable:
                taken |= 1 << position
            else:
                shares[position] = added(shares.get(position, ()), result.share)
        self.usage[pool.number] = Usage(taken, tuple(sorted(shares.items())) if shares else ())
        self._changed.add(pool)

    def settle(self) -> None:
        """Bring `local` and `state` up to date."""
        if not self._changed:
            return
        if len(self._numbers) > _MOST_STATES:
            self._numbers.clear()
            self._changed.update(self.hardware.pools)
            self.epoch += 1
        for pool in self._changed:
            if pool.node:
                for row in self.hardware.rows_of[pool.number]:
                    self.local[row] = number = self._number(self._own[row])
                    self.state[row] = self._shared.item(row) | number
            for numbers, rows in self._groups.get(pool.number, ()):
                self._shared[rows] = shared = self._number(numbers) << STATE_BITS
                self.state[rows] = self.local[rows] | shared
        self._changed.clear()

    def _number(self, pools: list[int] | tuple[int, ...]) -> int:
        return self._numbers.setdefault(tuple(map(self.usage.__getitem__, pools)), len(self._numbers))

    def on_node(self, row: int) -> tuple[int, dict[int, dict[str, int]]]:
        """The usage of a node's pools laid end to end: the devices taken, and the capacity consumed."""
        taken, shares, offset = 0, {}, 0
        for reach in self.hardware.reach[row]:
            usage = self.usage[reach.pool.number]
            taken |= usage.taken << offset
            for position, amounts in usage.shares:
                shares[offset + position] = dict(amounts)
            offset += len(reach.pool.devices)
        return taken, shares
