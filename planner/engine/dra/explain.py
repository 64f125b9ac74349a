"""Why a pod's claims cannot be allocated, past the scheduler's "cannot allocate all claims"."""

import difflib

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.dra import causes, extended, obstacles
from planner.engine.dra.advice import Adviser
from planner.engine.dra.causes import Cause
from planner.engine.dra.cautions import outcome_cautions
from planner.engine.dra.demand import OutOfBudget
from planner.engine.dra.faults import find_culprit, out_of_budget, stop_for
from planner.engine.dra.findings import missing_slices
from planner.engine.dra.funnel import Funnel, funnels_by_step
from planner.engine.dra.matching import MATCH
from planner.engine.dra.pod_claims import Batch, PodClaims
from planner.engine.dra.pool_notes import pool_notes
from planner.engine.dra.results import ClaimExplanation as ClaimExplanation
from planner.engine.dra.results import DeviceMiss, DeviceSuggestion
from planner.engine.dra.search import Fault, Oddity, Trouble
from planner.engine.dra.shortfall import agreement, noun
from planner.engine.dra.state import Devices
from planner.engine.dra.stops import Broken, CannotTell, ClaimStop, MissingClass
from planner.engine.wording import capitalised, counted
from planner.kube.pods import Pod

_MOST_HOLDERS = 8
_MOST_NEAR = 3
_MOST_NOTES = 3  # of each sort


def explain_claims(devices: Devices, pod: Pod, candidates: Mask) -> ClaimExplanation:
    """`candidates` are the nodes that pass every other filter. The state is left as it was."""
    try:
        claims = PodClaims(devices, pod, extended.variants(devices.hardware, pod.shape))
    except ClaimStop as stop:
        return _stopped(devices, stop)
    usable = candidates if claims.available is None else candidates & claims.available
    if claims.available is not None and not usable.any():
        names = ", ".join(claim.name for claim in claims.claims.values() if claim.allocation)
        nodes = ", ".join(devices.hardware.nodes.names_in(claims.available, 3)) or "a node that is not in the snapshot"
        summary = f"The claim {names} is already allocated. Its devices are on {nodes}, where the pod cannot run."
        return ClaimExplanation("are tied by an allocated claim to a node that cannot take them", summary)
    if not claims.batches:
        return ClaimExplanation("", "Its claims need no more devices.")
    areas = [usable if batch.nodes is None else usable & batch.nodes for batch in claims.batches]
    widest = max(range(len(areas)), key=lambda index: int(areas[index].sum()))
    return _Inquiry(devices, claims.batches[widest], areas[widest]).explain()


def _stopped(devices: Devices, stop: ClaimStop) -> ClaimExplanation:
    summary = f"{_sentence(str(stop))} {stop.advice}".strip()
    if isinstance(stop, MissingClass):
        known = sorted(devices.hardware.classes)
        near = difflib.get_close_matches(stop.name, known, 3, 0.7)
        hint = f"Did you mean {' or '.join(near)}?" if near else f"The classes are: {', '.join(known[:12])}."
        notes = [hint if known else "The snapshot has no DeviceClass at all."]
        if any(driver == stop.name for driver, _ in devices.hardware.generations):
            notes.append(f"{stop.name} is a driver's name. A claim needs a DeviceClass that selects its devices.")
        return ClaimExplanation(f"ask for the class {stop.name}, which does not exist", summary, notes=notes)
    if isinstance(stop, CannotTell):
        return ClaimExplanation("have claims that cannot be judged", summary)
    general = "have a faulty claim" if isinstance(stop, Broken) else "wait for a claim"
    return ClaimExplanation(stop.clause or general, summary)


def _sentence(text: str) -> str:
    return f"{capitalised(text)}."


