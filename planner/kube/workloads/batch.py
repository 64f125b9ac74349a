"""Jobs and CronJobs."""

from collections.abc import Iterator

from planner.kube.fields import ANY, BRIEF_CONDITIONS, MAP, METADATA, SELECTOR, TIME, flags, numbers, text, whole
from planner.kube.meta import Obj, dig, name_of
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads.parts import SUSPEND, name_and_spec, number

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
JOB_SPEC = {
    **numbers("parallelism completions backoffLimit backoffLimitPerIndex maxFailedIndexes activeDeadlineSeconds"),
    **text("completionMode podReplacementPolicy managedBy"),
    **flags("suspend manualSelector"),
    **dict.fromkeys(("podFailurePolicy", "successPolicy"), ANY),
    "scheduling": whole({"schedulingPolicy": {"gang": numbers("minCount"), "basic": {}}, "resourceClaims": [MAP]}),
    "selector": SELECTOR,
    "template": TEMPLATE,
}
JOB_TEMPLATE = {"metadata": METADATA, "spec": JOB_SPEC}
_JOB_STATUS = {
    **numbers("active succeeded failed ready terminating"),
    **text("completedIndexes failedIndexes"),
    **dict.fromkeys(("startTime", "completionTime"), TIME),
    "conditions": BRIEF_CONDITIONS,
}
_FIXED = ("selector", "completionMode", "podFailurePolicy", "successPolicy", "backoffLimitPerIndex", "managedBy")
_CRON_JOB = {"spec": text("schedule concurrencyPolicy") | {"suspend": bool, "jobTemplate": JOB_TEMPLATE}}


def job_pods(name: str, spec: Obj) -> PodSet:
    at_once = number(spec, "parallelism")
    labels = {"job-name": name, "batch.kubernetes.io/job-name": name}
    pods = PodSet(name, spec.get("template") or {}, min(at_once, number(spec, "completions", at_once)), labels)
    return pods._replace(index_labels=(COMPLETION_INDEX,)) if spec.get("completionMode") == "Indexed" else pods


def _job(job: Obj, objects: Lookup) -> Iterator[PodSet]:
    yield job_pods(*name_and_spec(job))


def _cron_job(cron_job: Obj, objects: Lookup) -> Iterator[PodSet]:
    yield job_pods(name_of(cron_job), dig(cron_job, "spec", "jobTemplate", "spec") or {})


def _immutable(old: Obj, new: Obj) -> Iterator[str]:
    before, after = old.get("spec") or {}, new.get("spec") or {}
    yield from (f"spec.{field}" for field in _FIXED)
    # An Indexed Job may grow or shrink, if its two counts move together.
    if before.get("completionMode") != "Indexed" or after.get("completions") != after.get("parallelism"):
        yield "spec.completions"
    if not before.get("suspend") or dig(old, "status", "active"):
        yield "spec.template"


KINDS = [
    Kind(
        "Job",
        "batch",
        "jobs",
        True,
        {"spec": JOB_SPEC, "status": _JOB_STATUS},
        workload=Workload(_job, scale=("spec", "parallelism"), suspend=SUSPEND),
        immutable=_immutable,
    ),
    Kind("CronJob", "batch", "cronjobs", True, _CRON_JOB, workload=Workload(_cron_job, suspend=SUSPEND)),
]
