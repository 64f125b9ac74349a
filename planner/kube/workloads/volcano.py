"""Volcano's Job. Its pods are bound for Volcano's scheduler unless it names another."""

from collections.abc import Iterator

from planner.kube.fields import numbers, text
from planner.kube.meta import Obj, name_of
from planner.kube.pod_fields import TEMPLATE, VOLUME_CLAIM_SPEC
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads import parts

_SPEC = text("schedulerName priorityClassName queue") | {
    "minAvailable": int,
    "tasks": [numbers("replicas minAvailable") | {"name": str, "template": TEMPLATE}],
    "volumes": [{"volumeClaimName": str, "volumeClaim": VOLUME_CLAIM_SPEC}],
}


def _volumes(job: Obj) -> dict[str, Obj]:
    volumes = enumerate(parts.name_and_spec(job)[1].get("volumes") or ())
    return {each.get("volumeClaimName") or f"{name_of(job)}-pvc-{index}": each for index, each in volumes}


def _pod_sets(job: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(job)
    defaults = {"schedulerName": "volcano"} | {
        field: spec[field] for field in ("schedulerName", "priorityClassName") if spec.get(field)
    }
    volumes = [parts.claim_volume(f"job-volume-{index}", claim) for index, claim in enumerate(_volumes(job))]
    needed = parts.number(spec, "minAvailable", 0) or None
    for index, task in enumerate(spec.get("tasks") or ()):
        title = task.get("name") or f"default{index}"
        count = parts.number(task, "replicas", 0)
        least = parts.number(task, "minAvailable", count if needed is None else min(count, needed))
        needed = None if needed is None else max(needed - least, 0)
        template = parts.appended(parts.overlaid({"spec": defaults}, task.get("template")), ("volumes",), *volumes)
        yield PodSet(
            f"{name}-{title}",
            parts.labelled(template, {"volcano.sh/queue-name": spec.get("queue") or "default"}),
            count,
            {"volcano.sh/job-name": name, "volcano.sh/task-spec": title},
            name=title,
            index_labels=("volcano.sh/task-index",),
            minimum=least if least < count else None,
        )


def _claims(job: Obj, objects: Lookup) -> Iterator[Obj]:
    return (
        parts.volume_claim(job, name, each["volumeClaim"])
        for name, each in _volumes(job).items()
        if "volumeClaim" in each
    )


_WORKLOAD = Workload(_pod_sets, gang=True, completes=True, rolls=False)
KINDS = [
    Kind("Job", "batch.volcano.sh", "jobs", True, {"spec": _SPEC}, namesake=True, workload=_WORKLOAD, makes=_claims)
]
