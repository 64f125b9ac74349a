"""Changes that would let a pod's claims be allocated. Each is offered only after the allocator has tried it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.behaviour import Behaviour
from planner.engine.dra.claim import Claim
from planner.engine.dra.demand import Demand, OutOfBudget
from planner.engine.dra.funnel import Funnel
from planner.engine.dra.matching import blocking_taints
from planner.engine.dra.obstacles import AbsentAttribute
from planner.engine.dra.pod_claims import Batch
from planner.engine.dra.results import HeldDevices
from planner.engine.dra.shortfall import short_name
from planner.engine.dra.state import Devices
from planner.engine.wording import counted, plural
from planner.kube import fixes
from planner.kube.devices.capacity import show_amount
from planner.kube.devices.claims import MOST_DEVICES, ClaimSpec, Option
from planner.kube.fixes import Change, Fix, Tip
from planner.kube.kinds import Obj

_Rung = tuple[str, dict[str, Any]]  # a change in words, and an option's fields

_MOST_TRIES = 16  # each looks at every candidate node


class Adviser:
    def __init__(self, devices: Devices, batch: Batch, candidates: Mask) -> None:
        self.devices, self.batch, self.candidates = devices, batch, candidates
        self.specs = list(batch.demand.plan.specs)
        self.tips: list[Tip] = []
        self._tries = 0

    def fitting(self, specs: Sequence[ClaimSpec], behaviour: Behaviour | None = None) -> Mask:
        self._tries += 1
        if self._tries > _MOST_TRIES:
            return self.devices.hardware.nodes.none()
        return self._fits(Demand(self.devices.ledger, specs, behaviour), self.candidates)

    def _fits(self, demand: Demand, nodes: Mask) -> Mask:
        """None fit if the pod would end in an error."""
        try:
            demand.refresh(nodes)
        except OutOfBudget:
            return nodes & False
        faulty = demand.any_troubled and any(each.fault for each in demand.outcomes(nodes.nonzero()[0]))
        return nodes & False if faulty and not demand.plan.greedy else demand.fits & nodes

    def _offer(
        self, change: str, fitting: Mask, fix: Fix | None = None, further: Sequence[tuple[str, Fix]] = ()
    ) -> bool:
        if count := int(fitting.sum()):
            text = f"{change}, {counted(count, 'node')} would fit."
            if all(each.text != text for each in self.tips):
                self.tips.append(Tip(text=text, nodes=count, fix=fix, further=further))
        return bool(count)

    def _editing(self, changes: dict[int, Change]) -> Fix | None:
        """By each claim's place in the batch. 1.30 keeps its requests in other objects."""
        named = {self.batch.claims[number].name: change for number, change in changes.items()}
        return None if self.batch.demand.plan.greedy else Fix(claims=named)

    def _setting(self, funnel: Funnel, fields: dict[str, Any]) -> Fix | None:
        names = {twin.option.name for twin in funnel.twins}
        return self._editing({funnel.twins[0].claim: partial(fixes.with_request_fields, names, _written(fields))})

    def _try(self, change: str, funnel: Funnel, further: Sequence[_Rung] = (), **fields: Any) -> bool:
        """Give these fields to the funnel's requests."""
        claim = funnel.twins[0].claim
        names = {twin.option.name for twin in funnel.twins}

        def changed(option: Option) -> Option:
            own = option.name in names and (option.driver is None or option.selectors == funnel.option.selectors)
            return msgspec.structs.replace(option, **fields) if own else option

        specs = list(self.specs)
        requests = tuple(tuple(map(changed, request)) for request in specs[claim].requests)
        specs[claim] = msgspec.structs.replace(specs[claim], requests=requests)
        rungs = [(words, fix) for words, more in further if (fix := self._setting(funnel, more))]
        return self._offer(change, self.fitting(specs), self._setting(funnel, fields), rungs)

    def without_constraints(self, dropped: Sequence[int]) -> Mask:
        """The constraints are numbered across the claims, as in the plan."""
        specs, first = [], 0
        changes: dict[int, Change] = {}
        for place, spec in enumerate(self.specs):
            if own := [number - first for number in dropped if 0 <= number - first < len(spec.constraints)]:
                changes[place] = partial(fixes.without_constraints, own)
            kept = tuple(each for number, each in enumerate(spec.constraints, first) if number not in dropped)
            specs.append(msgspec.structs.replace(spec, constraints=kept))
            first += len(spec.constraints)
        fitting = self.fitting(specs)
        every = [short_name(each.attribute) for each in self.batch.demand.plan.constraints]
        names = " and ".join(dict.fromkeys(every[number] for number in dropped))
        if len(dropped) == 1 and every.count(names) > 1:
            change = f"Without one of the {names} constraints"
        else:
            change = f"Without the {names} {plural('constraint', len(dropped))}"
        self._offer(change, fitting, self._editing(changes))
        return fitting

    def relax(self, funnel: Funnel) -> None:
        option = funnel.option
        request = f"{'requests' if len(funnel.twins) > 1 else 'request'} {funnel.name}" if funnel.name else "the claim"
        fewer = min(funnel.most // len(funnel.twins), (option.count or MOST_DEVICES + 1) - 1, MOST_DEVICES)
        for count in dict.fromkeys(n for n in (fewer, fewer - 1, fewer // 2, 1) if 0 < n <= fewer):
            lower = [(f"With count {n} for {request}", {"count": n}) for n in range(count - 1, 0, -1)]
            if self._try(f"With count {count} for {request}", funnel, lower, count=count):
                break
        for index, expression in enumerate(option.selectors):
            others = option.selectors[:index] + option.selectors[index + 1 :]
            self._try(f"Without the selector {' '.join(expression.split())} of {request}", funnel, selectors=others)
        smaller = [
            (f"With {', '.join(f'{show_amount(n)} of {name}' for name, n in asked)} for {request}", {"capacity": asked})
            for asked in self._smaller_capacities(funnel)
        ]
        for index, (change, fields) in enumerate(smaller):
            if self._try(change, funnel, smaller[index + 1 :], capacity=fields["capacity"]):
                break
        tainted = funnel.free & self.devices.hardware.matcher.tainted(option.tolerations)
        taints = (self.devices.hardware.devices[number].taints for number in tainted.nonzero()[0].tolist())
        blocking = (taint for each in taints for taint in blocking_taints(each, option.tolerations))
        if keys := sorted({taint.get("key", "") for taint in blocking}):
            tolerations = [*option.tolerations, *({"key": key, "operator": "Exists"} for key in keys)]
            self._try(f"If {request} tolerated {', '.join(keys)}", funnel, tolerations=tolerations)

    @staticmethod
    def _smaller_capacities(funnel: Funnel) -> Iterator[tuple[tuple[str, int], ...]]:
        if funnel.option.capacity:
            for divisor in (2, 4):
                yield tuple((name, amount // divisor) for name, amount in funnel.option.capacity)

    def mend_selector(self, funnel: Funnel, index: int, absent: list[AbsentAttribute]) -> None:
        option = funnel.option

        def replaced(expression: str) -> tuple[str, ...]:
            return (*option.selectors[:index], expression, *option.selectors[index + 1 :])

        expression = option.selectors[index]
        for each in absent:
            for near in each.near[:1]:
                respelt = expression
                for old, new in zip(each.name.split("/", 1), near.split("/", 1), strict=False):
                    respelt = respelt.replace(old, new)
                self._try(f"With {near} in place of {each.name}", funnel, selectors=replaced(respelt))
        if absent:
            guards = " && ".join(each.guard for each in absent)
            self._try(
                f"With {guards} && before the selector", funnel, selectors=replaced(f"{guards} && ({expression})")
            )

    def mend_allocator(self) -> None:
        behaviour = self.batch.demand.behaviour._replace(probes_slot=False, leaks_counters=False)
        self._offer("With an allocator that lacks this release's fault", self.fitting(self.specs, behaviour))

    def free_up(self, holders: list[HeldDevices], rows: list[int]) -> None:
        """On the nearest nodes: a claim whose release would do, or that could have made do with a later alternative."""
        nodes = self.devices.hardware.nodes
        nearest = nodes.named(nodes.names[row] for row in rows) & self.candidates
        for holder in holders:
            claim = self.devices.claims[holder.namespace, holder.claim]
            with self.devices.journal.fork():
                self.devices.save(Claim(claim.key, claim.obj))
                fitting = self._fits(self.batch.demand, nearest)
                if not fitting.any():
                    continue
                users = f" (used by {', '.join(holder.pods[:3])})" if holder.pods else ""
                self._offer(
                    f"If the claim {claim.full_name}{users} were released",
                    self._fits(self.batch.demand, self.candidates),
                    _releasing(claim),
                )
                self._repack(claim)
                return

    def _repack(self, claim: Claim) -> None:
        if claim.grant is None:
            return
        chosen = {option.name for option, _ in claim.grant.picks}
        requests = claim.grant.spec.requests
        for index, request in enumerate(requests):
            rank = next((rank for rank, option in enumerate(request) if option.name in chosen), len(request))
            if later := request[rank + 1 :]:
                modest = msgspec.structs.replace(
                    claim.grant.spec, requests=(*requests[:index], later, *requests[index + 1 :])
                )
                there = self.devices.hardware.nodes.named([claim.grant.node]) & self.candidates
                change = (
                    f"The scheduler does not revisit the claim {claim.full_name}, but had that passed over "
                    f"{request[rank].name} for a later alternative"
                )
                self._offer(change, self._fits(Demand(self.devices.ledger, [modest, *self.specs]), there))


def _releasing(claim: Claim) -> Fix | None:
    """A claim that this run allocated is the draft's own, and one without users has none to delete."""
    pods = [each.name for each in claim.consumers if each.resource == "pods"]
    steps = tuple({"delete": {"kind": "Pod", "namespace": claim.key[0], "name": name}} for name in pods)
    return Fix(steps=steps) if steps and claim.grant is None else None


def _written(fields: dict[str, Any]) -> Obj:
    """An option's fields, as a claim spells them."""
    written = dict(fields)
    if "count" in fields:
        written["allocationMode"] = None  # the default is a count
    if "selectors" in fields:
        written["selectors"] = [{"cel": {"expression": expression}} for expression in fields["selectors"]]
    if "capacity" in fields:
        written["capacity"] = {"requests": {name: show_amount(amount) for name, amount in fields["capacity"]}}
    return written
