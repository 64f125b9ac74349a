"""KubeRay's clusters, and the jobs and services that make one."""

from collections.abc import Iterator, Mapping

from planner.kube.fields import LABELS, RESOURCES, flags, numbers, text
from planner.kube.meta import Obj, dig
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import AT_ONCE, SIDE_BY_SIDE, Kind, Lookup, Pace, PodSet, Workload
from planner.kube.workloads import parts

_GROUP = numbers("replicas minReplicas maxReplicas numOfHosts") | {
    "groupName": str,
    "suspend": bool,
    "template": TEMPLATE,
}
_CLUSTER = flags("suspend enableInTreeAutoscaling") | {
    "managedBy": str,
    "autoscalerOptions": {"resources": RESOURCES},
    "headGroupSpec": {"template": TEMPLATE},
    "workerGroupSpecs": [_GROUP],
}
_JOB = text("submissionMode managedBy") | {
    "suspend": bool,
    "shutdownAfterJobFinishes": bool,
    "rayClusterSpec": _CLUSTER,
    "clusterSelector": LABELS,
    "submitterPodTemplate": TEMPLATE,
}
_SERVICE = {"suspend": bool, "rayClusterConfig": _CLUSTER, "upgradeStrategy": text("type")}
# What the operator gives the containers that it adds.
_AUTOSCALER = {"cpu": "500m", "memory": "512Mi"}
_WAITER = {"cpu": "200m", "memory": "256Mi"}
_SUBMITTER = {"cpu": "500m", "memory": "200Mi"}, {"cpu": "1", "memory": "1Gi"}


def _image(cluster: Obj) -> str:
    containers = dig(cluster, "headGroupSpec", "template", "spec", "containers") or [{}]
    return containers[0].get("image") or "ray"


def _groups(name: str, cluster: Obj, *sidecars: Obj) -> Iterator[PodSet]:
    head = dig(cluster, "headGroupSpec", "template") or {}
    image = _image(cluster)
    if is_autoscaled := bool(cluster.get("enableInTreeAutoscaling")):
        autoscaler = parts.container("autoscaler", image, _AUTOSCALER, _AUTOSCALER)
        sidecars = (autoscaler | (cluster.get("autoscalerOptions") or {}), *sidecars)
    if dig(head, "spec", "containers"):
        head = parts.appended(head, ("containers",), *sidecars)
    head = parts.labelled(_node(name, head, "head"), {"ray.io/group": "headgroup"})
    yield PodSet(f"{name}-head", head, 1, {"ray.io/node-type": "head"}, name="head")
    for group in cluster.get("workerGroupSpecs") or ():
        wanted = max(parts.number(group, "replicas", 0), parts.number(group, "minReplicas", 0))
        count = min(wanted, parts.number(group, "maxReplicas", wanted)) * parts.number(group, "numOfHosts")
        title = group.get("groupName") or ""
        waiter = parts.container("wait-gcs-ready", image, _WAITER, _WAITER)
        yield PodSet(
            f"{name}-{title}",
            _node(name, parts.appended(group.get("template") or {}, ("initContainers",), waiter), "worker"),
            0 if group.get("suspend") else count,
            {"ray.io/node-type": "worker", "ray.io/group": title},
            name=title.lower(),
            autoscaled=is_autoscaled and not group.get("suspend"),
        )


def _node(name: str, template: Obj, role: str) -> Obj:
    defaults = {
        "ray.io/is-ray-node": "yes",
        "ray.io/identifier": f"{name}-{role}",
        "app.kubernetes.io/name": "kuberay",
        "app.kubernetes.io/created-by": "kuberay-operator",
    }
    return parts.labelled(parts.overlaid({"metadata": {"labels": defaults}}, template), {"ray.io/cluster": name})


def _cluster(cluster: Obj, objects: Lookup) -> Iterator[PodSet]:
    return _groups(*parts.name_and_spec(cluster))


def _job(job: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(job)
    cluster = spec.get("rayClusterSpec") or {}
    mode = spec.get("submissionMode") or "K8sJobMode"
    submitter = parts.container("ray-job-submitter", _image(cluster), *_SUBMITTER)
    if not spec.get("clusterSelector"):  # which names a cluster that runs already
        yield from _groups(name, cluster, *([submitter] if mode == "SidecarMode" else []))
    if mode == "K8sJobMode":
        template = spec.get("submitterPodTemplate") or {"spec": {"containers": [submitter], "restartPolicy": "Never"}}
        yield PodSet(name, template, 1, {"batch.kubernetes.io/job-name": name}, name="submitter")


def _service(service: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(service)
    return _groups(name, spec.get("rayClusterConfig") or {})


def _restarts(workload: Obj, labels: Mapping[str, str]) -> bool:
    """Ray runs a lost worker's tasks elsewhere."""
    return labels.get("ray.io/node-type") != "worker"


def _upgrade(service: Obj) -> Pace:
    return AT_ONCE if dig(service, "spec", "upgradeStrategy", "type") == "None" else SIDE_BY_SIDE


def _kind(name: str, spec: Obj, workload: Workload) -> Kind:
    fields = {"spec": spec, "status": parts.STATUS | text("jobDeploymentStatus")}
    return Kind(name, "ray.io", f"{name.lower()}s", True, fields, workload=workload)


KINDS = [
    _kind(
        "RayCluster", _CLUSTER, Workload(_cluster, gang=True, restarts=_restarts, suspend=parts.SUSPEND, rolls=False)
    ),
    _kind("RayJob", _JOB, Workload(_job, gang=True, restarts=_restarts, suspend=parts.SUSPEND, rolls=False)),
    _kind(
        "RayService", _SERVICE, Workload(_service, gang=True, restarts=_restarts, suspend=parts.SUSPEND, pace=_upgrade)
    ),
]
