"""A snapshot's own workloads and pods: finding one by name, and drafting one more like it."""

import re
from typing import Any

from planner.inventory import selectors as inventory
from planner.inventory.models import NodeRow, Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, annotations_of, dig, kind_key, name_of, namespace_of
from planner.kube.pods import Pod
from planner.kube.templates import JOB_LABELS
from planner.kube.workloads import WORKLOAD_KINDS
from planner.scenarios.plans.drafts import is_sized, renamed, resized, subject_of, template_of, using_template
from planner.scenarios.plans.nodes import kept

EXTRA = "-extra"  # a copy under the same name would replace its original
# These are nearly always another workload's, and there are many. One can still be named.
_OWNED = {"ReplicaSet", "VirtualMachineInstance", "Configuration.serving.knative.dev"}
_LISTED_KINDS = sorted(WORKLOAD_KINDS - _OWNED - {"DaemonSet"})
_NAMED = re.compile(r"([\w.]+)\s+(?:([^\s/]+)/)?([^\s/]+)(?:\s+on\s+(\S+))?")
_ABOUT_OTHER_PODS = ("podAffinity", "podAntiAffinity", "topologySpreadConstraints")


def search(snapshot: Snapshot, text: str, most: int = 20) -> list[tuple[str, str]]:
    """Names that `find` takes, each with a remark. A node's name gives that node's pods."""
    pending = snapshot.typed_summary.pending
    found = [(f"Pod {each.namespace}/{each.name}", f"pending: {each.count:,} like it") for each in pending]
    if text and snapshot.nodes.filter(name=text).exists():
        running = inventory.node_objects(snapshot, text).pods.values()
        found += [(f"Pod {pod.full_name} on {text}", "running") for pod in running if pod.node == text]
    found += [(name, "") for name in _controllers(snapshot)]
    words = text.lower().split()[:5]
    return [(name, remark) for name, remark in found if all(word in name.lower() for word in words)][:most]


@kept
def _controllers(snapshot: Snapshot) -> list[str]:
    objects = inventory.cluster_objects(snapshot, _LISTED_KINDS)
    return sorted(f"{kind} {namespace_of(obj)}/{name_of(obj)}" for kind in _LISTED_KINDS for obj in objects.of(kind))


def find(snapshot: Snapshot, text: str) -> Obj:
    """The object that "Deployment shop/web", "Pod shop/web-0" or "Pod shop/web-0 on node-1" names."""
    named = _NAMED.fullmatch(text.strip())
    kind = named and next((each for each in (*WORKLOAD_KINDS, "Pod") if each.lower() == named[1].lower()), None)
    if not named or not kind:
        raise InputError('write a kind and a name, such as "Deployment shop/web"')
    namespace = named[2] or "default"
    name, node = named.group(3, 4)
    try:
        if node and kind == "Pod":
            found = inventory.node_objects(snapshot, node).get(kind, name, namespace)
        else:
            found = inventory.find_object(snapshot, kind, name, namespace)
    except NodeRow.DoesNotExist:
        raise InputError(f"the snapshot has no node {node}") from None
    if found is None:
        advice = '; for a running pod, add "on NODE"' if kind == "Pod" and not node else ""
        raise InputError(f"the snapshot has no {kind} {namespace}/{name}{advice}")
    return found


def one_more(snapshot: Snapshot, text: str, *, apart: bool = False) -> list[Obj]:
    """One more pod of a workload, or a second training job. With `apart`, without its rules about other pods."""
    found = find(snapshot, text)
    kind = kind_key(found)
    if kind == "DaemonSet":
        raise InputError("a DaemonSet runs once on each node, so it has no copies")
    metadata: Obj = {
        "name": _extra(_family(found) if kind == "Pod" else name_of(found)),
        "namespace": namespace_of(found),
    }
    copy = {
        "apiVersion": found["apiVersion"],
        "kind": found["kind"],
        "metadata": metadata,
        "spec": found.get("spec") or {},
    }
    templates: list[Obj] = []
    if kind == "Pod":
        copy, templates = _pod(snapshot, found, copy)
    elif kind in ("Job", "CronJob"):
        template = dig(copy["spec"], "template") or dig(copy["spec"], "jobTemplate", "spec", "template") or {}
        copy = resized(copy | {"kind": "Job", "spec": {"template": _without_job_labels(template)}}, 1)
    elif is_sized(found):
        copy = resized(copy, 1)
    elif marks := {key: value for key, value in annotations_of(found).items() if not key.startswith("stowplan/")}:
        metadata["annotations"] = marks  # such as its exclusive topology
    return [*templates, _without_other_pods(copy) if apart else copy]


def beside_running(snapshot: Snapshot, draft: list[Obj]) -> list[Obj]:
    """The draft itself, unless its subject would replace a workload of the snapshot: then with another name."""
    subject = subject_of(draft)
    kinds = ("Pod", "Job") if subject["kind"] == "Pod" else (kind_key(subject),)  # several of a pod become a Job
    name = name_of(subject)
    namespace = namespace_of(subject)
    if not any(inventory.find_object(snapshot, kind, name, namespace) for kind in kinds):
        return draft
    return [renamed(obj, _extra(name)) if obj is subject else obj for obj in draft]


def _extra(name: str) -> str:
    return name[:40].rstrip("-.") + EXTRA


def _family(obj: Obj) -> str:
    """The name of a pod's controller, without a ReplicaSet's hash."""
    pod = Pod.from_object(obj)
    return pod.owner.name.removesuffix(f"-{pod.labels.get('pod-template-hash')}") if pod.owner else pod.name


def _without_job_labels(template: Obj) -> Obj:
    metadata = template.get("metadata") or {}
    labels = {key: value for key, value in (metadata.get("labels") or {}).items() if key not in JOB_LABELS}
    return template | {"metadata": metadata | {"labels": labels}}


def _pod(snapshot: Snapshot, found: Obj, copy: Obj) -> tuple[Obj, list[Obj]]:
    """A claim that is the pod's alone becomes a template; one that other pods share stays shared."""
    pod = Pod.from_object(found)
    if pod.owner and pod.owner.kind == "DaemonSet":
        raise InputError("a DaemonSet runs once on each node, so its pod has no copies")
    spec = {field: value for field, value in copy["spec"].items() if field not in ("nodeName", "hostname")}
    uses, templates = [], []
    for written, use in zip(spec.get("resourceClaims") or (), pod.claims, strict=True):
        claim = use.claim and inventory.find_object(snapshot, "ResourceClaim", use.claim, pod.namespace)
        known = use.template and inventory.find_object(snapshot, "ResourceClaimTemplate", use.template, pod.namespace)
        users = {user.get("name") for user in dig(claim, "status", "reservedFor") or ()}
        if claim and not known and users <= {pod.name}:
            templates.append(template_of(claim, f"{name_of(copy)}-{use.name}"))
            written = using_template(written, name_of(templates[-1]))
        uses.append(written)
    marks = {field: found["metadata"][field] for field in ("labels", "annotations") if field in found["metadata"]}
    if uses:
        spec["resourceClaims"] = uses
    return _without_job_labels(copy | {"metadata": copy["metadata"] | marks, "spec": spec}), templates


def _without_other_pods(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_other_pods(item) for key, item in value.items() if key not in _ABOUT_OTHER_PODS}
    return [_without_other_pods(item) for item in value] if isinstance(value, list) else value
