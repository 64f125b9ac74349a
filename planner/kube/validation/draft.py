"""Checks a whole draft before it is simulated."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from planner.kube.kinds import OCM, OWN_API, Obj, api_version, dig
from planner.kube.validation.objects import CLAIM_KINDS, examine
from planner.kube.validation.report import FORBIDDEN, Examination, FieldError
from planner.kube.versions import PREFERRING, Version
from planner.kube.workloads.described import is_description, with_descriptions

Existing = Callable[[str, str, str], Obj | None]

# A name that every kind accepts, so that objects which differ only in such names get the same findings.
_SAFE = "[a-z0-9](?:[-a-z0-9]{0,50}[a-z0-9])?"
_SAFE_NAME = re.compile(_SAFE)
_CLAIM_NAME = re.compile(f'"resourceClaimName":"{_SAFE}"'.encode())
_OTHERS_CHECK = (f"{OCM}/", OWN_API)
_ADMIN_LABEL = "resource.kubernetes.io/admin-access"


class Finding(msgspec.Struct, frozen=True):
    index: int  # of the object in the draft
    severity: Literal["error", "warning"]
    field: str
    reason: str
    message: str


def check_draft(draft: list[Obj], version: Version, existing: Existing | None = None) -> list[Finding]:
    """`existing(kind, name, namespace)` finds an object in the snapshot. An error means the draft cannot be used."""
    findings = []
    reports: dict[bytes, Examination] = {}
    privileged = []
    for index, obj in enumerate(with_descriptions(draft)):
        if str(obj.get("apiVersion")).startswith(_OTHERS_CHECK) and not is_description(obj):
            continue
        old = _namesake(obj, existing) if existing and obj.get("kind") in CLAIM_KINDS else None
        key = None if old else _likeness(obj)
        if key is None or b'"adminAccess"' in key:
            privileged.append(index)
        report = reports.get(key) if key else None
        if report is None:
            report = examine(obj, Examination(version, is_draft=True), old)
            if key and not _quotes_a_claim_name(report):
                reports[key] = report
        if report.errors or report.warnings:
            findings += [_finding(index, "error", error) for error in report.errors]
            findings += [_finding(index, "warning", warning) for warning in report.warnings]
    if existing and version >= (1, 34):
        findings += _admin_access(draft, privileged, existing)
    return findings


def _admin_access(draft: list[Obj], indexes: list[int], existing: Existing) -> Iterator[Finding]:
    """Admin access needs a label on the claim's namespace. Nothing is said of a namespace that is not known."""
    drafted = {str(dig(obj, "metadata", "name")): obj for obj in draft if obj.get("kind") == "Namespace"}
    for index in indexes:
        obj = draft[index]
        if obj.get("kind") not in CLAIM_KINDS:
            continue
        spec = ["spec"] if obj["kind"] == "ResourceClaim" else ["spec", "spec"]
        path = [*spec, "devices", "requests"]
        requests = dig(obj, *path)
        if not isinstance(requests, list):
            continue
        for position, request in enumerate(requests):
            if not (dig(request, "exactly", "adminAccess") or dig(request, "adminAccess")):
                continue
            name = str(dig(obj, "metadata", "namespace") or "default")
            namespace = drafted.get(name) or existing("Namespace", name, "")
            if namespace and dig(namespace, "metadata", "labels", _ADMIN_LABEL) != "true":
                message = f'the API server would refuse this: namespace {name} lacks the label {_ADMIN_LABEL}: "true"'
                yield Finding(index, "warning", f"{'.'.join(path)}[{position}].adminAccess", FORBIDDEN, message)


def _finding(index: int, severity: Literal["error", "warning"], error: FieldError) -> Finding:
    return Finding(index, severity, error.field, error.reason, error.message)


def _quotes_a_claim_name(report: Examination) -> bool:
    return any("resourceClaimName" in error.message for error in report.errors)


def _namesake(obj: Obj, existing: Existing) -> Obj | None:
    meta = obj.get("metadata")
    if not isinstance(meta, dict):
        return None
    name, namespace = meta.get("name"), meta.get("namespace") or "default"
    old = existing(obj["kind"], name, namespace) if isinstance(name, str) and isinstance(namespace, str) else None
    return old if old and api_version(old) in PREFERRING else None


def _likeness(obj: Obj) -> bytes | None:
    """The object without its own name and those of its claims, which are all that tell most drafted objects apart."""
    try:
        meta = obj["metadata"]
        if not _SAFE_NAME.fullmatch(meta["name"]):
            return None
        encoded = msgspec.json.encode({**obj, "metadata": {**meta, "name": ""}})
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return _CLAIM_NAME.sub(b"*", encoded) if obj.get("kind") != "ResourceClaim" else encoded
