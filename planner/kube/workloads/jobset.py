"""JobSet."""

from collections.abc import Iterator

from planner.kube.fields import BRIEF_CONDITIONS
from planner.kube.meta import Obj, dig
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads.batch import JOB_TEMPLATE, job_pods
from planner.kube.workloads.parts import SUSPEND, name_and_spec, number

_FIELDS = {
    "spec": {"suspend": bool, "replicatedJobs": [{"name": str, "replicas": int, "template": JOB_TEMPLATE}]},
    "status": {"conditions": BRIEF_CONDITIONS},
}


def _pod_sets(job_set: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = name_and_spec(job_set)
    for job in spec.get("replicatedJobs") or ():
        for index in range(number(job, "replicas")):
            labels = {
                "jobset.sigs.k8s.io/jobset-name": name,
                "jobset.sigs.k8s.io/replicatedjob-name": job.get("name") or "",
                "jobset.sigs.k8s.io/job-index": str(index),
            }
            found = job_pods(f"{name}-{job.get('name')}-{index}", dig(job, "template", "spec") or {})
            yield found._replace(labels=found.labels | labels, name=job.get("name") or "")


KINDS = [
    Kind(
        "JobSet", "jobset.x-k8s.io", "jobsets", True, _FIELDS, workload=Workload(_pod_sets, gang=True, suspend=SUSPEND)
    )
]
