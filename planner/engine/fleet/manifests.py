"""Hub objects that Stowplan writes: for drafts, for exports, and as a stand-in where there is no hub."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from planner.engine.fleet.draft import API_VERSIONS
from planner.engine.fleet.schema import AVAILABLE, SET_LABEL
from planner.kube import quantity
from planner.kube.kinds import Obj
from planner.kube.written import changes_object

GLOBAL_SET = "global"


def manifest(kind: str, name: str, namespace: str = "", labels: dict[str, str] | None = None, **body: Any) -> Obj:
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {
        "apiVersion": API_VERSIONS[kind],
        "kind": kind,
        "metadata": {k: v for k, v in metadata.items() if v},
        **body,
    }


def cluster_set(name: str, labels: dict[str, str] | None = None) -> Obj:
    """The clusters with these labels; without any given, those whose clusterset label names it."""
    selector: Obj = {"selectorType": "ExclusiveClusterSetLabel"}
    if labels is not None:
        selector = {"selectorType": "LabelSelector", "labelSelector": {"matchLabels": labels} if labels else {}}
    return manifest("ManagedClusterSet", name, spec={"clusterSelector": selector})


def binding(namespace: str, name: str) -> Obj:
    return manifest("ManagedClusterSetBinding", name, namespace, spec={"clusterSet": name})


def score(cluster: str, resource: str, values: dict[str, int], valid_until: str = "") -> Obj:
    status: Obj = {"scores": [{"name": name, "value": value} for name, value in values.items()]}
    if valid_until:
        status["validUntil"] = valid_until
    return manifest("AddOnPlacementScore", resource, cluster, status=status)


def deletion(kind: str, name: str, namespace: str = "") -> Obj:
    target = {"kind": kind, "name": name} | ({"namespace": namespace} if namespace else {})
    return changes_object([{"delete": target}])


class Imported(NamedTuple):
    """A cluster that Stowplan knows from a snapshot, not from a hub."""

    name: str
    labels: dict[str, str]
    version: str
    cpu: int  # allocatable millicores
    memory: int  # allocatable bytes


def managed_cluster(cluster: Imported) -> Obj:
    room = {"cpu": quantity.written("cpu", cluster.cpu), "memory": quantity.written("memory", cluster.memory)}
    status = {
        "allocatable": room,
        "capacity": room,
        "conditions": [{"type": AVAILABLE, "status": "True", "reason": "Imported", "message": ""}],
        "version": {"kubernetes": cluster.version},
    }
    labels = {"name": cluster.name[:63].rstrip("-.")} | cluster.labels
    return manifest("ManagedCluster", cluster.name, labels=labels, spec={"hubAcceptsClient": True}, status=status)


def stand_in_hub(clusters: Iterable[Imported], namespaces: Iterable[str] = ("default",)) -> list[Obj]:
    """A hub for these clusters: the set "global", and one for each clusterset label, all bound to the namespaces."""
    members = list(clusters)
    named = sorted({each.labels.get(SET_LABEL, "") for each in members} - {"", GLOBAL_SET})
    return [
        *map(managed_cluster, members),
        cluster_set(GLOBAL_SET, {}),
        *map(cluster_set, named),
        *(binding(namespace, name) for namespace in namespaces for name in (GLOBAL_SET, *named)),
    ]
