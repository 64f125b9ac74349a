"""JobSet."""

from collections.abc import Iterator, Mapping

from planner.kube.fields import ANY, numbers, text
from planner.kube.meta import Obj, annotations_of, dig, name_of, with_field
from planner.kube.pod_fields import CONTAINER, POD_SPEC, TEMPLATE, VOLUME_CLAIM
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.templates import same_template
from planner.kube.workloads import parts
from planner.kube.workloads.batch import COMPLETION_INDEX, JOB_SPEC, JOB_TEMPLATE, job_pods

_LABEL, _ALPHA = "jobset.sigs.k8s.io", "alpha.jobset.sigs.k8s.io"
EXCLUSIVE = parts.Exclusive(f"{_ALPHA}/exclusive-topology", f"{_LABEL}/job-key", all_namespaces=True)
# A Job gets the set's claims only if it mounts them.
_MOUNTING = [CONTAINER | {"volumeMounts": [text("name mountPath") | {"bindMountOptions": ANY}]}]
POD_TEMPLATE = TEMPLATE | {"spec": POD_SPEC | {"containers": _MOUNTING, "initContainers": _MOUNTING}}
_JOB = text("name groupName") | {
    "replicas": int,
    "dependsOn": [text("name status")],
    "template": JOB_TEMPLATE | {"spec": JOB_SPEC | {"template": POD_TEMPLATE}},
}
_FAILURE_RULE = {"action": str, "onJobFailureReasons": [str], "targetReplicatedJobs": [str]}
JOB_SET_SPEC = {
    "suspend": bool,
    "managedBy": str,
    "replicatedJobs": [_JOB],
    "failurePolicy": {"maxRestarts": int, "rules": [_FAILURE_RULE]},
    "volumeClaimPolicies": [{"templates": [VOLUME_CLAIM]}],
}
JOB_COUNTS = [{"name": str} | numbers("succeeded")]
_STATUS = parts.STATUS | numbers("restarts restartsCountTowardsMax") | {"replicatedJobsStatus": JOB_COUNTS}


def job_set_pods(job_set: Obj, objects: Lookup | None = None) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(job_set)
    counts = dig(job_set, "status", "replicatedJobsStatus") or ()
    succeeded = {each.get("name"): each.get("succeeded") or 0 for each in counts}
    jobs = {job.get("name") or "": job for job in spec.get("replicatedJobs") or ()}
    done = {title for title, job in jobs.items() if succeeded.get(title, -1) >= parts.number(job, "replicas")}
    awaited: dict[str, set[str]] = {}
    for title, job in jobs.items():
        needs = job.get("dependsOn") or ()
        awaited[title] = {
            need.get("name") for need in needs if need.get("status") == "Complete"
        } & awaited.keys() - done
        awaited[title].update(*(awaited.get(need.get("name"), ()) for need in needs))
        after = tuple(sorted(awaited[title]))
        for index in range(parts.number(job, "replicas")):
            found = job_pods(f"{name}-{title}-{index}", dig(job, "template", "spec") or {})
            labels = {"jobset-name": name, "replicatedjob-name": title, "job-index": str(index)}
            is_indexed = dig(job, "template", "spec", "completionMode") != "NonIndexed"
            yield found._replace(
                name=title,
                template=_template(job_set, job, found),
                replicas=0 if title in done else found.replicas,
                labels=found.labels | {f"{_LABEL}/{key}": value for key, value in labels.items()},
                index_labels=(COMPLETION_INDEX,) if is_indexed else (),
                part="-".join(("after", *after)) if after else "",
                after=after,
            )


