"""The made-up edge cluster's servers: their CPUs, hugepages, SR-IOV adapters and kubelet policies."""

from dataclasses import dataclass

from planner.demo.gpu_hardware import POOL, VERSION, ZONE, named
from planner.kube.kinds import OWN_API, Obj
from planner.kube.topology.cpulist import format_cpu_list
from planner.kube.topology.model import Block, PluginDevice
from planner.kube.topology.replies import allocatable_reply

FRONTHAUL, MIDHAUL = "example.com/sriov-fronthaul", "example.com/sriov-midhaul"
PAGES, GIB = "hugepages-1Gi", 2**30
_RESERVED_GIB = 4


@dataclass(frozen=True)
class EdgeServer:
    """Two sockets with two threads to a core. The first core of each socket is the system's."""

    pool: str
    policy: str
    zones: int
    cores: int  # in each zone, as are the next two
    gibibytes: int
    pages: int
    adapters: tuple[tuple[str, int, int], ...]  # resource, zone and number of VFs

    @property
    def cpus(self) -> list[Obj]:
        cores = self.zones * self.cores
        places = ((cpu, cpu % cores, cpu % cores // self.cores) for cpu in range(2 * cores))
        return [{"id": cpu, "core": core, "socket": self._socket(zone), "numa": zone} for cpu, core, zone in places]

    def _socket(self, zone: int) -> int:
        return zone * 2 // self.zones

    @property
    def reserved(self) -> set[int]:
        return {cpu["id"] for cpu in self.cpus if cpu["core"] % (self.zones * self.cores // 2) == 0}

    @property
    def devices(self) -> list[PluginDevice]:
        return [
            PluginDevice(
                resource, f"0000:{0x17 + 0xC0 // self.zones * zone + slot:02x}:{1 + vf // 8:02x}.{vf % 8}", (zone,)
            )
            for slot, (resource, zone, count) in enumerate(self.adapters)
            for vf in range(count)
        ]

    def node(self, name: str) -> Obj:
        memory, pages = self.zones * self.gibibytes, self.zones * self.pages
        capacity = {"cpu": str(len(self.cpus)), "memory": f"{memory}Gi", PAGES: f"{pages}Gi", "pods": "110"}
        for resource in {device.resource for device in self.devices}:
            capacity[resource] = str(sum(device.resource == resource for device in self.devices))
        usable = {"cpu": str(len(self.cpus) - len(self.reserved)), "memory": f"{memory - pages - _RESERVED_GIB}Gi"}
        status = {
            "capacity": capacity,
            "allocatable": capacity | usable,
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": VERSION, "architecture": "amd64", "operatingSystem": "linux"},
        }
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", POOL: self.pool, ZONE: "north-1a"}
        return named("v1", "Node", name, labels=labels, spec={}, status=status)

    def topology(self, name: str) -> Obj:
        """With nothing handed out yet."""
        zones = range(self.zones)
        memory = [Block(PAGES, self.pages * GIB, (zone,)) for zone in zones] + [
            Block("memory", (self.gibibytes - self.pages - (0 if zone else _RESERVED_GIB)) * GIB, (zone,))
            for zone in zones
        ]
        config: Obj = {
            "topologyManagerPolicy": self.policy,
            "topologyManagerScope": "pod",
            "cpuManagerPolicy": "static",
            "cpuManagerPolicyOptions": {"full-pcpus-only": "true"},
            "reservedSystemCPUs": format_cpu_list(self.reserved),
        }
        pins_memory = self.policy != "none"
        if pins_memory:
            reserved = [{"numaNode": 0, "limits": {"memory": f"{_RESERVED_GIB}Gi"}}]
            config |= {"memoryManagerPolicy": "Static", "reservedMemory": reserved}
        usable = {cpu["id"] for cpu in self.cpus} - self.reserved
        return named(
            OWN_API,
            "NodeTopology",
            name,
            cpus=self.cpus,
            numaNodes=[self._zone(zone) for zone in zones],
            kubeletConfig=config,
            allocatable=allocatable_reply(usable, memory if pins_memory else (), self.devices),
            podResources={},
        )

    def _zone(self, zone: int) -> Obj:
        near = [12 if self._socket(other) == self._socket(zone) else 32 for other in range(self.zones)]
        near[zone] = 10
        return {"id": zone, "distances": near, "memory": self.gibibytes * GIB, "hugepages": {PAGES: self.pages * GIB}}


_DU = EdgeServer(
    "du", "single-numa-node", 2, 16, 96, 32, ((FRONTHAUL, 0, 8), (MIDHAUL, 0, 4), (FRONTHAUL, 1, 8), (MIDHAUL, 1, 4))
)
_UPF = EdgeServer("upf", "restricted", 8, 24, 96, 32, tuple((MIDHAUL, zone, 8) for zone in range(8)))
_CU = EdgeServer("cu", "none", 2, 8, 64, 8, ((MIDHAUL, 0, 8),))

SERVERS = {
    **{f"du-{number:02}": _DU for number in range(1, 5)},
    **{f"cu-{number:02}": _CU for number in range(1, 3)},
    "upf-01": _UPF,
}
