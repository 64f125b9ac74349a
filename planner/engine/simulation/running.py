"""Which pods of a snapshot belong to which workload."""

from planner.kube.kinds import Obj, dig
from planner.kube.objects import ObjectSet
from planner.kube.pods import Owner, Pod

_MIRROR = "kubernetes.io/config.mirror"


def owners_of(objects: ObjectSet, pod: Pod) -> list[Owner]:
    """The pod's controller, then that one's, and so on."""
    chain: list[Owner] = []
    owner = pod.owner
    while owner and owner not in chain:
        chain.append(owner)
        parent = objects.get(owner.kind, owner.name, pod.namespace)
        suffix = "-" + pod.labels.get("pod-template-hash", "/")
        if parent is None and owner.kind == "ReplicaSet" and owner.name.endswith(suffix):
            owner = Owner("Deployment", owner.name.removesuffix(suffix))  # a dump without its ReplicaSets
        else:
            owner = _controller(parent)
    return chain


def _controller(obj: Obj | None) -> Owner | None:
    references = dig(obj, "metadata", "ownerReferences") or ()
    return next((Owner(r.get("kind", ""), r.get("name", "")) for r in references if r.get("controller")), None)


def workload_of(objects: ObjectSet, pod: Pod) -> str:
    """The topmost controller, as "Deployment/web"; empty for a bare pod."""
    chain = owners_of(objects, pod)
    return "/".join(chain[-1]) if chain else ""


def pods_by_owner(objects: ObjectSet, namespace: str) -> dict[Owner, list[Pod]]:
    """The unfinished pods of each controller in a namespace, however far up it is."""
    found: dict[Owner, list[Pod]] = {}
    for pod in objects.pods.values():
        if pod.namespace == namespace and not (pod.finished or pod.deleting):
            for owner in owners_of(objects, pod):
                found.setdefault(owner, []).append(pod)
    return found


def in_keeping_order(pods: list[Pod], kind: str) -> list[Pod]:
    """Those that a controller of this kind would give up first come last."""
    if kind == "StatefulSet":
        return sorted(pods, key=lambda pod: (len(pod.name), pod.name))
    return sorted(pods, key=lambda pod: (not pod.node, not pod.ready, pod.metadata.get("creationTimestamp") or ""))


def pods_of(objects: ObjectSet, kind: str, name: str, namespace: str) -> list[Pod]:
    return in_keeping_order(pods_by_owner(objects, namespace).get(Owner(kind, name), []), kind)


def is_daemon(pod: Pod) -> bool:
    return (pod.owner or Owner("", "")).kind == "DaemonSet"


def stays_with_node(pod: Pod) -> bool:
    """A DaemonSet's pod or a static one: a drain leaves it, and it goes nowhere else."""
    return is_daemon(pod) or _MIRROR in pod.annotations


def replacement(pod: Pod) -> Pod:
    """The pod as it joins the queue again, with its name and its claims."""
    made = pod.status.get("resourceClaimStatuses")
    return pod.replace(node="", status={"resourceClaimStatuses": made} if made else {})
