"""The kubelet settings that decide where a container's CPUs, memory and devices come from."""

from typing import Any, Literal

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.quantity import amount, amounts
from planner.kube.topology.cpulist import parse_cpu_list
from planner.kube.typed import decode

TopologyPolicy = Literal["none", "best-effort", "restricted", "single-numa-node"]

FULL_CORES = "full-pcpus-only"
ACROSS_ZONES = "distribute-cpus-across-numa"
ACROSS_CORES = "distribute-cpus-across-cores"
BY_SOCKET = "align-by-socket"
BY_CACHE = "prefer-align-cpus-by-uncorecache"
CPU_OPTIONS = frozenset({FULL_CORES, ACROSS_ZONES, ACROSS_CORES, BY_SOCKET, BY_CACHE, "strict-cpu-reservation"})
_EXCLUSIVE_PAIRS = (
    (FULL_CORES, ACROSS_CORES),
    (ACROSS_ZONES, ACROSS_CORES),
    (BY_CACHE, ACROSS_CORES),
    (BY_CACHE, ACROSS_ZONES),
)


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


def check_startable(policy: Policy) -> None:
    """Refuse combinations that a kubelet does not start with."""
    field = "cpuManagerPolicyOptions"
    if unknown := sorted(policy.cpu_options - CPU_OPTIONS):
        raise InputError(f"{unknown[0]!r:.60} is not one of {', '.join(sorted(CPU_OPTIONS))}", field=field)
    if policy.cpu_options and not policy.static_cpus:
        raise InputError("a kubelet takes these options only with cpuManagerPolicy: static", field=field)
    for one, other in _EXCLUSIVE_PAIRS:
        if {one, other} <= policy.cpu_options:
            raise InputError(f"a kubelet does not start with both {one} and {other}", field=field)
    if BY_SOCKET in policy.cpu_options and policy.topology == "single-numa-node":
        raise InputError(f"a kubelet does not start with both {BY_SOCKET} and single-numa-node", field=field)


def _is_on(value: object) -> bool:
    return str(value).lower() in ("true", "t", "1")
