"""What `kubectl apply` leaves stored."""

from typing import Any

from planner.kube import hand_edits
from planner.kube.admission import admit_volume_claim
from planner.kube.defaults import contained, plain
from planner.kube.errors import InputError
from planner.kube.hand_edits import HandEdits
from planner.kube.kinds import Kind, Obj, annotations_of, describe, dig, kind_key, kind_of, labels_of, with_field
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.quantity import parse
from planner.kube.scrub import scrub
from planner.kube.templates import UNKNOWN, at, digest_of, essence, places, replaced, same_template, with_digest

_SERVERS = ("uid", "creationTimestamp", "deletionTimestamp", "generation", "ownerReferences", "finalizers")
_RESTARTED = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": True}}}
_TEMPLATE = ("spec", "template")
_CONTAINERS = ("containers", "initContainers")


def applied(existing: Obj | None, drafted: Obj, objects: ObjectSet) -> Obj:
    """The scrubbed object. It is `existing` itself if the draft changes nothing.

    Raises InputError where the API server would refuse to change a field.
    """
    kind = kind_of(drafted)
    if kind.workload or kind.key == "Pod":  # the status of a pasted copy is not the new object's
        drafted = {key: value for key, value in drafted.items() if key != "status"}
    if existing is None:
        made = _scrubbed(drafted)
        return admit_volume_claim(made, objects) if kind.key == "PersistentVolumeClaim" else made
    if kind.nameless:
        return scrub(drafted, drafted=True)
    edits = hand_edits.read(existing)
    try:
        if kind.key == "Pod":
            return _updated_pod(existing, drafted, edits)
        result = _merged(kind, existing, drafted, edits)
        result = _with_fixed_fields(kind, existing, result, edits)
        if kind.key == "PersistentVolumeClaim":
            _check_size(existing, result)
    except InputError as error:
        raise error.within(obj=describe(drafted)) from None
    if _same(existing, result):
        return existing
    if kind.key == "PodDisruptionBudget" and "status" not in drafted:
        result.pop("status", None)  # it was worked out for the old spec
    return result


def _scrubbed(obj: Obj) -> Obj:
    return Pod.from_object(obj).to_object() if kind_key(obj) == "Pod" else scrub(obj, drafted=True)


def _merged(kind: Kind, existing: Obj, drafted: Obj, edits: HandEdits | None) -> Obj:
    written = scrub(drafted, drafted=True)
    if edits is None and _TEMPLATE in kind.templates and (template := dig(drafted, *_TEMPLATE)):
        drafted = with_field(drafted, (*_TEMPLATE, "metadata", "annotations"), annotations_of(template))
    result = scrub(hand_edits.carried_over(existing, drafted, edits.fields if edits else _presumed(kind)), drafted=True)
    # Digests are the draft's own, whatever was carried over.
    for place in places(written, kind.templates):
        old = at(existing, place)
        digest = digest_of(at(written, place))
        if old and edits and edits.digests.get(str(place)) == digest:
            digest = digest_of(old)
        new = with_digest(at(result, place), digest)
        result = replaced(result, place, old if old and same_template(new, old) else new)
    metadata = {key: value for key, value in result["metadata"].items() if key not in _SERVERS}
    result["metadata"] = metadata | {key: value for key, value in existing["metadata"].items() if key in _SERVERS}
    if "status" in existing and "status" not in drafted:
        result["status"] = existing["status"]
    if edits:
        result = hand_edits.with_record(result, HandEdits(hand_edits.beyond(result, written), edits.digests))
    return result


def _presumed(kind: Kind) -> Obj:
    """Where nothing says who set a field, the draft is taken as whole, but for what manifests leave to others."""
    if not kind.workload and kind.key != "PersistentVolumeClaim":
        return {}
    fields: Obj = {"metadata": {"annotations": True}, "spec": {"template": _RESTARTED}}
    return with_field(fields, kind.workload.scale, True) if kind.workload and kind.workload.scale else fields


def _with_fixed_fields(kind: Kind, existing: Obj, result: Obj, edits: HandEdits | None) -> Obj:
    for field in kind.immutable(existing, result):
        path = tuple(field.split("."))
        old, new = dig(existing, *path), dig(result, *path)
        if _differs(old, new, path[-1], is_template=path in kind.templates, exactly=edits is not None):
            raise _immutable(kind.name, field)
        if old is not None:
            result = with_field(result, path, old)
    return result


def _differs(old: Any, new: Any, field: str, *, is_template: bool, exactly: bool) -> bool:
    """Without a record of the last manifest, kubectl deletes nothing, so what the draft omits is no difference."""
    if new is None and not exactly:
        return False
    if not (is_template and old and new):
        return _comparable(field, old) != _comparable(field, new)
    if same_template(old, new) is not False:
        return False
    return exactly or digest_of(old) not in (UNKNOWN, digest_of(new)) or not contained(essence(new), essence(old))


def _comparable(field: str, value: Any) -> Obj:
    found: Obj = plain({field: value}, "spec")
    return found


def _immutable(kind: str, field: str) -> InputError:
    return InputError(
        f"is immutable, so the API server would refuse this update; delete the {kind} first, or draft it under "
        "another name",
        field=field,
    )


def _check_size(existing: Obj, claim: Obj) -> None:
    path = ("spec", "resources", "requests", "storage")
    before, after = dig(existing, *path), dig(claim, *path)
    if not (before and after):
        return
    held = dig(existing, "status", "capacity", "storage") or before
    if parse(after) < parse(held) <= parse(before):
        message = f"a claim cannot shrink from {before}, so the API server would refuse this"
        raise InputError(message, field=".".join(path))


def _same(existing: Obj, result: Obj) -> bool:
    one, other = (plain(hand_edits.with_record(obj, HandEdits())) for obj in (existing, result))
    for obj in (one, other):
        obj["metadata"].pop("namespace", None)
    return bool(one == other)


def _updated_pod(existing: Obj, drafted: Obj, edits: HandEdits | None) -> Obj:
    """Of a pod's spec only images, tolerations, gates and its deadline can change; while it is gated, its nodes too."""
    new = _scrubbed(hand_edits.carried_over(existing, drafted, edits.fields) if edits else drafted)["spec"]
    spec = dict(existing["spec"])
    free = ["activeDeadlineSeconds", *(("nodeSelector", "affinity") if spec.get("schedulingGates") else ())]
    spec |= {field: new[field] for field in free if field in new}
    gates = spec.pop("schedulingGates", None) or ()
    if left := [gate for gate in gates if gate in new.get("schedulingGates", ())]:
        spec["schedulingGates"] = left
    if added := [each for each in new.get("tolerations") or () if not contained([each], spec.get("tolerations"))]:
        spec["tolerations"] = [*(spec.get("tolerations") or ()), *added]
    for field in _CONTAINERS:
        images = {each.get("name"): {"image": each["image"]} for each in new.get(field) or () if "image" in each}
        if field in spec:
            spec[field] = [each | images.get(each.get("name"), {}) for each in spec[field]]
    for field in sorted((new.keys() | spec.keys()) - {"tolerations"}):
        is_removed = edits is not None and field not in new and _comparable(field, spec[field])
        if is_removed or not contained(_comparable(field, new.get(field)), _comparable(field, spec.get(field))):
            raise _immutable("Pod", f"spec.{field}")
    marks = {
        "labels": labels_of(existing) | labels_of(drafted),
        "annotations": annotations_of(_scrubbed(drafted)) | annotations_of(existing),
    }
    result = existing | {"metadata": existing["metadata"] | marks, "spec": spec}
    return existing if _same(existing, result) else result
