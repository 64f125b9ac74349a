"""What a pod's containers ask of the kubelet's managers."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple

from planner.kube.kinds import Obj
from planner.kube.pods import PodShape
from planner.kube.requests import Amounts, container_limits, container_requests, is_extended, is_sidecar, qos_class


class Need(NamedTuple):
    """One container's, or the whole pod's at its peak. CPUs and memory are only what would be pinned."""

    name: str
    finishes: bool  # an ordinary init container, whose resources later containers may reuse
    cpus: int
    memory: Amounts
    devices: Amounts


class PodDemand(NamedTuple):
    containers: tuple[Need, ...]  # in the order that the kubelet admits them
    whole: Need
    several: tuple[tuple[str, int], ...] = ()  # each resource that one container asks more than one of

    @property
    def pins_nothing(self) -> bool:
        return not any(need.cpus or need.memory or need.devices for need in self.containers)

    def likeness(self, with_memory: bool) -> Hashable:
        """Equal for demands that every kubelet judges alike. Memory matters only to one that pins it."""
        return tuple(
            (need.finishes, need.cpus, tuple(need.devices.items()), tuple(need.memory.items()) if with_memory else ())
            for need in self.containers
        )


@lru_cache(maxsize=4096)
def demand_of(shape: PodShape) -> PodDemand:
    return _read(shape.spec)


def _read(spec: Obj) -> PodDemand:
    # The CPU and memory managers pass over pods with pod-level resources.
    pinned = not spec.get("resources") and qos_class(spec) == "Guaranteed"
    inits = [_need(c, pinned, not is_sidecar(c)) for c in spec.get("initContainers") or ()]
    apps = [_need(c, pinned, False) for c in spec.get("containers") or ()]
    needs = (*inits, *apps)
    # For a whole pod the memory manager counts only the kinds that an app container asks for.
    kinds = {kind for need in apps for kind in need.memory}
    memory = {kind: size for kind, size in _peak(needs, lambda need: need.memory).items() if kind in kinds}
    cpus = _peak(needs, lambda need: {"cpu": need.cpus}).get("cpu", 0)
    several = tuple((resource, count) for need in needs for resource, count in need.devices.items() if count > 1)
    return PodDemand(needs, Need("", False, cpus, memory, _peak(needs, lambda need: need.devices)), several)


def _need(container: Obj, pinned: bool, finishes: bool) -> Need:
    requests = container_requests(container) if pinned else {}
    millicores = requests.get("cpu", 0)
    return Need(
        name=container.get("name", ""),
        finishes=finishes,
        cpus=0 if millicores % 1000 else max(millicores // 1000, 0),
        memory={kind: size for kind, size in requests.items() if kind == "memory" or kind.startswith("hugepages-")},
        devices={name: max(count, 0) for name, count in container_limits(container).items() if is_extended(name)},
    )


def _peak(needs: tuple[Need, ...], part: Callable[[Need], Amounts]) -> Amounts:
    lasting: Amounts = {}
    peak: Amounts = {}
    for need in needs:
        for name, count in part(need).items():
            moment = lasting.get(name, 0) + count
            peak[name] = max(peak.get(name, 0), moment)
            if not need.finishes:
                lasting[name] = moment
    return peak
