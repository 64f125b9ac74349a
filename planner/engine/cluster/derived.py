"""A column worked out from each node's own pods, refreshed only where pods came or went."""

from collections.abc import Callable
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.engine.cluster.state import Cluster

# Reads a column at one row, as a Python number, or at many. A formula written with operators alone serves both.
At = Callable[[NDArray[Any]], Any]

# Up to this many rows, plain arithmetic beats the set-up cost of array operations.
_FEW = 5
_LARGE = 3_000


class DerivedColumn:
    def __init__(self, cluster: Cluster, formula: Callable[[At], Any], dtype: type) -> None:
        # Comparisons are so quick that, on all but the largest clusters, picking rows out costs more than it saves.
        self._most_picked = 0 if dtype is np.bool_ and cluster.nodes.size < _LARGE else cluster.nodes.size // 4
        self._touched, self._formula = cluster.touched, formula
        self._values: NDArray[Any] = np.zeros(cluster.nodes.size, dtype)
        self._seen = -1

    def current(self) -> NDArray[Any]:
        """The column, which the next call may overwrite."""
        end = len(self._touched)
        if end == self._seen:
            return self._values
        behind = end - self._seen
        if self._seen < 0 or behind > max(self._most_picked, _FEW):
            self._values[:] = self._formula(np.asarray)
        elif behind <= _FEW:
            for row in self._touched[self._seen :]:
                self._values[row] = self._formula(methodcaller("item", row))
        else:
            rows = np.frombuffer(self._touched[self._seen :], np.int64)
            self._values[rows] = self._formula(itemgetter(rows))
        self._seen = end
        return self._values
