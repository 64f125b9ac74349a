"""NodeResourcesFit: the pod's requests must fit, and a scoring strategy ranks the nodes by how full they get."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from planner.engine.cluster.cards import managed_by
from planner.engine.cluster.derived import At, DerivedColumn
from planner.engine.cluster.nodes import LARGEST, Column, Mask, Rows
from planner.engine.scheduler.framework import MAX_SCORE, Change, Failure, Plugin, Rule, Unknown
from planner.engine.scheduler.lacking import instead_of
from planner.engine.scheduler.usage import Usage, score_column, scored_usage
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod
from planner.kube.quantity import spoken
from planner.kube.requests import ASSUMED, is_extended, pod_requests

_FIRST = ["pods", "cpu", "memory", "ephemeral-storage"]


class NodeResourcesFit(Plugin):
    name = "NodeResourcesFit"
    weight = 1
    unblocked_by = {
        Change.POD_REMOVED: "a pod ends or shrinks, freeing what this one lacks",
        Change.NODE_ADDED: "a node is added",
        Change.NODE_UPDATED: "a node's allocatable resources grow",
    }

    def rule_for(self, pod: Pod) -> Rule | None:
        shape = pod.shape
        if handed_over := self._handed_over(pod):
            return _HandedOver(handed_over)
        sizes = (*shape.requests.items(), *shape.scoring_requests.items(), shape if "resources" in shape.spec else None)
        return self.shared(sizes, lambda: FitRule(self, pod))

    def _handed_over(self, pod: Pod) -> str:
        """HAMi's webhook gives every pod that asks for its devices to its own scheduler, whichever the pod names."""
        for resource in filter(is_extended, pod.shape.requests):
            managed = self.cluster.memo(("HAMi", resource), partial(managed_by, self.cluster, "HAMi", resource))
            if managed.any() and (managed & self.cluster.nodes.required_by(pod.shape.spec)).any():
                return f"HAMi's scheduler shares out {resource} by memory and cores, which Stowplan does not model"
        return ""

    def ignores(self, resource: str) -> bool:
        groups = self.args.get("ignoredResourceGroups") or ()
        listed = resource in (self.args.get("ignoredResources") or ()) or resource.partition("/")[0] in groups
        return listed and is_extended(resource)

    @cached_property
    def strategy(self) -> Callable[[list[Usage], At], Any]:
        kind = dig(self.args, "scoringStrategy", "type") or "LeastAllocated"
        if kind == "RequestedToCapacityRatio":
            return _by_curve(dig(self.args, "scoringStrategy", "requestedToCapacityRatio", "shape"))
        return _most_allocated if kind == "MostAllocated" else _least_allocated


class _HandedOver(Rule):
    def __init__(self, reason: str) -> None:
        self.reason = reason

    def begin(self, pod: Pod) -> None:
        raise Unknown(self.reason)


