"""What a node's kubelet does with a pod. Encoded as JSON, `Admission` is part of the stable answer."""

import msgspec


class GivenDevice(msgspec.Struct, frozen=True):
    id: str  # empty where the topology gives only zone totals
    numa: list[int]  # empty for a device of unknown locality


class ContainerGrant(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one container gets for itself."""

    cpus: list[int]  # exclusive CPUs; empty for a container on the shared pool
    memory: dict[str, list[int]]  # pinned memory and hugepages: the zones they come from
    devices: dict[str, list[GivenDevice]]
    memory_bytes: dict[str, int] = {}
    cpus_by_zone: dict[int, int] = {}  # also given where the ids are not known


class ZoneNeed(msgspec.Struct, frozen=True):
    """One resource that must be aligned: how much is needed, against what each zone has free."""

    resource: str
    needed: int  # millicores for CPU, bytes for memory, else a count
    free: dict[int, int]  # by NUMA node
    container: str = ""  # empty where the whole pod is aligned as one


class Admission(msgspec.Struct, frozen=True, omit_defaults=True):
    reason: str | None  # None if admitted, else TopologyAffinityError, SMTAlignmentError, OutOfcpu, ...
    containers: dict[str, ContainerGrant]  # app containers and sidecars, as the pod-resources API lists them
    message: str = ""
    zones: list[ZoneNeed] = []  # for a refused pod
    warnings: list[str] = []
    init_containers: dict[str, ContainerGrant] = {}  # ordinary init containers, which keep what is not reused
    numa: list[int] = []  # the zones of everything that the pod got
    coarse: bool = False  # judged from zone totals, so no CPU or device ids are given
    why: str = ""  # for a refused pod: what the message leaves out

    @property
    def admitted(self) -> bool:
        return self.reason is None


def out_of(resource: str, wanted: int, used: int, room: int) -> Admission:
    message = f"Node didn't have enough resource: {resource}, requested: {wanted}, used: {used}, capacity: {room}"
    return Admission(f"OutOf{resource}", {}, message)
