"""Whether two pod templates are the same, although a snapshot keeps only a part of each.

Scrubbing leaves in a template a salted digest of what it dropped, so a change of env or arguments alone is seen.
"""

import hashlib
from typing import Any

import msgspec

from planner.kube.defaults import plain
from planner.kube.fields import EACH
from planner.kube.meta import Obj, annotations_of, controller_of, dig, labels_of, name_of, with_field

DIGEST = "stowplan/digest"
UNKNOWN = "unknown"  # the template was scrubbed before digests were kept
_NOTHING_DROPPED = "none"
# The Job controller sets these, and refuses a Job that carries another's.
JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
# Controllers add these to their own copies of a template.
_ADDED_LABELS = frozenset({"pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash", *JOB_LABELS})
_NARROWED_LISTS = ("volumes", "volumeMounts")
_COPIES = ("ReplicaSet", "ControllerRevision")
_canonical = msgspec.json.Encoder(order="sorted").encode

Place = tuple[Any, ...]  # keys and list positions


def same_template(one: Obj, other: Obj) -> bool | None:
    """For scrubbed templates of one workload. None: they look alike, but one does not say what was dropped from it."""
    digests = digest_of(one), digest_of(other)
    if UNKNOWN not in digests:
        return digests[0] == digests[1] and essence(one) == essence(other)
    return None if _as_first_kept(one) == _as_first_kept(other) else False


def template_hash(template: Obj) -> str:
    """Equal for templates of which `same_template` says True."""
    return hashlib.sha256(_canonical((essence(template), digest_of(template)))).hexdigest()[:10]


def digest_of(template: Obj) -> str:
    return annotations_of(template).get(DIGEST) or UNKNOWN


def with_digest(template: Obj, digest: str) -> Obj:
    return with_field(template, ("metadata", "annotations", DIGEST), digest)


def essence(template: Obj) -> Obj:
    """What is compared of a scrubbed template, beside its digest."""
    labels = {key: value for key, value in labels_of(template).items() if key not in _ADDED_LABELS}
    annotations = {key: value for key, value in annotations_of(template).items() if key != DIGEST}
    found: Obj = plain({"metadata": {"labels": labels, "annotations": annotations}, "spec": template.get("spec")})
    return found


def _as_first_kept(template: Obj) -> Obj:
    """Snapshots without digests also lack their emptyDir volumes, and some annotations."""
    volumes = [volume for volume in dig(template, "spec", "volumes") or () if volume.keys() - {"name", "emptyDir"}]
    return essence(with_field(with_field(template, ("spec", "volumes"), volumes), ("metadata", "annotations"), {}))


def salt_of(obj: Obj) -> str:
    """A workload has its own salt, and shares it with the objects that hold its earlier templates."""
    owner = controller_of(obj.get("metadata")) if obj["kind"] in _COPIES else None
    name = owner.get("name") if owner else name_of(obj)
    return f"{dig(obj, 'metadata', 'namespace') or 'default'}/{name}"


def digested(template: Obj, scrubbed: Obj, salt: str) -> str:
    """The digest of what scrubbing took from a template. One that was scrubbed before keeps its digest."""
    hidden = dropped(template, scrubbed) if template != scrubbed else None
    earlier = annotations_of(scrubbed).get(DIGEST)
    if earlier and (earlier == UNKNOWN or not hidden):
        return earlier
    return hashlib.sha256(_canonical((salt, hidden))).hexdigest()[:12] if hidden else _NOTHING_DROPPED


def dropped(template: Obj, scrubbed: Obj) -> Obj:
    found: Obj = plain(_difference(template, scrubbed))
    found.pop("$patch", None)  # a ControllerRevision holds its template as a patch
    return found


def _difference(value: Any, kept: Any) -> Any:
    if isinstance(value, dict) and isinstance(kept, dict):
        return {
            key: _difference(item, kept.get(key, [])) if key in kept or key in _NARROWED_LISTS else item
            for key, item in value.items()
            if kept.get(key) != item
        }
    if isinstance(value, list) and isinstance(kept, list):
        # By name, so that one more container or volume with nothing to drop does not shift the others.
        left = {_name(item, index): item for index, item in enumerate(kept)}
        return _difference({_name(item, index): item for index, item in enumerate(value)}, left)
    return None


def _name(item: Any, index: int) -> str:
    return f"[{dig(item, 'mountPath') or dig(item, 'name') or index}]"


def places(value: Any, paths: tuple[Place, ...]) -> list[Place]:
    """Where an object has the maps that these paths lead to. EACH in a path stands for every item."""
    found = []
    for path in paths:
        if EACH not in path:
            found += [path] if isinstance(dig(value, *path), dict) else []
            continue
        start, rest = path[: path.index(EACH)], path[path.index(EACH) + 1 :]
        items = dig(value, *start)
        if isinstance(items, dict | list):
            for key, item in items.items() if isinstance(items, dict) else enumerate(items):
                found += [(*start, key, *place) for place in places(item, (rest,))]
    return found


def at(value: Any, place: Place) -> Any:
    """None if nothing is there."""
    for key in place:
        if isinstance(value, dict):
            value = value.get(key)
        else:
            value = value[key] if isinstance(value, list) and isinstance(key, int) and key < len(value) else None
    return value


def replaced(value: Any, place: Place, new: Any) -> Any:
    if not place:
        return new
    result = value.copy()
    result[place[0]] = replaced(value[place[0]], place[1:], new)
    return result
