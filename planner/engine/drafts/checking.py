"""Refuse a draft that the API server would."""

from collections import Counter

from planner.engine.wording import listed
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe
from planner.kube.kinds.unread import is_harmless
from planner.kube.objects import ObjectSet
from planner.kube.validation import check_draft
from planner.kube.validation.served import kind_meant
from planner.kube.versions import Version

_MOST_ERRORS_SHOWN = 10


class InvalidDraft(InputError):
    """`index` is the faulty object's place in the draft, so that a caller can name its file and line."""

    index = 0


def check(draft: list[Obj], objects: ObjectSet, version: Version, alike: list[int] | None = None) -> list[str]:
    """Gives the warnings."""
    findings = check_draft(draft, version, objects.get, alike)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        first, *others = errors
        more = [f"{describe(draft[f.index])}: {f.field}: {f.message}" for f in others[: _MOST_ERRORS_SHOWN - 1]]
        if len(errors) > _MOST_ERRORS_SHOWN:
            more.append(f"and {len(errors) - _MOST_ERRORS_SHOWN:,} more errors")
        error = InvalidDraft("\n".join([first.message, *more]), obj=describe(draft[first.index]), field=first.field)
        error.index = first.index
        raise error
    warnings = []
    skipped = Counter[str]()
    for finding in findings:
        obj = draft[finding.index]
        if finding.reason == "SkippedKind" and is_harmless(obj) and not kind_meant(obj["kind"]):
            skipped[obj["kind"]] += 1
        else:
            warnings.append(": ".join(filter(None, (describe(obj), finding.field, finding.message))))
    if skipped:  # every chart has some
        kinds = (f"{kind} ({count:,})" if count > 1 else kind for kind, count in skipped.items())
        warnings.append(f"Skipped, as they make no pods: {listed(kinds, 12)}.")
    return warnings


def located(error: InputError, index: int, obj: Obj) -> InvalidDraft:
    found = InvalidDraft(error.message, obj=error.obj or describe(obj), field=error.field)
    found.index = index
    return found
