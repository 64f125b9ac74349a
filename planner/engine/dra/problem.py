"""A pod's claims against one node's devices, as bitsets. Nodes with like hardware share a Problem.

A position numbers a device among the node's pools laid end to end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from planner.engine.dra.behaviour import Behaviour
from planner.engine.dra.matching import MATCH, TAINTED, Verdicts
from planner.engine.dra.pools import Draw, Groups, Reach, positions
from planner.kube.devices.capacity import Amounts, consumption
from planner.kube.devices.claims import ClaimSpec, Constraint, Option
from planner.kube.devices.slices import Device, ValueSet


class Choice(NamedTuple):
    """An option with its place among the pod's claims."""

    number: int
    claim: int
    rank: int  # among its request's alternatives
    option: Option
    constraints: tuple[int, ...]


class Plan:
    """A pod's unallocated claims, flattened into the steps that the search takes."""

    def __init__(self, specs: Sequence[ClaimSpec], behaviour: Behaviour) -> None:
        self.specs = specs
        self.steps: list[list[Choice]] = []  # each request's alternatives
        self.choices: list[Choice] = []
        self.constraints: list[Constraint] = []
        self.greedy = any(spec.named for spec in specs)  # 1.30 never goes back on a pick
        self.mixed = False  # some request has alternatives that this release confuses
        for claim, spec in enumerate(specs):
            numbered = list(enumerate(spec.constraints, len(self.constraints)))
            self.constraints += spec.constraints
            for request in spec.requests:
                self.steps.append([])
                if behaviour.mixes_alternatives and any(option.count is None for option in request[1:]):
                    request = _mixed_up(request)
                    self.mixed = True
                for rank, option in enumerate(request):
                    covering = tuple(number for number, constraint in numbered if constraint.covers(option))
                    self.choices.append(Choice(len(self.choices), claim, rank, option, covering))
                    self.steps[-1].append(self.choices[-1])
        self.single = len(self.choices) == 1 and self.choices[0].option.count == 1  # no search, just a scan


def _mixed_up(request: tuple[Option, ...]) -> tuple[Option, ...]:
    """Up to 1.35, when the first two alternatives both ask for all devices, the second gets the first one's matches."""
    first, second, *others = request
    if first.count is None and second.count is None:
        second = msgspec.structs.replace(second, device_class=first.device_class, selectors=first.selectors)
    return (first, second, *others)


class Values(NamedTuple):
    """A constraint's attribute on the node's devices."""

    of: dict[int, ValueSet]  # by position
    having: dict[object, int]  # for each value, the devices with it
    present: int

    def sharing(self, values: ValueSet) -> int:
        bits = 0
        for value in values:
            bits |= self.having[value]
        return bits


