"""A set of claims against every node. Nodes with like hardware in a like state share one search."""

from collections.abc import Sequence

import numpy as np

from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.dra.behaviour import Behaviour
from planner.engine.dra.cautions import plan_cautions
from planner.engine.dra.ledger import STATE_BITS, Ledger
from planner.engine.dra.matching import Codes, combined
from planner.engine.dra.problem import Plan, SearchProblem
from planner.engine.dra.recent import Recent
from planner.engine.dra.search import Oddity, SearchResult, Trouble, allocate
from planner.kube.devices.claims import ClaimSpec, Option

_MOST_OUTCOMES = 20_000


class OutOfBudget(Exception):
    def __init__(self, row: int) -> None:
        self.row = row


class Demand:
    """Every class that the claims name must exist."""

    def __init__(self, ledger: Ledger, specs: Sequence[ClaimSpec], behaviour: Behaviour | None = None) -> None:
        self.ledger, self.hardware = ledger, ledger.hardware
        self.behaviour = behaviour or self.hardware.behaviour
        self.plan = Plan(specs, self.behaviour)
        self.cautions = plan_cautions(self.plan, self.hardware)
        matcher, nodes = self.hardware.matcher, self.hardware.nodes
        options = [choice.option for choice in self.plan.choices]
        self.verdicts = [matcher.for_option(option, self.class_selectors(option)) for option in options]
        self.has_alternatives = any(option.name != option.request for option in options)
        relevant = np.zeros(len(self.hardware.devices), np.bool_)
        for verdicts in self.verdicts:
            relevant |= verdicts != 0
        self.may_crash = self.behaviour.crashes_on_all_with_counters and any(
            self.hardware.devices[number].counters
            for option, verdicts in zip(options, self.verdicts, strict=True)
            for number in (verdicts.nonzero()[0].tolist() if option.count is None else ())
        )
        # Without a shared pool among its devices, what happens to those pools is nothing to this demand.
        shared = any(relevant[pool.start : pool.end].any() for pool in self.hardware.pools if not pool.node)
        self.is_local = not shared
        self._states = ledger.state if shared else ledger.local
        self._layouts = self.hardware.layouts.get(self._codes(relevant).tobytes(), self._lay_out)
        self._problems: Recent[int, SearchProblem] = Recent(256)
        self._outcomes: dict[int, SearchResult] = {}
        self._exhausted: set[int] = set()
        self._epoch = ledger.epoch
        self._seen = nodes.zeros() - 1  # the state for which each node's entries below were worked out
        self.fits = nodes.none()
        self.troubled = nodes.none()  # the outcome is a fault, or a misfit among invalid pools
        self.any_troubled = False
        self.oddities: set[Oddity] = set()  # of every outcome so far

    def class_selectors(self, option: Option) -> tuple[str, ...]:
        if option.driver is not None:
            return option.filters
        if option.count is None and self.behaviour.all_is_loose:
            return ()
        return self.hardware.classes[option.device_class].selectors

    def _codes(self, relevant: Mask) -> Codes:
        """A code for each device that says all that the search can learn about it."""
        hardware = self.hardware
        size = len(self.hardware.devices)
        columns: list[np.ndarray] = [*self.verdicts]
        for constraint in self.plan.constraints:
            column = hardware.matcher.attribute(constraint.attribute)
            codes = (column.codes + 1) * (relevant & hardware.matcher.where(column, bool))
            # Two lists may overlap without being equal, and a value of an unknown type equals nothing.
            plain = all(value is None or value.is_scalar for value in column.values)
            columns.append(hardware.renumbered(codes) if plain else codes)
        if hardware.has_shareable or any(choice.option.capacity for choice in self.plan.choices):
            columns.append(hardware.matcher.capacities().codes)
        return combined(columns, size)

    def _lay_out(self, codes: bytes) -> Column:
        """A number for each node, equal where nodes offer these claims the same hardware. Its low bits are free."""
        hardware = self.hardware
        seen: dict[object, int] = {}
        of_pool = [
            seen.setdefault((structure, codes[8 * pool.start : 8 * pool.end]), len(seen))
            for pool, structure in zip(hardware.pools, hardware.structure, strict=True)
        ]
        layouts: dict[object, int] = {}
        numbers = [
            layouts.setdefault((manner, *map(of_pool.__getitem__, pools)), len(layouts))
            for manner, pools in hardware.reach_numbers
        ]
        return np.array(numbers, np.int64) << 2 * STATE_BITS

    def problem(self, row: int) -> SearchProblem:
        return self._problems.get(
            int(self._layouts[row]),
            lambda _: SearchProblem(self.plan, self.verdicts, self.hardware.reach[row], self.behaviour),
        )

    def _catch_up(self) -> None:
        self.ledger.settle()
        if self._epoch != self.ledger.epoch or len(self._outcomes) > _MOST_OUTCOMES:
            self._epoch = self.ledger.epoch
            self._outcomes.clear()
            self._exhausted.clear()
            self._seen.fill(-1)

    def refresh(self, candidates: Mask) -> None:
        """Bring `fits` and `troubled` up to date for these nodes. One search that runs out of budget ends it."""
        self._catch_up()
        stale = self._seen != self._states
        stale &= candidates
        rows = stale.nonzero()[0]
        if len(rows) < 12:  # the usual case, in which array operations cost more than they save
            for row in rows.tolist():
                state = self._states.item(row)
                key = self._layouts.item(row) | state
                outcome = self._outcomes.get(key) or self._search(key, row)
                self.fits[row], self._seen[row] = outcome.picks is not None, state
                if self.any_troubled:
                    self.troubled[row] = _is_troubled(outcome)
            return
        alike: Rows | slice = slice(None)
        asked = rows
        if len(rows) > 200:  # most of these share their answer, so look each one up once
            _, firsts, alike = np.unique(
                self._layouts[rows] | self._states[rows], return_index=True, return_inverse=True
            )
            asked = rows[firsts]
        outcomes = self.outcomes(asked)
        self.fits[rows] = np.array([outcome.picks is not None for outcome in outcomes])[alike]
        self._seen[rows] = self._states[rows]
        if self.any_troubled:
            self.troubled[rows] = np.array([_is_troubled(outcome) for outcome in outcomes])[alike]

    def outcome(self, row: int) -> SearchResult:
        self._catch_up()
        key = self._layouts.item(row) | self._states.item(row)
        return self._outcomes.get(key) or self._search(key, row)

    def outcomes(self, rows: Rows) -> list[SearchResult]:
        self._catch_up()
        known, keys = self._outcomes, (self._layouts[rows] | self._states[rows]).tolist()
        return [known.get(key) or self._search(key, row) for key, row in zip(keys, rows.tolist(), strict=True)]

    def _search(self, key: int, row: int) -> SearchResult:
        if key in self._exhausted:
            raise OutOfBudget(row)
        outcome = allocate(self.problem(row), *self.ledger.on_node(row))
        if outcome.fault and outcome.fault.trouble is Trouble.BUDGET:
            self._exhausted.add(key)
            raise OutOfBudget(row)
        self._outcomes[key] = outcome
        self.any_troubled |= _is_troubled(outcome)
        self.oddities.update(outcome.oddities)
        return outcome


def _is_troubled(outcome: SearchResult) -> bool:
    return outcome.fault is not None or outcome.invalid_pools
