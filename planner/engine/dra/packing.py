"""Whether a mix of partition sizes can be cut from a node's counter sets, such as MIG profiles from its GPUs.

Constraints, and what a partition draws from other sets, are left out. So a "no" is certain, and a "yes" is not.
"""

import math
from functools import lru_cache

import numpy as np

from planner.engine.dra.attempt import Attempt
from planner.engine.dra.pools import Draw, positions

Mix = tuple[int, ...]  # how many partitions of each sort
Part = tuple[tuple[int, ...], Draw]  # the sorts that a partition would do for, and what it takes of its set

# Past these, working it out costs more than the search that it would save.
_MOST_MIXES = 20_000
_MOST_CUTS = 20_000


def could_pack(attempt: Attempt, wanted: dict[int, int]) -> bool:
    """`wanted` gives, for each bitset of free partitions, how many of them are needed."""
    if math.prod(count + 1 for count in wanted.values()) > _MOST_MIXES:
        return True
    problem = attempt.problem
    sorts: dict[int, tuple[int, ...]] = {}
    for sort, bits in enumerate(wanted):
        for position in positions(bits):
            sorts[position] = (*sorts.get(position, ()), sort)
    by_set: dict[int, list[Part]] = {}
    for position, serves in sorts.items():
        draw = problem.draws[position]
        home = problem.counter_sets[draw[0][0]]
        own = tuple((at - home, amount) for at, amount in draw if problem.counter_sets[at] == home)
        by_set.setdefault(home, []).append((serves, own))
    yields = []
    for home, parts in by_set.items():
        last = max(at for _, draw in parts for at, _ in draw)
        mixes = _mixes(tuple(parts), tuple(attempt.left[home : home + last + 1]), len(wanted))
        if mixes is None:
            return True
        yields.append(mixes)
    return _add_up(tuple(sorted(yields)), tuple(wanted.values()))


@lru_cache(maxsize=1024)
def _mixes(parts: tuple[Part, ...], left: tuple[int, ...], sorts: int) -> tuple[Mix, ...] | None:
    """The fullest mixes that one set can give; None if there are too many ways to cut it."""
    cuts = {(left, (0,) * sorts)}
    for serves, draw in parts:
        for room, mix in list(cuts):
            after = list(room)
            for at, amount in draw:
                after[at] -= amount
            if all(after[at] >= 0 for at, _ in draw):
                cuts.update((tuple(after), (*mix[:sort], mix[sort] + 1, *mix[sort + 1 :])) for sort in serves)
        if len(cuts) > _MOST_CUTS:
            return None
    fullest: list[Mix] = []
    for mix in sorted({mix for _, mix in cuts}, reverse=True):
        if not any(all(a >= b for a, b in zip(other, mix, strict=True)) for other in fullest):
            fullest.append(mix)
    return tuple(fullest)


@lru_cache(maxsize=1024)
def _add_up(yields: tuple[tuple[Mix, ...], ...], wanted: Mix) -> bool:
    """Whether one mix from each set covers what is wanted."""
    covered = np.zeros([count + 1 for count in wanted], np.bool_)  # by mix, with the sets so far
    covered.flat[0] = True
    for mixes in yields:
        before = covered
        covered = np.zeros_like(covered)
        for mix in mixes:
            rest = (np.maximum(np.arange(count + 1) - given, 0) for count, given in zip(wanted, mix, strict=True))
            covered |= before[np.ix_(*rest)]
        if covered[wanted]:
            return True
    return False