class SearchProblem:
    def __init__(self, plan: Plan, verdicts: list[Verdicts], reaches: list[Reach], behaviour: Behaviour) -> None:
        self.plan, self.behaviour = plan, behaviour
        self.devices: list[Device] = []
        self.matching = [0] * len(plan.choices)  # selected, and able to give the capacity asked for
        self.tainted = [0] * len(plan.choices)  # of those, the ones with a taint that is not tolerated
        self.faulty = [0] * len(plan.choices)  # a selector fails on them, or we cannot tell
        self.walls = 0  # devices of invalid pools, where the search stops with an error
        self.limits: list[int] = []
        self.counter_sets: list[int] = []
        self.draws: dict[int, Draw] = {}
        self.groups: dict[int, Groups] = {}  # by position, in pools that have compatibility groups
        self.counter_span: dict[int, range] = {}  # by position: every counter of the device's pool
        self.slice_span: list[range] = []  # by position: the devices of its slice
        self.flawed = next((index for index, each in enumerate(reaches) if each.incomplete or each.invalid), None)
        self.has_invalid = any(reach.invalid for reach in reaches)
        for reach in reaches:
            self._add(reach, verdicts)
        self.shareable = sum(1 << position for position, device in enumerate(self.devices) if device.shareable)
        self.drawing = sum(1 << position for position in self.draws)
        self.wants = [self._wants(choice) for choice in plan.choices]
        wanted = 0
        for bits in self.matching:
            wanted |= bits
        self.one_slice = len({self.slice_span[at] for at in positions(wanted)}) == 1 and not (
            self.walls or any(self.faulty)
        )
        self.values = [self._values(constraint, wanted) for constraint in plan.constraints]
        self.kinds = self._kinds(wanted)
        # Some of upstream's faults make the order of a request's picks matter, so that none can be skipped.
        self.probes = behaviour.probes_slot and bool(
            wanted & self.shareable or any(choice.option.capacity for choice in plan.choices)
        )
        self.forgetful = {
            number
            for choice in plan.choices
            for number in choice.constraints
            if behaviour.forgets_distinct
            and choice.option.count != 1
            and plan.constraints[number].kind == "distinctAttribute"
        }
        self.leaks = behaviour.leaks_counters and any(
            self.drawing & (self.matching if choice.constraints else self.tainted)[choice.number]
            for choice in plan.choices
        )

    @property
    def ordered(self) -> bool:
        return not (self.probes or self.leaks or self.forgetful or self.plan.mixed)

    def ends_in_order(self, choice: Choice) -> bool:
        """Whether a request for all devices can end the search, depending on which of them is the first to fail."""
        return bool(choice.constraints) or self.behaviour.all_is_final or self.behaviour.all_lingers

    def _add(self, reach: Reach, verdicts: list[Verdicts]) -> None:
        pool = reach.pool
        offset = len(self.devices)
        self.devices += pool.devices
        for start, end in pool.spans:
            self.slice_span += [range(offset + start, offset + end)] * (end - start)
        if reach.invalid and not self.behaviour.whole_pools:
            self.walls |= reach.bits << offset
        if not reach.usable:
            return
        for number, column in enumerate(verdicts):
            for position, verdict in enumerate(column[pool.start : pool.end].tolist()):
                if verdict and reach.bits >> position & 1:
                    bit = 1 << offset + position
                    if verdict in (MATCH, TAINTED):
                        self.matching[number] |= bit
                        self.tainted[number] |= bit if verdict == TAINTED else 0
                    else:
                        self.faulty[number] |= bit
        if pool.has_counters:
            table = pool.counters
            first = len(self.limits)
            self.limits += table.limits
            self.counter_sets += [first + number for number in table.sets]
            for position, draw in enumerate(table.draws, offset):
                if draw:
                    self.draws[position] = tuple((first + counter, amount) for counter, amount in draw)
                    self.counter_span[position] = range(first, len(self.limits))
            for position, groups in enumerate(table.groups, offset):
                self.groups[position] = tuple((f"{offset}/{name}", names) for name, names in groups)

    def _wants(self, choice: Choice) -> dict[int, Amounts]:
        """What the option takes of each shareable device. Devices that could never give it stop matching."""
        wants, asked = {}, choice.option.capacity
        for position in positions(self.matching[choice.number] & (-1 if asked else self.shareable)):
            amounts = consumption(self.devices[position].capacities, asked)
            if amounts is None:
                self.matching[choice.number] ^= 1 << position
            elif self.devices[position].shareable:
                wants[position] = amounts
        return wants

    def _values(self, constraint: Constraint, wanted: int) -> Values:
        of, present = {}, 0
        having: dict[object, int] = {}
        for position in positions(wanted):
            attribute = self.devices[position].attribute(constraint.attribute)
            if attribute and (values := attribute.values):
                if self.behaviour.distinct_by_device and constraint.kind == "distinctAttribute":
                    values = frozenset([("device", position)])
                of[position] = values
                present |= 1 << position
                for value in values:
                    having[value] = having.get(value, 0) | 1 << position
        return Values(of, having, present)

    def _kinds(self, wanted: int) -> dict[int, int]:
        """Devices of one kind are interchangeable while they are used alike."""
        seen: dict[object, int] = {}
        kinds = {}
        masks = (*self.matching, *self.tainted, *self.faulty)
        in_order = 0
        for choice in self.plan.choices:
            in_order |= (
                self.matching[choice.number] if choice.option.count is None and self.ends_in_order(choice) else 0
            )
        for position in positions(wanted):
            device = self.devices[position]
            key = (
                in_order & 1 << position,
                tuple([bits >> position & 1 for bits in masks]),
                tuple([values.of.get(position) for values in self.values]),
                self.draws.get(position),
                self.groups.get(position),
                device.shareable and (device.capacities, True),
            )
            kinds[position] = seen.setdefault(key, len(seen))
        return kinds
