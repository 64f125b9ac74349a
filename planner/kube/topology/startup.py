"""Drafted settings that a kubelet would not start with."""

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, name_of
from planner.kube.quantity import amounts, written
from planner.kube.topology.model import Topology
from planner.kube.topology.policy import (
    ACROSS_CORES,
    ACROSS_ZONES,
    BY_CACHE,
    BY_SOCKET,
    CPU_OPTIONS,
    FULL_CORES,
    Policy,
)

_EXCLUSIVE_PAIRS = (
    (FULL_CORES, ACROSS_CORES),
    (ACROSS_ZONES, ACROSS_CORES),
    (BY_CACHE, ACROSS_CORES),
    (BY_CACHE, ACROSS_ZONES),
)
_MOST_ZONES_OPTION = "max-allowable-numa-nodes"
_TOPOLOGY_OPTIONS = frozenset({"prefer-closest-numa-nodes", _MOST_ZONES_OPTION})


def check_startable(policy: Policy, config: Obj, before: Topology) -> None:
    """`policy` is read from `config`, and `before` is the node as it runs today."""
    _check_cpu_options(policy)
    _check_topology_options(policy, config.get("topologyManagerPolicyOptions") or {}, before)
    if before.cpus and not before.coarse and (stray := policy.reserved_cpus - {cpu.id for cpu in before.cpus}):
        raise InputError(f"{before.node} has no CPU {min(stray)}", field="reservedSystemCPUs")
    if policy.reserved_memory != (before.policy or Policy()).reserved_memory and before.zones:
        for zone, _, _ in policy.reserved_memory:
            if all(zone != known.id for known in before.zones):
                raise InputError(f"{before.node} has no NUMA node {zone}", field="reservedMemory")
    was_static = before.memory or (before.policy and before.policy.static_memory)
    if policy.static_memory and not was_static and not policy.reserved_memory:
        message = (
            "the Static memory policy needs reservedMemory, such as [{numaNode: 0, limits: {memory: 1Gi}}], adding up "
            "to the memory of kubeReserved, systemReserved and evictionHard"
        )
        raise InputError(message, field="memoryManagerPolicy")


def check_reserved_memory(policy: Policy, node: Obj) -> None:
    """It must add up to what the kubelet keeps back. The Node shows that, even where flags set it."""
    capacity, allocatable = (amounts(dig(node, "status", part)) for part in ("capacity", "allocatable"))
    pages = sum(size for resource, size in capacity.items() if resource.startswith("hugepages-"))
    kept = capacity.get("memory", 0) - pages - allocatable.get("memory", 0)
    reserved = sum(size for _, kind, size in policy.reserved_memory if kind == "memory")
    if policy.static_memory and policy.reserved_memory and kept > 0 and reserved != kept:
        message = (
            f"a kubelet starts only if it adds up to the memory of kubeReserved, systemReserved and evictionHard: "
            f"{written('memory', kept)} on {name_of(node)}, not {written('memory', reserved)}"
        )
        raise InputError(message, field="reservedMemory")


def _check_cpu_options(policy: Policy) -> None:
    field = "cpuManagerPolicyOptions"
    _check_known(policy.cpu_options, CPU_OPTIONS, field)
    if policy.cpu_options and not policy.static_cpus:
        raise InputError("a kubelet takes these options only with cpuManagerPolicy: static", field=field)
    for one, other in _EXCLUSIVE_PAIRS:
        if {one, other} <= policy.cpu_options:
            raise InputError(f"a kubelet does not start with both {one} and {other}", field=field)
    if BY_SOCKET in policy.cpu_options and policy.topology == "single-numa-node":
        raise InputError(f"a kubelet does not start with both {BY_SOCKET} and single-numa-node", field=field)


def _check_topology_options(policy: Policy, options: Obj, before: Topology) -> None:
    field = "topologyManagerPolicyOptions"
    _check_known(frozenset(options), _TOPOLOGY_OPTIONS, field)
    most = str(options.get(_MOST_ZONES_OPTION, 8))
    if not (most.isascii() and most.isdigit() and len(most) < 10 and int(most) >= 8):
        raise InputError(f"{_MOST_ZONES_OPTION} must be a number from 8 up", field=field)
    # A kubelet that already aligns has been allowed its zones, perhaps by a flag that we do not see.
    aligns_today = before.policy is not None and before.policy.topology != "none"
    if policy.topology != "none" and not aligns_today and len(before.zones) > int(most):
        message = f"{before.node} has {len(before.zones)} NUMA nodes, so a kubelet needs {_MOST_ZONES_OPTION} to start"
        raise InputError(message, field=field)


def _check_known(given: frozenset[str], known: frozenset[str], field: str) -> None:
    if unknown := sorted(given - known):
        raise InputError(f"{unknown[0]!r:.60} is not one of {', '.join(sorted(known))}", field=field)
