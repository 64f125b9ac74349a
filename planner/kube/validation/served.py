"""Which releases serve which API versions, and what to say about an object of a kind that is not read."""

from planner.kube import versions
from planner.kube.kinds import DRA, KINDS, Obj, api_version, known_kind
from planner.kube.kinds.unread import is_harmless
from planner.kube.record import Kind
from planner.kube.validation.report import REQUIRED, Examination, Field, closest, show
from planner.kube.versions import NEWEST, Version

_STRUCTURED = {"v1alpha3": (31, 33), "v1beta1": (32, 37), "v1beta2": (33, 37), "v1": (34, 37)}
_NAMED = {"v1alpha2": (30, 30)}
# For each resource.k8s.io kind and version, the first and last minor release that serves it.
_SERVED = {
    **dict.fromkeys(("ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"), _NAMED | _STRUCTURED),
    **dict.fromkeys(("ResourceClass", "ResourceClassParameters", "ResourceClaimParameters"), _NAMED),
    "DeviceClass": _STRUCTURED,
    "DeviceTaintRule": {"v1alpha3": (33, 37), "v1beta2": (36, 37), "v1": (37, 37)},
}
_BUILT_IN = ("", "apps", "batch", "extensions", DRA)


def default_release(obj: Obj, others: Version = NEWEST) -> Version:
    """The newest release that prefers the object's API version, or `others` for an object outside DRA."""
    if _shows_release(obj):
        return versions.PREFERRING.get(api_version(obj), NEWEST)
    return NEWEST if obj.get("kind") == "DeviceTaintRule" else others


def shared_release(objects: list[Obj]) -> Version:
    """For the objects that do not show their release, such as the pods beside v1alpha2 claims."""
    return max((default_release(obj) for obj in objects if _shows_release(obj)), default=NEWEST)


def _shows_release(obj: Obj) -> bool:
    return str(obj.get("apiVersion")).startswith(f"{DRA}/") and obj.get("kind") != "DeviceTaintRule"


def accept_type(obj: Obj, report: Examination) -> bool:
    """Whether the object can be validated. Moves the report to the nearest release that serves it."""
    missing = [name for name in ("apiVersion", "kind") if not (isinstance(obj.get(name), str) and obj[name])]
    for name in missing:
        report.error(name, REQUIRED, "Required value: must be text")
    if missing:
        return False
    kind = known_kind(obj)
    api = Field(obj["apiVersion"], "apiVersion", report)
    if kind is None:
        _explain_skipped(obj, api)
    elif kind.group == DRA:
        served = _SERVED[kind.name]
        api.one_of(*(f"{DRA}/{name}" for name in served))
        if api_version(obj) in served:
            first, last = served[api_version(obj)]
            _move_to_serving_release(f"{kind.name} in {api.text}", first, last, report)
    elif kind.group in _BUILT_IN:
        api.one_of(f"{kind.group}/v1".lstrip("/"))
    return kind is not None and not report.errors


def _move_to_serving_release(subject: str, first: int, last: int, report: Examination) -> None:
    nearest = min(max(report.version, (1, first)), (1, last))
    if nearest != report.version:
        span = f"1.{first}" if first == last else f"1.{first} to 1.{last}"
        message = f"Kubernetes {versions.show(report.version)} does not serve {subject} ({span} only)"
        report.warn("apiVersion", "NotServed", f"{message}; it is checked as {versions.show(nearest)} would")
        report.version = nearest


def kind_meant(name: str) -> Kind | None:
    """The kind that is read, of which this may be a misspelling."""
    return KINDS.get(closest(name, KINDS, 0.85))


def _explain_skipped(obj: Obj, api: Field) -> None:
    name = obj["kind"]
    group = api.text.rpartition("/")[0]
    meant = kind_meant(name)
    if meant and group in _BUILT_IN and meant.name == name and meant.group in _BUILT_IN:
        api.invalid(f"{name} is in {f'{meant.group}/v1'.lstrip('/')}")
    elif meant and group in _BUILT_IN and meant.group == group:
        Field(name, "kind", api.report).invalid(f'there is no such kind; did you mean "{meant.name}"?')
    else:
        advice = f"; did you mean {meant.name} in {meant.group or 'v1'}?" if meant else ""
        effect = "so it is skipped" if is_harmless(obj) else "and it may make pods"
        message = f"Stowplan does not read {show(name)} in {show(api.text)}, {effect}{advice}"
        api.report.warn("kind", "SkippedKind", message)
