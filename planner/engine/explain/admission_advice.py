"""Smaller requests with which a kubelet would admit a pod that it refuses. Each is put to that kubelet."""

from collections.abc import Iterator

from planner.engine.kubelet.demand import demand_of
from planner.engine.results import Suggestion
from planner.engine.world import World
from planner.kube.kinds import Obj
from planner.kube.pods import Pod, shared_shape

_MOST_TRIALS = 128  # for each resource


def smaller_requests(world: World, pod: Pod, node: str) -> Iterator[Suggestion]:
    """For pinned CPUs and each kind of device, the most that the container which asks for most could have."""
    on_node, needs = world.cluster.nodes.named([node]), demand_of(pod.shape).containers
    asked = [(need.name, {"cpu": need.cpus} | need.devices) for need in needs]
    for resource in dict.fromkeys(name for _, counts in asked for name in counts):
        wanted, container = max((counts.get(resource, 0), name) for name, counts in asked)
        for count in range(min(wanted - 1, _MOST_TRIALS), 0, -1):
            smaller = pod.replace(shape=shared_shape(_asking(pod.shape.spec, container, resource, count)))
            if world.kubelets.would_admit(smaller, on_node).any():
                amount = f"{count} CPU{'s' * (count > 1)}" if resource == "cpu" else f"{count} of {resource}"
                yield Suggestion(f"With {amount} instead of {wanted} for {container}, {node} would admit it.", 1)
                break


def _asking(spec: Obj, container: str, resource: str, count: int) -> Obj:
    def changed(each: Obj) -> Obj:
        resources = each["resources"]
        sides = {side: (resources.get(side) or {}) | {resource: str(count)} for side in ("requests", "limits")}
        return each | {"resources": resources | sides}

    fields = [field for field in ("containers", "initContainers") if spec.get(field)]
    return spec | {field: [changed(c) if c.get("name") == container else c for c in spec[field]] for field in fields}
