"""What can be read from any object without knowing its kind. `kinds` offers these names too."""

from typing import Any

# A Kubernetes object, or a part of one, as decoded JSON. Objects are shared, so never change one in place.
Obj = dict[str, Any]

OWN_API = "stowplan/v1"
DRA = "resource.k8s.io"
OCM = "cluster.open-cluster-management.io"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


def api_group(obj: Obj) -> str:
    return str(obj.get("apiVersion", "")).rpartition("/")[0]


def api_version(obj: Obj) -> str:
    """The version without its group, such as "v1beta1"."""
    return str(obj.get("apiVersion", "")).rpartition("/")[2]


def name_of(obj: Obj) -> str:
    meta = obj.get("metadata") or {}
    return meta.get("name") or (meta.get("generateName") or "").rstrip("-")


def labels_of(obj: Obj) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("labels") or {}


def annotations_of(obj: Obj) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("annotations") or {}


def condition(obj: Obj, name: str) -> Obj:
    """Its status condition of this type, or an empty one."""
    return next((each for each in dig(obj, "status", "conditions") or () if each.get("type") == name), {})


def has_condition(obj: Obj, *names: str) -> bool:
    """Whether any of these status conditions is true."""
    return any(condition(obj, name).get("status") == "True" for name in names)


def controller_of(metadata: Obj | None) -> Obj | None:
    """The owner reference that is marked as the controller."""
    references = metadata.get("ownerReferences") if isinstance(metadata, dict) else None
    for reference in references or ():
        if reference.get("controller"):
            return reference
    return None


def describe(obj: Obj) -> str:
    """How messages name an object: "Pod default/train-0". Safe on malformed objects."""
    kind = str(obj.get("kind") or "object")
    meta = obj.get("metadata")
    if not isinstance(meta, dict) or not (name := meta.get("name") or meta.get("generateName")):
        return kind
    return f"{kind} {meta['namespace']}/{name}" if meta.get("namespace") else f"{kind} {name}"


def dig(value: Any, *path: str) -> Any:
    """A nested field, or None if any step is missing or null."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def with_field(obj: Obj | None, path: tuple[str, ...], value: Any) -> Obj:
    """A copy with a nested field set. Whatever is off the path is shared."""
    obj, first = obj or {}, path[0]
    return obj | {first: with_field(obj.get(first), path[1:], value) if len(path) > 1 else value}
