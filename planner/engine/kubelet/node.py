"""One node's occupancy, as an immutable value, and what its kubelet does with one more pod."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from planner.engine.kubelet.cpu_manager import CpuManager
from planner.engine.kubelet.demand import Need, PodDemand
from planner.engine.kubelet.device_manager import DeviceManager, FreeDevices
from planner.engine.kubelet.doubts import Doubts
from planner.engine.kubelet.hints import ANYWHERE, Affinity, Hints, KubeletRefusal, align
from planner.engine.kubelet.machine import Machine, zones_in
from planner.engine.kubelet.memory_manager import FreeMemory, Groups, MemoryManager, memory_books
from planner.engine.kubelet.results import Admission, ContainerGrant, GivenDevice, ZoneNeed
from planner.engine.kubelet.why import why_not_aligned
from planner.kube.objects import Key
from planner.kube.topology.cpulist import format_cpu_list
from planner.kube.topology.model import Holding, Holdings, Topology


class AdmissionResult(NamedTuple):
    admission: Admission
    holdings: tuple[Holding, ...]


class NodeState:
    def __init__(self, topology: Topology, machine: Machine, holdings: Holdings, doubts: Doubts | None = None) -> None:
        self.topology, self.machine, self.holdings = topology, machine, holdings
        self.doubts = doubts or {}  # why the occupancy may differ from the real node's

    def with_pod(self, key: Key, held: tuple[Holding, ...]) -> "NodeState":
        return NodeState(self.topology, self.machine, self.holdings | {key: held}, self.doubts)

    def without_pod(self, key: Key) -> "NodeState":
        holdings = {other: held for other, held in self.holdings.items() if other != key}
        return NodeState(self.topology, self.machine, holdings, self.doubts)

    @cached_property
    def _held(self) -> list[Holding]:
        return [one for held in self.holdings.values() for one in held]

    @cached_property
    def free_cpus(self) -> frozenset[int]:
        return (self.machine.layout.all - self.machine.reserved).difference(*(held.cpus for held in self._held))

    @cached_property
    def memory(self) -> tuple[FreeMemory, Groups]:
        # Unlike its CPUs and devices, an init container's memory is given back once the pod runs.
        return memory_books(self.machine, (b for held in self._held if not held.finished_init for b in held.memory))

    @cached_property
    def free_devices(self) -> FreeDevices:
        """Of equal devices a real kubelet takes any. We take those of the lowest zone, and those of none last."""
        taken = {(device.resource, device.id) for held in self._held for device in held.devices}
        free: FreeDevices = {resource: [] for resource in self.machine.devices}
        for device in sorted(self.topology.devices, key=lambda d: (not d.zones, d.zones, len(d.id), d.id)):
            if (device.resource, device.id) not in taken:
                free[device.resource].append(device)
        return free

    @property
    def signature(self) -> object:
        """Equal for nodes whose kubelets give every pod the same verdict."""
        free, groups = self.memory
        devices = Counter((d.resource, d.zones) for devices in self.free_devices.values() for d in devices)
        parts = (free, groups, devices)
        return (self.machine, self.free_cpus, *(frozenset(part.items()) for part in parts))

    def zones_of(self, held: Holding) -> set[int]:
        zone_of = self.machine.layout.zones.of
        zones = {zone_of[cpu] for cpu in held.cpus if cpu in zone_of}
        return zones.union(*(block.zones for block in held.memory), *(device.zones for device in held.devices))

    def attempt(self, demand: PodDemand) -> AdmissionResult:
        if demand.pins_nothing:
            held = tuple(Holding(need.name, finished_init=need.finishes) for need in demand.containers)
            return AdmissionResult(self.granted(held, []), held)
        return _Attempt(self).run(demand)

    def granted(self, holdings: tuple[Holding, ...], warnings: list[str]) -> Admission:
        return Admission(
            reason=None,
            containers={held.container: self._grant(held) for held in holdings if not held.finished_init},
            init_containers={held.container: self._grant(held) for held in holdings if held.finished_init},
            numa=sorted(set().union(*map(self.zones_of, holdings))),
            warnings=warnings,
            coarse=self.machine.coarse,
        )

    def _grant(self, held: Holding) -> ContainerGrant:
        coarse = self.machine.coarse
        devices: dict[str, list[GivenDevice]] = {}
        for device in held.devices:
            devices.setdefault(device.resource, []).append(GivenDevice("" if coarse else device.id, list(device.zones)))
        return ContainerGrant(
            cpus=[] if coarse else list(held.cpus),
            memory={block.kind: list(block.zones) for block in held.memory},
            devices=devices,
            memory_bytes={block.kind: block.size for block in held.memory},
            cpus_by_zone=dict(sorted(Counter(self.machine.layout.zones.of[cpu] for cpu in held.cpus).items())),
        )


class _Attempt:
    """The three managers' working copies. A refused pod leaves no trace."""

    def __init__(self, state: NodeState) -> None:
        self.state, self.machine = state, state.machine
        self.devices = DeviceManager(state.machine, state.free_devices)
        self.cpus = CpuManager(state.machine, state.free_cpus)
        self.memory = MemoryManager(state.machine, *state.memory)
        self.offered: dict[str, Hints] = {}  # by resource, for the latest container or pod that was aligned

    def run(self, demand: PodDemand) -> AdmissionResult:
        policy = self.machine.policy
        by_pod = policy.scope == "pod" and policy.topology != "none"
        holdings: list[Holding] = []
        table = self._table(demand.whole) if by_pod else []
        try:
            affinity = self._align(demand.whole) if by_pod else ANYWHERE
            for need in demand.containers:
                if not by_pod:
                    table = self._table(need)
                    affinity = self._align(need)
                # The order decides which manager's refusal is the one reported.
                devices = self.devices.allocate(need, affinity)
                cpus = self.cpus.allocate(need, affinity)
                memory = self.memory.allocate(need, affinity)
                holdings.append(Holding(need.name, cpus, memory, devices, finished_init=need.finishes))
        except KubeletRefusal as refusal:
            warnings = [*self._doubts(demand), *self._grouped_memory(table), *self._unequal_widths(refusal)]
            why = self._why_not_aligned(table, holdings) if refusal.reason == "TopologyAffinityError" else ""
            coarse = self.machine.coarse
            return AdmissionResult(
                Admission(refusal.reason, {}, refusal.message, table, warnings, coarse=coarse, why=why), ()
            )
        warnings = [*self._doubts(demand), *self._far_devices(holdings)]
        return AdmissionResult(self.state.granted(tuple(holdings), warnings), tuple(holdings))

    def _why_not_aligned(self, table: list[ZoneNeed], earlier: list[Holding]) -> str:
        zone_of = self.machine.layout.zones.of
        reused = {zone_of[cpu] for cpu in self.cpus.reusable}
        inits = [held.container for held in earlier if held.finished_init and self.cpus.reusable & set(held.cpus)]
        return why_not_aligned(self.machine.policy.topology, table, self.offered, reused, inits)

    def _far_devices(self, holdings: list[Holding]) -> list[str]:
        """A lenient policy admits a container whose devices are on another NUMA node than its CPUs."""
        policy, zone_of, found = self.machine.policy.topology, self.machine.layout.zones.of, []
        for held in holdings:
            if held.finished_init or not held.cpus or not held.devices:
                continue
            near = {zone_of[cpu] for cpu in held.cpus}
            if far := [device for device in held.devices if device.zones and near.isdisjoint(device.zones)]:
                found.append(
                    f"Container {held.container} gets CPUs on NUMA node {format_cpu_list(near)}, but {far[0].resource} "
                    f"on NUMA node {format_cpu_list(far[0].zones)}. The topology policy {policy} allows that."
                )
        return found

    def _align(self, need: Need) -> Affinity:
        if self.machine.policy.topology == "none":
            return ANYWHERE
        self.offered = self.devices.hints(need) | self.cpus.hints(need) | self.memory.hints(need)
        return align(self.machine, list(self.offered.values()))

    def _table(self, need: Need) -> list[ZoneNeed]:
        zones, rows = self.machine.zones, []
        if count := self.cpus.wanted(need):
            free = self.cpus.free_by_zone()
            rows.append(ZoneNeed("cpu", count * 1000, {zone: free[zone] * 1000 for zone in zones}, need.name))
        for kind, size in self.memory.wanted(need).items():
            room = {z: self.memory.free.get((kind, z), 0) + self.memory.reusable[1 << z, kind] for z in zones}
            rows.append(ZoneNeed(kind, size, room, need.name))
        for resource, count in self.devices.wanted(need).items():
            if self.devices.is_placed(resource):
                free = Counter(zone for device in self.devices.usable(resource) for zone in device.zones)
                rows.append(ZoneNeed(resource, count, {zone: free[zone] for zone in zones}, need.name))
        return rows

    def _doubts(self, demand: PodDemand) -> list[str]:
        machine, topology = self.machine, self.state.topology
        doubts = [*topology.gaps, *self.state.doubts]
        if machine.policy.topology != "none" and not machine.coarse and (topology.allocatable_cpus or topology.devices):
            doubts += [
                f"The kubelet lists no {resource} devices, so that resource is not aligned."
                for resource, count in demand.whole.devices.items()
                if count and resource not in machine.devices
            ]
        doubts += [
            f"The kubelet picks among {resource} devices of different NUMA nodes in no fixed order."
            for resource in sorted(self.devices.arbitrary)
        ]
        if machine.sets_cut_short:
            doubts.append("This node has so many NUMA nodes that only the narrow sets of them were compared.")
        return doubts

    def _unequal_widths(self, refusal: KubeletRefusal) -> list[str]:
        """Why `restricted` can refuse a pod even on an empty node."""
        if self.machine.policy.topology != "restricted" or refusal.reason != "TopologyAffinityError":
            return []
        widths = {name: mask.bit_count() for name, hints in self.offered.items() for mask in hints if hints[mask]}
        if len(set(widths.values())) < 2:
            return []
        each = ", ".join(f"{name} {width}" for name, width in widths.items())
        return [f"The restricted policy admits a pod only if its resources need equally many NUMA nodes: {each}."]

    def _grouped_memory(self, table: list[ZoneNeed]) -> list[str]:
        """The table alone would not explain a refusal that comes from the memory manager's grouping rule."""
        if not any(row.resource == "memory" for row in table):
            return []
        groups = self.memory.groups
        notes = [
            f"NUMA nodes {format_cpu_list(zones_in(mask))} share a container's memory, and can only be used together."
            for mask in sorted(set(groups.values()))
            if mask.bit_count() > 1
        ]
        alone = [zone for zone, mask in groups.items() if mask.bit_count() == 1]
        too_large = any(row.needed > max(row.free.values()) for row in table if row.resource in self.machine.memory)
        if alone and too_large and self.machine.policy.topology != "single-numa-node":
            notes.append(f"Memory cannot span NUMA node {format_cpu_list(alone)}, where some is pinned to one node.")
        return notes
