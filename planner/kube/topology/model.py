"""The merged model. Zones are NUMA nodes, and go by the kernel's ids."""

from typing import Annotated

import msgspec

from planner.kube.topology.cpulist import MOST_CPUS
from planner.kube.topology.policy import Policy

MOST_ZONES = 1024  # the kernel's own ceiling
CpuId = Annotated[int, msgspec.Meta(ge=0, lt=MOST_CPUS)]
ZoneId = Annotated[int, msgspec.Meta(ge=0, lt=MOST_ZONES)]
Size = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class Cpu(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One hardware thread."""

    id: CpuId
    core: int | None = None  # unique within its socket and zone at least
    socket: int | None = None
    numa: Annotated[int, msgspec.Meta(lt=MOST_ZONES)] | None = None
    l3: int | None = None


class Zone(msgspec.Struct, frozen=True, omit_defaults=True):
    id: ZoneId
    distances: tuple[Size, ...] = ()  # to every zone, in order of id
    memory: Size = 0  # installed bytes, hugepages included; 0 if not known
    hugepages: dict[str, Size] = {}  # bytes, by resource name


class Block(msgspec.Struct, frozen=True, order=True):
    """An amount of memory or of one size of hugepages, on a set of zones."""

    kind: str
    size: int
    zones: tuple[int, ...]


class PluginDevice(msgspec.Struct, frozen=True, order=True):
    """A device that a device plugin advertises."""

    resource: str
    id: str
    zones: tuple[int, ...]  # empty if unknown

    @property
    def physical(self) -> str:
        """Time-sliced shares of one device are "ID::0", "ID::1" and so on."""
        whole, mark, share = self.id.rpartition("::")
        return whole if mark and share.isdigit() else self.id


class ClaimedDevice(msgspec.Struct, frozen=True):
    """A DRA device in a container. Kubelets before 1.31 give only the CDI names."""

    namespace: str
    claim: str
    driver: str = ""
    pool: str = ""
    device: str = ""
    cdi: tuple[str, ...] = ()


class Holding(msgspec.Struct, frozen=True):
    """What one container has for itself."""

    container: str
    cpus: tuple[int, ...] = ()
    memory: tuple[Block, ...] = ()
    devices: tuple[PluginDevice, ...] = ()
    claims: tuple[ClaimedDevice, ...] = ()
    finished_init: bool = False  # an ordinary init container: never listed, yet it keeps its CPUs and devices


Holdings = dict[tuple[str, str], tuple[Holding, ...]]  # by the pod's namespace and name
# The holder of what a NodeResourceTopology counts as taken, without saying by whom.
UNNAMED = ("", "")


class Provenance(msgspec.Struct, frozen=True):
    part: str  # such as "CPU layout"
    origin: str  # such as "lscpu"
    at: str = ""  # RFC 3339, if known


class Topology(msgspec.Struct, frozen=True, kw_only=True):
    node: str
    cpus: tuple[Cpu, ...] = ()
    zones: tuple[Zone, ...] = ()
    policy: Policy | None = None
    # What the kubelet may hand out, taken or not. None or empty where it did not say.
    allocatable_cpus: frozenset[int] | None = None
    memory: tuple[Block, ...] = ()
    devices: tuple[PluginDevice, ...] = ()
    holdings: Holdings | None = None  # None without a List reply
    listed_at: str = ""
    coarse: bool = False  # built from zone totals: the ids of CPUs and devices are stand-ins
    sources: tuple[Provenance, ...] = ()
    gaps: tuple[str, ...] = ()  # what is missing or assumed, as sentences
