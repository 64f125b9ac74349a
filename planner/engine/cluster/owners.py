"""Who owns what: a pod's controllers, and the pods and objects that each controller has in the snapshot."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from planner.engine.cluster.labelled import LabelIndex
from planner.kube.kinds import KINDS, Obj, dig, kind_key, name_of, namespace_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Labels, Pod
from planner.kube.selectors import Selector
from planner.kube.workloads import RECORDS

TEMPLATE_HASH = "pod-template-hash"
_MIRROR = "kubernetes.io/config.mirror"


class Ref(NamedTuple):
    """Names an object."""

    kind: str  # its key
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Obj) -> "Ref":
        return cls(kind_key(obj), namespace_of(obj), name_of(obj))

    def find(self, objects: ObjectSet) -> Obj | None:
        return objects.get(self.kind, self.name, self.namespace)

    @property
    def title(self) -> str:
        return f"{self.kind.partition('.')[0]}/{self.name}"

    def reference(self) -> Obj:
        """As an entry of ownerReferences."""
        known = KINDS.get(self.kind)
        kind = {"apiVersion": f"{known.group}/v1", "kind": known.name} if known else {"kind": self.kind}
        return kind | {"name": self.name, "controller": True}


def owner_of(pod: Pod) -> Ref | None:
    owner = pod.owner if pod.metadata else None
    return owner and Ref(owner.kind, pod.namespace, owner.name)


def parent_of(obj: Obj | None) -> Ref | None:
    for reference in dig(obj, "metadata", "ownerReferences") or ():
        if obj and reference.get("controller"):
            return Ref(kind_key(reference), namespace_of(obj), reference.get("name", ""))
    return None


def owners_of(objects: ObjectSet, pod: Pod) -> list[Ref]:
    """The pod's controller, then that one's, and so on."""
    chain: list[Ref] = []
    owner = owner_of(pod)
    while owner and owner not in chain:
        chain.append(owner)
        found, suffix = owner.find(objects), "-" + pod.labels.get(TEMPLATE_HASH, "/")
        if found is None and owner.kind == "ReplicaSet" and owner.name.endswith(suffix):
            owner = Ref("Deployment", pod.namespace, owner.name.removesuffix(suffix))  # a dump without its ReplicaSets
        else:
            owner = parent_of(found)
    return chain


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
        """With the ReplicaSets that only their pods tell of."""
        inferred = self._in(owner.namespace).inferred.get(owner, ()) if owner.kind == "Deployment" else ()
        return [*self._children.get(owner, ()), *inferred]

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
        self.inferred: dict[Ref, list[Ref]] = {}
        for owner, owned in self.pods.items():
            if owner.kind == "ReplicaSet" and not owner.find(objects):
                for parent in owners_of(objects, owned[0])[1:2]:
                    self.inferred.setdefault(parent, []).append(owner)

    @cached_property
    def index(self) -> LabelIndex:
        return LabelIndex((self.name, labels) for labels in self.by_labels)
