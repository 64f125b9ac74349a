"""What the API server does to a new object before it stores it: defaults, classes and LimitRanges."""

from typing import NoReturn

import msgspec

from planner.kube.kinds import Obj, dig, name_of
from planner.kube.objects import ObjectSet
from planner.kube.partitioning import partition_of, partitioned, partitions_allowed
from planner.kube.pods import Pod, PodShape, shared_shape
from planner.kube.quantity import amounts, parse, written
from planner.kube.requests import container_limits, container_requests, pod_limits, pod_requests
from planner.kube.selectors import PREFERRED, REQUIRED, tolerated

_DRAFTED = "stowplan/drafted"
_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


class PodRefused(Exception):
    """The API server would not create the pod."""


class Hidden(Exception):
    """What the API server would do depends on objects that the import could not read."""


def admitted_shape(pod: Pod, objects: ObjectSet) -> PodShape:
    """The pod's spec as it would be stored. It depends on the pod's shape, namespace, labels and annotations."""
    spec = msgspec.json.decode(msgspec.json.encode(pod.shape.spec))  # a deep copy, several times faster
    _apply_limit_ranges(spec, pod.namespace, objects)
    _apply_priority(spec, objects)
    _apply_runtime_class(spec, objects)
    _merge_label_keys(spec, pod.labels)
    spec = _with_partitioning(spec, pod, objects)
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"):
        if not tolerated({"key": key, "effect": "NoExecute"}, spec.get("tolerations")):
            brief = {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            spec["tolerations"] = [*(spec.get("tolerations") or ()), brief]
    return shared_shape(spec)


def readmitted_spec(pod: Pod, objects: ObjectSet, snapshot: ObjectSet) -> Obj:
    """A running pod's spec for its successor, which meets the LimitRanges and classes that there are now."""
    spec = pod.shape.spec
    if _limit_ranges(pod.namespace, objects) and not partition_of(pod, objects):
        spec = msgspec.json.decode(msgspec.json.encode(spec))
        _apply_limit_ranges(spec, pod.namespace, objects)
    name = spec.get("priorityClassName")
    if name and (snapshot.lists("PriorityClass") or objects.get("PriorityClass", name)):
        spec = dict(spec)
        _apply_priority(spec, objects)
    name = spec.get("runtimeClassName")
    if name and snapshot.lists("RuntimeClass") and not objects.get("RuntimeClass", name):
        raise PodRefused(f'RuntimeClass "{name}" not found')
    return spec


def admit_volume_claim(claim: Obj, objects: ObjectSet) -> Obj:
    """The claim with the default storage class, marked as one that no volume controller has seen yet."""
    spec, metadata = claim.get("spec") or {}, claim.get("metadata") or {}
    marks = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
    classes = objects.of("StorageClass")
    defaults = [c for c in classes if any(dig(c, "metadata", "annotations", mark) == "true" for mark in marks)]
    if spec.get("storageClassName") is None and defaults:
        newest = max(sorted(defaults, key=name_of), key=lambda c: dig(c, "metadata", "creationTimestamp") or "")
        spec = spec | {"storageClassName": name_of(newest)}
    annotations = (metadata.get("annotations") or {}) | {_DRAFTED: "true"}
    return claim | {"metadata": metadata | {"annotations": annotations}, "spec": spec, "status": {}}


def is_drafted(claim: Obj) -> bool:
    return bool(dig(claim, "metadata", "annotations", _DRAFTED))


def _apply_priority(spec: Obj, objects: ObjectSet) -> None:
    name = spec.get("priorityClassName")
    if name in _SYSTEM_PRIORITIES:
        spec["priority"] = _SYSTEM_PRIORITIES[name]
        return
    defaults = [found for found in objects.of("PriorityClass") if found.get("globalDefault")]
    found = objects.get("PriorityClass", name) if name else min(defaults, key=lambda c: c["value"], default=None)
    if found:
        spec["priority"] = found.get("value") or 0
        spec["priorityClassName"] = name_of(found)
        spec["preemptionPolicy"] = found.get("preemptionPolicy") or "PreemptLowerPriority"
    elif name:
        _missing(objects, "PriorityClass", f"no PriorityClass with name {name} was found")


def _apply_runtime_class(spec: Obj, objects: ObjectSet) -> None:
    if not (name := spec.get("runtimeClassName")):
        return
    found = objects.get("RuntimeClass", name) or _missing(objects, "RuntimeClass", f'RuntimeClass "{name}" not found')
    if overhead := dig(found, "overhead", "podFixed"):
        spec["overhead"] = overhead
    for key, value in (dig(found, "scheduling", "nodeSelector") or {}).items():
        spec["nodeSelector"] = {key: value} | (spec.get("nodeSelector") or {})
        if spec["nodeSelector"][key] != value:
            raise PodRefused(f"its nodeSelector for {key} conflicts with that of RuntimeClass {name}")
    spec["tolerations"] = [*(spec.get("tolerations") or ()), *(dig(found, "scheduling", "tolerations") or ())]


def _with_partitioning(spec: Obj, pod: Pod, objects: ObjectSet) -> Obj:
    if not (partition := partition_of(pod, objects)):
        return spec
    if objects.info.forbidden("Namespace"):
        raise Hidden("it asks for a workload partition, and the import could not list Namespaces")
    allowed = partitions_allowed(objects.get("Namespace", pod.namespace))
    if allowed and partition not in allowed:
        raise PodRefused(f'the pod namespace "{pod.namespace}" does not allow the workload type {partition}')
    return partitioned(spec, partition) if allowed else spec


def _missing(objects: ObjectSet, kind: str, message: str) -> NoReturn:
    if objects.info.forbidden(kind):
        raise Hidden(f"it names a {kind}, and the import could not list that kind")
    raise PodRefused(message)


def _limit_ranges(namespace: str, objects: ObjectSet) -> list[Obj]:
    return [found for key, found in objects.by_kind.get("LimitRange", {}).items() if key[0] == namespace]


def range_defaults(item: Obj) -> tuple[Obj, Obj]:
    """The requests and the limits that one item of a LimitRange gives a container that states none."""
    limits = (item.get("max") or {}) | (item.get("default") or {})
    return (item.get("min") or {}) | limits | (item.get("defaultRequest") or {}), limits


def _apply_limit_ranges(spec: Obj, namespace: str, objects: ObjectSet) -> None:
    containers = [*(spec.get("initContainers") or ()), *(spec.get("containers") or ())]
    unstated = (each for each in containers if {"cpu", "memory"} - container_requests(each).keys())
    if objects.info.forbidden("LimitRange") and next(unstated, None) is not None:
        raise Hidden("a container states no CPU or memory, and the import could not list LimitRanges")
    ranges = _limit_ranges(namespace, objects)
    items = [(name_of(found), item) for found in ranges for item in dig(found, "spec", "limits") or ()]
    for _, item in items:
        if item.get("type") != "Container":
            continue
        requests, limits = range_defaults(item)
        for container in containers:
            stated = container.get("resources") or {}
            own_limits = stated.get("limits") or {}
            own_requests = stated.get("requests") or {}
            defaulted = {"requests": requests | own_limits | own_requests, "limits": limits | own_limits}
            container["resources"] = stated | defaulted
    for name, item in items:
        if item.get("type") == "Pod":
            _check_bounds(name, item, pod_requests(spec), pod_limits(spec))
        if item.get("type") == "Container":
            for container in containers:
                _check_bounds(name, item, container_requests(container), container_limits(container))


def _check_bounds(name: str, item: Obj, requests: dict[str, int], limits: dict[str, int]) -> None:
    per = f"LimitRange {name}: each {item['type'].lower()}"
    for resource, limit in limits.items():
        if requests.get(resource, 0) > limit and item["type"] == "Container":
            raise PodRefused(f"{per} gets a {resource} limit of {written(resource, limit)}, which is below its request")
    for resource, least in amounts(item.get("min")).items():
        if requests.get(resource, 0) < least:
            raise PodRefused(f"{per} must request at least {written(resource, least)} of {resource}")
    for resource, most in amounts(item.get("max")).items():
        if resource not in limits or limits[resource] > most:
            raise PodRefused(f"{per} must have a {resource} limit of at most {written(resource, most)}")
    for resource, ratio in (item.get("maxLimitRequestRatio") or {}).items():
        request, limit = requests.get(resource, 0), limits.get(resource, 0)
        if not request or not limit or limit > request * parse(ratio):
            raise PodRefused(f"{per} must have a {resource} limit of at most {ratio} times its request")


def _merge_label_keys(spec: Obj, labels: dict[str, str]) -> None:
    """An affinity term's matchLabelKeys become part of its selector, with the pod's own values."""
    for field in ("podAffinity", "podAntiAffinity"):
        rules = dig(spec, "affinity", field) or {}
        preferred = [each.get("podAffinityTerm") or {} for each in rules.get(PREFERRED) or ()]
        for term in (*(rules.get(REQUIRED) or ()), *preferred):
            added = [
                {"key": key, "operator": operator, "values": [labels[key]]}
                for keys, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
                for key in term.get(keys) or ()
                if key in labels
            ]
            if added and (selector := term.get("labelSelector")) is not None:
                expressions = [*(selector.get("matchExpressions") or ()), *added]
                term["labelSelector"] = selector | {"matchExpressions": expressions}
