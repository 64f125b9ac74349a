"""What a pod asks of its node: containers, sidecars, init containers, pod-level resources and overhead."""

from collections.abc import Callable, Mapping

from planner.kube.kinds import Obj
from planner.kube.quantity import amounts

Amounts = dict[str, int]

# What scoring assumes of a container that states no request.
ASSUMED: Amounts = {"cpu": 100, "memory": 200 * 1024 * 1024}


def is_sidecar(init_container: Obj) -> bool:
    return init_container.get("restartPolicy") == "Always"


def is_extended(resource: str) -> bool:
    """Whether a device plugin or a DeviceClass, rather than the kubelet itself, supplies it."""
    return resource.startswith("deviceclass.resource.kubernetes.io/") or (
        "/" in resource and "kubernetes.io/" not in resource
    )


def container_limits(container: Obj, field: str = "") -> Amounts:
    return _stated(container, "limits", field)


def container_requests(container: Obj, field: str = "") -> Amounts:
    """A limit stands in for a missing request, as the API server defaults it."""
    return _stated(container, "limits", field) | _stated(container, "requests", field)


def _stated(container: Obj, part: str, field: str) -> Amounts:
    written = (container.get("resources") or {}).get(part)
    return amounts(written, f"{field}.resources.{part}".lstrip(".")) if written else {}


def states_assumed(containers: list[Obj]) -> bool:
    """Whether every container requests both CPU and memory, so that scoring has nothing to assume."""
    for container in containers:
        stated = (container.get("resources") or {}).get("requests") or ()
        if "cpu" not in stated or "memory" not in stated:
            return False
    return True


def pod_requests(spec: Obj, assumed: Amounts | None = None, resized: Mapping[str, Obj] | None = None) -> Amounts:
    """`resized` gives, by container, what an unfinished in-place resize still holds."""

    def of(container: Obj, field: str) -> Amounts:
        wanted = container_requests(container, field)
        if resized and container.get("name") in resized:
            _raise_to(wanted, amounts(resized[container["name"]], "status.containerStatuses"))
        return assumed | wanted if assumed else wanted

    total = _peak(spec, of)
    if pod_level := spec.get("resources"):
        stated = _peak(spec, container_requests) if assumed else total
        limits = amounts(pod_level.get("limits"), "spec.resources.limits")
        # A pod-level limit stands in for a request only where no container makes one.
        total |= {name: stated.get(name, limit) for name, limit in limits.items()}
        total |= amounts(pod_level.get("requests"), "spec.resources.requests")
    if overhead := spec.get("overhead"):
        _add(total, amounts(overhead, "spec.overhead"))
    return total


def held_without_sidecars(spec: Obj) -> Amounts:
    """The CPU and memory that older schedulers score a placed pod as holding: sidecars count only while it starts."""
    running: Amounts = {}
    for container in spec.get("containers") or ():
        _add(running, ASSUMED | container_requests(container))
    sidecars: Amounts = {}
    for container in spec.get("initContainers") or ():
        moment = dict(sidecars)
        _add(moment, container_requests(container))
        _raise_to(running, ASSUMED | moment)
        if is_sidecar(container):
            sidecars = moment
    _add(running, amounts(spec.get("overhead")))
    return running


def pod_limits(spec: Obj) -> Amounts:
    total = _peak(spec, container_limits) | amounts((spec.get("resources") or {}).get("limits"))
    _add(total, {name: extra for name, extra in amounts(spec.get("overhead")).items() if total.get(name)})
    return total


def _peak(spec: Obj, of: Callable[[Obj, str], Amounts]) -> Amounts:
    """The most that the pod's containers need at any one moment of its life."""
    sidecars: Amounts = {}
    peak: Amounts = {}
    for index, container in enumerate(spec.get("initContainers") or ()):
        moment = dict(sidecars)
        _add(moment, of(container, f"spec.initContainers[{index}]"))
        _raise_to(peak, moment)
        if is_sidecar(container):
            sidecars = moment
    running = dict(sidecars)
    for index, container in enumerate(spec.get("containers") or ()):
        _add(running, of(container, f"spec.containers[{index}]"))
    _raise_to(running, peak)
    return running


def _add(total: Amounts, more: Amounts) -> None:
    for name, count in more.items():
        total[name] = total.get(name, 0) + count


def _raise_to(total: Amounts, other: Amounts) -> None:
    for name, count in other.items():
        total[name] = max(total.get(name, 0), count)


def qos_class(spec: Obj) -> str:
    holders = (
        [spec] if spec.get("resources") else [*(spec.get("initContainers") or ()), *(spec.get("containers") or ())]
    )
    pairs = [
        (container_requests(holder).get(name, 0), container_limits(holder).get(name, 0))
        for holder in holders
        for name in ("cpu", "memory")
    ]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"
