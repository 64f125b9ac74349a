"""What a node's topology lacks for its policy, and where it contradicts the Node itself."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

from planner.kube.kinds import Obj, dig
from planner.kube.quantity import amounts
from planner.kube.topology.model import Topology
from planner.kube.topology.policy import BY_CACHE

DoubtCode = Literal["topology-lacks", "topology-contradicts", "init-held", "unlisted"]
Doubts = Mapping[str, DoubtCode]  # each sentence has a code, by which an answer tells of many nodes at once


def doubts_about(topology: Topology, node: Obj) -> Doubts:
    found: dict[str, DoubtCode] = dict.fromkeys(_lacking(topology), "topology-lacks")
    if not topology.coarse:
        for text in _contradictions(topology, node):
            found[text] = "topology-contradicts"
    return found


def _lacking(topology: Topology) -> Iterator[str]:
    policy, zones = topology.policy, topology.zones
    if policy is None:
        return
    if policy.static_cpus and topology.cpus and all(cpu.core is None for cpu in topology.cpus):
        yield "It is not known which CPUs share a core, so each is taken to have its own. lscpu -p gives the cores."
    # cAdvisor leaves out exactly the caches that the kubelet does not know either.
    seen_by_kubelet = any(source.origin == "cAdvisor" for source in topology.sources)
    if BY_CACHE in policy.cpu_options and not seen_by_kubelet and all(cpu.l3 is None for cpu in topology.cpus):
        yield (
            f"{BY_CACHE} is on, but the L3 caches are not known, so the CPU ids may differ. "
            "The collector and lscpu -p give them."
        )
    spans_zones = policy.topology in ("best-effort", "restricted") and len(zones) > 2
    if policy.prefer_closest and spans_zones and any(len(zone.distances) != len(zones) for zone in zones):
        yield (
            "prefer-closest-numa-nodes is on, but the distances between NUMA nodes are not known, so a pod that spans "
            "several may get others. The collector and cAdvisor give them."
        )


def _contradictions(topology: Topology, node: Obj) -> Iterator[str]:
    advice = "it may be out of date, or another node's."
    cpus = amounts(dig(node, "status", "capacity")).get("cpu", 0) // 1000
    if cpus and topology.cpus and not len(topology.allocatable_cpus or ()) <= cpus <= len(topology.cpus):
        yield f"Node {topology.node} has {cpus} CPUs, but its topology has {len(topology.cpus)}; {advice}"
    allocatable = amounts(dig(node, "status", "allocatable"))
    for resource, listed in Counter(device.resource for device in topology.devices).items():
        if allocatable and (offered := allocatable.get(resource, 0)) != listed:
            yield f"Node {topology.node} offers {offered} of {resource}, but its topology lists {listed}; {advice}"
