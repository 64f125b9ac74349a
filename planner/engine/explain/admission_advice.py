"""Changes with which a kubelet would admit a pod that it refuses. Each is put to that kubelet."""

from collections.abc import Iterator
from functools import partial

from planner.engine.kubelet.demand import demand_of
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube import fixes
from planner.kube.fixes import Fix, Tip
from planner.kube.kinds import dig
from planner.kube.pods import Pod, shared_shape

_MOST_TRIALS = 128  # for each resource
_OS = "kubernetes.io/os"


def smaller_requests(world: World, pod: Pod, node: str) -> Iterator[Tip]:
    """For pinned CPUs and each kind of device, the most that the container which asks for most could have, and less."""
    on_node = world.cluster.nodes.named([node])
    needs = demand_of(pod.shape).containers
    asked = [(need.name, {"cpu": need.cpus} | need.devices) for need in needs]
    for resource in dict.fromkeys(name for _, counts in asked for name in counts):
        wanted, container = max((counts.get(resource, 0), name) for name, counts in asked)
        unit = 1000 if resource == "cpu" else 1
        rungs = []
        for count in range(min(wanted - 1, _MOST_TRIALS), 0, -1):
            change = partial(fixes.asking, resource, {container: (wanted * unit, count * unit)})
            if world.kubelets.would_admit(pod.replace(shape=shared_shape(change(pod.shape.spec))), on_node).any():
                amount = counted(count, "CPU") if resource == "cpu" else f"{count} of {resource}"
                rungs.append((f"With {amount} instead of {wanted} for {container}", Fix(pod=change)))
        if rungs:
            (words, fix), *further = rungs
            yield Tip(text=f"{words}, {node} would admit it.", nodes=1, fix=fix, further=further)


def other_nodes(pod: Pod, reason: str | None, count: int) -> Tip:
    """How to have the pod sent to the nodes that would admit it."""
    if reason == "PodOSNotSupported":
        system = dig(pod.shape.spec, "os", "name")
        text = f"With the nodeSelector {_OS}={system}, {counted(count, 'node')} would fit."
        return Tip(text=text, nodes=count, fix=Fix(pod=partial(fixes.selecting, _OS, system)))
    text = "A topology-aware scheduler would choose a node that admits it."
    return Tip(text=text, nodes=count, fix=Fix(topology_aware=True))
