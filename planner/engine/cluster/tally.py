"""How many of some pods are on each node."""

from array import array
from collections import Counter
from collections.abc import Iterable

import numpy as np

from planner.engine.cluster.nodes import Column, Domains, Mask


class PodTally:
    """Only the nodes that have had one are listed, since thousands of workloads each have a tally."""

    def __init__(self, rows: Iterable[int]) -> None:
        counts = Counter(rows)
        self._place = {row: place for place, row in enumerate(counts)}
        self._rows, self._counts = array("q", counts), array("q", counts.values())

    def add(self, row: int, change: int) -> None:
        if row in self._place:
            self._counts[self._place[row]] += change
        else:
            self._place[row] = len(self._rows)
            self._rows.append(row)
            self._counts.append(change)

    def per_node(self, size: int) -> Column:
        column = np.zeros(size, np.int64)
        column[np.frombuffer(self._rows, np.int64)] = np.frombuffer(self._counts, np.int64)
        return column

    def per_domain(self, domains: Domains, included: Mask | None = None) -> Column:
        """The sum for each of a label's values, then a 0: index it with `domains.codes` to get each node's total."""
        rows, counts = np.frombuffer(self._rows, np.int64), np.frombuffer(self._counts, np.int64)
        totals = np.zeros(len(domains.values) + 1, np.int64)
        np.add.at(totals, domains.codes[rows], counts if included is None else counts * included[rows])
        totals[-1] = 0
        return totals
