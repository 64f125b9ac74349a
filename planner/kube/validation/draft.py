"""Checks a whole draft before it is simulated."""

from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from planner.kube.kinds import OCM, OWN_API, Obj, api_version, dig
from planner.kube.likeness import first_alike
from planner.kube.validation.objects import CLAIM_KINDS, examine
from planner.kube.validation.report import FORBIDDEN, Examination, FieldError
from planner.kube.versions import PREFERRING, Version
from planner.kube.workloads.described import is_description, with_descriptions

Existing = Callable[[str, str, str], Obj | None]

_OTHERS_CHECK = (f"{OCM}/", OWN_API)
_ADMIN_LABEL = "resource.kubernetes.io/admin-access"


class Finding(msgspec.Struct, frozen=True):
    index: int  # of the object in the draft
    severity: Literal["error", "warning"]
    field: str
    reason: str
    message: str


def check_draft(
    draft: list[Obj], version: Version, existing: Existing | None = None, alike: list[int] | None = None
) -> list[Finding]:
    """An error means that the draft cannot be used.

    `existing(kind, name, namespace)` finds an object in the snapshot. `alike` is the draft's `first_alike`, if known.
    """
    findings = []
    alike = alike or first_alike(draft)
    reports: dict[int, Examination] = {}
    for index, obj in enumerate(with_descriptions(draft)):
        old = _namesake(obj, existing) if existing and obj.get("kind") in CLAIM_KINDS else None
        report = None if old else reports.get(alike[index])
        if report is None:
            if _is_checked_elsewhere(obj):
                continue
            report = examine(obj, Examination(version, is_draft=True), old)
            if not old and not _quotes_a_claim_name(report):
                reports[alike[index]] = report
        if report.errors or report.warnings:
            findings += [_finding(index, "error", error) for error in report.errors]
            findings += [_finding(index, "warning", warning) for warning in report.warnings]
    if existing and version >= (1, 34):
        findings += _admin_access(draft, alike, existing)
    return findings


def _is_checked_elsewhere(obj: Obj) -> bool:
    return str(obj.get("apiVersion")).startswith(_OTHERS_CHECK) and not is_description(obj)


def _admin_access(draft: list[Obj], alike: list[int], existing: Existing) -> Iterator[Finding]:
    """Admin access needs a label on the claim's namespace. Nothing is said of a namespace that is not known."""
    asking = {first: fields for first in set(alike) if (fields := _admin_fields(draft[first]))}
    if not asking:
        return
    drafted = {str(dig(obj, "metadata", "name")): obj for obj in draft if obj.get("kind") == "Namespace"}
    for index, first in enumerate(alike):
        for field in asking.get(first, ()):
            name = str(dig(draft[index], "metadata", "namespace") or "default")
            namespace = drafted.get(name) or existing("Namespace", name, "")
            if namespace and dig(namespace, "metadata", "labels", _ADMIN_LABEL) != "true":
                message = f'the API server would refuse this: namespace {name} lacks the label {_ADMIN_LABEL}: "true"'
                yield Finding(index, "warning", field, FORBIDDEN, message)


def _admin_fields(obj: Obj) -> list[str]:
    spec = ["spec"] if obj.get("kind") == "ResourceClaim" else ["spec", "spec"]
    path = [*spec, "devices", "requests"]
    requests = dig(obj, *path) if obj.get("kind") in CLAIM_KINDS and not _is_checked_elsewhere(obj) else None
    return [
        f"{'.'.join(path)}[{position}].adminAccess"
        for position, request in enumerate(requests if isinstance(requests, list) else ())
        if dig(request, "exactly", "adminAccess") or dig(request, "adminAccess")
    ]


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
