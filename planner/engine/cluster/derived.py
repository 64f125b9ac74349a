"""Scores worked out from each node's own pods, kept while they are in use and refreshed where pods came or went."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from planner.engine.cluster.arithmetic import MANY, ONE, Arithmetic, Formula
from planner.engine.cluster.nodes import Column, Rows
from planner.engine.cluster.state import Cluster

_MOST_CELLS = 1_000_000
_MOST_ONE_BY_ONE = 7


class Score:
    def __init__(self, formula: Callable[[Arithmetic], Formula]) -> None:
        self._formula = formula
        self.read_at: int | None = None  # how many rows had been touched then

    @cached_property
    def of_rows(self) -> Formula:
        return self._formula(MANY)

    @cached_property
    def of_row(self) -> Formula:
        return self._formula(ONE)


class DerivedColumns:
    """A cluster has thousands of sizes of pod, and a column for each would be too much to keep."""

    def __init__(self, cluster: Cluster) -> None:
        self._touched, size = cluster.touched, cluster.nodes.size
        self._most_kept = _MOST_CELLS // max(size, 1) + 1
        self._all = np.arange(size)
        self._kept: dict[Score, Column] = {}

    def read(self, score: Score, rows: Rows) -> Column:
        seen = score.read_at
        now = score.read_at = len(self._touched)
        column = self._kept.get(score)
        # A column is made only for a score that is read often, and kept until catching up costs as much as a new one.
        if seen is None or now - seen > (len(self._all) // 4 + 1 if column is None else len(self._all)):
            self._kept.pop(score, None)
            return score.of_rows(rows)
        if column is None:
            if len(self._kept) >= self._most_kept:
                del self._kept[next(iter(self._kept))]
            column = self._kept[score] = score.of_rows(self._all)
        elif now - seen > _MOST_ONE_BY_ONE:
            changed = np.frombuffer(self._touched[seen:], np.int64)
            column[changed] = score.of_rows(changed)
        else:
            for row in self._touched[seen:]:
                column[row] = score.of_row(row)
        return column.take(rows)
