"""The allocator: finds what upstream's depth-first search would find first, without its dead ends."""

import copy
import math
from enum import Enum, auto
from typing import NamedTuple

from planner.engine.dra.attempt import Attempt, Pick
from planner.engine.dra.bounds import could_finish
from planner.engine.dra.pools import positions
from planner.engine.dra.problem import Choice, SearchProblem
from planner.kube.devices.claims import MOST_ALTERNATIVES, MOST_DEVICES

BUDGET = 10_000  # picks tried on one node
# Where upstream leaves state behind in dead ends, those are walked for this many picks before any is skipped.
_UNPRUNED = 4_000
# About how many picks the real allocator tries in its 10 s.
_REAL_TIMEOUT = 2e7


class Trouble(Enum):
    SELECTOR = auto()  # on a device, a selector fails or we cannot tell
    INVALID_POOL = auto()
    FLAWED_POOL_FOR_ALL = auto()  # the position is that of the pool
    CONSTRAINT_FOR_ALL = auto()
    DEAD_END_AFTER_ALL = auto()
    TOO_MANY = auto()  # the position is the number of devices
    PAST_THE_SLICE = auto()
    BUDGET = auto()


class Oddity(Enum):
    """Something about the real allocator that the user should hear of."""

    SLOW = auto()  # it would run into its timeout
    PROBE = auto()  # 1.34's misplaced capacity check refused a device
    LEAK = auto()  # counters that it failed to give back changed the answer
    LINGER = auto()  # it kept the devices of a request for all of them that it gave up on


class Fault(NamedTuple):
    trouble: Trouble
    choice: Choice | None = None
    position: int = 0


class SearchResult(NamedTuple):
    """With neither picks nor a fault, the claims do not fit."""

    picks: tuple[Pick, ...] | None = None
    fault: Fault | None = None
    score: int = 0
    invalid_pools: bool = False
    oddities: tuple[Oddity, ...] = ()


class _Halt(Exception):
    def __init__(self, fault: Fault | None) -> None:
        self.fault = fault


def allocate(problem: SearchProblem, taken: int, shares: dict[int, dict[str, int]]) -> SearchResult:
    search = _Search(Attempt(problem, taken, copy.deepcopy(shares) if problem.leaks else shares))
    outcome = _outcome(search)
    if search.leaked and outcome.fault is None:
        sound = copy.copy(problem)
        sound.leaks = False
        if allocate(sound, taken, shares).picks != outcome.picks:
            return outcome._replace(oddities=(*outcome.oddities, Oddity.LEAK))
    return outcome


def _outcome(search: "_Search") -> SearchResult:
    problem = search.problem
    try:
        found = search.run()
    except _Halt as halt:
        return SearchResult(fault=halt.fault, oddities=(Oddity.LINGER,) * search.lingered)
    except RecursionError:
        return SearchResult(fault=Fault(Trouble.BUDGET))
    oddities: tuple[Oddity, ...] = (Oddity.PROBE,) if search.probed else ()
    if not found:
        slow = (Oddity.SLOW,) if not problem.plan.single and search.real_steps() > _REAL_TIMEOUT else ()
        return SearchResult(
            invalid_pools=problem.has_invalid and problem.behaviour.whole_pools, oddities=oddities + slow
        )
    if search.skipped and (search.probed or search.leaked):  # a dead end that we skipped may have spoilt this
        return SearchResult(fault=Fault(Trouble.BUDGET))
    picks = tuple(search.attempt.picks)
    if search.lingered:
        oddities += (Oddity.LINGER,)
    if search.slow:
        oddities += (Oddity.SLOW,)
    chosen = {pick.choice.number: pick.choice for pick in picks}.values()
    score = sum(MOST_ALTERNATIVES - choice.rank for choice in chosen if choice.option.name != choice.option.request)
    return SearchResult(picks, score=score, oddities=oddities)


