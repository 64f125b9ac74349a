"""Everything that the engine knows of one cluster: its nodes and pods, its devices and its kubelets."""

from collections.abc import Iterable
from datetime import datetime

from planner.engine.cluster.owners import SnapshotOwners
from planner.engine.cluster.state import Cluster
from planner.engine.dra.state import LIBRARY_KINDS, Devices
from planner.engine.kubelet.state import Kubelets
from planner.engine.spread import Spread, in_turn
from planner.kube.kinds import Obj, name_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.versions import Version

CLAIM_KINDS = frozenset({"ResourceClaim", *LIBRARY_KINDS})
_DEVICE_KINDS = frozenset({"ResourceSlice", "DeviceClass", "DeviceTaintRule"})
_TOPOLOGY_KINDS = frozenset({"NodeTopology", "NodeResourceTopology"})
HARDWARE = _DEVICE_KINDS | _TOPOLOGY_KINDS | {"Node", "CSINode"}


class World:
    """Costly to build and cheap to ask: every question leaves it as it found it. One question at a time."""

    def __init__(self, objects: ObjectSet, version: Version | None = None, now: datetime | None = None) -> None:
        self.version_warning = ""
        self.on_trial = False  # a question is being asked again only for its outcome, so it gives no advice
        self.last_question = False  # set it to put off a question's undoing until another is asked
        self.left_over: object = None  # that question's simulation, since freeing it is put off too
        self.spread: Spread = in_turn  # how a question does the parts of its work that are independent
        if version is None:
            version, self.version_warning = objects.kube_version()
        self.snapshot = objects  # never changed; a simulation works on a copy, which is `cluster.objects`
        self.owners = SnapshotOwners(objects)
        self.cluster = Cluster(objects, version, now or objects.taken_at())
        self.journal = self.cluster.journal
        self.devices = Devices(self.cluster)
        self.kubelets = Kubelets(self.cluster)

    def put(self, objects: Iterable[Obj]) -> None:
        """Add or replace scrubbed objects other than pods. Give hardware all at once: it is indexed once a call."""
        changed = []
        for obj in objects:
            if obj["kind"] in CLAIM_KINDS:
                self.devices.put(obj)
            if obj["kind"] != "ResourceClaim":
                self.cluster.put(obj)
            if obj["kind"] in HARDWARE:
                changed.append(obj)
        self._index(changed, [obj for obj in changed if obj["kind"] == "Node"])

    def delete(self, obj: Obj) -> None:
        """Any object but a pod or a node."""
        if obj["kind"] in CLAIM_KINDS:
            self.devices.delete(obj)
        self.cluster.delete(obj)
        self._index([obj] if obj["kind"] in HARDWARE else [], [])

    def _index(self, changed: list[Obj], nodes: list[Obj]) -> None:
        if not changed:
            return
        cluster, before = self.cluster, self.cluster.nodes
        if nodes:
            cluster.put_nodes(nodes)
        cluster.relayout()
        rows = [cluster.nodes.row_of[name_of(node)] for node in nodes]
        # A label or a taint leaves the machine as it is.
        rows = [
            r
            for r in rows
            if r >= before.size or before.objects[r].get("status") != cluster.nodes.objects[r].get("status")
        ]
        relabelled = bool(nodes) and self.devices.hardware.reads_labels
        if rows or relabelled or any(obj["kind"] in _DEVICE_KINDS for obj in changed):
            self.devices.reload()
        described = (cluster.nodes.row_of.get(name_of(obj)) for obj in changed if obj["kind"] in _TOPOLOGY_KINDS)
        if rows := rows + [row for row in described if row is not None]:
            self.kubelets.reload(rows)

    def remove_pod(self, pod: Pod) -> None:
        """End a pod, running or pending, and free what it holds."""
        if pod.key in self.cluster.row_of_pod:
            self.kubelets.release(pod)
            self.cluster.remove_pod(pod)
        self.devices.release(pod)
