"""A snapshot in memory: scrubbed objects by kind and name."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

import msgspec

from planner.kube import versions
from planner.kube.errors import InputError, Note
from planner.kube.kinds import (
    OWN_API,
    Kind,
    Obj,
    api_version,
    describe,
    dig,
    kind_key,
    known_kind,
    name_of,
    namespace_of,
)
from planner.kube.pods import Pod
from planner.kube.scrub import scrub
from planner.kube.versions import Version

Key = tuple[str, str]  # namespace (empty for a cluster-wide kind) and name
Access = Literal["read", "forbidden", "unreadable", "not-served"]


class SnapshotInfo(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """What a live import knows beyond the objects. In a file it is the kind SnapshotInfo."""

    server_version: str = ""
    taken_at: str = ""
    kinds: dict[str, Access] = {}

    def forbidden(self, *kinds: str) -> list[str]:
        """Those that the import could not read, whether it was not allowed to or the attempt failed."""
        return [kind for kind in kinds if self.kinds.get(kind) in ("forbidden", "unreadable")]

    def to_object(self) -> Obj:
        return {"apiVersion": OWN_API, "kind": "SnapshotInfo", **msgspec.to_builtins(self)}


class ObjectSet:
    """Objects keep the order they were added in; one added again replaces its namesake.

    A `kind` is a key, as `kind_key` gives it: "Node", or "Workload.kueue.x-k8s.io" where a name is taken.
    """

    def __init__(self, objects: Iterable[Obj] = ()) -> None:
        self.pods: dict[Key, Pod] = {}
        self.by_kind: dict[str, dict[Key, Obj]] = {}
        self.info = SnapshotInfo()
        self.skipped: Counter[str] = Counter()
        self.notes: list[Note] = []
        for obj in objects:
            self.add(obj)

    def add(self, obj: Obj, kind: Kind | None = None, trimmed: bool = False) -> None:
        """Scrub and keep an object, or count it as skipped if we do not read its kind."""
        kind = kind or known_kind(obj)
        if kind is None:
            self.skipped[str(obj.get("kind"))] += 1
        elif not (name := name_of(obj)) and not kind.nameless:
            raise InputError("the object has no name", obj=describe(obj), field="metadata.name")
        elif kind.key == "Pod":
            pod = Pod.from_object(obj, trimmed)
            self.pods[pod.namespace, name] = pod
        elif kind.key == "SnapshotInfo":
            try:
                self.info = msgspec.convert(obj, SnapshotInfo)
            except msgspec.ValidationError as error:
                raise InputError(str(error), obj="SnapshotInfo") from None
        else:
            self.put(scrub(obj, kind), kind.key)

    def put(self, obj: Obj, kind: str = "") -> None:
        """Keep an object that is already scrubbed, and is not a Pod."""
        kind = kind or kind_key(obj)
        self.by_kind.setdefault(kind, {})[namespace_of(obj, kind), name_of(obj)] = obj

    def remove(self, kind: str, name: str, namespace: str = "") -> None:
        (self.pods if kind == "Pod" else self.by_kind.get(kind, {})).pop((namespace, name), None)

    def get(self, kind: str, name: str, namespace: str = "") -> Obj | None:
        if kind == "Pod":
            pod = self.pods.get((namespace, name))
            return pod.to_object() if pod else None
        objects = self.by_kind.get(kind)
        return objects.get((namespace, name)) if objects else None

    def lists(self, kind: str) -> bool:
        """Whether an object of the kind that is not here does not exist. A dump may leave a whole kind out."""
        return bool(self.by_kind.get(kind)) or self.info.kinds.get(kind) == "read"

    def of(self, kind: str) -> list[Obj]:
        """Every object of a kind. Pods are in `pods`."""
        return list(self.by_kind.get(kind, {}).values())

    def counts(self) -> dict[str, int]:
        found = {kind: len(objects) for kind, objects in self.by_kind.items()} | {"Pod": len(self.pods)}
        return {kind: count for kind, count in sorted(found.items()) if count}

    def __len__(self) -> int:
        return sum(self.counts().values())

    def __iter__(self) -> Iterator[Obj]:
        """Everything as plain objects, from which an equal set can be built."""
        if self.info != SnapshotInfo():
            yield self.info.to_object()
        for objects in self.by_kind.values():
            yield from objects.values()
        for pod in self.pods.values():
            yield pod.to_object()

    def copy(self) -> "ObjectSet":
        """A set that can be edited apart from this one. The objects themselves are shared."""
        other = ObjectSet()
        other.pods, other.info = self.pods.copy(), self.info
        other.by_kind = {kind: objects.copy() for kind, objects in self.by_kind.items()}
        other.skipped, other.notes = self.skipped.copy(), self.notes.copy()
        return other

    def kube_version(self) -> tuple[Version, str]:
        """The release to behave like, and a warning where that is a guess."""
        kubelets = (versions.find_version(dig(n, "status", "nodeInfo", "kubeletVersion")) for n in self.of("Node"))
        found = versions.find_version(self.info.server_version) or max(filter(None, kubelets), default=None)
        if found:
            nearest = min(max(found, versions.OLDEST), versions.NEWEST)
            warning = f"Kubernetes {versions.show(found)} is not modelled; behaving like {versions.show(nearest)}."
            return nearest, warning if nearest != found else ""
        kinds = ("ResourceSlice", "DeviceClass", "ResourceClass", "ResourceClaim", "ResourceClaimTemplate")
        written = {api_version(obj) for kind in kinds for obj in self.of(kind)}
        guess = max((versions.PREFERRING[v] for v in written if v in versions.PREFERRING), default=versions.NEWEST)
        return guess, f"The snapshot does not say its Kubernetes version; behaving like {versions.show(guess)}."

    def taken_at(self) -> datetime | None:
        """When the snapshot was taken: as recorded, else the newest moment that its objects mention."""
        if self.info.taken_at:
            return versions.parse_time(self.info.taken_at)
        moments = {pod.metadata.get("creationTimestamp") for pod in self.pods.values()}
        for objects in self.by_kind.values():
            moments.update([(obj.get("metadata") or {}).get("creationTimestamp") for obj in objects.values()])
        for obj in (*self.of("Node"), *self.of("ManagedCluster")):
            for condition in dig(obj, "status", "conditions") or ():
                moments.update((condition.get("lastHeartbeatTime"), condition.get("lastTransitionTime")))
        newest = max((moment for moment in moments if isinstance(moment, str) and moment[:1].isdigit()), default=None)
        return versions.parse_time(newest) if newest else None
