"""Smaller requests, in amounts that a person would write."""

from functools import partial

from planner.engine.kubelet.demand import demand_of
from planner.engine.wording import listed
from planner.kube import fixes
from planner.kube.fixes import Change
from planner.kube.pods import PodShape
from planner.kube.quantity import is_bytes, spoken
from planner.kube.requests import container_requests, is_sidecar, pod_requests

_MOST_RUNGS = 40
_WHOLE = "the pod"


def lower_amounts(shape: PodShape, resource: str, most: int) -> list[int]:
    """From `most` down. A pod whose CPUs are pinned keeps whole ones, since a fraction would unpin it."""
    if resource == "cpu":
        pinned = any(need.cpus for need in demand_of(shape).containers)
        odd = shape.requests["cpu"] % 1000  # what its sidecars and overhead add
        if pinned:
            return _thinned(list(range(most - (most - odd) % 1000, 999, -1000)))
        steps = [100 if most >= 100 else 1, 1000, 100]
    elif is_bytes(resource):
        steps = [2**30 if most >= 2**32 else 2**20, 2**30, 2**27]
    else:
        steps = [1, 1, 1]
    top, coarse, fine = steps
    stride = coarse * max(most // coarse // _MOST_RUNGS, 1)
    amounts = {most - most % top, *range(stride, most + 1, stride), *range(fine, min(most, 2 * coarse) + 1, fine)}
    return _thinned(sorted((amount for amount in amounts if amount > 0), reverse=True))


def _thinned(amounts: list[int]) -> list[int]:
    return amounts if len(amounts) <= 2 * _MOST_RUNGS else amounts[:_MOST_RUNGS] + _thinned(amounts[_MOST_RUNGS::2])


def requesting(shape: PodShape, resource: str, total: int) -> tuple[Change, str] | None:
    """The change that brings the pod's request down to `total`, and for a pod of several parts, what each then asks.

    The container that asks for most gives up the difference. None if that is not enough.
    """
    spec = shape.spec
    asked = {each.get("name") or "?": container_requests(each).get(resource, 0) for each in shape.containers}
    brief = {each.get("name") for each in spec.get("initContainers") or () if not is_sidecar(each)}
    room = total - pod_requests({"overhead": spec.get("overhead")}).get(resource, 0)
    counts = {name: (count, room) for name, count in asked.items() if name in brief and count > room}
    lasting = {name: count for name, count in asked.items() if name not in brief}
    if (excess := sum(lasting.values()) - room) > 0:
        largest = max(lasting, key=lasting.__getitem__)
        counts[largest] = (lasting[largest], lasting[largest] - excess)
    if whole := container_requests(spec).get(resource):
        counts[""] = (whole, room)
    change = partial(fixes.asking, resource, counts)
    if any(new <= 0 for _, new in counts.values()) or pod_requests(change(spec)).get(resource) != total:
        return None
    if sum(map(bool, asked.values())) < 2 and room == total:
        return change, ""
    return change, f" ({listed(f'{spoken(resource, new)} for {name or _WHOLE}' for name, (_, new) in counts.items())})"
