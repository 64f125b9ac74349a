"""One node as its page and the REST API show it. Pods are named "namespace/name"; CPU amounts are millicores."""

from typing import Any, Literal

import msgspec

from planner.kube.kinds import Obj

# "leaving": a run preempts, drains or replaces it. "rejected": a run placed it here, and the kubelet refuses it.
PodState = Literal["running", "proposed", "leaving", "rejected"]
ThreadState = Literal["reserved", "exclusive", "shared", "proposed", "unknown"]
DeviceState = Literal["free", "allocated", "partial", "proposed", "unavailable", "unknown"]


class Portion(msgspec.Struct):
    pod: str  # empty where the holder is not known
    amount: int
    proposed: bool = False


class Gauge(msgspec.Struct):
    """An amount of one resource, and who has how much of it."""

    resource: str
    total: int
    shares: list[Portion]

    @property
    def used(self) -> int:
        return sum(share.amount for share in self.shares if not share.proposed)

    @property
    def proposed(self) -> int:
        return sum(share.amount for share in self.shares if share.proposed)

    @property
    def free(self) -> int:
        return max(self.total - self.used - self.proposed, 0)


class Thread(msgspec.Struct, omit_defaults=True):
    id: int
    state: ThreadState
    pod: str = ""
    container: str = ""


class NumaZone(msgspec.Struct):
    id: int | None  # None holds the CPUs whose NUMA node is not known
    sockets: list[int]
    distances: list[int]
    cores: list[list[Thread]]  # empty where only totals are known
    meters: list[Gauge]  # the CPUs, memory and hugepages that its kubelet can pin
    installed_memory: int = 0


class NodeDevice(msgspec.Struct, kw_only=True):
    source: Literal["dra", "plugin"]
    driver: str  # for a device plugin, the resource's name
    pool: str = ""
    name: str
    named: bool = True  # False for one of several counted units, whose real ids are not known
    category: str = "other"
    model: str = ""
    memory: int | None = None
    numa: list[int] = []  # empty if not known
    numa_inferred: bool = False
    pcie_root: str = ""
    pci_address: str = ""
    parent: str = ""  # the physical device of a partition or a time-sliced share
    profile: str = ""
    slices: list[int] = []  # the memory slices that a partition takes
    state: DeviceState = "free"
    reason: str = ""
    used: float = 0.0
    pods: list[str] = []
    claims: list[str] = []
    taints: list[Obj] = []
    attributes: dict[str, Any] = {}
    capacity: dict[str, str] = {}


class NodePod(msgspec.Struct, kw_only=True):
    name: str
    state: PodState
    qos: str = ""
    requests: dict[str, int] = {}
    cpus: str = ""  # its exclusive CPUs, as a CPU list
    cpu_count: int = 0
    memory: dict[str, list[int]] = {}  # the zones of its pinned memory
    devices: list[str] = []
    numa: list[int] = []
    misaligned: str = ""
    message: str = ""


class TopologySource(msgspec.Struct):
    part: str
    origin: str
    at: str  # RFC 3339; empty if not known


class KubeletSettings(msgspec.Struct):
    topology_policy: str
    scope: str
    cpu_policy: str
    memory_policy: str
    options: list[str]
    reserved_cpus: str


class NodeLayout(msgspec.Struct):
    coarse: bool  # from zone totals, without CPU and device ids
    predicts_admission: bool
    kubelet: KubeletSettings | None
    zones: list[NumaZone]
    sources: list[TopologySource]
    notes: list[str]


class NodeDetail(msgspec.Struct, kw_only=True):
    name: str
    ready: bool | None
    cordoned: bool
    kubelet_version: str
    labels: dict[str, str]
    taints: list[Obj]
    declared_features: list[str]
    pods_hidden: bool  # the import could not list pods, so what is free is not known
    resources: list[Gauge]  # requested against allocatable
    devices: list[NodeDevice]
    attached_devices: list[NodeDevice]  # network-attached devices that its pods hold
    pods: list[NodePod]
    topology: NodeLayout | None