class _Search:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.problem = attempt, attempt.problem
        self.steps = self.problem.plan.steps
        self.everything: dict[int, list[int]] = {}  # for each option that asks for all devices, which those are
        self.tried = 0
        self.probed = self.leaked = self.lingered = self.skipped = self.slow = False
        self.ordered = self.problem.ordered

    def run(self) -> bool:
        self._size_up()
        if self.problem.plan.greedy:
            return all(self._take_first(choices[0]) for choices in self.steps)
        return (self.problem.plan.single or could_finish(self.attempt, 0)) and self._step(0)

    def _size_up(self) -> None:
        """The errors that upstream raises before it searches."""
        totals = [0] * len(self.problem.plan.specs)
        for index, choices in enumerate(self.steps):
            for choice in choices:
                if choice.option.count is None:
                    self.everything[choice.number] = self._list_all(choice)
            claim = choices[0].claim
            totals[claim] += min(map(self._count, choices))
            last = index + 1 == len(self.steps) or self.steps[index + 1][0].claim != claim
            if last and totals[claim] > MOST_DEVICES and not self.problem.plan.greedy:
                raise _Halt(Fault(Trouble.TOO_MANY, choices[0], totals[claim]))

    def _list_all(self, choice: Choice) -> list[int]:
        problem = self.problem
        if problem.flawed is not None:
            raise _Halt(Fault(Trouble.FLAWED_POOL_FOR_ALL, choice, problem.flawed))
        if faulty := problem.faulty[choice.number]:
            raise _Halt(Fault(Trouble.SELECTOR, choice, next(positions(faulty))))
        return [at for at in positions(problem.matching[choice.number]) if self.attempt.has_capacity(choice, at)]

    def _count(self, choice: Choice) -> int:
        count = choice.option.count
        return len(self.everything[choice.number]) if count is None else count

    def _take_first(self, choice: Choice) -> bool:
        faulty = self.problem.faulty[choice.number]
        for position in positions((self.problem.matching[choice.number] | faulty) & self.attempt.open_to(choice)):
            if faulty >> position & 1:
                raise _Halt(Fault(Trouble.SELECTOR, choice, position))
            self.attempt.take(choice, position, 0)
            return True
        return False

    def _step(self, step: int) -> bool:
        return step == len(self.steps) or any(self._meet(step, choice, 0) for choice in self.steps[step])

    def _meet(self, step: int, choice: Choice, slot: int) -> bool:
        if self.attempt.sizes[choice.claim] + self._count(choice) - slot > MOST_DEVICES:
            return False
        if choice.option.count is None:
            return self._take_all(step, choice, slot)
        return self._fill(step, choice, slot, 0)

    def _take_all(self, step: int, choice: Choice, slot: int = 0) -> bool:
        attempt, behaviour = self.attempt, self.problem.behaviour
        wanted = self.everything[choice.number]
        before = len(attempt.picks)
        complete = True
        if not wanted and behaviour.all_needs_one:
            return False
        # After one device, these releases go on with the request's first alternative.
        strays = behaviour.mixes_alternatives and choice.rank > 0
        for index, position in enumerate(wanted[:1] if strays else wanted[slot:], slot):
            if not self._is_available(choice, position):
                if behaviour.all_is_loose:
                    continue
                complete = False
                break
            if not self._meets_constraints(choice, position):
                raise _Halt(Fault(Trouble.CONSTRAINT_FOR_ALL, choice, position))
            if not self._passes_probe(choice, position, index):
                complete = False
                break
            attempt.take(choice, position, index)
        if complete and (self._meet(step, self.steps[step][0], 1) if strays else self._step(step + 1)):
            return True
        if wanted and behaviour.all_is_final:
            raise _Halt(Fault(Trouble.DEAD_END_AFTER_ALL, choice) if behaviour.all_fails_loudly else None)
        if behaviour.all_lingers and len(attempt.picks) > before:
            self.lingered = True
            if all(pick.choice.option.count is None for pick in attempt.picks):
                return False
            if len(self.steps[step]) == 1 and not choice.option.admin:
                raise _Halt(None)  # its own devices stand in its way from now on
            # Alternatives after a counted pick are too tangled to follow, so the user is only warned.
        for index in reversed(range(len(attempt.picks) - before)):
            attempt.give_back(slot + index)
        return False

    def _fill(self, step: int, choice: Choice, slot: int, start: int) -> bool:
        """Pick the option's devices from `slot` on, then go on to the next request."""
        attempt, problem = self.attempt, self.problem
        missing = self._count(choice) - slot
        if not missing:
            return self._step(step + 1)
        self.tried += 1
        if self.tried > BUDGET:
            raise _Halt(Fault(Trouble.BUDGET))
        # Until the first dead end there is nothing to save by counting.
        backtracked = self.tried > len(attempt.picks) + (_UNPRUNED if problem.probes or problem.leaks else 1)
        if backtracked and not could_finish(attempt, step, choice, missing, start):
            self.skipped = True
            self.slow = self.slow or self.real_steps(step, choice, missing) > _REAL_TIMEOUT
            return False
        faulty = problem.faulty[choice.number]
        scan = (problem.matching[choice.number] | faulty) & attempt.open_to(choice) | problem.walls
        dead_ends: set[object] = set()
        for position in positions(scan & -1 << start):
            if (faulty | problem.walls) >> position & 1:
                trouble = Trouble.INVALID_POOL if problem.walls >> position & 1 else Trouble.SELECTOR
                raise _Halt(Fault(trouble, choice, position))
            if dead_ends and attempt.likeness(position) in dead_ends:
                continue
            if not self._can_take(choice, position, slot):
                if self.probed and problem.plan.single and problem.one_slice:
                    break  # the same check would refuse every other device
                continue
            attempt.take(choice, position, slot)
            if self._fill(step, choice, slot + 1, self._next_start(position)):
                return True
            attempt.give_back(slot)
            if self.ordered and not problem.walls:
                dead_ends.add(attempt.likeness(position))
        return False

    def _next_start(self, position: int) -> int:
        """Another ordering of the same devices fares no better, so a request's picks go upwards."""
        problem = self.problem
        if not self.ordered and not problem.behaviour.orders_picks:
            return 0
        again = problem.behaviour.repeats_shared and problem.shareable >> position & 1
        return position if again else position + 1

    def _can_take(self, choice: Choice, position: int, slot: int) -> bool:
        if not self._is_available(choice, position):
            return False
        if self._meets_constraints(choice, position):
            return self._passes_probe(choice, position, slot)
        self._turn_down(position)
        return False

    def _is_available(self, choice: Choice, position: int) -> bool:
        attempt = self.attempt
        if not attempt.open_to(choice) >> position & 1:
            return False
        if not (attempt.has_capacity(choice, position) and attempt.has_counters(position)):
            return False
        if self.problem.tainted[choice.number] >> position & 1:
            self._turn_down(position)
            return False
        return True

    def _turn_down(self, position: int) -> None:
        if self.problem.leaks and position in self.problem.draws:
            self.attempt.leak(position)
            self.leaked = True

    def _meets_constraints(self, choice: Choice, position: int) -> bool:
        return all(self.attempt.allowed(number) >> position & 1 for number in choice.constraints)

    def _passes_probe(self, choice: Choice, position: int, slot: int) -> bool:
        """1.34 checks capacity again, on the device whose place in the slice is the slot's number."""
        if not self.problem.probes:
            return True
        span = self.problem.slice_span[position]
        if slot >= len(span):
            raise _Halt(Fault(Trouble.PAST_THE_SLICE, choice, position))
        if self.attempt.slot_has_room(choice, span[slot]):
            return True
        self.attempt.claim_device(choice, position, slot)  # and upstream never takes this back
        self.probed = True
        return False

    def real_steps(self, step: int = 0, current: Choice | None = None, missing: int = 0) -> float:
        """Roughly how many picks upstream tries before it gives up on a dead end. Arguments are as `could_finish`'s."""
        attempt, problem, steps = self.attempt, self.problem, 1.0
        used = 0
        for index, choices in enumerate(() if problem.plan.greedy else self.steps[step:]):
            choice, count = (current, missing) if current and not index else (choices[0], choices[0].option.count)
            if count is None:
                continue
            groups = [attempt.would_do(choice) & ~used]
            for number in choice.constraints:
                if problem.plan.constraints[number].kind == "matchAttribute":
                    earlier = [c for c in problem.plan.choices[: choice.number] if number in c.constraints]
                    agreed = [
                        group
                        for group in problem.values[number].having.values()
                        if all(group & problem.matching[other.number] for other in earlier)
                    ]
                    groups = [bits & group for bits in groups for group in agreed if bits & group]
            largest = max(groups, key=int.bit_count, default=0)
            offered = largest.bit_count()
            depth = min(count, offered, MOST_DEVICES)
            if problem.behaviour.orders_picks:
                steps *= math.comb(offered, min(depth, offered // 2))
            else:
                steps *= math.perm(offered, depth)
            if offered < count or steps > _REAL_TIMEOUT:
                break
            used |= sum(1 << position for position in list(positions(largest))[:depth])
        return steps
