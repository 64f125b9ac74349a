"""How many GPUs a pod asks for, from a device plugin or by claims, before anything is allocated."""

from collections.abc import Hashable
from fractions import Fraction
from functools import cached_property

import numpy as np

from planner.engine.cluster.cards import offering
from planner.engine.dra.matching import MATCH
from planner.engine.world import World
from planner.kube.accelerators.vendors import ALIASES
from planner.kube.devices import aliases
from planner.kube.devices.claims import read_claim_spec
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, api_version, dig
from planner.kube.pods import Pod
from planner.survey.plugins import gpu_cards, is_gpu


class GpuCounter:
    def __init__(self, world: World) -> None:
        self._world = world
        self._known: dict[Hashable, float] = {}

    def of(self, pod: Pod, hardware: Hashable = None) -> float:
        """What a share or a partition amounts to depends on the node, so name the `hardware` of a placed pod."""
        key = (pod.shape, hardware, pod.namespace, *pod.claims) if pod.own_spec else (pod.shape, hardware)
        if key not in self._known:
            self._known[key] = self.by_plugin(pod) + self.by_claims(pod)
        return self._known[key]

    def by_plugin(self, pod: Pod) -> float:
        """The physical GPUs that its requests amount to: on its node, or else on the first node that offers them."""
        cluster, requests = self._world.cluster, pod.shape.requests
        asked = [name for name, count in requests.items() if count and is_gpu(name)]
        if not asked:
            return 0
        row = cluster.row_of_pod.get(pod.key)
        if row is None:
            row = next(iter(offering(cluster, asked[0])), None)
        gpus = 0 if row is None else sum(cards.taken(requests) for cards in gpu_cards(cluster, row))
        if not gpus:
            # With no such node, or one where DRA supplies the resource, the name is all that there is to go by.
            units = {name: ALIASES.get(name, 1) for name in asked}
            gpus = max((Fraction(requests[name], per_gpu) for name, per_gpu in units.items() if per_gpu), default=0)
        return round(float(gpus), 4)

    def by_claims(self, pod: Pod) -> int:
        return sum(_devices_asked(claim, self._classes) for claim in claim_specs(self._world, pod))

    @cached_property
    def drivers(self) -> set[str]:
        """The DRA drivers whose devices are GPUs."""
        drivers = {pool.driver for pool in self._world.devices.hardware.pools}
        return {driver for driver in drivers if aliases.category_of(driver) == "gpu"}

    @cached_property
    def _classes(self) -> set[str]:
        return classes_of(self._world, self.drivers)


def classes_of(world: World, drivers: set[str]) -> set[str]:
    """The device classes that select a device of these drivers."""
    hardware = world.devices.hardware
    owned = np.array([device.driver in drivers for device in hardware.devices], np.bool_)
    return {
        n for n, each in hardware.classes.items() if (hardware.matcher.verdicts(each.selectors)[owned] == MATCH).any()
    }


def _devices_asked(claim: Obj, classes: set[str]) -> int:
    """The fewest devices of these classes that could meet a claim. A 1.30 claim is taken to want one."""
    if api_version(claim) == "v1alpha2":
        return 1
    try:
        requests = read_claim_spec(claim["spec"]).requests
    except InputError:
        return 0
    total = 0
    for options in requests:
        counts = [each.count or 1 for each in options if each.device_class in classes and not each.admin]
        total += min(counts, default=0)
    return total


def claim_specs(world: World, pod: Pod) -> list[Obj]:
    """Each claim of the pod, as its apiVersion and spec."""
    specs = []
    for use in pod.claims:
        if claim := world.devices.claims.get((pod.namespace, use.claim)):
            specs.append({"apiVersion": claim.obj["apiVersion"], "spec": claim.obj.get("spec")})
        elif template := world.devices.library["ResourceClaimTemplate"].get((pod.namespace, use.template)):
            specs.append({"apiVersion": template["apiVersion"], "spec": dig(template, "spec", "spec")})
    return specs
