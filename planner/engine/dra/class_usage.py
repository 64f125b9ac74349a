"""How many of a class's devices each node has and has free, which the resource scores read from 1.35."""

import numpy as np

from planner.engine.dra.matching import MATCH
from planner.engine.dra.pools import positions
from planner.engine.dra.state import Devices
from planner.kube.pods import Pod


class ClassUsage:
    """Of a resource that a DeviceClass backs. A node whose device plugin offers it keeps the plugin's numbers."""

    def __init__(self, devices: Devices, resource: str) -> None:
        self._devices, self._resource = devices, resource
        hardware = devices.hardware
        self._matches = hardware.matcher.verdicts(hardware.backing[resource].selectors) == MATCH
        self._by_plugin = hardware.nodes.allocatable(resource) > 0
        self.allocatable = np.where(
            self._by_plugin, hardware.nodes.allocatable(resource), hardware.per_node(self._matches)
        )
        self.free = hardware.nodes.zeros()
        self._stale = set(range(hardware.nodes.size))

    def count(self, pod: Pod, row: int, change: int) -> None:
        self._stale.add(row)

    def refresh(self) -> None:
        """Claims change with pods, so only the nodes where a pod came or went are counted again."""
        devices, rows, self._stale = self._devices, self._stale, set()
        for row in rows:
            if self._by_plugin[row]:
                self.free[row] = devices.cluster.free(self._resource)[row]
            else:
                self.free[row] = self.allocatable[row] - sum(
                    self._matches[reach.pool.start + position]
                    for reach in devices.hardware.reach[row]
                    for position in positions(devices.ledger.usage[reach.pool.number].in_use & reach.bits)
                )
