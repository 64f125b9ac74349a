"""Apply a draft's objects and Changes steps to a copy of the snapshot, and list what that does to running pods."""

from dataclasses import dataclass, field
from difflib import get_close_matches

import msgspec

from planner.engine.fleet.draft import FLEET_KINDS
from planner.engine.simulation.node_copies import add_copies
from planner.engine.simulation.running import pods_of, stays_with_node
from planner.engine.steps import written as steps
from planner.kube.admission import admit_volume_claim
from planner.kube.devices import edits
from planner.kube.devices.slices import DeviceId
from planner.kube.errors import InputError
from planner.kube.kinds import KINDS, Obj, dig, labels_of, name_of, namespace_of
from planner.kube.objects import Key, ObjectSet
from planner.kube.pods import Pod
from planner.kube.selectors import tolerates
from planner.kube.topology.edit import with_kubelet_config
from planner.kube.workloads import WORKLOAD_KINDS

# A World is built around these, so a change to one needs a new World.
HARDWARE = frozenset(
    {"Node", "CSINode", "NodeTopology", "NodeResourceTopology"}
    | {"ResourceSlice", "DeviceClass", "DeviceTaintRule", "ResourceClass", "ResourceClassParameters"}
)
CLAIM_KINDS = frozenset({"ResourceClaim", "ResourceClaimTemplate", "ResourceClaimParameters"})
_SIZE_FIELD = dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController"), "replicas")


