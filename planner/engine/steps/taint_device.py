"""taintDevice: taint a device and its partitions."""

import msgspec

from planner.engine.dra.eviction import evicted_by_taints
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnDevice, Taint
from planner.kube.devices import edits
from planner.kube.errors import InputError


class TaintDevice(OnDevice, kw_only=True):
    taint: Taint

    def run(self, sim: Simulation) -> None:
        changed = edits.taint_devices(
            sim.objects.of("ResourceSlice"), self.chosen(sim), msgspec.to_builtins(self.taint)
        )
        if not changed:
            raise InputError("v1alpha2 devices cannot be tainted; use failDevice", field="taint")
        sim.put(*changed)
        evict_from_tainted_devices(sim)


def evict_from_tainted_devices(sim: Simulation) -> None:
    sim.evict_all([each.pod for each in evicted_by_taints(sim.world.devices)], "tainted")


STEP = TaintDevice
