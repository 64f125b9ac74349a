"""Scores worked out from each node's own pods, kept while they are in use and refreshed where pods came or went."""

from collections.abc import Callable

import numpy as np

from planner.engine.cluster.nodes import Column, Rows
from planner.engine.cluster.state import Cluster

Formula = Callable[[Rows], np.ndarray]  # the scores of some rows
# NumPy takes longer to read a Python number than to add two short arrays, so formulas hold their numbers as these.
constant = np.array

_MOST_CELLS = 500_000


class DerivedColumns:
    """A cluster has thousands of sizes of pod, and a column for each would be too much to keep."""

    def __init__(self, cluster: Cluster) -> None:
        self._touched, size = cluster.touched, cluster.nodes.size
        self._most_behind = size // 4 + 1
        self._most_kept = _MOST_CELLS // max(size, 1) + 1
        self._all = np.arange(cluster.nodes.size)
        self._read_at: dict[Formula, int] = {}
        self._kept: dict[Formula, Column] = {}

    def read(self, formula: Formula, rows: Rows) -> Column:
        """Fractions are dropped, as upstream drops them."""
        seen = self._read_at.get(formula)
        now = self._read_at[formula] = len(self._touched)
        if seen is None or now - seen > self._most_behind:
            self._kept.pop(formula, None)
            return formula(rows).astype(np.int64, copy=False)
        column = self._kept.get(formula)
        if column is None:
            if len(self._kept) >= self._most_kept:
                del self._kept[next(iter(self._kept))]
            column = self._kept[formula] = formula(self._all).astype(np.int64)
        elif now > seen:
            changed = np.frombuffer(self._touched[seen:], np.int64)
            column[changed] = formula(changed)
        return column[rows]
