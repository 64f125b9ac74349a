"""Counting arguments that show a search to be hopeless before it is tried. They never rule out a solution."""

from fractions import Fraction

from planner.engine.dra.attempt import Attempt
from planner.engine.dra.packing import could_pack
from planner.engine.dra.pools import positions
from planner.engine.dra.problem import Choice, SearchProblem

# A request's devices and how many of them it needs.
Need = tuple[Choice, int, int]


def could_finish(attempt: Attempt, step: int, current: Choice | None = None, missing: int = 0, start: int = 0) -> bool:
    """Whether the requests from `step` on might all be met.

    `current` is the option already chosen for that step, which lacks `missing` devices, from position `start` up.
    Counting stops at the first request that could end the search, since the real search would get that far.
    """
    problem = attempt.problem
    needs: list[Need] = []
    for index, choices in enumerate(problem.plan.steps[step:]):
        chosen = current if index == 0 else None
        choices = [chosen] if chosen else choices
        if problem.walls or any(_may_halt(problem, choice) for choice in choices):
            break
        viable = []
        for choice in choices:
            bits = _candidates(attempt, choice) & (-1 << start if chosen else -1)
            count = missing if chosen else choice.option.count
            if count is None:
                count = _all_count(attempt, choice)
            if _enough(attempt, [(choice, bits, count)]):
                viable.append((choice, bits, count))
        if not viable:
            return False
        if len(viable) == 1:
            needs += viable
    return len(needs) < 2 or _enough_together(attempt, needs)


def _may_halt(problem: SearchProblem, choice: Choice) -> bool:
    """Besides a broken selector, a request for all devices can end the search."""
    asks_all = choice.option.count is None
    if asks_all and choice.rank and problem.plan.mixed:  # it may succeed with a single device
        return True
    return bool(problem.faulty[choice.number] or (asks_all and problem.ends_in_order(choice)))


def _all_count(attempt: Attempt, choice: Choice) -> int:
    """Shareable devices that are full are not asked for, so they are left out of the count."""
    return (attempt.problem.matching[choice.number] & ~attempt.problem.shareable).bit_count()


def _candidates(attempt: Attempt, choice: Choice) -> int:
    bits = attempt.would_do(choice)
    problem = attempt.problem
    for number in choice.constraints:
        bits &= problem.values[number].present if number in problem.forgetful else attempt.allowed(number)
    return bits


def _enough_together(attempt: Attempt, needs: list[Need]) -> bool:
    """Requests compete for devices, and those under one constraint must agree on a value."""
    if not _enough(attempt, needs) or not _enough_teams(attempt.problem, needs):
        return False
    for _, bits, _ in needs:
        within = [need for need in needs if not need[1] & ~bits]
        if 1 < len(within) < len(needs) and not _supplied(attempt, within):
            return False
    return _enough_to_cut(attempt, needs)


def _enough_to_cut(attempt: Attempt, needs: list[Need]) -> bool:
    """Requests for different partitions compete for the same counters."""
    exclusive = attempt.problem.drawing & ~attempt.problem.shareable
    wanted: dict[int, int] = {}
    if exclusive:
        for choice, bits, count in needs:
            if count and not choice.option.admin and not bits & ~exclusive:
                wanted[bits] = wanted.get(bits, 0) + count
    return len(wanted) < 2 or could_pack(attempt, wanted)


def _enough_teams(problem: SearchProblem, needs: list[Need]) -> bool:
    """A team is the requests under one matchAttribute, such as a GPU and its NIC. Like teams compete for each value."""
    teams: dict[int, list[Need]] = {}
    for need in needs:
        choice, bits, count = need
        if count and not choice.option.admin and not bits & problem.shareable:
            matching = (n for n in choice.constraints if problem.plan.constraints[n].kind == "matchAttribute")
            if (number := next(matching, None)) is not None:  # one team each, so that no request counts twice
                teams.setdefault(number, []).append(need)
    alike: dict[object, list[int]] = {}
    for number, team in teams.items():
        asked = tuple(sorted((bits, count) for _, bits, count in team))
        alike.setdefault((problem.plan.constraints[number].attribute, asked), []).append(number)
    for first, *others in alike.values():
        team = teams[first]
        parts = [(bits, count) for _, bits, count in team] + [(_union(team), sum(count for _, _, count in team))]
        groups = problem.values[first].having.values()
        if others and sum(min((bits & g).bit_count() // count for bits, count in parts) for g in groups) <= len(others):
            return False
    return True


def _enough(attempt: Attempt, needs: list[Need]) -> bool:
    if not _supplied(attempt, needs):
        return False
    problem = attempt.problem
    for number in {number for choice, _, _ in needs for number in choice.constraints} - problem.forgetful:
        covered = [need for need in needs if number in need[0].constraints and need[2]]
        groups = problem.values[number].having.values()
        if problem.plan.constraints[number].kind == "distinctAttribute":
            offered = _union(covered)
            if sum(bool(group & offered) for group in groups) < sum(count for _, _, count in covered):
                return False
        elif covered and not any(_met_within(attempt, covered, group) for group in groups):
            return False
    return True


def _met_within(attempt: Attempt, needs: list[Need], group: int) -> bool:
    narrowed = [(choice, bits & group, count) for choice, bits, count in needs]
    return all(_supplied(attempt, [need]) for need in narrowed) and (len(needs) == 1 or _supplied(attempt, narrowed))


def _union(needs: list[Need]) -> int:
    union = 0
    for _, bits, _ in needs:
        union |= bits
    return union


def _supplied(attempt: Attempt, needs: list[Need]) -> bool:
    problem = attempt.problem
    if len(needs) > 1:
        # Admin access and shareable devices need not compete.
        needs = [need for need in needs if not need[0].option.admin and not need[1] & problem.shareable]
    bits = _union(needs)
    count = sum(count for _, _, count in needs)
    supply = (bits & ~problem.shareable & ~problem.drawing).bit_count()
    for position in positions(bits & problem.shareable):
        supply += attempt.copies(needs[0][0], position, count) if problem.behaviour.repeats_shared else 1
    partitions = bits & problem.drawing & ~problem.shareable
    if supply < count and partitions:
        supply += partitions.bit_count() if count == 1 else _most_partitions(attempt, partitions)
    return supply >= count


def _most_partitions(attempt: Attempt, bits: int) -> int:
    """An upper bound on how many of these devices the counters allow at once."""
    problem = attempt.problem
    by_set: dict[int, list[dict[int, int]]] = {}
    for position in positions(bits):
        draw = problem.draws[position]
        home = problem.counter_sets[draw[0][0]]
        by_set.setdefault(home, []).append({at: amount for at, amount in draw if problem.counter_sets[at] == home})
    return sum(_most_in_set(attempt, draws) for draws in by_set.values())


def _most_in_set(attempt: Attempt, draws: list[dict[int, int]]) -> int:
    left = attempt.left
    counters = {counter for draw in draws for counter, amount in draw.items() if amount > 0 and left[counter] > 0}
    common = {counter for counter in counters if all(draw.get(counter, 0) > 0 for draw in draws)}
    most = min([len(draws), *(left[counter] // min(draw[counter] for draw in draws) for counter in common)])
    # Counters such as memory slices, of which each device takes a different few, bound it as a sum.
    if scattered := counters - common:
        lightest = min(
            sum(
                1 if amount == left[at] else Fraction(amount, left[at])
                for at, amount in draw.items()
                if at in scattered
            )
            for draw in draws
        )
        if lightest > 0:
            most = min(most, len(scattered) // lightest)
    return int(most)
