"""How many devices are left for a request after each thing that it asks of them."""

from typing import Literal, NamedTuple

import numpy as np

from planner.engine.cluster.nodes import Column, Mask
from planner.engine.dra.availability import free_devices
from planner.engine.dra.hardware import DeviceMask
from planner.engine.dra.matching import MATCH
from planner.engine.dra.pod_claims import Batch
from planner.engine.dra.problem import Choice
from planner.engine.dra.results import FunnelStep, RequestFunnel
from planner.engine.dra.state import Devices
from planner.kube.devices.capacity import consumption, show_amount

Stage = Literal["published", "pool", "class", "selector", "capacity", "free", "tolerated", "reachable"]


class Sieve(NamedTuple):
    stage: Stage
    label: str
    left: DeviceMask


class Funnel:
    """`twins` are requests that ask for the same sort of device, so that their counts add up."""

    def __init__(self, devices: Devices, batch: Batch, twins: list[Choice], candidates: Mask) -> None:
        choice = twins[0]
        self.hardware, self.twins, self.option = devices.hardware, twins, choice.option
        self.name = ", ".join(dict.fromkeys(twin.option.name for twin in twins))
        self.count = None if self.option.count is None else sum(twin.option.count or 0 for twin in twins)
        self.claim = batch.claims[choice.claim].name
        hardware, matcher, option = self.hardware, devices.hardware.matcher, choice.option
        self.sieves = [Sieve("published", "published", hardware.published)]
        self._add("pool", "in a usable pool", hardware.usable)
        selectors = batch.demand.class_selectors(option)
        self._add(
            "class", f"match the class {option.device_class}", matcher.verdicts(selectors, option.driver) == MATCH
        )
        self.in_class = self.left
        for expression in option.selectors:
            selectors += (expression,)
            label = "need no selector" if expression == "true" else f"match {' '.join(expression.split())}"
            self._add("selector", label, matcher.verdicts(selectors, option.driver) == MATCH)
        if option.capacity:
            asked = ", ".join(f"{show_amount(amount)} of {name}" for name, amount in option.capacity)
            able = matcher.where(matcher.capacities(), lambda value: consumption(value[1], option.capacity) is not None)
            self._add("capacity", f"can give {asked}", able)
        self.suitable = self.left
        self._add("free", "free", free_devices(devices, option))
        self.free = self.left
        self._add("tolerated", "tolerated", ~matcher.tainted(option.tolerations))
        self.offered: Column = hardware.per_node(self.left)
        self._add("reachable", "reachable from a feasible node", hardware.reached_from(candidates))
        self.candidates = candidates
        self.most = int(self.offered[candidates].max(initial=0))
        self.lacking = self._lacking()

    @property
    def left(self) -> DeviceMask:
        return self.sieves[-1].left

    def _add(self, stage: Stage, label: str, passing: DeviceMask) -> None:
        self.sieves.append(Sieve(stage, label, self.left & passing))

    def _lacking(self) -> Column:
        """How many more devices each node would need."""
        hardware = self.hardware
        if self.count is None:
            return np.maximum(hardware.per_node(self.suitable), 1) - self.offered
        lacking = np.maximum(self.count - self.offered, 0)
        if hardware.has_shareable and (
            hardware.behaviour.repeats_shared or len(self.twins) > 1
        ):  # one such device may do for all
            shareable = hardware.matcher.where(hardware.matcher.drivers(), lambda value: value[1])
            lacking[hardware.per_node(self.left & shareable) > 0] = 0
        return lacking

    @property
    def short(self) -> bool:
        """Whether no feasible node has enough devices for this option alone."""
        return not (self.candidates & (self.lacking == 0)).any()

    @property
    def dry(self) -> Sieve | None:
        """The first condition that no device meets."""
        return next((sieve for sieve in self.sieves if not sieve.left.any()), None)

    def result(self) -> RequestFunnel:
        steps = []
        for sieve in self.sieves:
            reaching = self.hardware.per_node(sieve.left) > 0
            nodes = reaching & self.candidates if sieve.stage == "reachable" else reaching
            steps.append(FunnelStep(sieve.label, int(sieve.left.sum()), int(nodes.sum())))
        return RequestFunnel(self.claim, self.name, self.option.device_class, self.count, steps, self.most)


def funnels_by_step(devices: Devices, batch: Batch, candidates: Mask) -> list[list[Funnel]]:
    """A funnel for each alternative of each request, with like requests of one claim folded into one."""
    groups: dict[object, list[list[Choice]]] = {}
    for step in batch.demand.plan.steps:
        first = step[0].option
        alike = len(step) == 1 and first.count is not None and not first.admin
        key = (
            step[0].claim,
            first.device_class,
            first.driver,
            first.selectors,
            first.capacity,
            repr(first.tolerations),
        )
        groups.setdefault(key if alike else step[0].number, []).append(step)
    return [
        [Funnel(devices, batch, list(twins), candidates) for twins in zip(*steps, strict=True)]
        for steps in groups.values()
    ]
