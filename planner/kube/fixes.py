"""Changes that a user could make to a pod's spec or a claim's, so that the pod is placed. Each gives a new spec."""

from collections.abc import Callable, Collection, Sequence

import msgspec

from planner.kube.kinds import Obj, dig
from planner.kube.quantity import written
from planner.kube.requests import container_limits, container_requests
from planner.kube.selectors import PREFERRED, REQUIRED

Change = Callable[[Obj], Obj]


class Fix(msgspec.Struct, frozen=True, kw_only=True):
    pod: Change | None = None
    claims: dict[str, Change] = {}  # by the name of one of the pod's claims
    steps: tuple[Obj, ...] = ()  # of a Changes document
    topology_aware: bool = False


class Tip(msgspec.Struct, frozen=True, kw_only=True):
    """A change that lets one pod pass the filters. Whether it places the whole workload is found out later."""

    text: str
    nodes: int
    fix: Fix | None = None  # None for what cannot be written in a draft
    # The same change taken further, a step at a time, for when there are more pods to place. Each has its words.
    further: Sequence[tuple[str, Fix]] = ()


def _with(spec: Obj, name: str, value: object) -> Obj:
    """An empty value leaves the field out."""
    return spec | {name: value} if value else {key: each for key, each in spec.items() if key != name}


def tolerating(taints: list[Obj], spec: Obj) -> Obj:
    added = [
        {"key": taint.get("key")}
        | ({"value": taint["value"]} if taint.get("value") else {"operator": "Exists"})
        | {"effect": taint.get("effect")}
        for taint in taints
    ]
    return spec | {"tolerations": [*(spec.get("tolerations") or ()), *added]}


def selecting(key: str, value: str, spec: Obj) -> Obj:
    return spec | {"nodeSelector": (spec.get("nodeSelector") or {}) | {key: value}}


def without_selector(key: str, spec: Obj) -> Obj:
    return _with(spec, "nodeSelector", _with(spec.get("nodeSelector") or {}, key, None))


def preferring(kind: str, spec: Obj) -> Obj:
    """`kind` is nodeAffinity, podAffinity or podAntiAffinity."""
    own = dig(spec, "affinity", kind) or {}
    if not (required := own.get(REQUIRED)):
        return spec
    if kind == "nodeAffinity":
        wishes = [{"weight": 100, "preference": term} for term in required.get("nodeSelectorTerms") or ()]
    else:
        wishes = [{"weight": 100, "podAffinityTerm": term} for term in required]
    own = _with(own, REQUIRED, None) | {PREFERRED: [*(own.get(PREFERRED) or ()), *wishes]}
    return spec | {"affinity": spec["affinity"] | {kind: own}}


def spreading_anyway(key: str, spec: Obj) -> Obj:
    constraints = [
        _with(each, "minDomains", None) | {"whenUnsatisfiable": "ScheduleAnyway"}
        if each.get("topologyKey") == key
        else each
        for each in spec.get("topologySpreadConstraints") or ()
    ]
    return _with(spec, "topologySpreadConstraints", constraints)


def without_host_ports(spec: Obj) -> Obj:
    """On the host's network every port is one."""

    def closed(container: Obj) -> Obj:
        return _with(container, "ports", [_with(port, "hostPort", None) for port in container.get("ports") or ()])

    return _each_container(_with(spec, "hostNetwork", None), closed)


def asking(resource: str, counts: dict[str, tuple[int, int]], spec: Obj) -> Obj:
    """`counts` has the old and the new amount for each container by name, and for "" those of the whole pod."""

    def changed(holder: Obj, name: str) -> Obj:
        old, new = counts.get(name, (0, 0))
        # Another part of the same job may have a container of this name, with requests of its own.
        if not new or container_requests(holder).get(resource, old) != old:
            return holder
        resources = dict(holder.get("resources") or {})
        limited = container_limits(holder).get(resource) == old
        if resource in (resources.get("requests") or ()) or not limited:
            resources["requests"] = (resources.get("requests") or {}) | {resource: written(resource, new)}
        if limited:  # so that a Guaranteed pod stays one
            resources["limits"] = resources["limits"] | {resource: written(resource, new)}
        return holder | {"resources": resources}

    return _each_container(changed(spec, ""), lambda container: changed(container, container.get("name") or "?"))


def _each_container(spec: Obj, change: Change) -> Obj:
    return spec | {name: list(map(change, spec[name])) for name in ("initContainers", "containers") if spec.get(name)}


def with_request_fields(options: Collection[str], fields: Obj, spec: Obj) -> Obj:
    """Of a claim. `options` are names such as "gpu", or "gpu/large" for an alternative."""

    def changed(exact: Obj) -> Obj:
        for name, value in fields.items():
            exact = _with(exact, name, value)
        return exact

    def request(each: Obj) -> Obj:
        if alternatives := each.get("firstAvailable"):
            named = ((f"{each.get('name')}/{one.get('name')}", one) for one in alternatives)
            return each | {"firstAvailable": [changed(one) if name in options else one for name, one in named]}
        if each.get("name") not in options:
            return each
        return each | {"exactly": changed(each["exactly"])} if "exactly" in each else changed(each)

    devices = spec.get("devices") or {}
    return _with(spec, "devices", _with(devices, "requests", list(map(request, devices.get("requests") or ()))))


def without_constraints(numbers: Collection[int], spec: Obj) -> Obj:
    devices = spec.get("devices") or {}
    kept = [each for number, each in enumerate(devices.get("constraints") or ()) if number not in numbers]
    return _with(spec, "devices", _with(devices, "constraints", kept))
