"""failDevice: a device and its partitions disappear, and the pods that hold them lose their work."""

from planner.engine.dra.eviction import losing_devices
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnDevice
from planner.kube.devices import edits


class FailDevice(OnDevice):
    def run(self, sim: Simulation) -> None:
        failed = self.chosen(sim)
        sim.put(*edits.remove_devices(sim.objects.of("ResourceSlice"), failed))
        losing = losing_devices(sim.world.devices, {device.id for device in failed})
        sim.evict_all([each.pod for each in losing], "device-failed")


STEP = FailDevice
