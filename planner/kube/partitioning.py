"""OpenShift's workload partitioning: a platform pod's CPU request becomes a request for the reserved cores."""

from planner.kube.kinds import Obj, annotations_of, dig
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.requests import container_requests, qos_class

_TARGET, _ALLOWED = "target.workload.openshift.io/", "workload.openshift.io/allowed"


def partition_of(pod: Pod, objects: ObjectSet) -> str:
    """The partition that a pod asks for, such as `management`, if every node has it."""
    name = next((key.removeprefix(_TARGET) for key in pod.annotations if key.startswith(_TARGET)), "")
    nodes = objects.of("Node") if name else []
    return name if nodes and all(dig(node, "status", "allocatable", _resource(name)) for node in nodes) else ""


def partitions_allowed(namespace: Obj | None) -> list[str]:
    listed = annotations_of(namespace or {}).get(_ALLOWED)
    return listed.split(",") if listed else []


def partitioned(spec: Obj, partition: str) -> Obj:
    """A Guaranteed pod stays as it is, and so does one whose QoS class would change."""
    lists = [field for field in ("initContainers", "containers") if spec.get(field)]
    moved = spec | {field: [_moved(container, _resource(partition)) for container in spec[field]] for field in lists}
    return moved if qos_class(moved) == qos_class(spec) == "Burstable" else spec


def _moved(container: Obj, resource: str) -> Obj:
    if not (millicores := container_requests(container).get("cpu")):
        return container
    resources = dict(container["resources"])
    for part in ("requests", "limits"):
        others = {name: value for name, value in (resources.get(part) or {}).items() if name != "cpu"}
        resources[part] = others | {resource: str(millicores)}
    return container | {"resources": resources}


def _resource(partition: str) -> str:
    return f"{partition}.workload.openshift.io/cores"
