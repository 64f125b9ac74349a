"""What the device engine tells others: allocations, explanations and views of devices."""

from functools import cached_property
from typing import Literal

import msgspec

from planner.kube.devices.aliases import Category as Category
from planner.kube.fixes import Tip
from planner.kube.kinds import Obj

DeviceState = Literal["free", "allocated", "partial", "unavailable", "unknown"]
AttributeValue = bool | int | str | list[bool | int | str]


class AllocatedDevice(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    claim: str
    request: str
    driver: str
    pool: str
    device: str
    admin: bool = False
    consumed: dict[str, str] | None = None  # its share of a device that several claims may use


class Holder(msgspec.Struct, omit_defaults=True):
    """A claim that holds a device, and the pods that use the claim."""

    namespace: str
    claim: str
    pods: list[str]
    admin: bool = False
    consumed: dict[str, str] | None = None


class DeviceView(msgspec.Struct, kw_only=True):
    """A device as people see it, whatever its driver calls things."""

    driver: str
    pool: str
    name: str
    category: Category = "other"
    model: str = ""
    memory: int | None = None  # bytes
    numa: int | None = None
    numa_inferred: bool = False  # from another device on the same PCIe root
    pcie_root: str = ""
    pci_address: str = ""
    parent: str = ""  # for a partition: its physical device's name, or an id where that device is not published
    parent_used: float = 0.0  # for a partition: how much of that physical device is in use
    profile: str = ""
    state: DeviceState = "free"
    reason: str = ""  # why it is unavailable, partly used or unknown
    used: float = 0.0  # 0 to 1; a whole device counts what its partitions take
    holders: list[Holder] = []
    taints: list[Obj] = []
    attributes: dict[str, AttributeValue] = {}  # by full name, "domain/name"
    capacity: dict[str, str] = {}


class DeviceTotal(msgspec.Struct):
    """Physical devices of one model. Partitions count towards their parent."""

    category: Category
    driver: str
    model: str
    total: int = 0
    used: float = 0.0
    free: int = 0  # wholly free and usable
    unavailable: int = 0
    unknown: int = 0


class FunnelStep(msgspec.Struct):
    """The devices that are left after one more condition."""

    label: str
    devices: int
    nodes: int


class RequestFunnel(msgspec.Struct, omit_defaults=True):
    claim: str
    request: str  # "gpu", or "gpu/large" for an alternative
    device_class: str
    wanted: int | None  # None for allocationMode All
    steps: list[FunnelStep]
    most_on_a_node: int


class ConstraintSide(msgspec.Struct):
    request: str
    values: dict[str, int]  # each value, with how many usable devices have it
    lacking: int  # usable devices without the attribute


class ConstraintProblem(msgspec.Struct):
    """A constraint that cannot be met, shown on one node where it is all that stands in the way."""

    claim: str
    kind: Literal["matchAttribute", "distinctAttribute"]
    attribute: str
    node: str
    sides: list[ConstraintSide]
    message: str


class HeldDevices(msgspec.Struct):
    """Devices that would do, and who has them."""

    namespace: str
    claim: str
    pods: list[str]
    node: str  # empty for network-attached devices
    devices: list[str]


class DeviceMiss(msgspec.Struct):
    node: str
    lacks: list[str]


class DeviceSuggestion(msgspec.Struct):
    """A change to a claim for which the allocator found devices."""

    text: str
    nodes: int


class ClaimExplanation(msgspec.Struct, dict=True, omit_defaults=True):
    """Why a pod's claims cannot be allocated."""

    cause: str  # a clause that follows a plural subject: "lack a GPU beside their NIC"
    summary: str  # whole sentences
    funnels: list[RequestFunnel] = []
    constraints: list[ConstraintProblem] = []
    holders: list[HeldDevices] = []  # the first few
    more_holders: int = 0
    near_misses: list[DeviceMiss] = []
    suggestions: list[DeviceSuggestion] = []
    notes: list[str] = []  # stranded partitions, near attribute names, the real scheduler's timeout

    @cached_property
    def tips(self) -> list[Tip]:
        """The suggestions, with how each is followed. They are not part of an answer."""
        return []
