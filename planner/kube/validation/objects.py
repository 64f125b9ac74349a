"""Validates one object: picks the schema and rules for its kind, and for a create, an update or a status update."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from planner.kube import names, structure
from planner.kube.apply import applied
from planner.kube.errors import InputError
from planner.kube.kinds import DRA, Kind, Obj, api_group, api_version, describe, kind_key, kind_of, known_kind
from planner.kube.kinds.kueue import KUEUE
from planner.kube.objects import ObjectSet
from planner.kube.validation import claim_status, claims, custom, kueue, metadata, named, pods, slices, workloads
from planner.kube.validation.decoding import Decoder
from planner.kube.validation.report import INVALID, Examination, Field, FieldError, Format
from planner.kube.validation.schemas import schema
from planner.kube.validation.served import accept_type
from planner.kube.versions import Version
from planner.kube.workloads.described import check_description, is_description

Rules = dict[str, Callable[[Field], None]]

_RULES: Rules = {
    "Pod": pods.check_pod,
    "PersistentVolumeClaim": pods.check_volume_claim,
    "DeviceClass": claims.check_class,
    "DeviceTaintRule": claims.check_taint_rule,
    "ResourceSlice": slices.check_slice,
    **workloads.RULES,
}
_V1ALPHA2_RULES: Rules = {
    "ResourceClass": named.check_class,
    "ResourceClassParameters": named.check_class_parameters,
    "ResourceClaimParameters": named.check_claim_parameters,
    "ResourceSlice": named.check_slice,
}
CLAIM_KINDS = ("ResourceClaim", "ResourceClaimTemplate")
_NAME_FORMATS: dict[str, Format] = {
    "Namespace": names.dns_label,
    "Service": names.dns_label,
    "StatefulSet": names.dns_label,
    "PodDisruptionBudget": names.path_segment,
    "CSIDriver": lambda name: names.dns_subdomain(name.lower()),
}


def validate(obj: Obj, version: Version, old: Obj | None = None, subresource: str = "") -> list[FieldError]:
    """The API server's objections to creating `obj`, or to putting it in the place of `old`."""
    return examine(obj, Examination(version), old, subresource).errors


def examine(
    obj: Obj, report: Examination, old: Obj | None = None, subresource: str = "", namespace: str = "default"
) -> Examination:
    """As `validate`, with warnings too. `namespace` is for an object that names none."""
    if subresource and (subresource != "status" or old is None or obj.get("kind") != "ResourceClaim"):
        raise InputError("only the status of a ResourceClaim can be checked, against the old claim", obj=describe(obj))
    if not accept_type(obj, report):
        return report
    kind = kind_of(obj)
    if not report.is_draft and not (kind.group in (DRA, KUEUE) or kind.key in _RULES or _is_custom(kind)):
        report.warn("kind", "PartlyChecked", f"the API server's own rules for {kind.name} objects are not checked")
    if kind.key == "Configuration":
        kueue.check_object(obj, report)
    if kind.nameless:
        return report
    new = _decode(obj, report, namespace)
    before = None if old is None else _decode_old(old, obj, report, namespace)
    if before is not None and not report.is_draft:
        metadata.check_metadata_update(new["metadata"], before["metadata"])
    if before is not None and subresource:
        check_status = named.check_status if api_version(obj) == "v1alpha2" else claim_status.check_status
        check_status(new["status"], before)
    else:
        metadata.check_metadata(new["metadata"], kind, _NAME_FORMATS.get(kind.key, names.dns_subdomain))
        _check_body(obj, new, before)
        if kind.workload and not report.errors:
            kueue.check_job(obj, report)
        if old is not None and kind.group != DRA and not report.errors:
            _check_edit(obj, old, report)
    report.errors = list(dict.fromkeys(report.errors))
    return report


def _check_edit(obj: Obj, old: Obj, report: Examination) -> None:
    """Whether `kubectl apply` could make this change. DRA's kinds have their own rules for that."""
    try:
        for stored in ObjectSet([structure.checked(old)]):
            applied(stored, structure.checked(obj), ObjectSet())
    except InputError as error:
        report.error(error.field, INVALID, f"Invalid value: {error.message}")


def _is_custom(kind: Kind) -> bool:
    return kind.workload is not None and "." in kind.group


def _dra_version(obj: Obj) -> str:
    return api_version(obj) if api_group(obj) == DRA else ""


def _claim_rules(obj: Obj) -> ModuleType:
    return named if api_version(obj) == "v1alpha2" else claims


def _decode(obj: Obj, report: Examination, namespace: str) -> Field:
    """The object as the API server holds it: typed, and with defaults."""
    record = kind_of(obj)
    kind = record.key
    types = custom.schema_of(record) if _is_custom(record) else schema(_dra_version(obj))
    decoded = Decoder(types, report).decode(obj, kind if kind in types else "Other", "")
    meta = decoded.setdefault("metadata", {})
    meta["namespace"] = (meta.get("namespace") or namespace) if record.namespaced else ""
    if kind in CLAIM_KINDS:
        spec = decoded.setdefault("spec", {})
        spec = spec if kind == "ResourceClaim" else spec.setdefault("spec", {})
        _claim_rules(obj).normalize_spec(Field(spec, "", report), api_version(obj))
    return Field(decoded, "", report)


def _decode_old(old: Obj, obj: Obj, report: Examination, namespace: str) -> Field:
    scratch = Examination(report.version)
    if known_kind(old) != known_kind(obj) or not accept_type(old, scratch):
        raise InputError(f"the old object is not a {obj['kind']} in a known API version", obj=describe(old))
    return _decode(old, scratch, namespace)


def _check_body(obj: Obj, new: Field, old: Field | None) -> None:
    kind = kind_key(obj)
    rules = _V1ALPHA2_RULES if _dra_version(obj) == "v1alpha2" else _RULES
    if kind in CLAIM_KINDS:
        _check_claim(obj, new, old)
    elif api_group(obj) == KUEUE:
        kueue.check_object(obj, new.report)
    elif kind in rules:
        rules[kind](new)
        if old is not None and rules[kind] is slices.check_slice:
            slices.check_slice_update(new, old)
    elif _is_custom(kind_of(obj)):
        custom.check_custom(kind_of(obj), obj, new)
    elif not new.report.errors:
        try:
            if is_description(obj):
                check_description(obj)
            else:
                structure.checked(obj)
        except InputError as error:
            new.report.error(error.field, INVALID, error.message)


def _without_config(spec: Any) -> Any:
    """A snapshot does not keep a claim's opaque config, so a draft's cannot be compared with it."""
    if not isinstance(spec, dict):
        return spec
    return {key: _without_config(item) for key, item in spec.items() if key != "config"}


def _check_claim(obj: Obj, new: Field, old: Field | None) -> None:
    spec = new["spec"]
    compared = spec.holding(_without_config(spec.value)) if new.report.is_draft else spec
    changed = "" if old is None or new.report.unreadable else metadata.immutable_message(compared, old["spec"])
    if obj["kind"] == "ResourceClaimTemplate":
        if changed:
            spec.refused_but_harmless(INVALID, f"Invalid value: {changed}")
        metadata.check_template_metadata(spec["metadata"])
        spec = spec["spec"]
    elif changed:
        spec.invalid(changed + ("; give the claim a new name to try it" if new.report.is_draft else ""))
    if old is None or spec.path != "spec" or not spec.since(35):
        _claim_rules(obj).check_spec(spec, stored=old is not None)
