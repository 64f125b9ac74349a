"""The kubelet settings that decide where a container's CPUs, memory and devices come from."""

import re
from collections import Counter
from typing import Any, Literal

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.quantity import amount, amounts
from planner.kube.requests import Amounts
from planner.kube.topology.cpulist import parse_cpu_list
from planner.kube.typed import decode

TopologyPolicy = Literal["none", "best-effort", "restricted", "single-numa-node"]

FULL_CORES = "full-pcpus-only"
ACROSS_ZONES = "distribute-cpus-across-numa"
ACROSS_CORES = "distribute-cpus-across-cores"
BY_SOCKET = "align-by-socket"
BY_CACHE = "prefer-align-cpus-by-uncorecache"
CPU_OPTIONS = frozenset({FULL_CORES, ACROSS_ZONES, ACROSS_CORES, BY_SOCKET, BY_CACHE, "strict-cpu-reservation"})
_DEFAULT_EVICTION = "100Mi"


class _Reservation(msgspec.Struct, rename="camel"):
    numa_node: int = 0
    limits: dict[str, Any] = {}


class _Config(msgspec.Struct, rename="camel"):
    topology_manager_policy: TopologyPolicy = "none"
    topology_manager_scope: Literal["container", "pod"] = "container"
    topology_manager_policy_options: dict[str, str | bool | int] = {}
    cpu_manager_policy: Literal["none", "static"] = "none"
    cpu_manager_policy_options: dict[str, str | bool] = {}
    reserved_system_cpus: str | int = msgspec.field(default="", name="reservedSystemCPUs")
    memory_manager_policy: Literal["None", "Static", "BestEffort"] = "None"
    reserved_memory: list[_Reservation] = []
    kube_reserved: dict[str, Any] = {}
    system_reserved: dict[str, Any] = {}
    eviction_hard: dict[str, Any] = {}


# All that is kept of a kubelet's configuration; the rest may hold credentials.
CONFIG_KEYS = tuple(field.encode_name for field in msgspec.structs.fields(_Config))


class Policy(msgspec.Struct, frozen=True, kw_only=True):
    topology: TopologyPolicy = "none"
    scope: Literal["container", "pod"] = "container"
    prefer_closest: bool = False
    static_cpus: bool = False
    cpu_options: frozenset[str] = frozenset()
    reserved_cpus: frozenset[int] = frozenset()  # where they are named
    reserved_cpu_count: int = 0  # where the kubelet picks them
    static_memory: bool = False
    reserved_memory: tuple[tuple[int, str, int], ...] = ()  # zone, kind, bytes


def manager_settings(config: Obj) -> Obj:
    return {key: config[key] for key in CONFIG_KEYS if config.get(key) not in (None, "")}


def read_policy(config: Obj) -> Policy:
    read = decode(manager_settings(config), _Config, lax=True)
    try:
        reserved_cpus = parse_cpu_list(str(read.reserved_system_cpus))
    except InputError as error:
        raise error.within(field="reservedSystemCPUs") from None
    millicores = 0
    for field, reserved in (("kubeReserved", read.kube_reserved), ("systemReserved", read.system_reserved)):
        try:
            millicores += amount("cpu", reserved.get("cpu", 0))
        except InputError as error:
            raise error.within(field=f"{field}.cpu") from None
    return Policy(
        topology=read.topology_manager_policy,
        scope=read.topology_manager_scope,
        prefer_closest=_is_on(read.topology_manager_policy_options.get("prefer-closest-numa-nodes")),
        static_cpus=read.cpu_manager_policy == "static",
        cpu_options=frozenset(name for name, value in read.cpu_manager_policy_options.items() if _is_on(value)),
        reserved_cpus=reserved_cpus,
        reserved_cpu_count=max(-(-millicores // 1000), 0),
        static_memory=read.memory_manager_policy == "Static",
        reserved_memory=tuple(
            (entry.numa_node, kind, size)
            for index, entry in enumerate(read.reserved_memory)
            for kind, size in amounts(entry.limits, f"reservedMemory[{index}].limits").items()
        ),
    )


def withheld(config: Obj, capacity: Amounts) -> Amounts:
    """The millicores and bytes that these settings keep out of a node's allocatable."""
    read = decode(manager_settings(config), _Config, lax=True)
    kept = Counter(amounts(read.kube_reserved, "kubeReserved"))
    kept.update(amounts(read.system_reserved, "systemReserved"))
    if named := parse_cpu_list(str(read.reserved_system_cpus)):
        kept["cpu"] = len(named) * 1000
    threshold = str(read.eviction_hard.get("memory.available", 0) if read.eviction_hard else _DEFAULT_EVICTION)
    if share := re.fullmatch(r"(\d{1,2}(?:\.\d{1,9})?)%|100%", threshold, re.A):  # 100% turns the threshold off
        kept["memory"] += int(capacity.get("memory", 0) * float(share[1] or 0) / 100)
    else:
        kept.update(amounts({"memory": threshold}, "evictionHard"))
    return {"cpu": kept["cpu"], "memory": kept["memory"]}


def _is_on(value: object) -> bool:
    return str(value).lower() in ("true", "t", "1")
