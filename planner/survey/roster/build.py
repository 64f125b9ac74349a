"""Draw up a snapshot's roster."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from planner.engine.cluster.owners import Ref, owners_of, parent_of
from planner.engine.dra.results import DeviceView
from planner.engine.dra.views import device_views
from planner.engine.results import Progress, no_progress
from planner.engine.world import World
from planner.kube.kinds import dig
from planner.kube.objects import Key
from planner.kube.pods import Owner, Pod, PodShape
from planner.kube.requests import is_extended
from planner.kube.topology.read import described_nodes
from planner.kube.workloads import WORKLOAD_KINDS
from planner.survey.node.numa import free_by_zone
from planner.survey.pools import node_pool
from planner.survey.results import ZoneRoom
from planner.survey.roster import gpus
from planner.survey.roster.results import HoldingPod, NodeEntry, PodEntry, Roster, WorkloadEntry
from planner.survey.snapshot import node_state

_NOTHING: Counter[str] = Counter()


def build_roster(world: World, progress: Progress = no_progress) -> Roster:
    return _Builder(world).build(progress)


class _Builder:
    def __init__(self, world: World) -> None:
        self.world, self.cluster, self.objects = world, world.cluster, world.cluster.objects
        self._outermost: dict[tuple[str, Owner], Ref] = {}
        self.claimed: defaultdict[Key, list[DeviceView]] = defaultdict(list)  # by pod
        self.gpus: defaultdict[Key, set[int]] = defaultdict(set)  # by pod, the ids of the Gpu objects
        self._extended: dict[PodShape, Counter[str]] = {}
        self._described = described_nodes(self.objects)

    def build(self, progress: Progress) -> Roster:
        nodes = []
        for row in range(self.cluster.nodes.size):
            if row % 200 == 0:
                progress(0.6 * row / self.cluster.nodes.size, "Finding who holds each GPU")
            nodes.append(self._node(row))
        self._note_claims(device_views(self.world.devices, None))
        progress(0.6, "Listing pods and workloads")
        pods = []
        members = defaultdict[Ref, list[tuple[Pod, PodEntry]]](list)
        for _, pod in sorted(self.objects.pods.items()):
            owner = self._owner(pod)
            pods.append(self._pod(pod, owner))
            members[owner or Ref("Pod", *pod.key)].append((pod, pods[-1]))
        for kind in WORKLOAD_KINDS:  # those with no pods too
            for (namespace, name), obj in self.objects.by_kind.get(kind, {}).items():
                if not parent_of(obj):
                    members.setdefault(Ref(kind, namespace, name), [])
        workloads = [self._workload(owner, own) for owner, own in members.items()]
        return Roster(nodes, pods, sorted(workloads, key=lambda each: (each.namespace, each.name, each.kind)))

    def _owner(self, pod: Pod) -> Ref | None:
        if not (owner := pod.owner) or owner.kind == "Node":  # a static pod's
            return None
        if (pod.namespace, owner) not in self._outermost:
            self._outermost[pod.namespace, owner] = owners_of(self.objects, pod)[-1]
        return self._outermost[pod.namespace, owner]

    def _holder(self, namespace: str, name: str) -> HoldingPod:
        pod = self.objects.pods.get((namespace, name))
        owner = self._owner(pod) if pod else Ref("ResourceClaim", namespace, name)
        return HoldingPod(namespace, name, owner.title if owner else f"Pod/{name}")

    def _note_claims(self, views: list[DeviceView]) -> None:
        for view in views:
            for key in set(gpus.holders_of(view)):
                self.claimed[key].append(view)

    def _node(self, row: int) -> NodeEntry:
        cluster, nodes = self.cluster, self.cluster.nodes
        views = device_views(self.world.devices, row)
        pods_known = not self.objects.info.forbidden("Pod")
        self._note_claims(views)
        own = gpus.node_gpus(cluster, row, views, pods_known, self._holder)
        for gpu in own:
            for holder in gpu.holders:
                self.gpus[holder.namespace, holder.pod].add(id(gpu))
        shares = (cluster.requested(name, row) / max(nodes.allocatable(name)[row], 1) for name in ("cpu", "memory"))
        largest = max(cluster.pods_on[row].values(), key=lambda pod: pod.shape.requests.get("cpu", 0), default=None)
        return NodeEntry(
            name=nodes.names[row],
            pool=node_pool(nodes.labels[row]),
            state=node_state(nodes.objects[row]),
            labels=dict(nodes.labels[row]),
            busy=round(100 * min(max(shares), 1)) if pods_known else None,
            tenant=self._holder(*largest.key) if largest else None,
            gpus=own,
            gpus_per_unit=gpus.gpus_per_unit(cluster, row),
            zones=self._zones(row),
        )

    def _zones(self, row: int) -> list[ZoneRoom]:
        name = self.cluster.nodes.names[row]
        if name not in self._described or not (state := self.world.kubelets.state(row)):
            return []
        policy = state.topology.policy.topology if state.topology.policy else ""
        return [ZoneRoom(name, policy, zone.id, zone.free, zone.total) for zone in free_by_zone(state)]

    def _pod(self, pod: Pod, owner: Ref | None) -> PodEntry:
        requests = pod.shape.requests
        devices = _spoken(self._devices([pod])) if not pod.finished else ""
        if pod.pending and pod.claims:
            devices = ", ".join(filter(None, [devices, *(f"claim {use.template or use.claim}" for use in pod.claims)]))
        created = str(pod.metadata.get("creationTimestamp") or "")
        amounts = requests.get("cpu", 0), requests.get("memory", 0), len(self.gpus.get(pod.key, ()))
        title = owner.title if owner else ""
        return PodEntry(*pod.key, _state(pod), pod.node, title, pod.shape.priority, created, *amounts, devices)

    def _devices(self, pods: list[Pod]) -> Counter[str]:
        """A DRA device that several of the pods share counts once."""
        views = {id(view): view for pod in pods for view in self.claimed.get(pod.key, ())}
        found = Counter(view.profile or view.model or view.driver for view in views.values()) if views else _NOTHING
        for pod in pods:
            if pod.shape not in self._extended:
                asked = {name: count for name, count in pod.shape.requests.items() if count and is_extended(name)}
                self._extended[pod.shape] = Counter(asked)
            if self._extended[pod.shape]:
                found = found + self._extended[pod.shape]
        return found

    def _workload(self, owner: Ref, members: list[tuple[Pod, PodEntry]]) -> WorkloadEntry:
        placed = [(pod, entry) for pod, entry in members if pod.node and not pod.finished]
        obj = self.objects.by_kind.get(owner.kind, {}).get((owner.namespace, owner.name))
        oldest = min((entry.created for _, entry in members), default="")
        return WorkloadEntry(
            namespace=owner.namespace,
            kind=owner.kind.partition(".")[0],
            name=owner.name,
            pods=len(placed),
            pending=sum(pod.pending for pod, _ in members),
            nodes=len({pod.node for pod, _ in placed}),
            priority=max((entry.priority for _, entry in members), default=None),
            created=str(dig(obj, "metadata", "creationTimestamp") or oldest),
            cpu=sum(entry.cpu for _, entry in placed),
            memory=sum(entry.memory for _, entry in placed),
            gpus=len({gpu for pod, _ in placed for gpu in self.gpus.get(pod.key, ())}),
            devices=_spoken(self._devices([pod for pod, _ in placed])),
        )


def _spoken(devices: Mapping[str, int]) -> str:
    return ", ".join(f"{count} × {name}" for name, count in sorted(devices.items())) if devices else ""


def _state(pod: Pod) -> str:
    if pod.finished:
        return pod.status["phase"].lower()
    if pod.deleting:
        return "terminating"
    if pod.pending:
        return "pending"
    return "running" if pod.ready else "not-ready"
