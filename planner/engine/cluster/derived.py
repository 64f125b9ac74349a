"""Scores worked out from each node's own pods, kept while they are in use and refreshed where pods came or went."""

from collections.abc import Callable
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.engine.cluster.nodes import Column, Rows
from planner.engine.cluster.state import Cluster

# Reads a column at one row, as a Python number, or at many. A formula written with operators alone serves both.
At = Callable[[NDArray[Any]], Any]
Formula = Callable[[At], Any]

# Up to this many rows, plain arithmetic beats the set-up cost of array operations.
_FEW = 3
_MOST_CELLS = 500_000


class DerivedColumns:
    """A cluster has thousands of sizes of pod, and a column for each would be too much to keep."""

    def __init__(self, cluster: Cluster) -> None:
        self._touched, size = cluster.touched, cluster.nodes.size
        self._most_behind = max(size // 4, _FEW)
        self._most_kept = _MOST_CELLS // max(size, 1) + 1
        self._read_at: dict[Formula, int] = {}
        self._kept: dict[Formula, Column] = {}

    def read(self, formula: Formula, rows: Rows) -> Column:
        """Fractions are dropped, as upstream drops them."""
        seen = self._read_at.get(formula)
        now = self._read_at[formula] = len(self._touched)
        if seen is None or now - seen > self._most_behind:
            self._kept.pop(formula, None)
            return formula(itemgetter(rows)).astype(np.int64, copy=False)
        column = self._kept.get(formula)
        if column is None:
            if len(self._kept) >= self._most_kept:
                del self._kept[next(iter(self._kept))]
            column = self._kept[formula] = formula(np.asarray).astype(np.int64)
        elif now - seen <= _FEW:
            for row in self._touched[seen:]:
                column[row] = formula(methodcaller("item", row))
        else:
            changed = np.frombuffer(self._touched[seen:], np.int64)
            column[changed] = formula(itemgetter(changed))
        return column[rows]
