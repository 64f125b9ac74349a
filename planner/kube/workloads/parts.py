"""What the records of workloads share."""

from planner.kube.errors import InputError
from planner.kube.meta import Obj, name_of

REPLICAS = ("spec", "replicas")
SUSPEND = ("spec", "suspend")


def name_and_spec(workload: Obj) -> tuple[str, Obj]:
    return name_of(workload), workload.get("spec") or {}


def number(holder: Obj | None, field: str, default: int = 1) -> int:
    value = (holder or {}).get(field)
    if value is not None and (type(value) is not int or value < 0):
        raise InputError(f"{value!r:.40} is not a whole number of 0 or more", field=field)
    return default if value is None else value
