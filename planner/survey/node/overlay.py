"""What a run does to one node: who arrives with what, who leaves, and who is refused."""

from dataclasses import dataclass, field

from planner.engine.kubelet.node import NodeState
from planner.engine.kubelet.results import ContainerGrant
from planner.engine.results import Answer, PodResult
from planner.engine.steps import read_steps
from planner.engine.steps.kubelet_config import KubeletConfig
from planner.kube.devices.edits import copy_slices, slice_node
from planner.kube.kinds import HOSTNAME, Obj, labels_of
from planner.kube.objects import ObjectSet
from planner.kube.topology.edit import empty_copy, with_kubelet_config
from planner.kube.topology.model import Block, ClaimedDevice, Holding, PluginDevice


@dataclass
class Overlay:
    arriving: list[PodResult] = field(default_factory=list)
    rejected: list[PodResult] = field(default_factory=list)
    leaving: set[str] = field(default_factory=set)
    claimed: dict[tuple[str, str, str], str] = field(default_factory=dict)  # devices of drafted claims without a pod

    @property
    def proposed(self) -> set[str]:
        return {full_name(pod) for pod in self.arriving}


def full_name(pod: PodResult) -> str:
    return f"{pod.namespace}/{pod.name}"


def overlay_of(answer: Answer | None, node: str) -> Overlay:
    overlay = Overlay()
    if answer is None:
        return overlay
    overlay.leaving.update(answer.removed)
    for pod in answer.pods:
        overlay.leaving.update(pod.preempted)
        if pod.previous_node == node:
            overlay.leaving.add(full_name(pod))
        if pod.node == node and pod.status == "scheduled":
            overlay.arriving.append(pod)
        elif pod.node == node and pod.status == "rejected":
            overlay.rejected.append(pod)
    for claim in answer.claims:
        for given in claim.devices:
            overlay.claimed[given.driver, given.pool, given.device] = f"{claim.namespace}/{claim.name}"
    return overlay


def copied_from(answer: Answer, node: str) -> str:
    """The imported node that an added one is a copy of; any other node is its own."""
    for _ in answer.added_nodes:
        if node not in answer.added_nodes:
            break
        node = answer.added_nodes[node]
    return node


def as_drafted(objects: ObjectSet, like: str, node: str, draft: list[Obj]) -> ObjectSet:
    """One node's objects with the changes that a draft makes to the node itself: adding it, or a kubelet policy."""
    objects, original = objects.copy(), objects.get("Node", like) or {}
    labels = labels_of(original) | ({HOSTNAME: node} if node != like else {})
    if node != like:
        slices = [obj for obj in objects.of("ResourceSlice") if slice_node(obj) == like]
        copy = original | {"metadata": {"name": node, "labels": labels}, "spec": {}}
        for obj in (copy, *copy_slices(slices, like, node), *empty_copy(objects, like, node)):
            objects.put(obj)
    steps = [step for obj in draft if obj["kind"] == "Changes" for _, step in read_steps(obj)]
    for step in steps:
        if not isinstance(step, KubeletConfig):
            continue
        if node in step.nodes or (step.selector and step.selector.items() <= labels.items()):
            for obj in with_kubelet_config(objects, node, step.set):
                objects.put(obj)
    return objects


def state_after(state: NodeState, overlay: Overlay) -> NodeState:
    """The kubelet's books once the run has happened."""
    for key in [key for key in state.holdings if "/".join(key) in overlay.leaving]:
        state = state.without_pod(key)
    for pod in overlay.arriving:
        if pod.admission is None:
            continue
        key = (pod.namespace, pod.name)
        # The answer says which pod has a claim, but not which of its containers: the last one stands for it.
        claims = tuple(ClaimedDevice(pod.namespace, d.claim, d.driver, d.pool, d.device) for d in pod.devices)
        last = next(reversed(pod.admission.containers), "")
        held: tuple[Holding, ...] = ()
        for name, grant in pod.admission.containers.items():
            held += (_holding(state, name, grant, claims if name == last else (), False),)
            state = state.with_pod(key, held)
        if not state.machine.coarse:
            held += tuple(_holding(state, *entry, (), True) for entry in pod.admission.init_containers.items())
        state = state.with_pod(key, held)
    return state


def _holding(
    state: NodeState, name: str, grant: ContainerGrant, claims: tuple[ClaimedDevice, ...], finished: bool
) -> Holding:
    memory = tuple(Block(kind, grant.memory_bytes.get(kind, 0), tuple(zones)) for kind, zones in grant.memory.items())
    cpus = list(grant.cpus)
    devices = [PluginDevice(kind, d.id, tuple(d.numa)) for kind, given in grant.devices.items() for d in given]
    if state.machine.coarse:  # any stand-ins of the right zones will do
        members = state.machine.layout.zones.members
        cpus = [c for z, n in grant.cpus_by_zone.items() for c in sorted(state.free_cpus & members.get(z, set()))[:n]]
        wanted, devices = devices, []
        for one in wanted:
            free = state.free_devices.get(one.resource, ())
            devices += [device for device in free if device.zones == one.zones and device not in devices][:1]
    return Holding(name, tuple(cpus), memory, tuple(devices), claims, finished)
