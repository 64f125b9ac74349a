"""Keep of an object only the fields that its kind's record names, before anything stores it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from planner.kube import hand_edits
from planner.kube.errors import InputError
from planner.kube.fields import METADATA, OTHERS, FromDraft, MapOf, Narrowed, Required, whole
from planner.kube.kinds import KINDS, OCM, Kind, Obj, api_version, kind_of
from planner.kube.pod_fields import POD_SPEC
from planner.kube.structure import checked
from planner.kube.templates import Place, at, digested, places, replaced, salt_of, with_digest
from planner.kube.topology.policy import manager_settings
from planner.kube.workloads import RECORDS

Scrubber = Callable[[Any], Any]
_WORKLOADS = frozenset(RECORDS)


def scrub(obj: Obj, kind: Kind | None = None, *, drafted: bool = False) -> Obj:
    """A copy of an object of a known kind. `Pod.from_object` scrubs a pod as it reads it."""
    kind = kind or kind_of(obj)
    version = api_version(obj) if kind.fields_in else ""
    keep = _scrubber_of(kind, version if version in kind.fields_in else "", drafted)
    result: Obj = keep(obj)
    templates = kind.templates if kind.workload or kind in _WORKLOADS else ()
    for place in places(obj, templates):
        if (kept := at(result, place)) is not None:
            result = replaced(result, place, with_digest(kept, digested(at(obj, place), kept, salt_of(obj))))
    if kind.group != OCM and (edits := edits_of(obj, keep, templates)):
        result = hand_edits.with_record(result, edits)
    if kind.key == "NodeTopology" and isinstance(obj.get("kubeletConfig"), dict):
        result["kubeletConfig"] = manager_settings(obj["kubeletConfig"])  # a whole /configz can hold credentials
    return result


def edits_of(obj: Obj, keep: Scrubber, templates: tuple[Place, ...] = ()) -> hand_edits.HandEdits | None:
    manifest = hand_edits.last_manifest(obj)
    if manifest is None:
        return None
    try:
        manifest = checked(manifest | {"apiVersion": obj["apiVersion"], "kind": obj["kind"]})
    except InputError:
        return None  # anyone can write anything in an annotation
    return hand_edits.find(obj, manifest, keep, templates)


@lru_cache(maxsize=1024)
def _scrubber_of(kind: Kind, version: str, drafted: bool = False) -> Scrubber:
    return _fields(kind.shape(version), drafted)


def _compile(shape: Any, drafted: bool) -> Scrubber | None:
    """None where the shape keeps everything, so that such a part is shared and never walked."""
    if isinstance(shape, Required):
        return _compile(shape.shape, drafted)
    if isinstance(shape, FromDraft):
        return None if drafted else lambda value: None
    if isinstance(shape, Narrowed):
        return _narrowed(shape, drafted)
    if isinstance(shape, dict):
        drops = OTHERS not in shape or any(_compile(part, drafted) for part in shape.values())
        return _fields(shape, drafted) if drops else None
    if isinstance(shape, list) and (item := _compile(shape[0], drafted)):
        return lambda value: [item(each) for each in value if each is not None] if isinstance(value, list) else None
    if isinstance(shape, MapOf) and (entry := _compile(shape.shape, drafted)):
        return lambda value: {key: entry(each) for key, each in value.items()} if isinstance(value, dict) else None
    return None


def _narrowed(shape: Narrowed, drafted: bool) -> Scrubber:
    narrow = shape.narrow
    rest = _compile(shape.shape, drafted)
    return (lambda value: (kept := narrow(value)) and rest(kept)) if rest else narrow


def _fields(shape: dict[str, Any], drafted: bool = False) -> Scrubber:
    nested = {key: part for key in shape if (part := _compile(shape[key], drafted))}
    parts, named = tuple(nested.items()), frozenset(shape.keys() - nested)

    def scrub_nested(value: Any) -> Obj | None:
        if not isinstance(value, dict):
            return None
        result = value.copy()
        for key, part in parts:
            if key in result:
                result[key] = None if result[key] is None else part(result[key])
                if result[key] is None:
                    del result[key]
        return result

    def scrub_fields(value: Any) -> Obj | None:
        if not isinstance(value, dict):
            return None
        result = {}
        for key, item in value.items():
            if key in named:
                result[key] = item
            elif key in nested and item is not None and (kept := nested[key](item)) is not None:
                result[key] = kept
        return result

    return scrub_nested if OTHERS in shape else scrub_fields


def may_be_edited(metadata: Obj) -> bool:
    """Only a pod without a controller can have been applied, so the others are spared the search for hand edits."""
    return "ownerReferences" not in metadata and hand_edits.says_how_applied(metadata)


def scrub_pod_metadata(pod: Obj) -> Obj:
    metadata = pod.get("metadata") or {}
    if may_be_edited(metadata) and (edits := edits_of(pod, _scrubber_of(KINDS["Pod"], ""))):
        metadata = hand_edits.with_record(pod, edits)["metadata"]
    return scrub_metadata(metadata)


scrub_metadata: Callable[[Obj], Obj] = _fields(METADATA)
scrub_pod_spec: Callable[[Obj], Obj] = _fields(POD_SPEC)
# It keeps every field that it does not narrow, so it is safe only for a spec that has none but the named ones.
narrow_pod_spec: Callable[[Obj], Obj] = _fields(whole(POD_SPEC))
