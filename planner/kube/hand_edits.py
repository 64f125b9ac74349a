"""Which fields of an object no manifest set, so that `kubectl apply` leaves them alone.

A snapshot keeps neither the last applied manifest nor managedFields. It keeps the names of those fields instead.
"""

from collections.abc import Callable
from typing import Any

import msgspec

from planner.kube.defaults import contained, plain
from planner.kube.meta import Obj, annotations_of, dig, labels_of, with_field
from planner.kube.templates import Place, at, digested, dropped, places, salt_of

RECORD = "stowplan/hand-edits"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_BY_HAND = frozenset(f"kubectl-{verb}" for verb in ("edit", "patch", "set", "label", "annotate", "rollout", "taint"))
# The lists that Kubernetes merges by a key. It replaces any other whole, as it does every list of a custom resource.
_MERGE_KEYS = dict.fromkeys(("containers", "initContainers", "volumes", "resourceClaims", "schedulingGates"), "name")
_MERGE_KEYS |= {"ports": "containerPort", "topologySpreadConstraints": "topologyKey"}
_NOT_WRITTEN = frozenset({"apiVersion", "kind", "metadata", "status"})


class HandEdits(msgspec.Struct, omit_defaults=True):
    fields: Obj = {}  # nested as in the object, with a list's items under their keys, and True for a whole field
    # By a template's place: the digest of the last manifest, where applying that again changes nothing that is dropped.
    digests: dict[str, str] = {}


def read(obj: Obj) -> HandEdits | None:
    """None if the object did not say how it was applied."""
    try:
        return msgspec.json.decode(annotations_of(obj).get(RECORD, ""), type=HandEdits)
    except msgspec.DecodeError:
        return None


def with_record(obj: Obj, edits: HandEdits) -> Obj:
    return with_field(obj, ("metadata", "annotations", RECORD), msgspec.json.encode(edits, order="sorted").decode())


def says_how_applied(metadata: Obj) -> bool:
    return "managedFields" in metadata or _LAST_APPLIED in (metadata.get("annotations") or ())


def last_manifest(obj: Obj) -> Obj | None:
    """As kubectl noted it. For Helm and server-side apply, the object without what kubectl has changed in it since."""
    metadata = obj.get("metadata") or {}
    if not says_how_applied(metadata):
        return None
    if noted := annotations_of(obj).get(_LAST_APPLIED):
        try:
            return msgspec.json.decode(noted, type=Obj)
        except msgspec.DecodeError:
            return None
    manifest = obj
    entries = metadata.get("managedFields")
    if isinstance(entries, list):
        for entry in entries:
            if str(dig(entry, "manager")) in _BY_HAND:
                manifest = _without(manifest, entry.get("fieldsV1"))
    return None if manifest is obj else manifest


def _without(value: Any, owned: Any) -> Any:
    """`owned` is a fieldsV1 set. An empty set, or one with ".", stands for the whole field."""
    if not isinstance(owned, dict):
        return value
    if isinstance(value, dict):
        parts = {key: owned.get(f"f:{key}") for key in value}
        return {key: _without(value[key], part) for key, part in parts.items() if not _is_whole(part)}
    if isinstance(value, list):
        pairs = [(item, _owned_item(item, owned)) for item in value]
        return [_without(item, part) for item, part in pairs if not _is_whole(part)]
    return value


def _is_whole(owned: Any) -> bool:
    return isinstance(owned, dict) and (not owned or "." in owned)


def _owned_item(item: Any, owned: Obj) -> Any:
    for key, part in owned.items():
        try:
            if key.startswith("k:") and contained(msgspec.json.decode(key[2:]), item):
                return part
        except msgspec.DecodeError:
            continue
    return None


def find(obj: Obj, manifest: Obj, scrub: Callable[[Obj], Obj], templates: tuple[Place, ...] = ()) -> HandEdits:
    kept, written = scrub(obj), scrub(manifest)
    edits = HandEdits(beyond(kept, written))
    salt = salt_of(obj)
    for place in places(written, templates):
        if isinstance(at(kept, place), dict) and isinstance(at(manifest, place), dict):
            before = dropped(at(manifest, place), at(written, place))
            now = dropped(at(obj, place), at(kept, place))
            if before != now and contained(before, now):
                edits.digests[str(place)] = digested(at(manifest, place), at(written, place), salt)
    return edits


def beyond(obj: Obj, manifest: Obj) -> Obj:
    """The fields of a scrubbed object that a manifest does not have."""
    return _beyond(plain(_written(obj)), _written(manifest), _is_built_in(obj))


def _written(obj: Obj) -> Obj:
    annotations = {key: value for key, value in annotations_of(obj).items() if key != RECORD}
    body = {key: value for key, value in obj.items() if key not in _NOT_WRITTEN}
    return body | {"metadata": {"labels": labels_of(obj) or None, "annotations": annotations}}


def _is_built_in(obj: Obj) -> bool:
    return "." not in str(obj.get("apiVersion"))


def _beyond(value: Obj, written: Obj, merges_lists: bool) -> Obj:
    found: Obj = {}
    for key, item in value.items():
        theirs = written.get(key)
        if merges_lists and _is_keyed(key, item, theirs):
            item, theirs = _by_key(key, item), _by_key(key, written[key])
        if theirs is None:
            found[key] = True
        elif isinstance(item, dict) and isinstance(theirs, dict) and (inner := _beyond(item, theirs, merges_lists)):
            found[key] = inner
    return found


def _is_keyed(key: str, *lists: Any) -> bool:
    return key in _MERGE_KEYS and all(isinstance(each, list) for each in lists)


def _by_key(key: str, items: list[Obj]) -> Obj:
    return {str(dig(item, _MERGE_KEYS[key])): item for item in items}


def carried_over(existing: Obj, drafted: Obj, fields: Obj) -> Obj:
    """The draft, with those of the existing object's `fields` that it does not set itself."""
    annotated = with_field(drafted, ("metadata", "annotations"), annotations_of(drafted))  # kubectl always sends some
    return _carry(existing, annotated, fields, _is_built_in(existing))


def _carry(old: Obj, new: Obj, fields: Any, merges_lists: bool) -> Obj:
    result = dict(new)
    if not isinstance(fields, dict):
        fields = dict.fromkeys(old, True)
    for key, inner in fields.items():
        before, written = old.get(key), new.get(key)
        if key not in new:  # a null is written, and deletes
            if inner is True and before is not None:
                result[key] = before
        elif isinstance(before, dict) and isinstance(written, dict):
            result[key] = _carry(before, written, inner, merges_lists)
        elif merges_lists and _is_keyed(key, before, written):
            result[key] = _carry_items(key, old[key], new[key], inner)
    return result


def _carry_items(key: str, old: list[Obj], new: list[Obj], fields: Any) -> list[Obj]:
    before, written = _by_key(key, old), _by_key(key, new)
    if len(written) < len(new):  # such as one port over two protocols
        return new
    merged = _carry(before, written, fields, True)
    is_reordered = [name for name in before if name in written] != list(written)
    return list(merged.values()) if is_reordered else [merged[name] for name in before if name in merged]
