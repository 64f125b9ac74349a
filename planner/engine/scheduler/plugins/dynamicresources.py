"""DynamicResources: a node must be able to give the pod's ResourceClaims their devices."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.dra import extended
from planner.engine.dra.cautions import IMPLICIT_IGNORED, caution_for, grant_cautions
from planner.engine.dra.demand import Demand, OutOfBudget
from planner.engine.dra.faults import out_of_budget, stop_for
from planner.engine.dra.footprints import beyond_requests, uncovered
from planner.engine.dra.pod_claims import Batch, PodClaims
from planner.engine.dra.search import Oddity
from planner.engine.dra.shortfall import shortfall
from planner.engine.dra.stops import Broken, ClaimStop, Waiting
from planner.engine.scheduler.framework import (
    Change,
    Event,
    Failure,
    Plugin,
    Rule,
    SchedulerError,
    Stop,
    Unknown,
    Unschedulable,
    normalized,
)
from planner.kube.pods import Pod

NO_ALLOCATION = "cannot allocate all claims"
UNSUITABLE = "resourceclaim cannot be allocated for the node (unsuitable)"  # 1.30's words for the same
UNAVAILABLE = "resourceclaim not available on the node"
INVALID_POOLS = "invalid resource pools were encountered"
EXCLUDED = "excluded by resource class"
UNACCOUNTED = "free devices are unknown"  # ours: a real scheduler sees every claim
PASSED_OVER = "Nodes whose running pods name claims that the snapshot lacks were passed over: they may have no room."
_UNCOVERED = (
    "pod level request for {} is insufficient to cover the aggregated container and node-allocatable DRA requests"
)


class DynamicResources(Plugin):
    name = "DynamicResources"
    weight = 2  # it scores from 1.35
    unblocked_by = {
        Change.DEVICE_FREED: "a device is freed",
        Change.CLAIM_ALLOCATED: "one of its claims is allocated",
        Change.NODE_ADDED: "a node with suitable devices is added",
        Change.NODE_UPDATED: "a node's labels or devices change",
    }

    @cached_property
    def heeded(self) -> set[Oddity]:
        """What the answer already warns of."""
        return set()

    def rule_for(self, pod: Pod) -> Rule | None:
        hardware = self.devices.hardware
        variants = extended.variants(hardware, pod.shape) if hardware.backing else []
        if hardware.backing and any(extended.is_overlooked(hardware, name) for name in pod.shape.requests):
            self.warnings.add(IMPLICIT_IGNORED)
        if variants or "resourceClaims" in pod.own_spec:
            return ClaimsRule(self, variants)
        if self.cluster.version >= (1, 34) and self.devices.hidden("DeviceClass"):
            for resource in pod.shape.extended:
                self.warnings.add(f"DeviceClasses were hidden from the import, so one may back {resource} unseen.")
        return None

    def listens_for(self, pod: Pod, change: Change) -> bool:
        shares = "schedulingGroup" in pod.shape.spec or not all(use.template for use in pod.claims)
        return shares or change is not Change.CLAIM_ALLOCATED

    def could_help(self, pod: Pod, event: Event) -> bool:
        if event.change is Change.CLAIM_ALLOCATED and isinstance(event.new, Pod):
            # Another pod's allocation only takes devices away, unless the two share the claim.
            allocated = {claim.key for claim in self.devices.claims_of(event.new)}
            grouped = "schedulingGroup" in pod.shape.spec
            return grouped or any((pod.namespace, use.claim) in allocated for use in pod.claims)
        return super().could_help(pod, event)


class ClaimsRule(Rule):
    claims: PodClaims

    def __init__(self, plugin: DynamicResources, variants: list[extended.Variant]) -> None:
        self.plugin, self.variants = plugin, variants
        self.devices, self.hardware = plugin.devices, plugin.devices.hardware
        self.short: dict[str, Mask] = {}  # by reason: the nodes without room for what the devices take
        self.scoring = self.hardware.behaviour.scores_alternatives

    def begin(self, pod: Pod) -> None:
        try:
            self.claims = PodClaims(self.devices, pod, self.variants)
        except ClaimStop as stop:
            raise _as_status(stop, "PreFilter") from None

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        passed = self.claims.available
        try:
            for batch in self.claims.batches:
                fits = self._fits(batch, candidates if batch.nodes is None else candidates & batch.nodes)
                fits = fits if batch.nodes is None else fits | ~batch.nodes
                passed = fits if passed is None else passed & fits
        except OutOfBudget as spent:
            raise Unknown(str(out_of_budget(self.hardware, spent.row))) from None
        if self.hardware.has_footprints:
            passed = self._with_room(pod, candidates if passed is None else candidates & passed)
        if self.devices.unaccounted and self.claims.batches and passed is not None:
            return self._certain(passed, candidates)
        return passed

    def _with_room(self, pod: Pod, fitting: Mask) -> Mask:
        """Those of the nodes that also have the CPU and memory that the devices would take."""
        cluster, passed = self.devices.cluster, fitting.copy()
        self.short = defaultdict(cluster.nodes.none)
        for row in fitting.nonzero()[0].tolist():
            total = self.claims.footprint_on(row)
            reasons = [
                f"Insufficient {name}"
                for name, count in beyond_requests(pod, total).items()
                if pod.shape.requests.get(name, 0) + count > cluster.free(name)[row]
            ]
            if name := uncovered(pod, total):
                reasons = [_UNCOVERED.format(name)]
            for reason in reasons:
                self.short[reason][row], passed[row] = True, False
        return passed

    def _certain(self, passed: Mask, candidates: Mask) -> Mask:
        """Devices that only seem free are no place for a pod, and no proof that it has none."""
        unaccounted = self.devices.unaccounted
        doubtful = unaccounted.nodes & passed
        areas = [batch.nodes for batch in self.claims.batches if batch.nodes is not None]
        if len(areas) == len(self.claims.batches):
            doubtful &= np.logical_or.reduce(areas)
        if len(rows := (doubtful & candidates).nonzero()[0]):
            if not (passed & candidates & ~doubtful).any():
                node = self.hardware.nodes.names[rows[0]]
                why = unaccounted.reason_on(rows[0])
                raise Unknown(f"{why}, so which devices are free on {node} is unknown")
            self.plugin.warnings.add(PASSED_OVER)
        return passed & ~doubtful

    def _fits(self, batch: Batch, candidates: Mask) -> Mask:
        demand = batch.demand
        if demand.plan.greedy:
            candidates = candidates & self._suitable(batch)
        if demand.cautions:
            self.plugin.warnings.update(demand.cautions)
        demand.refresh(candidates)
        if demand.any_troubled:
            self._raise_faults(batch, candidates)
        if not demand.oddities <= self.plugin.heeded:
            self._heed(demand, candidates)
        return demand.fits & candidates if demand.plan.greedy else demand.fits

    def _suitable(self, batch: Batch) -> Mask:
        """Where 1.30's ResourceClasses allow their claims."""
        nodes = self.hardware.nodes
        suitable = nodes.all()
        for spec in batch.demand.plan.specs:
            suitable &= nodes.selected(spec.named.suitable_nodes if spec.named else None)
        return suitable

    def _raise_faults(self, batch: Batch, candidates: Mask) -> None:
        """An error on one node fails the pod, except in 1.30, where it only rules that node out."""
        demand = batch.demand
        forgiven = demand.plan.greedy and (demand.fits & candidates).any()
        for row in (demand.troubled & candidates).nonzero()[0].tolist():
            if fault := demand.outcome(row).fault:
                stop = stop_for(self.hardware, batch, row, fault)
                if not (forgiven and isinstance(stop, Broken)):
                    raise _as_status(stop, "" if demand.plan.greedy else "filter")

    def _heed(self, demand: Demand, candidates: Mask) -> None:
        for oddity in {each for outcome in demand.outcomes(candidates.nonzero()[0]) for each in outcome.oddities}:
            self.plugin.heeded.add(oddity)
            self.plugin.warnings.add(caution_for(oddity, self.hardware))

    def failures(self, pod: Pod, failed: Mask) -> Iterator[Failure]:
        available = self.claims.available
        for reason, short in self.short.items():
            yield _failure(reason, failed & short, detail="Its devices take some of the node's own CPU or memory.")
        for short in self.short.values():
            failed = failed & ~short
        for batch in self.claims.batches:
            demand = batch.demand
            here = failed if batch.nodes is None else failed & batch.nodes
            if self.devices.unaccounted:
                doubtful = here & demand.fits & self.devices.unaccounted.nodes
                yield _failure(UNACCOUNTED, doubtful)
                failed = failed & ~doubtful
            if demand.plan.greedy:
                excluded = here & ~self._suitable(batch)
                yield _failure(EXCLUDED, excluded, detail="The ResourceClass's suitableNodes leaves the node out.")
                here, failed = here & ~excluded, failed & ~excluded
            here = here & ~demand.fits
            failed = failed & ~here
            if demand.any_troubled:
                for row in (here & demand.troubled).nonzero()[0].tolist():
                    if reason := self._own_reason(batch, row):
                        here[row] = False
                        yield _failure(reason, self.hardware.nodes.named([self.hardware.nodes.names[row]]))
            if np.count_nonzero(here):
                yield _failure(
                    UNSUITABLE if demand.plan.greedy else NO_ALLOCATION, here, detail=partial(shortfall, demand)
                )
        if available is not None:
            held = [claim.name for claim in self.claims.claims.values() if claim.allocation]
            nodes = ", ".join(self.hardware.nodes.names_in(available, 3)) or "no node in the snapshot"
            yield _failure(UNAVAILABLE, failed, detail=f"{', '.join(held)}: already allocated, and usable on {nodes}.")

    def is_local(self) -> bool:
        return self.claims.available is None and all(batch.demand.is_local for batch in self.claims.batches)

    def unequipped(self, pod: Pod) -> Mask:
        """Nodes without enough devices of the right sort for some request, or far from a claim that is allocated."""
        lacking = self.hardware.nodes.none() if self.claims.available is None else ~self.claims.available
        for batch in self.claims.batches:
            for choices in batch.demand.plan.steps:
                counts = ((self.hardware.per_node(batch.demand.verdicts[c.number] != 0), c.option) for c in choices)
                short = np.logical_and.reduce([has < (option.count or 1) for has, option in counts])
                lacking |= short if batch.nodes is None else short & batch.nodes
        return lacking

    def _own_reason(self, batch: Batch, row: int) -> str:
        outcome = batch.demand.outcome(row)
        if outcome.fault:
            return str(stop_for(self.hardware, batch, row, outcome.fault))
        return INVALID_POOLS if outcome.invalid_pools else ""

    def score(self, pod: Pod, rows: Rows) -> Column | int:
        """Nodes that can give a request an earlier alternative score higher."""
        batches = [batch for batch in self.claims.batches if batch.demand.has_alternatives]
        if not batches:
            return 0
        raw = self.hardware.nodes.zeros()
        for batch in batches:
            own = rows if batch.nodes is None else rows[batch.nodes[rows]]
            raw[own] = [outcome.score for outcome in batch.demand.outcomes(own)]
        return normalized(raw[rows])

    def reserve(self, pod: Pod, row: int) -> None:
        for claim in self.claims.reserve(row):
            if claim.grant:
                self.plugin.warnings.update(grant_cautions(claim.grant, self.hardware))


_failure = partial(Failure, code="devices")


def _as_status(stop: ClaimStop, step: str) -> Stop:
    if isinstance(stop, Waiting):
        return Unschedulable(str(stop))
    if not isinstance(stop, Broken):
        return Unknown(str(stop))
    prefix = {
        "filter": 'running "DynamicResources" filter plugin: ',
        "PreFilter": 'running PreFilter plugin "DynamicResources": ',
    }
    return SchedulerError(prefix.get(step, "") + str(stop))