@dataclass
class Edit:
    """The snapshot's objects as the draft leaves them. Pods that go are listed here, and still in `objects`."""

    objects: ObjectSet
    rebuild: bool = False
    runnable: list[Obj] = field(default_factory=list)  # drafted pods and workloads
    claims: list[Obj] = field(default_factory=list)
    ended: dict[Key, Pod] = field(default_factory=dict)
    displaced: dict[Key, Pod] = field(default_factory=dict)
    evicted: list[Pod] = field(default_factory=list)  # those of `displaced` that a disruption budget can hold back
    cordons: dict[str, bool] = field(default_factory=dict)
    removed_nodes: set[str] = field(default_factory=set)
    added_nodes: dict[str, str] = field(default_factory=dict)
    added_daemons: list[Pod] = field(default_factory=list)
    reconfigured: list[str] = field(default_factory=list)  # nodes with another kubelet policy
    failed_devices: set[DeviceId] = field(default_factory=set)
    taints_changed: bool = False  # those of devices
    warnings: list[str] = field(default_factory=list)

    def apply(self, obj: Obj) -> None:
        """One drafted object of a kind that we read, other than Changes."""
        kind = obj["kind"]
        if kind == "Pod" or kind in WORKLOAD_KINDS:
            self.runnable.append(obj)
        elif kind in CLAIM_KINDS:
            self.claims.append(obj)
        elif kind == "PersistentVolumeClaim":
            self.add_volume_claim(obj)
        elif kind != "SnapshotInfo":
            existing = self.objects.get(kind, name_of(obj), namespace_of(obj))
            # Applying an object leaves its status to the cluster. A budget's would be stale, so it is worked out anew.
            if existing and "status" in existing and "status" not in obj and kind != "PodDisruptionBudget":
                obj = obj | {"status": existing["status"]}
            self.objects.add(obj)
            self.rebuild |= kind in HARDWARE
            self.taints_changed |= kind in ("DeviceTaintRule", "ResourceSlice")

    def add_volume_claim(self, claim: Obj) -> None:
        """A claim that exists keeps its volume."""
        if not self.objects.get("PersistentVolumeClaim", name_of(claim), namespace_of(claim)):
            self.objects.add(admit_volume_claim(claim, self.objects))

    def run(self, changes: Obj) -> None:
        for path, step in steps.read_steps(changes):
            try:
                self._run(step)
            except InputError as error:
                raise error.within(obj="Changes", field=path) from None

    def _run(self, step: steps.Step) -> None:
        match step:
            case steps.AddNodes():
                self._add_nodes(step)
            case steps.Drain():
                names = self._node_names(step)
                self.cordons |= dict.fromkeys(names, True)
                moving = [pod for pod in self._pods_on(names) if not stays_with_node(pod)]
                self.evicted += moving
                self.displace(moving)
            case steps.RemoveNodes():
                self._remove_nodes(self._node_names(step))
            case steps.Cordon():
                self.cordons |= dict.fromkeys(self._node_names(step), True)
            case steps.Uncordon():
                self.cordons |= dict.fromkeys(self._node_names(step), False)
                self._taint(steps.TaintNodes(step.nodes, step.selector, remove=["node.kubernetes.io/unschedulable"]))
            case steps.LabelNodes():
                for node in self._nodes(step):
                    labels = {key: value for key, value in labels_of(node).items() if key not in step.remove} | step.set
                    self._put(node | {"metadata": node["metadata"] | {"labels": labels}})
            case steps.TaintNodes():
                self._taint(step)
            case steps.KubeletConfig():
                self._configure_kubelets(step)
            case steps.OnDevice():
                self._change_device(step)
            case steps.Scale():
                self._scale(step)
            case steps.Delete() if step.kind not in FLEET_KINDS:
                self._delete(step)

    def displace(self, pods: list[Pod]) -> None:
        for pod in pods:
            (self.ended if stays_with_node(pod) or pod.deleting else self.displaced)[pod.key] = pod

    def _put(self, obj: Obj) -> None:
        self.objects.put(obj)
        self.rebuild = True

    def _existing(self, kind: str, name: str, namespace: str, field: str) -> Obj:
        found = self.objects.get(kind, name, namespace)
        if found is None or (kind == "Node" and name in self.removed_nodes):
            keys = self.objects.pods if kind == "Pod" else self.objects.by_kind.get(kind, {})
            near = get_close_matches(name, [other for space, other in keys if space == namespace and other != name], 1)
            place = f" in namespace {namespace}" if namespace else ""
            raise InputError(
                f"there is no {kind} {name}{place}" + (f"; did you mean {near[0]}?" if near else ""), field=field
            )
        return found

    def _nodes(self, step: steps.OnNodes) -> list[Obj]:
        nodes = {name: self._existing("Node", name, "", "nodes") for name in step.nodes}
        for node in self.objects.of("Node") if step.selector else ():
            if step.selector.items() <= labels_of(node).items() and name_of(node) not in self.removed_nodes:
                nodes[name_of(node)] = node
        if not nodes:
            raise InputError(
                "no node has these labels" if step.selector else "give nodes or a selector", field="selector"
            )
        return list(nodes.values())

    def _node_names(self, step: steps.OnNodes) -> list[str]:
        return [name_of(node) for node in self._nodes(step)]

    def _pods_on(self, names: list[str]) -> list[Pod]:
        wanted = set(names)
        on_nodes = (pod for pod in self.objects.pods.values() if pod.node in wanted and not pod.finished)
        return [pod for pod in on_nodes if pod.key not in self.ended and pod.key not in self.displaced]

    def _add_nodes(self, step: steps.AddNodes) -> None:
        if len(self.added_nodes) + step.count > steps.MAX_ADDED_NODES:
            raise InputError(f"a draft may add at most {steps.MAX_ADDED_NODES:,} nodes", field="count")
        like = self.objects.get("Node", step.like) or self._existing("Node", step.like, "", "like")
        names, daemons = add_copies(self.objects, like, step.count, step.labels)
        self.added_nodes |= dict.fromkeys(names, step.like)
        self.added_daemons += daemons
        self.rebuild = True

    def _remove_nodes(self, names: list[str]) -> None:
        self.displace(self._pods_on(names))
        self.removed_nodes.update(names)

    def _taint(self, step: steps.TaintNodes) -> None:
        added = [msgspec.to_builtins(taint) for taint in step.add]
        replaced = {(taint.key, taint.effect) for taint in step.add}
        nodes = self._nodes(step)
        for node in nodes:
            before = dig(node, "spec", "taints") or []
            kept = [
                t for t in before if t.get("key") not in step.remove and (t.get("key"), t.get("effect")) not in replaced
            ]
            if kept + added != before:
                self._put(node | {"spec": (node.get("spec") or {}) | {"taints": kept + added}})
        for taint in (taint for taint in added if taint["effect"] == "NoExecute"):
            self.displace([pod for pod in self._pods_on(list(map(name_of, nodes))) if not _stays_despite(pod, taint)])

    def _configure_kubelets(self, step: steps.KubeletConfig) -> None:
        without: list[str] = []
        for name in self._node_names(step):
            changed = with_kubelet_config(self.objects, name, step.set)
            (self.reconfigured if changed else without).append(name)
            for obj in changed:
                self._put(obj)
        if len(without) == len(self._node_names(step)):
            raise InputError("the snapshot has no topology for these nodes, so no policy can be tried", field="nodes")
        if without:
            self.warnings.append(f"The kubelet policy was not tried on {len(without)} nodes with no known topology.")

    def _change_device(self, step: steps.OnDevice) -> None:
        slices = self.objects.of("ResourceSlice")
        if step.node:
            self._existing("Node", step.node, "", "node")
        found = edits.find_devices(slices, node=step.node, driver=step.driver, pool=step.pool, name=step.device)
        if len(ids := {device.id for device in found}) != 1:
            problem = f"{len(ids)} devices are called {step.device}; give its node or pool, and its driver"
            raise InputError(problem if ids else f"no ResourceSlice there has a device {step.device}", field="device")
        found = edits.with_partitions(slices, found)
        if isinstance(step, steps.TaintDevice):
            changed = edits.taint_devices(slices, found, msgspec.to_builtins(step.taint))
            if not changed:
                raise InputError("v1alpha2 devices cannot be tainted; use failDevice", field="taint")
        else:
            changed = edits.remove_devices(slices, found)
            self.failed_devices.update(device.id for device in found)
        for obj in changed:
            self._put(obj)
        self.taints_changed |= isinstance(step, steps.TaintDevice)

    def _named(self, step: steps.OnObject) -> tuple[str, Obj]:
        if step.kind not in KINDS:
            raise InputError(f"Stowplan does not read the kind {step.kind}", field="kind")
        namespace = (step.namespace or "default") if KINDS[step.kind].namespaced else ""
        return namespace, self._existing(step.kind, step.name, namespace, "name")

    def _scale(self, step: steps.Scale) -> None:
        size = "parallelism" if step.kind == "Job" else _SIZE_FIELD.get(step.kind)
        if size is None:
            raise InputError(f"only a {', '.join(_SIZE_FIELD)} or Job can be scaled", field="kind")
        workload = self._named(step)[1]
        self.runnable.append(workload | {"spec": (workload.get("spec") or {}) | {size: step.replicas}})

    def _delete(self, step: steps.Delete) -> None:
        namespace, _ = self._named(step)
        if step.kind == "Node":
            self._remove_nodes([step.name])
        elif step.kind == "Pod":
            pod = self.objects.pods[namespace, step.name]
            (self.displaced if pod.owner and pod.node and not stays_with_node(pod) else self.ended)[pod.key] = pod
        elif step.kind == "Namespace":
            self.ended |= {key: pod for key, pod in self.objects.pods.items() if pod.namespace == step.name}
        else:
            self.ended |= {pod.key: pod for pod in pods_of(self.objects, step.kind, step.name, namespace)}
            self.objects.remove(step.kind, step.name, namespace)
            self.rebuild |= step.kind in HARDWARE | CLAIM_KINDS


def _stays_despite(pod: Pod, taint: Obj) -> bool:
    """A toleration with a time limit only delays the eviction."""
    tolerations = pod.shape.spec.get("tolerations") or ()
    return any(tolerates(entry, taint) and entry.get("tolerationSeconds") is None for entry in tolerations)
