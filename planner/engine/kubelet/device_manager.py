"""The device manager, while it admits one pod. It knows device plugins only: DRA devices take no part."""

from collections import Counter

from planner.engine.kubelet.demand import Need
from planner.engine.kubelet.hints import Affinity, Hints, failure
from planner.engine.kubelet.machine import Machine, ZoneMask, mask_of
from planner.kube.requests import Amounts
from planner.kube.topology.model import PluginDevice

FreeDevices = dict[str, list[PluginDevice]]


class DeviceManager:
    def __init__(self, machine: Machine, free: FreeDevices) -> None:
        self.machine = machine
        self.free = dict(free)
        self.reusable: FreeDevices = {}  # held by this pod's finished init containers
        self.arbitrary: set[str] = set()  # resources where a real kubelet might pick other zones

    def wanted(self, need: Need) -> Amounts:
        return {resource: count for resource, count in need.devices.items() if resource in self.machine.devices}

    def usable(self, resource: str) -> list[PluginDevice]:
        return self.reusable.get(resource, []) + self.free[resource]

    def is_placed(self, resource: str) -> bool:
        return any(self.machine.devices[resource])

    def hints(self, need: Need) -> dict[str, Hints]:
        return {name: self._hints(name, count) for name, count in self.wanted(need).items() if self.is_placed(name)}

    def _hints(self, resource: str, count: int) -> Hints:
        sets, installed = self.machine.sets, self.machine.devices[resource]
        usable = Counter(mask_of(device.zones) for device in self.usable(resource))
        must_touch = {mask_of(device.zones) for device in self.reusable.get(resource, ())} - {0}
        wide_enough = (len(zones) for mask, zones in sets.items() if _within(installed, mask) >= count)
        width = next(wide_enough, len(self.machine.zones))
        return {
            mask: len(zones) == width
            for mask, zones in sets.items()
            if _within(usable, mask) >= count and all(mask & place for place in must_touch)
        }

    def allocate(self, need: Need, affinity: Affinity) -> tuple[PluginDevice, ...]:
        given: list[PluginDevice] = []
        for resource, count in sorted(self.wanted(need).items()):
            taken = self._choose(resource, count, affinity.mask)
            chosen = set(taken)
            self.free[resource] = [device for device in self.free[resource] if device not in chosen]
            kept = [device for device in self.reusable.get(resource, ()) if device not in chosen]
            self.reusable[resource] = kept + taken if need.finishes else kept
            given += taken
        return tuple(given)

    def _choose(self, resource: str, count: int, mask: ZoneMask) -> list[PluginDevice]:
        reusable = self.reusable.get(resource, [])
        free = self.free[resource]
        if count > len(reusable) + len(free):
            counts = f"Requested: {count - len(reusable)}, Available: {len(free)}"
            raise failure(f"requested number of devices unavailable for {resource}. {counts}")
        tiers = [reusable, free]
        if mask:
            tiers[1:] = (
                [device for device in free if mask & mask_of(device.zones)],
                [device for device in free if device.zones and not mask & mask_of(device.zones)],
                [device for device in free if not device.zones],
            )
        taken: list[PluginDevice] = []
        for tier in tiers:
            missing = count - len(taken)
            if 0 < missing < len(tier) and len({device.zones for device in tier}) > 1:
                self.arbitrary.add(resource)
            taken += tier[:missing]
        return taken


def _within(places: Counter[ZoneMask], mask: ZoneMask) -> int:
    return sum(count for place, count in places.items() if place & mask)
