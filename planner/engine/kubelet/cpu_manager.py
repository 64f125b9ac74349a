"""The static CPU manager, while it admits one pod."""

import math
from collections import Counter

from planner.engine.kubelet.cpu_choice import choose_cpus
from planner.engine.kubelet.demand import Need
from planner.engine.kubelet.hints import Affinity, Hints, KubeletRefusal, failure
from planner.engine.kubelet.machine import Machine, mask_of, zones_in
from planner.kube.topology.policy import BY_SOCKET, FULL_CORES


class CpuManager:
    def __init__(self, machine: Machine, free: frozenset[int]) -> None:
        self.machine, self.layout, self.options = machine, machine.layout, machine.policy.cpu_options
        self.free = set(free)
        self.reusable: set[int] = set()  # held by this pod's finished init containers

    def wanted(self, need: Need) -> int:
        return need.cpus if self.machine.policy.static_cpus else 0

    def free_by_zone(self) -> Counter[int]:
        return Counter(self.layout.zones.of[cpu] for cpu in self.free | self.reusable)

    def hints(self, need: Need) -> dict[str, Hints]:
        if not (count := self.wanted(need)):
            return {}
        sets, members, free = self.machine.cpu_sets, self.layout.zones.members, self.free_by_zone()
        # The preferred width is what an empty machine would need, reserved CPUs included.
        wide_enough = (len(zones) for zones in sets.values() if sum(len(members[zone]) for zone in zones) >= count)
        width = next(wide_enough, len(members))
        must_cover = mask_of(self.layout.zones.of[cpu] for cpu in self.reusable)
        return {
            "cpu": {
                mask: len(zones) == width or self._fills_fewest_sockets(zones, width)
                for mask, zones in sets.items()
                if mask & must_cover == must_cover and sum(free[zone] for zone in zones) >= count
            }
        }

    def allocate(self, need: Need, affinity: Affinity) -> tuple[int, ...]:
        if not (count := self.wanted(need)):
            return ()
        if FULL_CORES in self.options:
            self._check_whole_cores(count)
        usable = self.free | self.reusable
        if count > len(usable):
            raise failure(f"not enough cpus available to satisfy request: requested={count}, available={len(usable)}")
        near = usable & self._cpus_near(zones_in(affinity.mask))
        taken = choose_cpus(self.layout, near, min(count, len(near)), self.options, self.machine.drifts)
        taken |= choose_cpus(self.layout, usable - taken, count - len(taken), self.options, self.machine.drifts)
        self.free -= taken
        self.reusable = self.reusable | taken if need.finishes else self.reusable - taken
        return tuple(sorted(taken))

    def _check_whole_cores(self, count: int) -> None:
        threads = self.layout.threads
        if count % threads:
            message = f"requested {count} cpus not multiple cpus per core = {threads}"
            raise KubeletRefusal("SMTAlignmentError", f"SMT Alignment Error: {message}")
        # CPUs that could be reused from an init container do not count here.
        whole = len(self.free - self.machine.reserved_cores)
        if count > whole:
            message = (
                f"not enough free physical CPUs: available physical CPUs = {whole}, "
                f"requested CPUs = {count}, CPUs per core = {threads}"
            )
            raise KubeletRefusal("SMTAlignmentError", f"SMT Alignment Error: {message}")

    def _cpus_near(self, zones: tuple[int, ...]) -> set[int]:
        if BY_SOCKET in self.options:
            return {cpu for socket in self._sockets(zones) for cpu in self.layout.sockets.members[socket]}
        return {cpu for zone in zones for cpu in self.layout.zones.members.get(zone, ())}

    def _sockets(self, zones: tuple[int, ...]) -> set[int]:
        return {self.layout.sockets.of[cpu] for zone in zones for cpu in self.layout.zones.members.get(zone, ())}

    def _fills_fewest_sockets(self, zones: tuple[int, ...], width: int) -> bool:
        if BY_SOCKET not in self.options:
            return False
        per_socket = len(self.layout.zones.members) // len(self.layout.sockets.members)
        return per_socket > 0 and len(self._sockets(zones)) == math.ceil(width / per_socket)
