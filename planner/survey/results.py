"""What a survey of a snapshot finds: totals, one summary per node and device, and the import's report."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from planner.engine.verify.results import Agreement
from planner.kube.errors import Note

Source = Literal["dra", "plugin"]
NodeState = Literal["ready", "cordoned", "not-ready"]


class Stock(msgspec.Struct, kw_only=True):
    """Physical devices of one model, or a device plugin's partitions of them."""

    category: str
    model: str
    source: Source
    driver: str  # or the device plugin's resource
    partitions: bool = False  # listed, but never added to a count of devices
    total: int = 0
    used: float = 0.0
    free: int = 0  # wholly free and healthy
    free_unschedulable: int = 0  # those of the free whose node is cordoned or not ready
    unavailable: int = 0
    unknown: int = 0
    shares: int = 0  # what shared devices are offered as
    shares_used: int = 0

    @property
    def is_physical_gpu(self) -> bool:
        return self.category == "gpu" and not self.partitions

    def add(self, other: "Stock") -> None:
        self.total += other.total
        self.used = round(self.used + other.used, 4)
        self.free += other.free
        self.free_unschedulable += other.free_unschedulable
        self.unavailable += other.unavailable
        self.unknown += other.unknown
        self.shares += other.shares
        self.shares_used += other.shares_used


def by_model(stocks: Iterable[Stock]) -> list[Stock]:
    """One sum for each model: GPUs, then NICs, then the rest."""
    sums: dict[tuple[object, ...], Stock] = {}
    for stock in stocks:
        key = (stock.category != "gpu", stock.category != "nic", stock.partitions, stock.model, stock.driver)
        if key in sums:
            sums[key].add(stock)
        else:
            sums[key] = msgspec.structs.replace(stock)
    return [sums[key] for key in sorted(sums)]


def of_category(stocks: Iterable[Stock], category: str) -> Stock:
    """The sum of every physical GPU, or NIC."""
    total = Stock(category=category, model="", source="dra", driver="")
    for stock in stocks:
        if stock.category == category and not stock.partitions:
            total.add(stock)
    return total


class NodeSummary(msgspec.Struct, gc=False):
    """CPU is in millicores and memory in bytes. Used means requested."""

    name: str
    pool: str
    zone: str
    state: NodeState
    version: str
    taints: str
    labels_hash: int
    cpu: int
    cpu_used: int
    memory: int
    memory_used: int
    pods: int
    model: str
    gpus: int
    gpus_used: float
    gpus_free: int | None
    nics: int
    nics_free: int | None
    instance_type: str = ""
    capacity_type: str = ""


class DeviceSummary(msgspec.Struct, kw_only=True, gc=False):
    """A DRA device, or all that one node has of a device plugin's resource."""

    node: str
    node_pool: str
    source: Source
    driver: str
    pool: str = ""
    name: str
    category: str
    model: str
    memory: int | None = None
    numa: int | None = None
    pcie_root: str = ""
    pci_address: str = ""
    parent: str = ""
    profile: str = ""
    state: str
    reason: str = ""
    count: int = 1
    used: float = 0.0
    holders: str = ""


class Totals(msgspec.Struct, kw_only=True):
    """A node pool, or the whole cluster."""

    name: str = ""
    nodes: int = 0
    unschedulable: int = 0
    pods: int = 0
    cpu: int = 0
    cpu_used: int = 0
    memory: int = 0
    memory_used: int = 0
    devices: list[Stock] = []

    @property
    def gpus(self) -> Stock:
        return of_category(self.devices, "gpu")

    @property
    def nics(self) -> Stock:
        return of_category(self.devices, "nic")


class PendingPods(msgspec.Struct):
    """The pending pods of one controller, or one pod that has none."""

    namespace: str
    name: str  # the first of them
    count: int
    owner: str
    since: str
    requests: dict[str, int]
    claims: list[str]
    message: str  # what the real scheduler last said

    @property
    def asked(self) -> list[tuple[str, int]]:
        return sorted((resource, amount) for resource, amount in self.requests.items() if amount)


class ZoneRoom(msgspec.Struct):
    """One NUMA zone of a node, or the sum of that zone over a pool's nodes. CPU is in millicores."""

    name: str
    policy: str
    zone: int
    free: dict[str, int]
    total: dict[str, int]


class MisalignedPod(msgspec.Struct):
    node: str
    pod: str
    message: str


class NumaOverview(msgspec.Struct):
    nodes: int  # those whose topology is known
    by_pool: bool  # too many nodes to list, so `zones` holds sums
    zones: list[ZoneRoom]
    misaligned_count: int
    misaligned: list[MisalignedPod]  # the first few


class QueueLine(msgspec.Struct):
    name: str  # a ClusterQueue; empty for the jobs whose LocalQueue leads to none
    waiting: int
    oldest: str  # when the job that has waited longest was queued


class Summary(msgspec.Struct, kw_only=True):
    totals: Totals = msgspec.field(default_factory=Totals)
    pools: list[Totals] = []
    pods_known: bool = True  # false when the pods were hidden, so that nothing is known to be free
    pending_count: int = 0
    pending: list[PendingPods] = []  # the first few
    numa: NumaOverview | None = None
    queues: list[QueueLine] = []

    @property
    def waiting_jobs(self) -> int:
        return sum(line.waiting for line in self.queues)


class NoteGroup(msgspec.Struct):
    code: str
    count: int
    notes: list[Note]  # the first few

    @property
    def title(self) -> str:
        return self.code.replace("-", " ").capitalize()


class Gap(msgspec.Struct):
    """A kind that the import could not read."""

    kind: str
    effect: str
    access: str = "forbidden"  # or unreadable


class Report(msgspec.Struct, kw_only=True):
    read: dict[str, int] = {}
    skipped: dict[str, int] = {}
    suspicious: list[NoteGroup] = []
    forbidden: list[Gap] = []
    not_served: list[str] = []
    agreement: Agreement | None = None  # None in a report from before imports were compared

    @property
    def skipped_kinds(self) -> list[tuple[str, int]]:
        return sorted(self.skipped.items())

    @property
    def warning_count(self) -> int:
        return len(self.forbidden) + sum(group.count for group in self.suspicious)


class Survey(msgspec.Struct):
    summary: Summary
    report: Report
    nodes: list[NodeSummary]
    devices: dict[str, list[DeviceSummary]]  # by node, with "" for the network-attached