class FitRule(Rule):
    def __init__(self, plugin: NodeResourcesFit, pod: Pod) -> None:
        cluster = self.cluster = plugin.cluster
        wanted = {name: min(count, LARGEST + 1) for name, count in (pod.shape.requests | {"pods": 1}).items()}
        order = sorted(wanted, key=lambda name: (_FIRST.index(name) if name in _FIRST else len(_FIRST), name))
        self.wanted = {name: wanted[name] for name in order if wanted[name] > 0 and not plugin.ignores(name)}
        by_devices = plugin.devices.backed_resources(pod) if any(map(is_extended, self.wanted)) else {}
        self.by_devices = set(by_devices)  # the resources that DRA supplies on some nodes
        # The most that a node's other pods may request, and what they do request.
        self.limits: dict[str, tuple[Column, Column]] = {}
        for name, count in self.wanted.items():
            limit = cluster.nodes.allocatable(name) - count
            if name in by_devices:
                limit[by_devices[name]] = 2 * LARGEST
            self.limits[name] = (limit, cluster.requested(name))
        self._fits = DerivedColumn(cluster, partial(_has_room, list(self.limits.values())), np.bool_)
        self._plugin, self._shape = plugin, pod.shape

    @cached_property
    def _scores(self) -> Callable[[], Column]:
        """A pod that fits nowhere never needs them."""
        cluster, plugin, shape = self.cluster, self._plugin, self._shape
        requests = shape.scoring_requests
        if "resources" in shape.spec and cluster.version < (1, 35):
            # These releases leave the incoming pod's pod-level requests out of this score.
            requests = pod_requests(shape.spec | {"resources": None}, ASSUMED)
        scored = dig(plugin.args, "scoringStrategy", "resources")
        usage, strategy = scored_usage(plugin.devices, scored, requests, cluster.scoring_requested), plugin.strategy
        return score_column(cluster, usage, partial(strategy, usage))

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        return self._fits.current()

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        for name, (limit, requested) in self.limits.items():
            short = failed & (requested > limit)
            if name == "pods":
                yield Failure("Too many pods", short, True, code="resource", subject=name)
            else:
                yield Failure(f"Insufficient {name}", short, True, partial(self._lack, name, short), "resource", name)

    def is_local(self) -> bool:
        return True

    def unequipped(self, pod: Pod) -> Mask:
        return np.logical_or.reduce([limit < 0 for limit, _ in self.limits.values()])

    def _lack(self, name: str, short: Mask) -> str:
        wanted = spoken(name, self.wanted[name])
        if not self.cluster.nodes.allocatable(name)[short].any():
            instead = instead_of(self.cluster.nodes, name, short)
            return f"The pod asks for {wanted}; these nodes have no {name} at all. {instead}".strip()
        most = max(int(self.cluster.free(name)[short].max()), 0)
        return f"The pod asks for {wanted}; the most free on one of these nodes is {spoken(name, most)}."

    def score(self, pod: Pod, rows: Rows) -> Column:
        return self._scores()[rows]


def _has_room(limits: list[tuple[Column, Column]], at: At) -> Any:
    fits = None
    for limit, requested in limits:
        within = at(requested) <= at(limit)
        fits = within if fits is None else fits & within
    return fits


def _least_allocated(usage: list[Usage], at: At) -> Any:
    total = None
    for use in usage:
        left = at(use.left) - at(use.requested)
        part = ((left if left > 0 else 0) if type(left) is int else np.maximum(left, 0)) * MAX_SCORE // at(use.divisor)
        if use.weight != 1:
            part *= use.weight
        total = part if total is None else total + part
    return 0 if total is None else total // at(usage[0].total_weight)


def _percent_used(use: Usage, at: At) -> Any:
    """0 on a node that lacks the resource."""
    left = at(use.left) - at(use.requested)
    return (at(use.allocatable) - (left > 0) * left) * MAX_SCORE // at(use.divisor)


def _most_allocated(usage: list[Usage], at: At) -> Any:
    total = sum(_percent_used(use, at) * use.weight for use in usage)
    return total // at(usage[0].total_weight) if usage else 0


def _by_curve(shape: list[Obj]) -> Callable[[list[Usage], At], Any]:
    points = [(point.get("utilization") or 0, (point.get("score") or 0) * 10) for point in shape]
    curve = np.array([_on_line(points, percent) for percent in range(101)], np.int64)

    def strategy(usage: list[Usage], at: At) -> Any:
        total: Any = 0
        weights: Any = 0
        for use in usage:
            score = curve[_percent_used(use, at)] * (at(use.allocatable) > 0)
            total, weights = total + score * use.weight, weights + (score > 0) * use.weight
        return (2 * total + weights) // (2 * weights + (weights == 0))  # the mean, with halves rounded up

    return strategy


def _on_line(points: list[tuple[int, int]], x: int) -> int:
    if x <= points[0][0]:
        return points[0][1]
    for (x0, y0), (x1, y1) in pairwise(points):
        if x <= x1:
            return y0 + int((y1 - y0) * (x - x0) / (x1 - x0))  # toward zero, also on a falling line
    return points[-1][1]
