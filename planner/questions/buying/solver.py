"""The cheapest mix that has room on paper, as an integer program. No scheduler does with less."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import highspy
import numpy as np

from planner.questions.buying.needs import Needs, PodNeed
from planner.questions.buying.yard import PoolLimit

Mix = tuple[int, ...]  # a count for each choice
Terms = list[tuple[int, float]]  # columns and their coefficients
# Three pods that each take over a third of a node never share one. Past this many, such rows gain little.
_MOST_PER_NODE = 8
_MOST_BRANCHES = 2_000


class NodeChoice(NamedTuple):
    """What one number of a mix counts. Its copies are dealt out over `nodes` in turn."""

    name: str
    nodes: tuple[str, ...]
    weight: float  # its price, or else its size


class Program:
    def __init__(self, needs: Needs, choices: Sequence[NodeChoice], limits: Sequence[PoolLimit]) -> None:
        self.needs, self.choices, self.limits = needs, choices, limits

    def cover(self, pods: Mapping[PodNeed, int], allowed: Sequence[int], beside: Mix) -> Mix:
        """New nodes for as many of these pods as the limits allow, on top of `beside`."""
        model = self._model(pods, allowed, beside, at_home=False)
        return model.solve(len(self.choices))[0] or (0,) * len(self.choices)

    def cheapest(
        self, pods: Mapping[PodNeed, int], allowed: Sequence[int], short: Sequence[Mix]
    ) -> tuple[Mix | None, bool]:
        """With today's free room too, and more of something than each mix in `short`. False if it may not be least."""
        model = self._model(pods, allowed, (0,) * len(self.choices), at_home=True)
        for mix in short:
            exceeds = {index: model.column(0, 1, integer=True) for index in allowed}
            model.row([(column, -1) for column in exceeds.values()], -1)
            for index, column in exceeds.items():
                model.row([(column, mix[index] + 1), (index, -1)], 0)
        return model.solve(len(self.choices))

    def _model(self, pods: Mapping[PodNeed, int], allowed: Sequence[int], beside: Mix, at_home: bool) -> "_Model":
        model = _Model()
        dearest = max((choice.weight for choice in self.choices), default=1)
        for index, choice in enumerate(self.choices):
            model.column(choice.weight / dearest, np.inf if index in allowed else 0, integer=True)
        for limit in self.limits:
            takes = [limit.takes.get(choice.nodes[0], 0) for choice in self.choices]
            if unit := max(takes, default=0):
                left = limit.left - sum(map(int.__mul__, takes, beside))
                model.row([(index, count / unit) for index, count in enumerate(takes)], max(left, 0) / unit)
        loads: dict[tuple[int, Hashable], Terms] = defaultdict(list)  # by choice, or -1 for today's nodes
        for need, count in pods.items():
            columns = {i: model.column(0, count) for i in allowed if not need.takers.isdisjoint(self.choices[i].nodes)}
            if at_home and need.at_home:
                columns[-1] = model.column(0, need.at_home)
            for index, column in columns.items():
                for resource, amount in need.requests.items():
                    loads[index, resource].append((column, amount))
            left_out = [] if at_home else [model.column(2, count)]  # dearer than a node to itself
            model.row([(column, -1) for column in (*columns.values(), *left_out)], -count)
        masks = [need.homes for need in pods if at_home and need.at_home]
        homes = reduce(or_, masks) if masks else None
        for (index, resource), terms in loads.items():
            if index < 0:
                room = self.needs.room[resource]
                largest = max(amount for _, amount in terms)
                model.row([(column, amount / largest) for column, amount in terms], room[homes].sum() / largest)
            else:
                self._fill(model, index, resource, terms)
        return model

    def _fill(self, model: "_Model", index: int, resource: Hashable, terms: Terms) -> None:
        room = max(self.needs.capacity(node, resource) for node in self.choices[index].nodes)
        model.row([*((column, amount / room) for column, amount in terms), (index, -1)], 0)
        for most in {int(room // amount) for _, amount in terms} & set(range(1, _MOST_PER_NODE + 1)):
            model.row([*((column, 1) for column, amount in terms if room // amount <= most), (index, -most)], 0)


class _Model:
    """Columns are at least 0, and each row is at most its bound."""

    def __init__(self) -> None:
        self._columns: list[tuple[float, float, bool]] = []
        self._rows: list[tuple[Terms, float]] = []

    def column(self, cost: float, most: float, integer: bool = False) -> int:
        self._columns.append((cost, most, integer))
        return len(self._columns) - 1

    def row(self, terms: Terms, most: float) -> None:
        self._rows.append((terms, most))

    def solve(self, wanted: int) -> tuple[Mix | None, bool]:
        """The first columns' values, or None if there is no solution; and whether that is certain."""
        model, kinds = highspy.HighsLp(), (highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger)
        model.num_col_, model.num_row_ = len(self._columns), len(self._rows)
        model.col_cost_, model.col_upper_, integer = map(list, zip(*self._columns, strict=True))
        model.col_lower_ = [0] * model.num_col_
        model.integrality_ = [kinds[each] for each in integer]
        model.row_lower_ = [-np.inf] * model.num_row_
        model.row_upper_ = [most for _, most in self._rows]
        matrix = model.a_matrix_
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_ = np.cumsum([0, *(len(terms) for terms, _ in self._rows)]).tolist()
        matrix.index_ = [column for terms, _ in self._rows for column, _ in terms]
        matrix.value_ = [value for terms, _ in self._rows for _, value in terms]
        solver = highspy.Highs()
        # A limit on branches and not on time, so that a busy machine gives the same answer.
        for option, value in {
            "output_flag": False,
            "threads": 1,
            "mip_rel_gap": 0.0,
            "mip_max_nodes": _MOST_BRANCHES,
        }.items():
            solver.setOptionValue(option, value)
        solver.passModel(model)
        solver.run()
        solution, statuses = solver.getSolution(), highspy.HighsModelStatus
        certain = solver.getModelStatus() in (statuses.kOptimal, statuses.kInfeasible)
        found = solution.value_valid and solver.getModelStatus() != statuses.kInfeasible
        return tuple(round(value) for value in solution.col_value[:wanted]) if found else None, certain
