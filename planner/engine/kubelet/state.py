"""Every node's kubelet. A node is read only when it is first asked about."""

from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from planner.engine.cluster.nodes import LARGEST, Mask
from planner.engine.cluster.state import Cluster
from planner.engine.dra.recent import Recent
from planner.engine.kubelet import refusals
from planner.engine.kubelet.demand import demand_of
from planner.engine.kubelet.loading import empty_state, load_state, replay
from planner.engine.kubelet.node import NodeState
from planner.engine.kubelet.results import Admission, out_of
from planner.kube.pods import Pod
from planner.kube.requests import is_extended
from planner.kube.topology.cpulist import format_cpu_list
from planner.kube.topology.read import described_nodes, is_predictable, read_topology

_CHECKED_FIRST = ("pods", "cpu", "memory", "ephemeral-storage")
_MOST_SIGNATURES, _MOST_DEMANDS = 100_000, 256


class Kubelets:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        # The objects as they are now: a node that is read later, inside a fork, must not see that fork's changes.
        self._objects, self._nodes = cluster.objects, cluster.nodes
        self._loaded: dict[int, NodeState | None] = {}
        self._changed: dict[int, NodeState] = {}
        self._reloaded: dict[int, list[Pod]] = {}  # nodes that a draft added or changed, with the pods they had then
        self._signatures: dict[object, int] = {}
        self._verdicts: Recent[Hashable, dict[int, bool]] = Recent(_MOST_DEMANDS)
        self._pins_memory = False  # on any node that has a signature
        self._signature_ids = np.full(cluster.nodes.size, -1, np.intp)

    @cached_property
    def known(self) -> Mask:
        """The nodes whose admission can be predicted."""
        objects = self._objects
        return self._nodes.named(name for name in described_nodes(objects) if is_predictable(objects, name))

    @cached_property
    def _running(self) -> dict[str, list[Pod]]:
        running: dict[str, list[Pod]] = {name: [] for name in described_nodes(self._objects)}
        for pod in self._objects.pods.values():
            if pod.node in running and not pod.finished:
                running[pod.node].append(pod)
        return running

    def state(self, row: int) -> NodeState | None:
        """None if nothing describes the node. There may be a state, to be drawn, where `known` is false."""
        if row in self._changed:
            return self._changed[row]
        if row not in self._loaded:
            name = self.cluster.nodes.names[row]
            pods = self._reloaded.get(row)
            objects = self._objects if pods is None else self.cluster.objects
            topology = read_topology(objects, name)
            running = self._running.get(name, []) if pods is None else pods
            self._loaded[row] = load_state(topology, objects, running) if topology else None
        return self._loaded[row]

    def reload(self, rows: list[int]) -> None:
        """These nodes are new, or have another topology. Each is read again when it is next asked about."""
        cluster, journal = self.cluster, self.cluster.journal
        known = cluster.nodes.widened(self.known)
        ids = cluster.nodes.widened(self._signature_ids, -1)
        described = set(described_nodes(cluster.objects))
        for row in rows:
            name = cluster.nodes.names[row]
            known[row] = name in described and is_predictable(cluster.objects, name)
            ids[row] = -1
            journal.set(self._reloaded, row, list(cluster.pods_on[row].values()))
            journal.delete(self._loaded, row)
            journal.delete(self._changed, row)
        journal.assign(self, known=known, _signature_ids=ids)

    def admit(self, pod: Pod, row: int) -> Admission | None:
        """Call it before the pod is added to the cluster. An admitted pod's resources are taken."""
        if refused := refusals.refusal(self.cluster, pod, row):
            return refused
        if not self.known[row] or (state := self.state(row)) is None:
            return None
        admission, held = state.attempt(demand_of(pod.shape))
        if not admission.admitted:
            return admission
        if shortage := out_of_resources(self.cluster, pod, row):
            return shortage
        self._change(row, state.with_pod(pod.key, held))
        return admission

    def may_refuse(self, pod: Pod) -> Mask:
        """The nodes where `admit` has a say."""
        return self.known | refusals.refusing(self.cluster, pod)

    def cautions(self, pod: Pod, row: int) -> list[str]:
        """What to say of a pod that is admitted."""
        return refusals.share_warnings(self.cluster, pod, row) if pod.shape.extended else []

    def release(self, pod: Pod) -> None:
        """Give back what a pod holds, before it leaves the cluster."""
        row = self.cluster.row_of_pod[pod.key]
        if self.known[row] and (state := self.state(row)) and pod.key in state.holdings:
            self._change(row, state.without_pod(pod.key))

    def would_admit(self, pod: Pod, candidates: Mask) -> Mask:
        """The candidates less those known to refuse the pod. A node without topology stays in."""
        if not candidates.any():
            return candidates
        candidates = candidates & ~refusals.refusing(self.cluster, pod)
        asked = candidates & self.known
        if not asked.any():
            return candidates
        refusing = self.cluster.nodes.none()
        for resource, count in _requests(pod):
            short = self.cluster.free(resource) < count
            refusing |= asked & (short & _advertised(self.cluster, resource) if is_extended(resource) else short)
        demand = demand_of(pod.shape)
        if not demand.pins_nothing:
            rows = (asked & ~refusing).nonzero()[0]
            ids, first, position = np.unique(self._signature_of(rows), return_index=True, return_inverse=True)
            verdicts = self._verdicts.get(demand.likeness(self._pins_memory), lambda _: {})
            for signature, row in zip(ids.tolist(), rows[first].tolist(), strict=True):
                if signature not in verdicts and (state := self.state(row)):
                    verdicts[signature] = state.attempt(demand).admission.admitted
            refusing[rows] = ~np.array([verdicts[signature] for signature in ids.tolist()], np.bool_)[position]
        return candidates & ~refusing

    def readmit(self, row: int) -> list[tuple[Pod, Admission]]:
        """Admit the node's pods afresh, oldest first, as after a change of policy. Gives those that are refused.

        They hold nothing afterwards; taking them off the cluster is the caller's part.
        """
        if not self.known[row] or (state := self.state(row)) is None:
            return []
        empty = empty_state(state.topology, self.cluster.nodes.objects[row])
        room = {resource: int(self.cluster.nodes.allocatable(resource)[row]) for resource in ("cpu", "memory")}
        state, refused = replay(empty, self.cluster.pods_on[row].values(), room)
        self._change(row, state)
        return refused

    def dra_warning(self, pod: Pod, row: int, devices: Iterable[tuple[str, int | None]]) -> str:
        """For an admitted pod and its DRA devices as (name, zone): a sentence if some are far from its CPUs."""
        state = self.state(row) if self.known[row] else None
        if state is None:
            return ""
        zone_of = state.machine.layout.zones.of
        held = state.holdings.get(pod.key, ())
        zones = {zone_of[cpu] for one in held if not one.finished_init for cpu in one.cpus if cpu in zone_of}
        far = [f"{name} is on NUMA node {zone}" for name, zone in devices if zone is not None and zone not in zones]
        if not zones or not far:
            return ""
        return (
            f"Its exclusive CPUs are on NUMA node {format_cpu_list(zones)}, but {' and '.join(far[:3])}. "
            "DRA devices take no part in the Topology Manager, so the kubelet admits it all the same."
        )

    def _change(self, row: int, state: NodeState) -> None:
        self.cluster.journal.record(self._set, row, self._changed.get(row))
        self._set(row, state)

    def _set(self, row: int, state: NodeState | None) -> None:
        if state is None:
            del self._changed[row]
        else:
            self._changed[row] = state
        self._signature_ids[row] = -1

    def _signature_of(self, rows: np.ndarray) -> np.ndarray:
        ids = self._signature_ids
        if len(self._signatures) > _MOST_SIGNATURES:  # a worker keeps its clusters for many runs
            self._signatures.clear()
            self._verdicts.clear()
            ids.fill(-1)
        for row in rows[ids[rows] < 0].tolist():
            if state := self.state(row):
                self._pins_memory |= bool(state.machine.memory)
                ids[row] = self._signatures.setdefault(state.signature, len(self._signatures))
        return ids[rows]


