"""KubeRay."""

from collections.abc import Iterator

from planner.kube.fields import numbers
from planner.kube.meta import Obj, dig
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads.parts import SUSPEND, name_and_spec, number

_GROUP = numbers("replicas minReplicas maxReplicas numOfHosts") | {"groupName": str, "template": TEMPLATE}
_CLUSTER = {"suspend": bool, "headGroupSpec": {"template": TEMPLATE}, "workerGroupSpecs": [_GROUP]}


def _cluster(cluster: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = name_and_spec(cluster)
    labels = {"ray.io/cluster": name, "ray.io/node-type": "head"}
    yield PodSet(f"{name}-head", dig(spec, "headGroupSpec", "template") or {}, 1, labels, name="head")
    for group in spec.get("workerGroupSpecs") or ():
        wanted = max(number(group, "replicas", 0), number(group, "minReplicas", 0))
        count = min(wanted, number(group, "maxReplicas", wanted)) * number(group, "numOfHosts")
        title = group.get("groupName") or ""
        own = labels | {"ray.io/node-type": "worker", "ray.io/group": title}
        yield PodSet(f"{name}-{title}", group.get("template") or {}, count, own, name=title.lower())


KINDS = [
    Kind(
        "RayCluster",
        "ray.io",
        "rayclusters",
        True,
        {"spec": _CLUSTER},
        workload=Workload(_cluster, gang=True, suspend=SUSPEND),
    )
]
