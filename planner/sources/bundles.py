"""Support bundles and OpenShift Insights archives, in which a file's place says what it holds."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from planner.kube.kinds import KINDS, Kind, Obj

# The file that gives a bundle away. What stands before it is the bundle's root.
_SUPPORT = re.compile(r"(.*/|)cluster-resources/(?:nodes|nodes-errors|groups)\.json")
_INSIGHTS = re.compile(r"(.*/|)config/node/[^/]+\.json")
_SUPPORT_PART = re.compile(r"cluster-resources/([-a-z]+?)(-errors\.json|\.json|/[^/]+\.json)")
_CUSTOM_PART = re.compile(r"cluster-resources/custom-resources/([^/]+?)(?:/[^/]+)?\.(?:json|yaml)")
_INSIGHTS_PART = re.compile(r"config/(?:(node|persistentvolumes|storage/storageclasses)|(pod|pdbs)/[^/]+)/[^/]+\.json")
_NEVER_READ = ("cluster-resources/", "host-collectors/", "conditional/")
# The insights operator writes these. Its archives hold the pods of failing operators, and hardly any other.
_MARKS_OF_A_SAMPLE = ("config/id", "insights-operator/gathers.json")
_KIND_OF_PART = {
    "node": "Node",
    "pod": "Pod",
    "pdbs": "PodDisruptionBudget",
    "pod-disruption-budgets": "PodDisruptionBudget",
    "pvs": "PersistentVolume",
    "pvcs": "PersistentVolumeClaim",
    "resource-quota": "ResourceQuota",
    "storage-classes": "StorageClass",
    "storage/storageclasses": "StorageClass",
}


class BundleRole(NamedTuple):
    """What a file is to its bundle. An `other` is read if it holds proper objects, and is no fault if it does not."""

    role: Literal["objects", "errors", "sample", "other", "unread"]
    kind: Kind | None = None
    bundle: Literal["support bundle", "Insights archive"] = "support bundle"

    def implied(self) -> Obj:
        """The type that its objects leave out."""
        if self.kind is None:
            return {}
        return {"apiVersion": f"{self.kind.group}/v1".lstrip("/"), "kind": self.kind.name}


def parts_among(names: Iterable[str]) -> dict[str, BundleRole]:
    """For the files of one folder or archive: those that belong to a bundle. Paths are written with slashes."""
    listed = set(names)
    parts: dict[str, BundleRole] = {}
    for pattern, place in ((_SUPPORT, _in_support_bundle), (_INSIGHTS, _in_insights_archive)):
        for root in {found[1] for name in listed if (found := pattern.fullmatch(name))}:
            # A file beside the bundle's folders is the user's own.
            inside = {name[len(root) :] for name in listed if name.startswith(root) and "/" in name[len(root) :]}
            parts |= {root + name: place(name, inside) for name in inside}
    return parts


def _in_support_bundle(name: str, inside: set[str]) -> BundleRole:
    if found := _CUSTOM_PART.fullmatch(name):
        has_twin = name.endswith(".yaml") and f"{name.removesuffix('.yaml')}.json" in inside
        kind = _find(*found[1].split(".", 1))
        return BundleRole("objects", kind) if kind and not has_twin else BundleRole("unread")
    if (found := _SUPPORT_PART.fullmatch(name)) and (kind := _find(found[1])):
        return BundleRole("errors" if found[2] == "-errors.json" else "objects", kind)
    return BundleRole("unread" if name.startswith(_NEVER_READ) else "other")


def _in_insights_archive(name: str, inside: set[str]) -> BundleRole:
    if name in _MARKS_OF_A_SAMPLE:
        return BundleRole("sample", KINDS["Pod"], "Insights archive")
    if found := _INSIGHTS_PART.fullmatch(name):
        return BundleRole("objects", _find(found[1] or found[2]), "Insights archive")
    return BundleRole("unread" if name.startswith(_NEVER_READ) else "other", None, "Insights archive")


def _find(plural: str, group: str | None = None) -> Kind | None:
    if group is None and plural in _KIND_OF_PART:
        return KINDS[_KIND_OF_PART[plural]]
    return next((kind for kind in KINDS.values() if kind.plural == plural and group in (None, kind.group)), None)
