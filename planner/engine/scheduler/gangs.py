"""Gangs: pods that are placed together or not at all."""

from typing import NamedTuple

from planner.engine.scheduler.framework import Unknown, Unschedulable
from planner.kube.kinds import dig
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod


class Gang(NamedTuple):
    namespace: str
    name: str  # "PodGroup/train" or "Deployment/web"
    min_count: int | None  # None: every pod that is queued
    within: str = ""  # a node label whose value all of the pods must share


def declared_gang(objects: ObjectSet, pod: Pod) -> Gang | None:
    """The gang that a pod names through a PodGroup, or through a Workload as in 1.35."""
    spec = pod.shape.spec
    if name := dig(spec, "schedulingGroup", "podGroupName"):
        group = _named(objects, "PodGroup", name, pod.namespace)
        if dig(group, "spec", "parentCompositePodGroupName"):
            raise Unknown(f"PodGroup {name} is part of a CompositePodGroup, which Stowplan does not model")
        least = dig(group, "spec", "schedulingPolicy", "gang", "minCount")
        keys = [entry.get("key") for entry in dig(group, "spec", "schedulingConstraints", "topology") or ()]
        within = next(filter(None, keys), "")
        return Gang(pod.namespace, f"PodGroup/{name}", least or 1, within) if least or within else None
    if reference := spec.get("workloadRef"):
        workload = _named(objects, "Workload", reference.get("name") or "", pod.namespace)
        for group in dig(workload, "spec", "podGroups") or ():
            if group.get("name") == reference.get("podGroup"):
                least = dig(group, "policy", "gang", "minCount")
                parts = ("Workload", reference["name"], group["name"], reference.get("podGroupReplicaKey"))
                return Gang(pod.namespace, "/".join(filter(None, parts)), least) if least else None
        raise Unschedulable(f"Workload {reference['name']} has no pod group {reference.get('podGroup')}")
    return None


def _named(objects: ObjectSet, kind: str, name: str, namespace: str) -> dict[str, object]:
    found = objects.get(kind, name, namespace)
    if found is None and objects.info.forbidden(kind):
        raise Unknown(f"it belongs to {kind} {name}, and the import could not list that kind")
    if found is None:
        raise Unschedulable(f"waiting for {kind} {name}, which does not exist")
    return found
