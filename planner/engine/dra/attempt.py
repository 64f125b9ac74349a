"""A node's devices part-way through a search: what has been picked, and what that leaves."""

from typing import NamedTuple

from planner.engine.dra.pools import Groups, compatible, positions
from planner.engine.dra.problem import Choice, SearchProblem
from planner.kube.devices.capacity import Amounts, consumption, has_room
from planner.kube.devices.slices import ValueSet

_NOTHING: dict[str, int] = {}


class Pick(NamedTuple):
    choice: Choice
    position: int
    share: Amounts | None  # None for a whole device


class Attempt:
    def __init__(self, problem: SearchProblem, taken: int, shares: dict[int, dict[str, int]]) -> None:
        self.problem, self.taken, self.shares = problem, taken, shares
        self.picks: list[Pick] = []
        self.by_claim = [0] * len(problem.plan.specs)  # the whole devices picked for each claim
        self.sizes = [0] * len(problem.plan.specs)
        self.picked = 0  # for any claim
        self.sharers = dict.fromkeys(shares, 1)  # by position; above zero while a shareable device is in use
        # For a match, the values still in common after each pick. For a distinct, each pick's values.
        self.matched: list[list[ValueSet]] = [[] for _ in problem.values]
        self.distinct: list[dict[object, ValueSet]] = [{} for _ in problem.values]
        self.left = list(problem.limits)
        self.overdrawn = 0  # a pool whose counters are already exceeded gives no more partitions
        self.grouped: list[Groups] = []  # of the devices in use
        if problem.draws:
            for position in {*positions(taken & problem.drawing), *shares}:
                self._draw(position, -1)
            if min(self.left) < 0:
                spans = problem.counter_span.items()
                self.overdrawn = sum(1 << at for at, span in spans if min(self.left[span.start : span.stop]) < 0)

    def open_to(self, choice: Choice) -> int:
        """The devices that are not in use, as far as this option cares. The set may be infinite."""
        if not choice.option.admin:
            return ~(self.taken | self.picked)
        return ~self.by_claim[choice.claim] if self.problem.behaviour.admin_excludes else -1

    def has_capacity(self, choice: Choice, position: int) -> bool:
        wanted = self.problem.wants[choice.number].get(position)
        capacities = self.problem.devices[position].capacities
        return wanted is None or has_room(capacities, self.shares.get(position, _NOTHING), wanted)

    def has_counters(self, position: int) -> bool:
        """A shareable device draws on its counters once, however many use it."""
        draw = self.problem.draws.get(position)
        if draw is None or self.sharers.get(position):
            return True
        if self.grouped and not compatible(self.problem.groups.get(position, ()), self.grouped):
            return False
        left = self.left
        return not self.overdrawn >> position & 1 and all(left[counter] >= amount for counter, amount in draw)

    def allowed(self, constraint: int) -> int:
        """The devices that could be added without breaking a constraint."""
        values = self.problem.values[constraint]
        if common := self.matched[constraint]:
            return values.sharing(common[-1])
        bits = values.present
        for used in self.distinct[constraint].values():
            bits &= ~values.sharing(used)
        return bits

    def would_do(self, choice: Choice) -> int:
        """The devices that the option could be given now, constraints aside."""
        problem = self.problem
        bits = problem.matching[choice.number] & ~problem.tainted[choice.number] & self.open_to(choice)
        for position in positions(bits & (problem.shareable | problem.drawing)):
            if not (self.has_capacity(choice, position) and self.has_counters(position)):
                bits ^= 1 << position
        return bits

    def copies(self, choice: Choice, position: int, most: int) -> int:
        """How many more times a shareable device has room for this option."""
        used = self.shares.get(position, _NOTHING)
        pairs = zip(self.problem.devices[position].capacities, self.problem.wants[choice.number][position], strict=True)
        return min(
            [most, *((each.value - used.get(name, 0)) // amount for each, (name, amount) in pairs if amount > 0)]
        )

    def slot_has_room(self, choice: Choice, position: int) -> bool:
        """1.34's second capacity check, which it makes on a device that need not match or be free."""
        device = self.problem.devices[position]
        wanted = consumption(device.capacities, choice.option.capacity)
        return wanted is not None and has_room(device.capacities, self.shares.get(position, _NOTHING), wanted)

    def claim_device(self, choice: Choice, position: int, slot: int) -> None:
        """The first half of a pick: constraints, exclusive use and counters."""
        problem = self.problem
        for number in choice.constraints:
            values = problem.values[number].of[position]
            if problem.plan.constraints[number].kind == "matchAttribute":
                common = self.matched[number]
                common.append(common[-1] & values if common else values)
            else:
                self.distinct[number][self._distinct_key(number, choice, slot)] = values
        if problem.shareable >> position & 1:
            self.sharers[position] = self.sharers.get(position, 0) + 1
            if self.sharers[position] > 1:
                return
        elif problem.behaviour.admin_excludes or not choice.option.admin:
            self.by_claim[choice.claim] |= 1 << position
            self.picked |= 1 << position
        self._draw(position, -1)

    def leak(self, position: int) -> None:
        """Draw on a device's counters without picking it."""
        if not self.sharers.get(position):
            self._draw(position, -1)

    def take(self, choice: Choice, position: int, slot: int) -> None:
        self.claim_device(choice, position, slot)
        share = self.problem.wants[choice.number].get(position)
        if share:
            used = self.shares.setdefault(position, {})
            for name, amount in share:
                used[name] = used.get(name, 0) + amount
        self.picks.append(Pick(choice, position, share))
        self.sizes[choice.claim] += 1

    def give_back(self, slot: int) -> None:
        """Undo the latest `take`."""
        problem = self.problem
        choice, position, share = self.picks.pop()
        self.sizes[choice.claim] -= 1
        for number in choice.constraints:
            if problem.plan.constraints[number].kind == "matchAttribute":
                self.matched[number].pop()
            else:
                self.distinct[number].pop(self._distinct_key(number, choice, slot), None)
        if share is not None:
            for name, amount in share:
                self.shares[position][name] -= amount
            self.sharers[position] -= 1
            if self.sharers[position]:
                return
        elif problem.behaviour.admin_excludes or not choice.option.admin:
            self.by_claim[choice.claim] &= ~(1 << position)
            if not any(bits >> position & 1 for bits in self.by_claim):
                self.picked &= ~(1 << position)
        self._draw(position, 1)

    def likeness(self, position: int) -> object:
        """Equal for two devices when swapping them changes nothing that is left to search."""
        if self.picked >> position & 1:
            return position
        share = (self.sharers.get(position), tuple(self.shares.get(position, _NOTHING).items()))
        return (self.problem.kinds[position], self.taken >> position & 1, share)

    def _distinct_key(self, constraint: int, choice: Choice, slot: int) -> object:
        return choice.option.request if constraint in self.problem.forgetful else (choice.number, slot)

    def _draw(self, position: int, sign: int) -> None:
        for counter, amount in self.problem.draws.get(position, ()):
            self.left[counter] += sign * amount
        if groups := self.problem.groups.get(position):
            (self.grouped.append if sign < 0 else self.grouped.remove)(groups)