class _Inquiry:
    def __init__(self, devices: Devices, batch: Batch, candidates: Mask) -> None:
        self.devices = devices
        self.hardware = devices.hardware
        self.batch = batch
        self.candidates = candidates
        self.plan = batch.demand.plan
        self.steps = funnels_by_step(devices, batch, candidates)
        self.funnels = [funnel for step in self.steps for funnel in step]
        self.adviser = Adviser(devices, batch, candidates)
        funnels = [funnel.result() for funnel in self.funnels]
        self.found = ClaimExplanation("", "", funnels)

    def explain(self) -> ClaimExplanation:
        self.found.cause, self.found.summary = self._cause()
        self.found.tips.extend(self.adviser.tips)
        self.found.suggestions = [DeviceSuggestion(tip.text, tip.nodes) for tip in self.adviser.tips]
        return self.found

    def _cause(self) -> Cause:
        demand, rows = self.batch.demand, self.candidates.nonzero()[0]
        try:
            outcomes = demand.outcomes(rows)
        except OutOfBudget as spent:
            return Cause("have claims too hard to search", _sentence(str(out_of_budget(self.hardware, spent.row))))
        self.found.notes += outcome_cautions(outcomes, self.hardware)
        self.found.notes += demand.cautions
        for row, outcome in zip(rows.tolist(), outcomes, strict=True):
            if outcome.fault:
                return self._fault(row, outcome.fault)
        if fitting := sum(outcome.picks is not None for outcome in outcomes):
            return Cause("", f"Its claims can be allocated on {counted(fitting, 'feasible node')}.")
        if any(oddity is not Oddity.SLOW for outcome in outcomes for oddity in outcome.oddities):
            self.adviser.mend_allocator()
        by_fault = bool(self.adviser.tips)
        short = [funnel for step in self.steps if all(each.short for each in step) for funnel in step]
        cause = self._shortage(short) if short else self._conflict()
        self._add_context(short or self.funnels)
        if by_fault:
            summary = "The devices are there, but a fault in this release's allocator keeps it from finding them."
            return Cause("are turned away by a fault in the scheduler's allocator", summary)
        return cause

    def _fault(self, row: int, fault: Fault) -> Cause:
        stop = stop_for(self.hardware, self.batch, row, fault)
        summary = _sentence(str(stop))
        if isinstance(stop, CannotTell) or fault.choice is None:
            return Cause("have claims that cannot be judged", summary)
        option = fault.choice.option
        funnel = next(each for each in self.funnels if fault.choice in each.twins)
        if fault.trouble is not Trouble.SELECTOR:
            self._note_pools()
            self.adviser.relax(funnel)
            return Cause("make the allocator report an error", f"{summary} {stop.advice}".strip())
        culprit = find_culprit(self.hardware, self.batch, option, self.hardware.devices_on(row)[fault.position])
        if culprit and option.driver is None:
            tried_on = self.hardware.usable if culprit.in_class else funnel.sieves[2 + culprit.number].left
            if culprit.in_class:
                earlier = self.batch.demand.class_selectors(option)[: culprit.number]
                tried_on = tried_on & (self.hardware.matcher.verdicts(earlier) == MATCH)
            absent = obstacles.absent_attributes(self.hardware, culprit.expression, tried_on)
            self.found.notes += map(str, absent)
            if not culprit.in_class:
                self.adviser.mend_selector(funnel, culprit.number, absent)
            summary += " An error on one device ends the pod's allocation on every node; it is not a mere mismatch."
        return Cause("have a selector that fails", summary)

    def _shortage(self, short: list[Funnel]) -> Cause:
        found = [causes.of_shortage(funnel) for funnel in short]
        if any(funnel.dry and funnel.dry.stage in ("pool", "class") for funnel in short):
            self._note_pools()
        # Of a request's alternatives, the last is the least that would have done.
        first_step = next(step for step in self.steps if short[0] in step)
        return Cause(found[len(first_step) - 1].clause, " ".join(dict.fromkeys(each.summary for each in found)))

    def _conflict(self) -> Cause:
        """Each request has its devices somewhere, but not together."""
        enough = self.candidates.copy()
        for step in self.steps:
            enough &= np.logical_or.reduce([funnel.lacking == 0 for funnel in step])
        numbers = list(range(len(self.plan.constraints))) if enough.any() else []
        blocking = [(number, self.adviser.without_constraints([number])) for number in numbers]
        if len(numbers) > 1 and not any(fitting.any() for _, fitting in blocking):
            together = self.adviser.without_constraints(numbers)
            blocking = [(number, together) for number in numbers]
        alike: dict[tuple[str, str], list[tuple[int, int]]] = {}  # such as one constraint for each GPU and its NIC
        for number, fitting in blocking:
            if fitting.any():
                rule = self.plan.constraints[number]
                alike.setdefault((rule.kind, rule.attribute), []).append((number, int(fitting.argmax())))
        found = []
        for first, *others in alike.values():
            cause, problem = causes.constraint_problem(self.devices, self.batch, *first)
            more = f" {len(others) + 1} such constraints cannot all be met at once." if others else ""
            found.append((cause._replace(summary=cause.summary + more), problem))
        if found:
            self.found.constraints = [problem for _, problem in found]
            for _, problem in found:
                self._note_near_attributes(
                    problem.attribute, [side.request for side in problem.sides if not side.values]
                )
            return Cause(found[0][0].clause, " ".join(cause.summary for cause, _ in found))
        needs = [counted(step[-1].count or 1, f"free {noun(step[-1].option)}") for step in self.steps]
        if len(self.steps) > 1:
            summary = "Each request has free devices on some feasible node, but no node can meet them all at once."
        else:
            summary = "Devices are free one at a time, but no feasible node can give that many at once."
        return Cause(f"lack a node with {' and '.join(needs)}", summary)

    def _note_near_attributes(self, attribute: str, requests: list[str]) -> None:
        for funnel in self.funnels:
            if any(twin.option.name in requests for twin in funnel.twins) and funnel.suitable.any():
                example = self.hardware.devices[int(funnel.suitable.argmax())]
                if near := obstacles.near_names(attribute, [example.qualified(name) for name in example.attributes]):
                    self.found.notes.append(
                        f"Devices for {funnel.name} have {' and '.join(near)}, but a constraint needs the "
                        f"exact name {attribute}."
                    )

    def _note_pools(self) -> None:
        notes = [note for note in pool_notes(self.hardware) if note.code != "pool-stale"]
        self.found.notes += map(str, notes[:_MOST_NOTES])

    def _add_context(self, wanting: list[Funnel]) -> None:
        nearest = self._nearest()
        self.found.near_misses = [DeviceMiss(self.hardware.nodes.names[row], self._lacks(row)) for row in nearest]
        holding = obstacles.holders(self.devices, wanting, self.candidates, nearest, _MOST_HOLDERS)
        self.found.holders, self.found.more_holders = holding
        stranded = [note for row in nearest for each in wanting for note in obstacles.stranded(self.devices, each, row)]
        self.found.notes += stranded[:_MOST_NOTES]
        feasible = set(self.hardware.nodes.names_in(self.candidates))
        missing = self.devices.cluster.memo(missing_slices, lambda: list(missing_slices(self.devices)))
        bare = [note for note in missing if note.node in feasible]
        self.found.notes += map(str, bare[:_MOST_NOTES])
        for funnel in wanting:
            self.adviser.relax(funnel)
        self.adviser.free_up(self.found.holders, nearest)

    def _nearest(self) -> list[int]:
        """The feasible nodes that lack the fewest devices, among those that have the right sort at all."""
        lacking, equipped = self.hardware.nodes.zeros(), self.candidates.copy()
        for step in self.steps:
            lacking += np.minimum.reduce([funnel.lacking for funnel in step])
            equipped &= np.logical_or.reduce([self.hardware.per_node(funnel.suitable) > 0 for funnel in step])
        rows = equipped.nonzero()[0]
        return rows[np.argsort(lacking[rows], kind="stable")[:_MOST_NEAR]].tolist()

    def _lacks(self, row: int) -> list[str]:
        lacks = []
        for step in self.steps:
            funnel = min(step, key=lambda each: each.lacking[row])
            if funnel.lacking[row]:
                lacks.append(f"It can give {obstacles.shortage_on(self.devices, funnel, row)}.")
        if lacks:
            return lacks
        agreements = [f"free devices with {agreement(each.kind, each.attribute)}" for each in self.found.constraints]
        return [f"It has no {what}." for what in agreements or ["devices that can all be used at once"]]
