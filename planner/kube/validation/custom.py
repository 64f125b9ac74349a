"""Other projects' workloads, checked by their records: types, counts, names, and the pod templates that they embed."""

from functools import lru_cache
from typing import Any

from planner.kube import structure
from planner.kube.errors import InputError
from planner.kube.fields import DIGESTED, METADATA, OTHERS, MapOf, paths_to
from planner.kube.kinds import Kind, Obj
from planner.kube.pod_fields import POD_SPEC, VOLUME_CLAIM
from planner.kube.record import Undetermined
from planner.kube.scrub import scrub
from planner.kube.validation.pods import check_pod_spec, check_volume_claim
from planner.kube.validation.report import INVALID, Field
from planner.kube.validation.schemas import OPEN, Schema, schema
from planner.kube.validation.workloads import check_job_spec, check_template
from planner.kube.workloads import pod_sets
from planner.kube.workloads.batch import JOB_SPEC

_LEAVES = {str: "string", int: "int32", bool: "bool"}


def _built_in(shape: Any) -> str:
    """The type of Kubernetes' own that this part of a record stands for, if any."""
    if not isinstance(shape, dict):
        return ""
    if DIGESTED in shape and shape.get("spec", {}).keys() == POD_SPEC.keys():
        return "PodTemplate"
    known = (("JobSpec", JOB_SPEC), ("Meta", METADATA), ("PodSpec", POD_SPEC))
    name = next((name for name, fields in known if shape.keys() == fields.keys()), "")
    return "PersistentVolumeClaim" if shape is VOLUME_CLAIM else name


@lru_cache(maxsize=256)
def schema_of(kind: Kind) -> Schema:
    """A record names only what we read, so its types allow further fields."""
    types = dict(schema(""))

    def type_of(shape: Any, name: str) -> str:
        if isinstance(shape, list | MapOf):
            item = type_of(shape[0] if isinstance(shape, list) else shape.shape, name)
            if item == "any":
                return item
            return f"[{item}]" if isinstance(shape, list) else f"{{{item}}}"
        if not isinstance(shape, dict):
            return _LEAVES[shape] if isinstance(shape, type) else "any"
        if DIGESTED in shape or OTHERS in shape or _built_in(shape):
            return _built_in(shape) or "any"
        types[name] = {field: type_of(part, f"{name}.{field}") for field, part in shape.items()} | {OPEN: "string"}
        return name

    types[kind.key] = types["Other"] | {"spec": type_of(kind.fields.get("spec", {}), "spec"), "status": "any"}
    return types


def check_custom(kind: Kind, obj: Obj, decoded: Field) -> None:
    _check(decoded["spec"], kind.fields.get("spec"))
    if decoded.report.errors:
        return
    try:
        pod_sets(scrub(structure.checked(obj)))
    except Undetermined:
        pass  # what it refers to may be in the snapshot
    except InputError as error:
        decoded.report.error(error.field, INVALID, error.message)


def _check(field: Field, shape: Any) -> None:
    if not field.is_set:
        return
    match _built_in(shape):
        case "PodTemplate":
            check_template(field)
        case "PodSpec":
            check_pod_spec(field)
        case "JobSpec":
            check_job_spec(field, needs_policy=False)
        case "PersistentVolumeClaim":
            check_volume_claim(field)
        case "" if shape is int:
            field.at_least(0)
        case "" if isinstance(field.value, list | dict):
            _check_parts(field, shape)


def _check_parts(field: Field, shape: Any) -> None:
    if isinstance(shape, dict):
        for name, part in shape.items():
            _check(field[name], part)
    elif isinstance(shape, MapOf):
        for _, entry in field.entries():
            _check(entry, shape.shape)
    elif isinstance(shape, list):
        # The name of a part that makes pods goes into theirs.
        if any(paths_to(DIGESTED, shape)):
            field.unique("name" if "name" in shape[0] else "groupName")
        for item in field:
            _check(item, shape[0])
