"""NodeResourcesFit: the pod's requests must fit, and a scoring strategy ranks the nodes by how full they get."""

from collections.abc import Iterable
from functools import cached_property, partial

import numpy as np

from planner.engine.cluster.arithmetic import Arithmetic, Formula, constant
from planner.engine.cluster.cards import managed_by
from planner.engine.cluster.nodes import LARGEST, Column, Mask
from planner.engine.dra.recent import Recent
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule, Unknown
from planner.engine.scheduler.lacking import instead_of
from planner.engine.scheduler.strategies import Strategy, strategy_of
from planner.engine.scheduler.usage import ResourceScoring
from planner.kube.kinds import dig
from planner.kube.pods import Pod
from planner.kube.quantity import spoken
from planner.kube.requests import ASSUMED, is_extended, pod_requests

_FIRST = {"pods": 0, "cpu": 1, "memory": 2, "ephemeral-storage": 3}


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
        for resource in pod.shape.extended:
            managed = self.cluster.memo(("HAMi", resource), partial(managed_by, self.cluster, "HAMi", resource))
            if managed.any() and (managed & self.cluster.nodes.required_by(pod.shape.spec)).any():
                return f"HAMi's scheduler shares out {resource} by memory and cores, which Stowplan does not model"
        return ""

    def ignores(self, resource: str) -> bool:
        if not is_extended(resource):
            return False
        groups = self.args.get("ignoredResourceGroups") or ()
        return resource in (self.args.get("ignoredResources") or ()) or resource.partition("/")[0] in groups

    @cached_property
    def too_small(self) -> Recent["FitRule", Mask]:
        """For the rules that failed last. There are too many for each to keep its own."""
        return Recent(128)

    @cached_property
    def scoring(self) -> ResourceScoring:
        return ResourceScoring(self.devices, dig(self.args, "scoringStrategy", "resources"), self.cluster.scoring_free)

    @cached_property
    def strategy(self) -> Strategy:
        return strategy_of(self.args.get("scoringStrategy"))


class _HandedOver(Rule):
    def __init__(self, reason: str) -> None:
        self.reason = reason

    def begin(self, pod: Pod) -> None:
        raise Unknown(self.reason)


class FitRule(Rule):
    def __init__(self, plugin: NodeResourcesFit, pod: Pod) -> None:
        cluster = self.cluster = plugin.cluster
        wanted = {name: min(count, LARGEST + 1) for name, count in (pod.shape.requests | {"pods": 1}).items()}
        order = sorted(wanted, key=lambda name: (_FIRST.get(name, len(_FIRST)), name))
        self.wanted = {name: wanted[name] for name in order if wanted[name] > 0 and not plugin.ignores(name)}
        # For each resource that DRA supplies on some nodes, those nodes.
        by_devices = plugin.devices.backed_resources(pod) if pod.shape.extended else {}
        self.from_every_node = {name: count for name, count in self.wanted.items() if name not in by_devices}
        self._checks = {
            name: (cluster.free(name), constant(count), by_devices.get(name)) for name, count in self.wanted.items()
        }
        self._plugin, self._shape = plugin, pod.shape

    def lacking(self, name: str) -> Column:
        """How much more of a resource each node would need. Where it is 0 or less, the pod's request fits."""
        free, count, by_devices = self._checks[name]
        lacking = count - free
        if by_devices is not None:
            lacking[by_devices] = -LARGEST
        return lacking

    def lacking_on(self, row: int) -> dict[str, int]:
        found = {}
        for name, (free, count, by_devices) in self._checks.items():
            found[name] = -LARGEST if by_devices is not None and by_devices[row] else count.item() - free.item(row)
        return found

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        fits = None
        for free, count, by_devices in self._checks.values():
            within = free >= count
            if by_devices is not None:
                within |= by_devices
            if fits is not None:
                within &= fits
            fits = within
        return fits

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        for name, (free, count, by_devices) in self._checks.items():
            short = (failed if by_devices is None else failed & ~by_devices) & (free < count)
            if not np.count_nonzero(short):
                continue
            if name == "pods":
                yield Failure("Too many pods", short, True, code="resource", subject=name)
            else:
                yield Failure(f"Insufficient {name}", short, True, partial(self._lack, name, short), "resource", name)

    def is_local(self) -> bool:
        return True

    def unequipped(self, pod: Pod) -> Mask:
        return self._plugin.too_small.get(self, FitRule._too_small)

    def _too_small(self) -> Mask:
        small = self.cluster.nodes.none()
        for name, (_, count, by_devices) in self._checks.items():
            short = self.cluster.nodes.allocatable(name) < count
            small |= short if by_devices is None else short & ~by_devices
        return small

    def _lack(self, name: str, short: Mask) -> str:
        wanted = spoken(name, self.wanted[name])
        if not self.cluster.nodes.allocatable(name)[short].any():
            instead = instead_of(self.cluster.nodes, name, short)
            return f"The pod asks for {wanted}; these nodes have no {name} at all. {instead}".strip()
        most = max(int(self.cluster.free(name)[short].max()), 0)
        return f"The pod asks for {wanted}; the most free on one of these nodes is {spoken(name, most)}."

    def formula(self, how: Arithmetic) -> Formula:
        shape = self._shape
        requests = shape.scoring_requests
        if "resources" in shape.spec and self.cluster.version < (1, 35):
            # These releases leave the incoming pod's pod-level requests out of this score.
            requests = pod_requests(shape.spec | {"resources": None}, ASSUMED)
        scored = self._plugin.scoring.of(requests)
        if not scored.supplies:
            return lambda rows: rows * 0
        return scored.kept_fresh(self._plugin.strategy(how, scored.demands(how, requests), scored.total_weight(how)))