def _template(job_set: Obj, job: Obj, pods: PodSet) -> Obj:
    namespace = parts.namespace(job_set)
    labels = {"job-key": parts.key_of(namespace, pods.prefix), "group-name": job.get("groupName") or "default"}
    template = parts.labelled(pods.template, {f"{_LABEL}/{key}": value for key, value in labels.items()})
    template = with_field(template, ("spec", "restartPolicy"), dig(template, "spec", "restartPolicy") or "OnFailure")
    containers = (*(template["spec"].get("containers") or ()), *(template["spec"].get("initContainers") or ()))
    mounted = {mount.get("name") for each in containers for mount in each.get("volumeMounts") or ()}
    names = [name_of(claim) for claim in _claim_templates(job_set) if name_of(claim) in mounted]
    template = parts.appended(
        template, ("volumes",), *(parts.claim_volume(n, f"{n}-{name_of(job_set)}") for n in names)
    )

    annotations = annotations_of(job_set) | annotations_of(job.get("template") or {})
    topology = annotations.get(EXCLUSIVE.annotation)
    if topology and f"{_ALPHA}/node-selector" in annotations:  # someone has labelled a domain's nodes for each Job
        template = with_field(
            template, ("spec", "nodeSelector", f"{_ALPHA}/namespaced-job"), f"{namespace}_{pods.prefix}"
        )
        toleration = {"key": f"{_ALPHA}/no-schedule", "operator": "Exists", "effect": "NoSchedule"}
        return parts.appended(template, ("tolerations",), toleration)
    return parts.exclusive(template, topology, EXCLUSIVE.label, all_namespaces=EXCLUSIVE.all_namespaces)


def restart_after(job_set: Obj, labels: Mapping[str, str], reason: str) -> str | None:
    """How it starts again when the Job of a pod with these labels fails for this reason. None if it fails."""
    policy = dig(job_set, "spec", "failurePolicy") or {}
    job = labels.get(f"{_LABEL}/replicatedjob-name")
    actions = (
        rule.get("action") or "RestartJobSet"
        for rule in policy.get("rules") or ()
        if reason in (rule.get("onJobFailureReasons") or [reason])
        and job in (rule.get("targetReplicatedJobs") or [job])
    )
    action = next(actions, "RestartJobSet")
    has_restarts = action.endswith("IgnoreMaxRestarts") or _restarts_spent(job_set) < (policy.get("maxRestarts") or 0)
    return action if has_restarts and action != "FailJobSet" else None


def restarted(job_set: Obj, action: str) -> Obj:
    if action.endswith("IgnoreMaxRestarts"):
        return job_set
    return with_field(job_set, ("status", "restartsCountTowardsMax"), _restarts_spent(job_set) + 1)


def _restarts_spent(job_set: Obj) -> int:
    counted = dig(job_set, "status", "restartsCountTowardsMax")
    if not counted and not dig(job_set, "spec", "failurePolicy", "rules"):
        counted = dig(job_set, "status", "restarts")
    return counted or 0


def _claim_templates(job_set: Obj) -> list[Obj]:
    policies = dig(job_set, "spec", "volumeClaimPolicies") or ()
    return [claim for policy in policies for claim in policy.get("templates") or ()]


def job_set_claims(job_set: Obj, objects: Lookup) -> Iterator[Obj]:
    for claim in _claim_templates(job_set):
        yield parts.volume_claim(job_set, f"{name_of(claim)}-{name_of(job_set)}", claim.get("spec") or {})


def _immutable(old: Obj, new: Obj) -> Iterator[str]:
    """The Jobs are compared by their pods, since the webhook has filled in the stored ones. They may grow or shrink."""
    if dig(old, "spec", "suspend") or dig(new, "spec", "suspend"):
        return
    before, after = ({pods.prefix: pods.template for pods in job_set_pods(each)} for each in (old, new))
    if before.keys() != after.keys() or any(same_template(before[key], after[key]) is False for key in before):
        yield "spec.replicatedJobs"


KINDS = [
    Kind(
        "JobSet",
        "jobset.x-k8s.io",
        "jobsets",
        True,
        {"spec": JOB_SET_SPEC, "status": _STATUS},
        workload=Workload(job_set_pods, gang=True, suspend=parts.SUSPEND),
        immutable=_immutable,
        makes=job_set_claims,
    )
]
