"""What a draft names that neither it nor the snapshot has. The API server accepts most of these, so they warn."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from planner.engine.fleet.draft import FLEET_KINDS, concerns_fleet, is_fleet_object
from planner.engine.wording import did_you_mean
from planner.inventory import selectors as inventory
from planner.inventory.models import Snapshot
from planner.kube.kinds import KINDS, Obj, dig, known_kind
from planner.kube.validation import Finding

_MOST_LOOKUPS = 100  # of objects in namespaces, each of which costs a query
_ATTRIBUTE = "attribute"
_NAMING_FIELDS = {
    "deviceClassName": "DeviceClass",
    "priorityClassName": "PriorityClass",
    "runtimeClassName": "RuntimeClass",
    "storageClassName": "StorageClass",
    "resourceClaimTemplateName": "ResourceClaimTemplate",
    "resourceClaimName": "ResourceClaim",
    "claimName": "PersistentVolumeClaim",
    "clusterSet": "ManagedClusterSet",
    "clusterSets": "ManagedClusterSet",
    "matchAttribute": _ATTRIBUTE,
    "distinctAttribute": _ATTRIBUTE,
}
_USERS_WORDS = ("metadata", "status", "matchLabels", "nodeSelector", "parameters", "env")
_BUILT_IN = {("PriorityClass", "system-node-critical"), ("PriorityClass", "system-cluster-critical")}
_CEL_READ = re.compile(
    r"""device\s*\.\s*(?:attributes|capacity)\s*\[\s*["']([^"']+)["']\s*\]\s*"""
    r"""(?:\.\s*(\w+)\b(?!\s*\()|\[\s*["']([^"']+)["']\s*\])"""
)


class Reference(NamedTuple):
    field: str
    kind: str
    name: str


def missing(draft: list[Obj], snapshot: Snapshot) -> Iterator[Finding]:
    # Beside a Placement, a workload is tried on other clusters than this snapshot's.
    known = _Known(draft, snapshot)
    on_hub = concerns_fleet(draft)
    for index, obj in enumerate(draft):
        if not known_kind(obj) or (on_hub and not is_fleet_object(obj) and obj["kind"] != "Changes"):
            continue
        for field, kind, name in (*_named(obj.get("spec"), "spec"), *_on_hub(obj)):
            if message := known.lack(kind, name, _namespace(obj)):
                yield Finding(index, "warning", field, "FieldValueNotFound", message)


def _namespace(obj: Obj) -> str:
    return str(dig(obj, "metadata", "namespace") or "default")


def _named(value: Any, path: str, key: str = "") -> Iterator[Reference]:
    if isinstance(value, dict):
        for inner, item in value.items():
            if inner not in _USERS_WORDS:
                yield from _named(item, f"{path}.{inner}", inner)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _named(item, f"{path}[{position}]", key)
    elif isinstance(value, str) and value and key in _NAMING_FIELDS:
        yield Reference(path, _NAMING_FIELDS[key], value)
    elif isinstance(value, str) and key == "expression":
        for name in dict.fromkeys(f"{domain}/{plain or quoted}" for domain, plain, quoted in _CEL_READ.findall(value)):
            yield Reference(path, _ATTRIBUTE, name)


def _on_hub(obj: Obj) -> Iterator[Reference]:
    """The clusters and sets that a score is for, or that a step deletes."""
    if obj["kind"] == "AddOnPlacementScore":
        yield Reference("metadata.namespace", "ManagedCluster", _namespace(obj))
    steps = obj.get("steps") if obj["kind"] == "Changes" else None
    if not isinstance(steps, list):
        return
    for position, step in enumerate(steps):
        kind, name = dig(step, "delete", "kind"), dig(step, "delete", "name")
        if kind in FLEET_KINDS and not KINDS[kind].namespaced and isinstance(name, str):
            yield Reference(f"steps[{position}].delete.name", kind, name)


class _Known:
    def __init__(self, draft: list[Obj], snapshot: Snapshot) -> None:
        self.draft, self.snapshot = draft, snapshot
        self.drafted = {(obj["kind"], str(dig(obj, "metadata", "name")), _namespace(obj)) for obj in draft}
        self.names: dict[str, set[str]] = {}
        self.lacks: dict[tuple[str, str, str], str] = {}

    def lack(self, kind: str, name: str, namespace: str) -> str:
        """Nothing if it exists, or if that cannot be told."""
        key = kind, name, namespace
        if key not in self.lacks and key not in self.drafted and len(self.lacks) < _MOST_LOOKUPS:
            self.lacks[key] = self._attribute(name) if kind == _ATTRIBUTE else self._object(*key)
        return self.lacks.get(key, "")

    def _object(self, kind: str, name: str, namespace: str) -> str:
        if KINDS[kind].namespaced:
            found = inventory.find_object(self.snapshot, kind, name, namespace)
            return "" if found else f"neither the draft nor the snapshot has the {kind} {namespace}/{name:.253}"
        if kind not in self.names:
            stored = inventory.cluster_objects(self.snapshot, [kind]).of(kind)
            self.names[kind] = {obj["metadata"]["name"] for obj in stored}
            self.names[kind] |= {each for its_kind, each, *_ in (*self.drafted, *_BUILT_IN) if its_kind == kind}
        if name in self.names[kind]:
            return ""
        return f"neither the draft nor the snapshot has the {kind} {name:.253}{_advice(name, self.names[kind])}"

    def _attribute(self, name: str) -> str:
        if self.attributes is None or name in self.attributes:
            return ""
        return f"no device in the snapshot has {name:.253}{_advice(name, self.attributes)}"

    @cached_property
    def attributes(self) -> set[str] | None:
        """With the capacities. None if the draft brings devices of its own."""
        if any(obj["kind"] == "ResourceSlice" for obj in self.draft):
            return None
        return {each.name for each in inventory.device_catalog(self.snapshot).attributes}


def _advice(name: str, known: set[str]) -> str:
    return did_you_mean(name[:253], known, cutoff=0.8)
