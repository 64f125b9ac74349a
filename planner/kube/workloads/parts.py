"""What the records of workloads share."""

import hashlib
from typing import Any, NamedTuple

from planner.kube.errors import InputError
from planner.kube.fields import BRIEF_CONDITIONS
from planner.kube.meta import Obj, dig, labels_of, name_of, with_field

REPLICAS = ("spec", "replicas")
SUSPEND = ("spec", "suspend")
STATUS = {"conditions": BRIEF_CONDITIONS}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_MERGED_BY_NAME = frozenset({"containers", "initContainers", "volumes", "resourceClaims", "schedulingGates", "claims"})


def name_and_spec(workload: Obj) -> tuple[str, Obj]:
    return name_of(workload), workload.get("spec") or {}


def namespace(workload: Obj) -> str:
    return dig(workload, "metadata", "namespace") or "default"


def number(holder: Obj | None, field: str, default: int = 1) -> int:
    value = (holder or {}).get(field)
    if value is not None and (type(value) is not int or value < 0):
        raise InputError(f"{value!r:.40} is not a whole number of 0 or more", field=field)
    return default if value is None else value


def labelled(template: Obj, labels: dict[str, str]) -> Obj:
    return with_field(template, ("metadata", "labels"), labels_of(template) | labels)


def appended(template: Obj, path: tuple[str, ...], *items: Obj) -> Obj:
    """With more items in a list of the pod's spec."""
    return with_field(template, ("spec", *path), [*(dig(template, "spec", *path) or ()), *items]) if items else template


def container(name: str, image: str, requests: Obj, limits: Obj | None = None) -> Obj:
    """One that a controller adds."""
    return {"name": name, "image": image, "resources": {"requests": requests} | ({"limits": limits} if limits else {})}


def claim_volume(name: str, claim: str) -> Obj:
    return {"name": name, "persistentVolumeClaim": {"claimName": claim}}


def volume_claim(workload: Obj, name: str, spec: Obj) -> Obj:
    metadata = {"name": name, "namespace": namespace(workload)}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}


def key_of(*names: str) -> str:
    """How JobSet and LeaderWorkerSet label a group of pods."""
    return hashlib.sha1("/".join(names).encode(), usedforsecurity=False).hexdigest()


class Exclusive(NamedTuple):
    """How a controller gives each group of its pods a domain of their own."""

    annotation: str  # names the topology
    label: str  # tells the groups apart
    all_namespaces: bool = False


def exclusive(template: Obj, topology: str | None, label: str, *, all_namespaces: bool = False) -> Obj:
    """The pods that share this label's value get one domain of the topology, and no other such group is in it."""
    if not topology:
        return template
    own = {"key": label, "values": [labels_of(template)[label]]}
    rules = {
        "podAffinity": [own | {"operator": "In"}],
        "podAntiAffinity": [{"key": label, "operator": "Exists"}, own | {"operator": "NotIn"}],
    }
    for field, expressions in rules.items():
        term = {"topologyKey": topology, "labelSelector": {"matchExpressions": expressions}}
        template = appended(
            template, ("affinity", field, _REQUIRED), term | ({"namespaceSelector": {}} if all_namespaces else {})
        )
    return template


def overlaid(base: Any, patch: Any, field: str = "") -> Any:
    """As a strategic merge patch changes a pod template."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: overlaid(base.get(key), item, key) for key, item in patch.items()}
    if field in _MERGED_BY_NAME and isinstance(base, list) and isinstance(patch, list):
        old, new = ({item.get("name"): item for item in items} for items in (base, patch))
        return list(overlaid(old, new).values())
    return base if patch is None else patch
