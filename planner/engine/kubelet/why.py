"""Why the Topology Manager finds no NUMA nodes for a container, which its own message never says."""

from planner.engine.kubelet.hints import Hints
from planner.engine.kubelet.results import ZoneNeed
from planner.engine.wording import listed
from planner.kube.quantity import spoken
from planner.kube.topology.cpulist import format_cpu_list


def why_not_aligned(
    policy: str, table: list[ZoneNeed], offered: dict[str, Hints], reused: set[int], inits: list[str]
) -> str:
    """`reused` are the NUMA nodes of the CPUs that the init containers `inits` took."""
    roomy = {need.resource: {zone for zone, free in need.free.items() if free >= need.needed} for need in table}
    if reused and (elsewhere := roomy.get("cpu", set()) - reused) and not roomy["cpu"] & reused:
        return (
            f"The init container {listed(inits)} took CPUs on NUMA node {format_cpu_list(reused)}, which later "
            f"containers must reuse, so the room on NUMA node {format_cpu_list(elsewhere)} does not count."
        )
    for need in table:
        if roomy[need.resource]:
            continue
        hints = offered.get(need.resource) or {}
        asked = spoken(need.resource, need.needed) + ("" if need.resource == "cpu" else f" of {need.resource}")
        most = spoken(need.resource, max(need.free.values(), default=0))
        short = f"It needs {asked}, and the most free on one NUMA node is {most}."
        if policy == "single-numa-node":
            return f"{short} The single-numa-node policy never spans two."
        if hints and not any(hints.values()):
            return f"{short} The restricted policy spans more NUMA nodes only if an empty machine would need them too."
    if len(roomy) > 1 and all(roomy.values()) and not set.intersection(*roomy.values()):
        places = (f"{resource} on {format_cpu_list(zones)}" for resource, zones in roomy.items())
        return f"No one NUMA node has room for everything: there is enough {listed(places, 5)}."
    return ""
