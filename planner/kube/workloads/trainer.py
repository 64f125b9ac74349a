"""Kubeflow Trainer: a TrainJob is its runtime's JobSet, with its own size, resources and patches."""

from collections.abc import Iterator

from planner.kube.fields import LABELS, METADATA, RESOURCES, text
from planner.kube.meta import Obj, dig, labels_of, name_of, with_field
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads import parts
from planner.kube.workloads.jobset import JOB_COUNTS, JOB_SET_SPEC, POD_TEMPLATE, job_set_claims, job_set_pods

_GROUP = "trainer.kubeflow.org"
_STEP = f"{_GROUP}/trainjob-ancestor-step"
_NODE = "node"  # the Job that trains, and its container
_PODS = ("template", "spec", "template")
_RUNTIME = {
    "spec": {
        "mlPolicy": {"numNodes": int, "mpi": {"runLauncherAsNode": bool}},
        "template": {"metadata": METADATA, "spec": JOB_SET_SPEC},
    }
}
_PATCHED = ("nodeSelector", "affinity", "tolerations", "schedulingGates", "volumes", "containers", "initContainers")
_POD_PATCH = {field: POD_TEMPLATE["spec"][field] for field in _PATCHED}
_PATCH = {"metadata": METADATA, "spec": _POD_PATCH}
_TARGETS = {"targetJobs": [text("name")]}
_PATCHED_JOB = {"name": str, "template": {"metadata": METADATA, "spec": {"template": _PATCH}}}
_JOB = {
    "spec": {
        "suspend": bool,
        "managedBy": str,
        "runtimeRef": text("apiGroup kind name"),
        "trainer": {"image": str, "numNodes": int, "resourcesPerNode": RESOURCES},
        "labels": LABELS,
        "annotations": METADATA["annotations"],
        # One thing, as releases 2.0, 2.1 and 2.2 spell it.
        "podSpecOverrides": [_TARGETS | _POD_PATCH],
        "podTemplateOverrides": [_TARGETS | _PATCH],
        "runtimePatches": [
            {"trainingRuntimeSpec": {"template": {"metadata": METADATA, "spec": {"replicatedJobs": [_PATCHED_JOB]}}}}
        ],
    },
    "status": parts.STATUS | {"jobsStatus": JOB_COUNTS},
}
# What every runtime has. With it, a job whose runtime is missing can still be shown not to fit.
_LEAST_JOB = {
    "metadata": {"labels": {_STEP: "trainer"}},
    "spec": {"template": {"spec": {"containers": [{"name": _NODE}]}}},
}
_LEAST_RUNTIME = {
    "spec": {"mlPolicy": {}, "template": {"spec": {"replicatedJobs": [{"name": _NODE, "template": _LEAST_JOB}]}}}
}


def _runtime(job: Obj, objects: Lookup) -> tuple[Obj | None, str]:
    kind = dig(job, "spec", "runtimeRef", "kind") or "ClusterTrainingRuntime"
    name = dig(job, "spec", "runtimeRef", "name") or ""
    return objects.get(kind, name, parts.namespace(job) if kind == "TrainingRuntime" else ""), f"{kind} {name}"


def _job_set(job: Obj, runtime: Obj) -> Obj:
    spec = job.get("spec") or {}
    written = dig(runtime, "spec", "template") or {}
    patches = [dig(patch, "trainingRuntimeSpec", "template") or {} for patch in spec.get("runtimePatches") or ()]
    metadata = parts.overlaid(written.get("metadata") or {}, {"annotations": spec.get("annotations")})
    for patch in patches:
        metadata = parts.overlaid(metadata, patch.get("metadata"))
    jobs = [
        _sized(_patched(each, spec, patches), spec.get("trainer") or {}, dig(runtime, "spec", "mlPolicy"))
        for each in dig(written, "spec", "replicatedJobs") or ()
    ]
    return {
        "metadata": metadata | {"name": name_of(job), "namespace": parts.namespace(job)},
        "spec": (written.get("spec") or {}) | {"replicatedJobs": jobs},
        "status": {"replicatedJobsStatus": dig(job, "status", "jobsStatus")},
    }


def _patched(job: Obj, spec: Obj, patches: list[Obj]) -> Obj:
    for field in ("podSpecOverrides", "podTemplateOverrides"):
        for override in spec.get(field) or ():
            if any(target.get("name") == job.get("name") for target in override.get("targetJobs") or ()):
                patch = {key: value for key, value in override.items() if key != "targetJobs"}
                if field == "podSpecOverrides":
                    patch = {"spec": patch}
                job = parts.overlaid(job, with_field({}, _PODS, patch))
    for patch in patches:
        for other in dig(patch, "spec", "replicatedJobs") or ():
            if other.get("name") == job.get("name"):
                job = parts.overlaid(job, other)
    return job


def _sized(job: Obj, trainer: Obj, policy: Obj | None) -> Obj:
    is_trainer = labels_of(job.get("template") or {}).get(_STEP) == "trainer"
    mpi = dig(policy, "mpi")
    count = None
    launcher_trains = bool(dig(mpi, "runLauncherAsNode"))
    if mpi is not None and job.get("name") == _NODE and trainer.get("numNodes") is not None:
        count = max(parts.number(trainer, "numNodes") - 1, 1) if launcher_trains else parts.number(trainer, "numNodes")
    elif is_trainer:
        count = parts.number(None if mpi is not None else trainer, "numNodes", parts.number(policy, "numNodes"))
    if count is not None:
        job = parts.overlaid(job, {"replicas": 1, "template": {"spec": {"parallelism": count, "completions": count}}})
    if is_trainer or (launcher_trains and job.get("name") == _NODE):
        own = {"resources": trainer.get("resourcesPerNode"), "image": trainer.get("image") if is_trainer else None}
        containers = dig(job, *_PODS, "spec", "containers") or ()
        changed = [parts.overlaid(each, own) if each.get("name") == _NODE else each for each in containers]
        job = with_field(job, (*_PODS, "spec", "containers"), changed)
    return job


def _pod_sets(job: Obj, objects: Lookup) -> Iterator[PodSet]:
    runtime, title = _runtime(job, objects)
    doubt = "" if runtime else f"its {title} is in neither the snapshot nor the draft"
    return (pods._replace(doubt=doubt) for pods in job_set_pods(_job_set(job, runtime or _LEAST_RUNTIME)))


def _claims(job: Obj, objects: Lookup) -> Iterator[Obj]:
    return job_set_claims(_job_set(job, _runtime(job, objects)[0] or _LEAST_RUNTIME), objects)


_WORKLOAD = Workload(_pod_sets, gang=True, suspend=parts.SUSPEND, rolls=False)
KINDS = [
    Kind("TrainJob", _GROUP, "trainjobs", True, _JOB, workload=_WORKLOAD, makes=_claims),
    Kind("TrainingRuntime", _GROUP, "trainingruntimes", True, _RUNTIME),
    Kind("ClusterTrainingRuntime", _GROUP, "clustertrainingruntimes", False, _RUNTIME),
]
