"""Who owns what: a pod's controllers, and the pods and objects that each controller has in the snapshot."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from planner.engine.cluster.labelled import LabelIndex
from planner.kube.kinds import KINDS, Obj, controller_of, kind_key, name_of, namespace_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Labels, Pod
from planner.kube.selectors import Selector
from planner.kube.workloads import RECORDS

TEMPLATE_HASH = "pod-template-hash"
_MIRROR = "kubernetes.io/config.mirror"
_HASHED_BY = {TEMPLATE_HASH: "Deployment", "rollouts-pod-template-hash": "Rollout"}
_KNATIVE = "Service.serving.knative.dev"
_SERVED = {"serving.kserve.io/inferenceservice": "InferenceService", "serving.knative.dev/service": _KNATIVE}
# By the kind that is missing: the label with which its pods name the workload above it, and that one's kind.
_NAMED_BY = {
    "Job": {"jobset.sigs.k8s.io/jobset-name": "JobSet", "training.kubeflow.org/job-name": "MPIJob"},
    "StatefulSet": {"leaderworkerset.sigs.k8s.io/name": "LeaderWorkerSet"},
    "VirtualMachineInstance": {"vm.kubevirt.io/name": "VirtualMachine"},
    **dict.fromkeys(("Deployment", "Revision.serving.knative.dev", "Configuration.serving.knative.dev"), _SERVED),
}


class Ref(NamedTuple):
    """Names an object."""

    kind: str  # its key
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Obj) -> "Ref":
        kind = kind_key(obj)
        return cls(kind, namespace_of(obj, kind), name_of(obj))

    def find(self, objects: ObjectSet) -> Obj | None:
        kind, namespace, name = self
        return objects.get(kind, name, namespace)

    @property
    def title(self) -> str:
        return f"{self.kind.partition('.')[0]}/{self.name}"

    def reference(self) -> Obj:
        """As an entry of ownerReferences."""
        known = KINDS.get(self.kind)
        kind = {"apiVersion": f"{known.group}/v1", "kind": known.name} if known else {"kind": self.kind}
        return kind | {"name": self.name, "controller": True}


def owner_of(pod: Pod) -> Ref | None:
    owner = pod.owner
    return owner and Ref(owner.kind, pod.namespace, owner.name)


def parent_of(obj: Obj | None) -> Ref | None:
    if obj and (reference := controller_of(obj.get("metadata"))):
        return Ref(kind_key(reference), namespace_of(obj), reference.get("name", ""))
    return None


def owners_of(objects: ObjectSet, pod: Pod) -> list[Ref]:
    """The pod's controller, then that one's, and so on."""
    chain: list[Ref] = []
    owner = owner_of(pod)
    while owner and owner not in chain:
        chain.append(owner)
        found = owner.find(objects)
        owner = parent_of(found) if found else _likely_parent(objects, owner, pod)
    return chain


def _likely_parent(objects: ObjectSet, missing: Ref, pod: Pod) -> Ref | None:
    """For a dump without the objects between a workload and its pods."""
    if missing.kind == "ReplicaSet":
        for label, kind in _HASHED_BY.items():
            if label in pod.labels and missing.name.endswith(suffix := f"-{pod.labels[label]}"):
                return Ref(kind, pod.namespace, missing.name.removesuffix(suffix))
    for label, kind in _NAMED_BY.get(missing.kind, {}).items():
        if name := pod.labels.get(label):
            return Ref(kind, pod.namespace, name)
    if missing.kind == "RayCluster":  # which is named after its job or service, with a random ending
        name = missing.name.rpartition("-")[0].removesuffix("-raycluster")
        parents = (Ref(kind, pod.namespace, name) for kind in ("RayJob", "RayService"))
        return next((parent for parent in parents if parent.find(objects)), None)
    return None


def workload_of(objects: ObjectSet, pod: Pod) -> str:
    """The topmost controller, as "Deployment/web"; empty for a bare pod."""
    chain = owners_of(objects, pod)
    return chain[-1].title if chain else ""


def is_daemon(pod: Pod) -> bool:
    owner = pod.owner
    return owner is not None and owner.kind.partition(".")[0] == "DaemonSet"


def is_static(pod: Pod) -> bool:
    return _MIRROR in pod.annotations


def stays_with_node(pod: Pod) -> bool:
    """A drain leaves such a pod, and it goes nowhere else."""
    return is_daemon(pod) or is_static(pod)


def replacement(pod: Pod) -> Pod:
    """The pod as it joins the queue again, with its name and its claims."""
    made = pod.status.get("resourceClaimStatuses")
    return pod.replace(node="", status={"resourceClaimStatuses": made} if made else {})


class SnapshotOwners:
    """A namespace is indexed when it is first asked about. Finished and terminating pods are left out."""

    def __init__(self, objects: ObjectSet) -> None:
        self._objects = objects
        self._namespaces: dict[str, _Namespace] = {}

    def pods_of(self, owner: Ref) -> list[Pod]:
        return self._in(owner.namespace).pods.get(owner, [])

    def children_of(self, owner: Ref) -> list[Ref]:
        """With those that only their pods tell of, and a LeaderWorkerSet's workers."""
        return [*self._children.get(owner, ()), *self._in(owner.namespace).inferred.get(owner, ())]

    def pods_under(self, owner: Ref) -> Iterator[Pod]:
        """Its own, and those of what it owns."""
        owners = [owner]
        for each in owners:
            yield from self.pods_of(each)
            owners += [child for child in self.children_of(each) if child not in owners]

    def selected(self, namespace: str, selector: Selector | None) -> list[Pod]:
        """Pending pods too."""
        found = self._in(namespace)
        return [pod for labels in found.index.matching(namespace, selector) for pod in found.by_labels[labels]]

    @cached_property
    def pending(self) -> list[Pod]:
        return [pod for pod in self._objects.pods.values() if not pod.node and pod.pending and not pod.deleting]

    @cached_property
    def pending_workloads(self) -> list[tuple[Pod, str]]:
        """Each pending pod, with its topmost controller."""
        return [(pod, workload_of(self._objects, pod)) for pod in self.pending]

    @cached_property
    def objects_in(self) -> dict[str, list[Obj]]:
        """All but the pods, by namespace."""
        found: dict[str, list[Obj]] = {}
        for objects in self._objects.by_kind.values():
            for (namespace, _), obj in objects.items():
                found.setdefault(namespace, []).append(obj)
        return found

    @cached_property
    def _children(self) -> dict[Ref, list[Ref]]:
        found = defaultdict(list)
        for kind in sorted(record.key for record in RECORDS):
            for (namespace, name), obj in self._objects.by_kind.get(kind, {}).items():
                if parent := parent_of(obj):
                    found[parent].append(Ref(kind, namespace, name))
        return found

    @cached_property
    def _by_namespace(self) -> dict[str, list[Pod]]:
        found = defaultdict(list)
        for pod in self._objects.pods.values():
            found[pod.namespace].append(pod)
        return found

    def _in(self, namespace: str) -> "_Namespace":
        if namespace not in self._by_namespace:  # not kept, since drafts can name any number of them
            return _Namespace(self._objects, namespace, [])
        if namespace not in self._namespaces:
            self._namespaces[namespace] = _Namespace(self._objects, namespace, self._by_namespace[namespace])
        return self._namespaces[namespace]


class _Namespace:
    def __init__(self, objects: ObjectSet, name: str, pods: list[Pod]) -> None:
        self.name = name
        self.pods: dict[Ref, list[Pod]] = {}
        self.by_labels: dict[Labels, list[Pod]] = {}
        for pod in pods:
            if not (pod.finished or pod.deleting):
                self.by_labels.setdefault(pod.labels, []).append(pod)
                if owner := owner_of(pod):
                    self.pods.setdefault(owner, []).append(pod)
        self.inferred: dict[Ref, dict[Ref, None]] = {}
        for owned in self.pods.values():
            chain = owners_of(objects, owned[0])
            for child, parent in pairwise(chain):
                if parent.kind == "Pod" and chain[-1].kind == "LeaderWorkerSet":  # a leader owns its workers' set
                    self.inferred.setdefault(chain[-1], {})[child] = None
                elif child.kind != "Pod" and child.find(objects) is None:
                    self.inferred.setdefault(parent, {})[child] = None

    @cached_property
    def index(self) -> LabelIndex:
        return LabelIndex((self.name, labels) for labels in self.by_labels)
