"""A draft's one pod, workload or claim: finding it, and asking for several of it."""

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, kind_key, name_of, namespace_of, with_field
from planner.kube.workloads import pod_sets, workload_record
from planner.kube.workloads.described import with_descriptions
from planner.kube.written import claim_template

MOST_WRITTEN_COPIES = 500
_CLAIMS = ("ResourceClaim", "ResourceClaimTemplate")


def subjects_of(draft: list[Obj]) -> list[Obj]:
    """Its pods and workloads, or with none of those its claims."""
    described = zip(draft, with_descriptions(draft), strict=True)
    runnable = [obj for obj, marked in described if obj["kind"] == "Pod" or workload_record(marked)]
    return runnable or [obj for obj in draft if obj["kind"] in _CLAIMS]


def subject_of(draft: list[Obj]) -> Obj:
    found = subjects_of(draft)
    if len(found) != 1:
        raise InputError(f"this needs one pod, workload or claim, and the draft has {len(found) or 'none'}")
    if found[0]["kind"] == "DaemonSet":
        raise InputError("a DaemonSet runs once on each node, so it has no copies", obj=describe(found[0]))
    return found[0]


def renamed(obj: Obj, name: str) -> Obj:
    return obj | {"metadata": obj["metadata"] | {"name": name}}


def is_sized(obj: Obj) -> bool:
    """Whether a copy of it is one more of its own pods, and not another object."""
    record = workload_record(obj)
    return bool(record and record.scale and not record.gang)


def resized(workload: Obj, pods: int) -> Obj:
    if kind_key(workload) == "Job":
        workload = with_field(workload, ("spec", "completions"), pods)
    record = workload_record(workload)
    return with_field(workload, record.scale, pods) if record else workload


def template_of(claim: Obj, name: str) -> Obj:
    return claim_template(claim["apiVersion"], name, namespace_of(claim), claim["spec"])


def using_template(use: Obj, template: str) -> Obj:
    reference = {"resourceClaimTemplateName": template}
    return {"name": use.get("name"), **({"source": reference} if "source" in use else reference)}  # 1.30 nests it


def multiplied(draft: list[Obj], copies: int) -> list[Obj]:
    """A valid draft, with its subject this many times. As when they are counted, each copy has its own claims."""
    if copies == 1:
        return draft
    subject = subject_of(draft)
    others = [obj for obj in draft if obj is not subject]
    kind = subject["kind"]
    shared = [obj for obj in others if obj["kind"] in ("ResourceClaim", "PersistentVolumeClaim")]
    if kind == "Pod" and all(obj["kind"] == "ResourceClaim" for obj in shared):
        return _as_job(subject, others, copies)
    if shared:
        message = f"its copies would share {describe(shared[0])}; use a template, or write the replicas in the draft"
        raise InputError(message, obj=describe(subject))
    if is_sized(subject) and not dig(subject, "spec", "workloadRef"):
        return [*others, resized(subject, pod_sets(subject)[0].replicas * copies)]
    if copies > MOST_WRITTEN_COPIES:
        raise InputError(f"the limit is {MOST_WRITTEN_COPIES} copies of a {kind}", obj=describe(subject))
    if kind == "ResourceClaimTemplate":
        subject = subject | {"kind": "ResourceClaim", "spec": dig(subject, "spec", "spec")}
    return [*others, *(renamed(subject, f"{name_of(subject)}-{number}") for number in range(1, copies + 1))]


def _as_job(pod: Obj, others: list[Obj], copies: int) -> list[Obj]:
    """The drafted claims that the pod names become templates."""
    spec = pod["spec"] | {"restartPolicy": "Never"}
    namespace = namespace_of(pod)
    claims = {name_of(obj): obj for obj in others if obj["kind"] == "ResourceClaim" and namespace_of(obj) == namespace}
    uses = []
    for use in spec.get("resourceClaims") or ():
        if claim := claims.get((use.get("source") or use).get("resourceClaimName")):
            others = [template_of(claim, name_of(claim)) if obj is claim else obj for obj in others]
        uses.append(using_template(use, name_of(claim)) if claim else use)
    marks = {field: pod["metadata"][field] for field in ("labels", "annotations") if pod["metadata"].get(field)}
    template = ({"metadata": marks} if marks else {}) | {"spec": spec | ({"resourceClaims": uses} if uses else {})}
    metadata = {"name": name_of(pod)[:63].rstrip("-."), "namespace": namespace}
    body = {"parallelism": copies, "completions": copies, "template": template}
    return [*others, {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": body}]
