"""The two replies of the kubelet's pod-resources API, read from and written as protobuf's JSON."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.model import MOST_ZONES, Block, ClaimedDevice, CpuId, Holding, Holdings, PluginDevice, Size
from planner.kube.typed import decode

_DEEPEST = 16


class _Message(msgspec.Struct, rename="camel"):
    pass


class _Numa(_Message):
    # Protobuf leaves out a zero, so an empty entry is zone 0.
    id: Annotated[int, msgspec.Meta(lt=MOST_ZONES)] = msgspec.field(default=0, name="ID")


class _Locality(_Message):
    nodes: list[_Numa] = []


class _Devices(_Message):
    resource_name: str
    device_ids: list[str] = []
    topology: _Locality | None = None


class _Memory(_Message):
    memory_type: str
    size: Size = 0
    topology: _Locality | None = None


class _Cdi(_Message):
    name: str = ""


class _ClaimResource(_Message):
    cdi_devices: list[_Cdi] = []
    driver_name: str = ""
    pool_name: str = ""
    device_name: str = ""


class _Claim(_Message):
    claim_name: str = ""
    claim_namespace: str = ""
    claim_resources: list[_ClaimResource] = []


class _Resources(_Message):
    name: str = ""
    devices: list[_Devices] = []
    cpu_ids: list[CpuId] = []
    memory: list[_Memory] = []
    dynamic_resources: list[_Claim] = []


class _Pod(_Message):
    name: str
    namespace: str = "default"
    containers: list[_Resources] = []


class _List(_Message):
    pod_resources: list[_Pod] = []


_SPELLINGS = {
    field.encode_name.lower(): field.encode_name
    for message in _Message.__subclasses__()
    for field in msgspec.structs.fields(message)
}


class Allocatable(NamedTuple):
    cpus: frozenset[int]
    memory: tuple[Block, ...]
    devices: tuple[PluginDevice, ...]


@lru_cache(maxsize=256)
def spelling(key: str) -> str:
    """One name for cpuIds, cpu_ids and CpuIds."""
    return _SPELLINGS.get(key.replace("_", "").lower(), key)


def read_allocatable(reply: Any, field: str = "") -> Allocatable:
    read = decode(_respelled(reply, field), _Resources, field, lax=True)
    return Allocatable(frozenset(read.cpu_ids), _blocks(read.memory), _devices(read.devices))


def read_list(reply: Any, field: str = "") -> Holdings:
    return {
        (pod.namespace, pod.name): tuple(map(_holding, pod.containers))
        for pod in decode(_respelled(reply, field), _List, field, lax=True).pod_resources
    }


def _respelled(value: Any, field: str, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        raise InputError("nested more deeply than any pod-resources reply", field=field)
    if isinstance(value, dict):
        return {spelling(str(k)): _respelled(v, field, depth + 1) for k, v in value.items() if v is not None}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_respelled(item, field, depth + 1) for item in value]
    return value


def _holding(container: _Resources) -> Holding:
    claims = tuple(
        ClaimedDevice(
            claim.claim_namespace,
            claim.claim_name,
            held.driver_name,
            held.pool_name,
            held.device_name,
            tuple(cdi.name for cdi in held.cdi_devices),
        )
        for claim in container.dynamic_resources
        for held in claim.claim_resources or [_ClaimResource()]
    )
    cpus = tuple(sorted(set(container.cpu_ids)))
    return Holding(container.name, cpus, _blocks(container.memory), _devices(container.devices), claims)


def _zones(locality: _Locality | None) -> set[int]:
    return {node.id for node in locality.nodes if node.id >= 0} if locality else set()


def _blocks(entries: list[_Memory]) -> tuple[Block, ...]:
    return tuple(sorted(Block(e.memory_type, e.size, tuple(sorted(_zones(e.topology)))) for e in entries))


def _devices(entries: list[_Devices]) -> tuple[PluginDevice, ...]:
    """A device on several zones may be listed once for each."""
    found: dict[tuple[str, str], set[int]] = {}
    for entry in entries:
        for device in entry.device_ids:
            found.setdefault((entry.resource_name, device), set()).update(_zones(entry.topology))
    return tuple(PluginDevice(*key, tuple(sorted(zones))) for key, zones in sorted(found.items()))


def allocatable_reply(cpus: Iterable[int], memory: Iterable[Block], devices: Iterable[PluginDevice]) -> Obj:
    return _present(
        devices=[
            _present(resourceName=device.resource, deviceIds=[device.id], topology=_locality(device.zones))
            for device in devices
        ],
        cpuIds=[str(cpu) for cpu in sorted(cpus)],
        memory=[_present(memoryType=b.kind, size=str(b.size), topology=_locality(b.zones)) for b in memory],
    )


def list_reply(holdings: Holdings) -> Obj:
    pods = [
        _present(name=name, namespace=namespace, containers=[_container(h) for h in held if not h.finished_init])
        for (namespace, name), held in holdings.items()
    ]
    return _present(podResources=pods)


def _container(held: Holding) -> Obj:
    claims: dict[tuple[str, str], list[Obj]] = {}
    for one in held.claims:
        cdi = [{"name": name} for name in one.cdi]
        entry = _present(cdiDevices=cdi, driverName=one.driver, poolName=one.pool, deviceName=one.device)
        claims.setdefault((one.namespace, one.claim), []).extend([entry] if entry else [])
    dynamic = [
        _present(claimName=claim, claimNamespace=namespace, claimResources=entries)
        for (namespace, claim), entries in claims.items()
    ]
    resources = allocatable_reply(held.cpus, held.memory, held.devices)
    return _present(name=held.container, **resources, dynamicResources=dynamic)


def _locality(zones: tuple[int, ...]) -> Obj:
    return _present(nodes=[{"ID": str(zone)} for zone in zones])


def _present(**fields: Any) -> Obj:
    return {name: value for name, value in fields.items() if value}