def out_of_resources(cluster: Cluster, pod: Pod, row: int) -> Admission | None:
    """The kubelet's own check of the node's totals, which comes after its managers."""
    for resource, count in _requests(pod):
        used = cluster.requested(resource, row)
        room = int(cluster.nodes.allocatable(resource)[row])
        if count > room - used and (not is_extended(resource) or _advertised(cluster, resource)[row]):
            return out_of(resource, count, used, room)
    return None


def _requests(pod: Pod) -> list[tuple[str, int]]:
    wanted = pod.shape.requests | {"pods": 1}
    names = [*_CHECKED_FIRST, *sorted(wanted.keys() - _CHECKED_FIRST)]
    return [(name, min(wanted[name], LARGEST)) for name in names if wanted.get(name, 0) > 0]


def _advertised(cluster: Cluster, resource: str) -> Mask:
    """The kubelet ignores an extended resource that its node does not have: DRA or an extender supplies it."""

    def build() -> Mask:
        listed = [resource in ((node.get("status") or {}).get("allocatable") or ()) for node in cluster.nodes.objects]
        classes = cluster.objects.of("DeviceClass")
        if any((one.get("spec") or {}).get("extendedResourceName") == resource for one in classes):
            return cluster.nodes.allocatable(resource) > 0
        return np.array(listed, np.bool_)

    return cluster.memo(("advertised", resource), build)
