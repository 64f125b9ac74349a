"""The rows of a roster. CPU is in millicores and memory in bytes."""

from typing import Literal

import msgspec

from planner.survey.results import NodeState, ZoneRoom

GpuState = Literal["free", "partial", "allocated", "unavailable", "unknown"]


class PodEntry(msgspec.Struct, array_like=True, gc=False):
    namespace: str
    name: str
    state: str  # running, not-ready, pending, terminating, succeeded or failed
    node: str
    owner: str  # its outermost controller, as "Deployment/web"; empty if it has none
    priority: int
    created: str
    cpu: int
    memory: int
    gpus: int  # the physical GPUs that it holds, whole or in part
    devices: str  # counts by model or resource; for a pending pod, what it asks for


class WorkloadEntry(msgspec.Struct, array_like=True, gc=False):
    """An outermost controller, or a pod without one. Amounts are of its pods that have a node."""

    namespace: str
    kind: str
    name: str
    pods: int = 0
    pending: int = 0
    nodes: int = 0
    priority: int | None = None  # its pods' highest
    created: str = ""
    cpu: int = 0
    memory: int = 0
    gpus: int = 0
    devices: str = ""


class HoldingPod(msgspec.Struct, array_like=True, frozen=True, gc=False):
    namespace: str
    pod: str  # or the claim's name, where no pod uses it
    workload: str

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.pod}"


class Gpu(msgspec.Struct, array_like=True, gc=False):
    """One physical GPU. A device plugin does not say which is whose, so there the order is ours."""

    state: GpuState
    model: str
    holders: list[HoldingPod]
    devices: list[str]  # under DRA, itself and its partitions, as "driver/pool/name"


class NodeEntry(msgspec.Struct, array_like=True, gc=False):
    name: str
    pool: str
    state: NodeState
    labels: dict[str, str]
    busy: int | None  # the greater of the percentages of CPU and memory that are requested
    tenant: HoldingPod | None  # the pod that requests the most CPU
    gpus: list[Gpu]
    gpus_per_unit: dict[str, float]  # what one of each device-plugin resource amounts to
    zones: list[ZoneRoom]  # none where its topology is not known


class Roster(msgspec.Struct):
    nodes: list[NodeEntry]
    pods: list[PodEntry]
    workloads: list[WorkloadEntry]
