"""The kinds of object that Stowplan reads. Each module here and in `workloads` lists its records as KINDS."""

from functools import lru_cache

from planner.kube.kinds.unread import is_harmless
from planner.kube.meta import (
    DRA,
    HOSTNAME,
    OCM,
    OWN_API,
    ZONE,
    Obj,
    annotations_of,
    api_group,
    api_version,
    condition,
    controller_of,
    describe,
    dig,
    has_condition,
    labels_of,
    name_of,
    with_field,
)
from planner.kube.record import Kind, declared_in
from planner.kube.workloads import RECORDS
from planner.kube.workloads.described import described_kind

__all__ = [
    "DRA",
    "HOSTNAME",
    "KINDS",
    "OCM",
    "OWN_API",
    "ZONE",
    "Kind",
    "Obj",
    "annotations_of",
    "api_group",
    "api_version",
    "condition",
    "controller_of",
    "describe",
    "dig",
    "has_condition",
    "kind_key",
    "kind_of",
    "known_kind",
    "labels_of",
    "name_of",
    "namespace_of",
    "unexpanded",
    "with_field",
]

# Kubernetes' own groups come first, in the dump command and the ClusterRole too.
_ALL = sorted(
    (*declared_in(__name__, __path__), *RECORDS),
    key=lambda kind: ("." in kind.group and not kind.group.endswith(".k8s.io"), "." in kind.group, kind.group),
)
KINDS = {kind.key: kind for kind in _ALL}
assert len(KINDS) == len(_ALL), "two kinds have one name: mark the newer one as a namesake"
_BY_GROUP_AND_NAME = {(kind.group, kind.name): kind for kind in _ALL}


def known_kind(obj: Obj) -> Kind | None:
    """The object's kind if we read it. The group matters: Volcano has a Job and a PodGroup of its own."""
    name = str(obj.get("kind"))
    return _listed(str(obj.get("apiVersion", "")), name) or described_kind(obj, namesake=name in KINDS)


@lru_cache(maxsize=1024)
def _listed(version: str, name: str) -> Kind | None:
    return _BY_GROUP_AND_NAME.get((version.rpartition("/")[0], name))


def kind_of(obj: Obj) -> Kind:
    """For an object that we know that we read."""
    return known_kind(obj) or KINDS[obj["kind"]]


def unexpanded(obj: Obj) -> str:
    """Why a drafted object leaves the answer unknown; empty if we read it, or it is known to make no pods."""
    if known_kind(obj) or is_harmless(obj):
        return ""
    return "its kind is not read. A WorkloadKind in the draft can say where its pod template is, or that it has none"


def kind_key(obj: Obj) -> str:
    """The key of an object's kind, or of an owner reference's. A kind that we do not read never gets a known key."""
    name = str(obj.get("kind") or "")
    if not (version := obj.get("apiVersion")):
        return name
    kind = _listed(str(version), name) or known_kind(obj)
    if kind:
        return kind.key
    return f"{name}.{api_group(obj)}" if name in KINDS else name


def namespace_of(obj: Obj, key: str = "") -> str:
    """Empty for a cluster-wide kind; "default" where a namespaced object names none. `key` is its kind's, if known."""
    kind = KINDS.get(key or kind_key(obj))
    if kind and not kind.namespaced:
        return ""
    return (obj.get("metadata") or {}).get("namespace") or "default"
