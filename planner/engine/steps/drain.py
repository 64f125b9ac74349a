"""drain: cordon the nodes, and evict their pods as fast as the eviction API allows."""

from collections import defaultdict, deque

from planner.engine.cluster.owners import Ref, owner_of, owners_of, stays_with_node
from planner.engine.events import EvictionRefused, RefusalCode
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnNodes, pods_on
from planner.kube.pods import Pod
from planner.kube.workloads.kubevirt import migrates


class Drain(OnNodes):
    disrupts = True

    def run(self, sim: Simulation) -> None:
        names = self.chosen(sim)
        evicted, refused = drain(sim, names)
        sim.events += refused
        gone = {pod.key for pod in evicted}
        for pod in pods_on(sim, names):
            if pod.key in gone:
                sim.note("comes-back", pod.full_name)
                if pod.node and (owners := owners_of(sim.objects, pod)):
                    sim.events.append(EvictionRefused(pod, pod.node, "pinned", owners[-1]))


def drain(sim: Simulation, names: list[str]) -> tuple[list[Pod], list[EvictionRefused]]:
    """The pods that were evicted, and the evictions that are still refused. The cluster is left settled."""
    draining = set(names)
    sim.cluster.set_cordoned(sim.cluster.nodes.named(names), True)
    if any(entry.pod.node in draining for entry in sim.queue.untried):
        sim.settle()  # a pod that names its node is there at once
    evicted: list[Pod] = []
    # Pods that one budget holds back for one reason wait in one line, so a round tries only the first of each.
    lines: defaultdict[tuple[Ref, RefusalCode], deque[Pod]] = defaultdict(deque)
    for pod in pods_on(sim, names):
        if not stays_with_node(pod) and (refusal := _evict(sim, pod, evicted)):
            lines[refusal.by, refusal.code].append(pod)
    settled_at = -1
    while settled_at != len(evicted):
        sim.settle()
        settled_at = len(evicted)
        for line in lines.values():
            while line and not _evict(sim, line[0], evicted):
                line.popleft()
    held = [pod for line in lines.values() for pod in line if sim.is_placed(pod)]
    refused = list(filter(None, (_refusal(sim, pod) for pod in held)))
    if evicted and sim.objects.info.forbidden("PodDisruptionBudget"):
        sim.note("undetermined", "the drain", "the import could not list PodDisruptionBudgets")
    for pod in evicted:
        if any("emptyDir" in volume for volume in pod.volumes):
            sim.note("empty-dir", pod.full_name)
    return evicted, refused


def _evict(sim: Simulation, pod: Pod, evicted: list[Pod]) -> EvictionRefused | None:
    """None if the pod has gone."""
    if not sim.is_placed(pod):
        return None
    if _migrating(sim, pod):
        sim.settle()  # so that the room which it finds is not another's
    if not (refusal := _refusal(sim, pod)) and sim.is_placed(pod):
        evicted.append(pod)
        sim.evict(pod, "evicted")
    return refusal


def _refusal(sim: Simulation, pod: Pod) -> EvictionRefused | None:
    refusal = sim.evictions.refusal(pod)
    machine = _migrating(sim, pod)
    if refusal or not machine:
        return refusal
    target = pod.replace(name=f"{pod.name}/target", node="", status={})
    with sim.journal.fork():
        has_room = sim.quotas.room_for(target) != 0 and sim.placer.place(Entry(target)).placed
    return None if has_room else EvictionRefused(pod, sim.cluster.node_of(pod) or "", "no-target", machine)


def _migrating(sim: Simulation, pod: Pod) -> Ref | None:
    """The pod's virtual machine, if that must have a second pod before it lets this one go."""
    owner = owner_of(pod)
    is_machine = owner and owner.kind == "VirtualMachineInstance" and not pod.deleting
    return owner if owner and is_machine and migrates(owner.find(sim.objects) or {}) else None


STEP = Drain
