"""Scores worked out from each node's own pods, kept while they are in use and refreshed where pods came or went."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planner.engine.cluster.arithmetic import MANY, ONE, Arithmetic, Formula
from planner.engine.cluster.nodes import Column, Rows
from planner.engine.cluster.state import Cluster

_MOST_CELLS = 1_000_000
_MOST_ONE_BY_ONE = 7


class Score:
    def __init__(self, formula: Callable[[Arithmetic], Formula]) -> None:
        self.formula = formula
        self.read_at: int | None = None  # how many rows had been touched then


class _Kept(NamedTuple):
    column: Column
    of_rows: Formula
    of_row: Formula


class DerivedColumns:
    """A cluster has thousands of sizes of pod, and a column for each would be too much to keep."""

    def __init__(self, cluster: Cluster) -> None:
        self._touched, size = cluster.touched, cluster.nodes.size
        self._most_kept = _MOST_CELLS // max(size, 1000) + 1
        self._all = np.arange(size)
        self._kept: dict[Score, _Kept] = {}

    def read(self, score: Score, rows: Rows) -> Column:
        seen = score.read_at
        now = score.read_at = len(self._touched)
        kept = self._kept.get(score)
        # A column is made only for a score that is read often, and kept until catching up costs as much as a new one.
        if seen is None or now - seen > (len(self._all) if kept else len(self._all) // 4 + 1):
            self._kept.pop(score, None)
            return score.formula(MANY)(rows)
        column, of_rows, of_row = kept or self._keep(score)
        if kept and now - seen > _MOST_ONE_BY_ONE:
            changed = np.frombuffer(self._touched[seen:], np.int64)
            column[changed] = of_rows(changed)
        elif kept:
            for row in self._touched[seen:]:
                column[row] = of_row(row)
        return column.take(rows)

    def _keep(self, score: Score) -> _Kept:
        if len(self._kept) >= self._most_kept:
            del self._kept[next(iter(self._kept))]
        of_rows = score.formula(MANY)
        kept = self._kept[score] = _Kept(of_rows(self._all), of_rows, score.formula(ONE))
        return kept
