"""Running pods must pass our filters on their own nodes, as far as what has happened since cannot have changed that."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

import msgspec

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.cycle import Scheduler
from planner.engine.scheduler.framework import Code, Failure, Stop
from planner.engine.scheduler.profiles import Profile
from planner.engine.verify.results import Check, Disagreement
from planner.kube.kinds import dig
from planner.kube.pods import Pod
from planner.kube.quantity import amounts
from planner.kube.requests import is_extended
from planner.kube.selectors import first_untolerated, show_taint

MOST_SAMPLED = 1000
_MOST_SUSPECTS = 200
# A cordon or a NoSchedule taint may have come later, and the neighbours of spreading and affinity may have left.
_LASTING: tuple[Code, ...] = ("labels", "resource", "port", "anti-affinity", "volume-reach", "volume-in-use")
_PLUGINS = (
    "NodeAffinity",
    "NodeResourcesFit",
    "NodePorts",
    "InterPodAffinity",
    "VolumeBinding",
    "VolumeZone",
    "VolumeRestrictions",
)


def check_running(scheduler: Scheduler, sampled: int) -> Iterator[Check]:
    """Those that a quick look at every pod makes suspect, and a sample of the others with one of each spec first."""
    cluster = scheduler.cluster
    overfull = dict(islice(_overfull(cluster), _MOST_SUSPECTS))
    suspects = [*overfull, *islice(_misplaced(cluster), _MOST_SUSPECTS)]
    in_turns = chain.from_iterable(zip_longest(*cluster.by_shape.values())) if sampled else ()
    for pod in dict.fromkeys([*suspects, *islice(filter(None, in_turns), sampled)]):
        if _was_scheduled(pod):
            yield from _check(scheduler, pod, overfull.get(pod, ()))


def _was_scheduled(pod: Pod) -> bool:
    return not pod.deleting and "kubernetes.io/config.mirror" not in pod.annotations


def _overfull(cluster: Cluster) -> Iterator[tuple[Pod, list[str]]]:
    """On each node whose pods request more than it has: the newest of those, and the resources."""
    over: dict[int, list[str]] = {}
    for name in {"pods", *(name for shape in cluster.by_shape for name in shape.requests)}:
        for row in (cluster.free(name) < 0).nonzero()[0].tolist():
            if not _lost_devices(cluster, row, name):
                over.setdefault(row, []).append(name)
    for row, names in sorted(over.items()):
        pods = filter(_was_scheduled, cluster.pods_on[row].values())
        asking = [pod for pod in pods if any(name == "pods" or pod.shape.requests.get(name) for name in names)]
        if asking:
            yield max(asking, key=lambda pod: (str(pod.metadata.get("creationTimestamp")), pod.name)), names


def _lost_devices(cluster: Cluster, row: int, resource: str) -> bool:
    """A device that fails, or a plugin that stops, leaves its pods running."""
    capacity = amounts(dig(cluster.nodes.objects[row], "status", "capacity")).get(resource)
    return is_extended(resource) and capacity is not None and not 0 < capacity < cluster.requested(resource, row)


def _misplaced(cluster: Cluster) -> Iterator[Pod]:
    """Pods on nodes that they do not select, or that would evict them."""
    evicting = [(taints, nodes) for found, nodes in cluster.nodes.taint_groups if (taints := _evicting(found))]
    barred: dict[bytes, Mask | None] = {}  # thousands of shapes have a few ways of choosing nodes
    for shape, placed in cluster.by_shape.items():
        spec = shape.spec
        tolerations = spec.get("tolerations")
        key = msgspec.json.encode((tolerations, spec.get("nodeSelector"), dig(spec, "affinity", "nodeAffinity")))
        if key not in barred:
            wrong = ~cluster.nodes.required_by(spec)
            for taints, nodes in evicting:
                if first_untolerated(taints, tolerations):
                    wrong |= nodes
            barred[key] = wrong if wrong.any() else None
        if (unsuited := barred[key]) is not None:
            yield from [pod for pod, row in placed.items() if unsuited[row]]


def _evicting(taints: list[dict[str, str]]) -> list[dict[str, str]]:
    """Kubernetes' own come and go with a node's health, and evict slowly."""
    return [
        t for t in taints if t.get("effect") == "NoExecute" and not t.get("key", "").startswith("node.kubernetes.io/")
    ]


def _check(scheduler: Scheduler, pod: Pod, short: list[str] | tuple[()]) -> Iterator[Check]:
    cluster = scheduler.cluster
    profile = scheduler.profile_of(pod)
    if profile is None or profile.unmodelled(pod, []):
        return
    with cluster.journal.fork():
        row = cluster.remove_pod(pod)
        try:
            # Of the pods on an overfull node, only one is blamed.
            found = (f for f in _failures(scheduler, profile, pod, row) if f.code != "resource" or f.subject in short)
            ours = next((_words(failure) for failure in found), "")
        except Stop:  # such as one whose volumes the snapshot lacks
            return
    taints = _evicting(dig(cluster.nodes.objects[row], "spec", "taints") or [])
    if not ours and (taint := first_untolerated(taints, pod.shape.spec.get("tolerations"))):
        ours = f"The pod does not tolerate {show_taint(taint)}."
    node = cluster.nodes.names[row]
    about = {"namespace": pod.namespace, "name": pod.name, "cluster": f"It runs on {node}.", "place": node}
    stowplan = f"Stowplan would not place it there. {ours}"
    yield Check("running", Disagreement(topic="running", stowplan=stowplan, **about) if ours else None)


def _failures(scheduler: Scheduler, profile: Profile, pod: Pod, row: int) -> Iterator[Failure]:
    plugins = scheduler.plugins_of(profile)
    node = scheduler.cluster.nodes.none()
    node[row] = True
    for name in _PLUGINS:
        if name in profile.filters and (rule := plugins[name].rule_for(pod)):
            rule.begin(pod)
            passing = rule.filter(pod, node)
            if passing is not None and not passing[row]:
                yield from (f for f in rule.failures(pod, node) if f.nodes[row] and f.code in _LASTING)


def _words(failure: Failure) -> str:
    return failure.explained or f"It finds: {failure.reason}."
