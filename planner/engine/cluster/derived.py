"""A column worked out from each node's own pods, refreshed only where pods came or went."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.engine.cluster.state import Cluster

# One row, some rows or all of them. A formula written with operators alone serves all three.
Where = int | NDArray[np.intp] | slice

# Up to this many rows, scalar arithmetic beats the set-up cost of an array operation.
_FEW = 4


class DerivedColumn:
    def __init__(self, cluster: Cluster, formula: Callable[[Where], Any], dtype: type) -> None:
        self._touched, self._formula = cluster.touched, formula
        self._values: NDArray[Any] = np.zeros(cluster.nodes.size, dtype)
        self._seen = -1

    def current(self) -> NDArray[Any]:
        """The column, which the next call may overwrite."""
        end = len(self._touched)
        if end == self._seen:
            return self._values
        behind = end - self._seen
        if self._seen < 0 or behind > len(self._values) // 2:
            self._values[:] = self._formula(slice(None))
        elif behind <= _FEW:
            for row in self._touched[self._seen :]:
                self._values[row] = self._formula(row)
        else:
            rows = np.array(self._touched[self._seen :], np.intp)
            self._values[rows] = self._formula(rows)
        self._seen = end
        return self._values
