"""In-house kinds. A WorkloadKind says where such an object has its pod templates and their counts.

The description is copied into each object of the kind, so that whatever meets the object later can read it alone.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated

import msgspec

from planner.kube.errors import InputError
from planner.kube.fields import ANY, Shape
from planner.kube.meta import OWN_API, Obj, api_group, describe, dig, name_of, with_field
from planner.kube.pod_fields import POD_SPEC, TEMPLATE
from planner.kube.record import Kind, Lookup, Path, PodSet, Workload
from planner.kube.typed import convert
from planner.kube.workloads import parts

DESCRIPTION = "stowplan/workload-kind"
_Field = Annotated[str, msgspec.Meta(pattern=r"^\.?spec(\.[A-Za-z][-\w]*){0,9}$")]
_Name = Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9]([-a-z0-9]{0,30}[a-z0-9])?$")]


class _Pods(msgspec.Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    name: _Name = "main"
    template: _Field | None = None
    pod_spec: _Field | None = None
    count: _Field | None = None

    def __post_init__(self) -> None:
        if (self.template is None) == (self.pod_spec is None):
            raise ValueError("give either template or podSpec")


class _Description(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    group: Annotated[str, msgspec.Meta(pattern=r"^[-a-z0-9]+(\.[-a-z0-9]+)+$")]
    kind: str
    pods: list[_Pods]
    gang: bool = False

    def __post_init__(self) -> None:
        if len({each.name for each in self.pods}) < len(self.pods):
            raise ValueError("give each entry of pods a name of its own")


def is_description(obj: Obj) -> bool:
    return obj.get("kind") == "WorkloadKind" and obj.get("apiVersion") == OWN_API


def check_description(obj: Obj) -> None:
    _read(obj)


def _read(obj: Obj) -> _Description:
    return convert(obj.get("spec") or {}, _Description, obj=describe(obj), field="spec")


def with_descriptions(draft: list[Obj], stored: list[Obj] | None = None) -> list[Obj]:
    """The draft, with each object that it or the `stored` WorkloadKinds describe marked as such."""
    marks = {}
    for obj in (*(stored or ()), *filter(is_description, draft)):
        try:
            found = _read(obj)
        except InputError:
            continue  # validation reports it, with its place
        marks[found.group, found.kind] = msgspec.json.encode(found).decode()
    if not marks:
        return draft
    return [_marked(obj, marks.get((api_group(obj), str(obj.get("kind"))))) for obj in draft]


def _marked(obj: Obj, mark: str | None) -> Obj:
    is_sound = isinstance(obj.get("metadata"), dict) and isinstance(obj["metadata"].get("annotations"), dict | None)
    return with_field(obj, ("metadata", "annotations", DESCRIPTION), mark) if mark and is_sound else obj


def described_kind(obj: Obj, *, namesake: bool = False) -> Kind | None:
    mark = dig(obj, "metadata", "annotations", DESCRIPTION)
    kind = _kind(mark, namesake) if isinstance(mark, str) else None
    return kind if kind and (kind.group, kind.name) == (api_group(obj), obj.get("kind")) else None


@lru_cache(maxsize=256)
def _kind(mark: str, namesake: bool) -> Kind | None:
    try:
        found = msgspec.json.decode(mark, type=_Description)
    except msgspec.DecodeError:
        return None

    def pod_sets(obj: Obj, objects: Lookup) -> Iterator[PodSet]:
        return (_pod_set(obj, each, is_alone=len(found.pods) == 1) for each in found.pods)

    fields: Shape = {}
    for each in found.pods:
        fields = with_field(fields, _path(each.template or each.pod_spec), TEMPLATE if each.template else POD_SPEC)
    for path in (_path(each.count) for each in found.pods if each.count):
        if not all(isinstance(dig(fields, *path[:end]), dict | None) for end in range(len(path))):
            return None
        fields = with_field(fields, path, int)
    scale = _path(found.pods[0].count) if len(found.pods) == 1 and found.pods[0].count else ()
    workload = Workload(pod_sets, scale=scale, gang=found.gang) if found.pods else None
    return Kind(found.kind, found.group, "", True, fields, namesake=namesake, workload=workload)


def _path(field: str | None) -> Path:
    return tuple((field or "").lstrip(".").split("."))


def _pod_set(obj: Obj, pods: _Pods, is_alone: bool) -> PodSet:
    written = dig(obj, *_path(pods.template or pods.pod_spec))
    if not written:
        raise InputError(
            "is missing, and its WorkloadKind says that it holds pods",
            field=(pods.template or pods.pod_spec or "").lstrip("."),
        )
    *holder, field = _path(pods.count)
    count = parts.number(dig(obj, *holder), field) if pods.count else 1
    prefix = name_of(obj) if is_alone else f"{name_of(obj)}-{pods.name}"
    return PodSet(prefix, written if pods.template else {"spec": written}, count, name=pods.name)


KINDS = [Kind("WorkloadKind", "stowplan", "", False, {"spec": ANY})]
