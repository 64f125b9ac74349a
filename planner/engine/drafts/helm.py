"""Helm hooks. `helm template` prints them all, but Helm runs each only in its own phase."""

from typing import Literal

from planner.kube.kinds import Obj, annotations_of

Phase = Literal["before", "with", "after", "never"]
_HOOK = "helm.sh/hook"


def is_hook(obj: Obj) -> bool:
    return _HOOK in annotations_of(obj)


def phase_of(obj: Obj, upgrading: bool) -> Phase:
    """When the object is created, as against the release's own."""
    if not is_hook(obj):
        return "with"
    events = {event.strip() for event in annotations_of(obj)[_HOOK].split(",")}
    action = "upgrade" if upgrading else "install"
    if f"pre-{action}" in events:
        return "before"
    return "after" if f"post-{action}" in events else "never"


def weight_of(hook: Obj) -> int:
    written = annotations_of(hook).get("helm.sh/hook-weight", "")
    return int(written) if written.removeprefix("-").isdecimal() else 0
