"""addNodes: empty and healthy copies of a node, with its devices and topology and the pods that come with a node."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count, islice
from typing import Annotated

from msgspec import Meta

from planner.engine.cluster.owners import workload_of
from planner.engine.controllers.daemon_set import arrive, follow_nodes
from planner.engine.events import NodeAdded
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.new_nodes import healthiest_like, new_node, node_pod, pods_that_come_with
from planner.engine.simulation.racks import Racks
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import Step, require_node
from planner.kube.devices.edits import copy_slices, slice_node
from planner.kube.errors import InputError
from planner.kube.topology.edit import empty_copy

# Twice the nodes that Kubernetes supports in a cluster.
MAX_ADDED_NODES = 10_000


class AddNodes(Step):
    like: str
    count: Annotated[int, Meta(ge=0)] = 1
    labels: dict[str, str] = {}

    def run(self, sim: Simulation) -> None:
        if self.like not in sim.cluster.nodes.row_of:  # one that was removed can still be copied
            require_node(sim, self.like, "like")
        racks = Racks(sim, refill=True)
        copies = reserve_copies(sim, {self.like: self.count}, lambda like: racks.take_place(like) | self.labels)
        bring_up(sim, copies)
        for key, size in racks.sizes(self.like).items():
            if key not in self.labels and self.count:
                sim.note("racked" if size else "rack-size-unknown", key, str(size))


def reserve_copies(
    sim: Simulation, counts: dict[str, int], labels_for: Callable[[str], dict[str, str]], mark: str = "new"
) -> dict[str, list[str]]:
    """Index so many copies of each node, all at once. They are not there until they are brought up.

    `labels_for` is given the original's name for each copy in turn, and says which labels differ.
    """
    cluster, objects = sim.cluster, sim.objects
    if cluster.nodes.size - len(sim.world.snapshot.of("Node")) + sum(counts.values()) > MAX_ADDED_NODES:
        raise InputError(f"a draft may add at most {MAX_ADDED_NODES:,} nodes", field="count")
    slices = defaultdict(list)
    made = []
    copies = {}
    for obj in objects.of("ResourceSlice"):
        slices[slice_node(obj)].append(obj)
    for source, number in counts.items():
        # Padded, so that the copies fill up in the order of their numbers.
        numbered = (f"{source}-{mark}-{n:0{len(str(number))}}" for n in count(1))
        copies[source] = list(islice((name for name in numbered if name not in cluster.nodes.row_of), number))
        storage = objects.get("CSINode", source)
        donor = healthiest_like(sim.world, source)
        like, hardware = (cluster.nodes.objects[cluster.nodes.row_of[name]] for name in (source, donor))
        for name in copies[source]:
            made += [new_node(like, hardware, name, labels_for(source)), *copy_slices(slices[donor], donor, name)]
            made += [*empty_copy(objects, donor, name), *([storage | {"metadata": {"name": name}}] if storage else ())]
    sim.put(*made)
    cluster.set_present(cluster.nodes.named(name for names in copies.values() for name in names), False)
    return copies


def bring_up(sim: Simulation, copies: dict[str, list[str]]) -> None:
    cluster = sim.cluster
    added = [name for names in copies.values() for name in names]
    cluster.set_present(cluster.nodes.named(added), True)
    sim.new_nodes.update(added)
    follow_nodes(sim, added, new=True)
    for source, names in copies.items():
        sim.events += [NodeAdded(name, source) for name in names]
        if names:
            for pod in pods_that_come_with(sim, names[0], source):
                for name in names:
                    arrive(sim, Entry(node_pod(pod, name), workload=workload_of(sim.objects, pod), only_on=name))
    sim.world.kubelets.reload([cluster.nodes.row_of[name] for name in added])
    sim.queue.retry_all()


STEP = AddNodes
