"""The nodes as columns. A table never changes; `with_nodes` gives another, in which every node keeps its row."""

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, labels_of, name_of
from planner.kube.quantity import amounts
from planner.kube.selectors import REQUIRED, Requirement, Selector, equalities, first_untolerated, requirements

Mask = NDArray[np.bool_]  # one entry per node
Column = NDArray[np.int64]  # one entry per node
Rows = NDArray[np.intp]  # row numbers

# Amounts are capped here (64 PiB) so that a percentage of one, or the sum of a few, fits an int64.
LARGEST = 2**56


class Domains(NamedTuple):
    """A label's values. `codes` indexes `values` for each node, and is -1 where the label is absent."""

    codes: Rows
    values: list[str]


class NodeTable:
    """The snapshot's nodes are in name order, and added ones follow them."""

    def __init__(self, nodes: Iterable[Obj]) -> None:
        self.objects = sorted(nodes, key=name_of)
        self.names = [name_of(node) for node in self.objects]
        self.row_of = {name: row for row, name in enumerate(self.names)}
        self.labels = [labels_of(node) for node in self.objects]
        self.size = len(self.names)
        self._by_name: Rows | None = None  # None while that is the order of the rows
        self._rank: Rows | None = None  # each row's place in that order
        self._allocatable: dict[str, Column] = {}
        self._domains: dict[str, tuple[Domains, dict[str, int]]] = {}
        for row, node in enumerate(self.objects):
            self._read_room(row, node)
        self.resources = sorted(self._allocatable)

    def with_nodes(self, nodes: Iterable[Obj]) -> "NodeTable":
        """Each replaces its namesake or gets a new row. Only these are read."""
        table = copy.copy(self)
        by_name = {name_of(node): node for node in nodes}
        vars(table).pop("taint_groups", None)
        table.objects, table.labels, table._domains = self.objects.copy(), self.labels.copy(), self._domains.copy()
        if added := [name for name in by_name if name not in self.row_of]:
            table.names = self.names + added
            table.size = self.size + len(added)
            table._domains = {}
            table.row_of = self.row_of | {name: row for row, name in enumerate(added, self.size)}
            table._by_name = np.array(sorted(range(table.size), key=table.names.__getitem__), np.intp)
            table._rank = np.argsort(table._by_name)
            table.objects += [{}] * len(added)
            table.labels += [{}] * len(added)
        table._allocatable = {name: table.widened(column) for name, column in self._allocatable.items()}
        for name, node in by_name.items():
            row = table.row_of[name]
            for key, _ in table.labels[row].items() ^ labels_of(node).items():
                table._domains.pop(key, None)
            table.objects[row] = node
            table.labels[row] = labels_of(node)
            for column in table._allocatable.values():
                column[row] = 0
            table._read_room(row, node)
        table.resources = sorted(table._allocatable)
        return table

    def _read_room(self, row: int, node: Obj) -> None:
        field = "allocatable" if dig(node, "status", "allocatable") else "capacity"
        try:
            room = amounts(dig(node, "status", field), f"status.{field}")
        except InputError as error:
            raise error.within(obj=describe(node)) from None
        for resource, count in room.items():
            if resource not in self._allocatable:
                self._allocatable[resource] = self.zeros()
            self._allocatable[resource][row] = min(max(count, 0), LARGEST)

    def allocatable(self, resource: str) -> Column:
        return self._allocatable[resource] if resource in self._allocatable else self.zeros()

    def widened(self, column: NDArray[Any], fill: int = 0) -> NDArray[Any]:
        """A copy of an earlier table's column, with an entry for each node that was added since."""
        return np.concatenate([column, np.full(self.size - len(column), fill, column.dtype)])

    def zeros(self) -> Column:
        return np.zeros(self.size, np.int64)

    def all(self) -> Mask:
        return np.ones(self.size, np.bool_)

    def none(self) -> Mask:
        return np.zeros(self.size, np.bool_)

    def named(self, names: Iterable[str]) -> Mask:
        mask = self.none()
        mask[[self.row_of[name] for name in names if name in self.row_of]] = True
        return mask

    def rows_in(self, mask: Mask) -> Rows:
        """In name order, so that the first of equals is the lowest name."""
        return mask.nonzero()[0] if self._by_name is None else self._by_name[mask[self._by_name]]

    def first_by_name(self, rows: Rows, among: Mask | None = None) -> int:
        """Of rows that ascend. `among` has an entry for each of them."""
        if self._rank is None:
            return rows.item(0 if among is None else among.argmax())
        rows = rows if among is None else rows[among]
        return rows.item(self._rank[rows].argmin())

    def names_in(self, mask: Mask, most: int | None = None) -> list[str]:
        return list(map(self.names.__getitem__, self.rows_in(mask)[:most].tolist()))

    def domains(self, key: str) -> Domains:
        return self._label(key)[0]

    def _label(self, key: str) -> tuple[Domains, dict[str, int]]:
        """With each value's code."""
        if key not in self._domains:
            seen: dict[str, int] = {}
            codes = [seen.setdefault(labels[key], len(seen)) if key in labels else -1 for labels in self.labels]
            self._domains[key] = Domains(np.array(codes, np.intp), list(seen)), seen
        return self._domains[key]

    def forget(self) -> None:
        """Drop what was worked out for labels that no node has, of which drafts can name any number."""
        self._domains = {key: entry for key, entry in self._domains.items() if entry[1]}

    def meeting(self, requirement: Requirement) -> Mask:
        (codes, values), code_of = self._label(requirement.key)
        if requirement.operator == "In":  # a hostname has thousands of values, so look ours up
            wanted = np.zeros(len(values) + 1, np.bool_)
            wanted[[code_of[value] for value in requirement.values if value in code_of]] = True
            return wanted[codes]
        return np.array([*map(requirement.accepts, values), requirement.accepts(None)], np.bool_)[codes]

    def matching(self, selector: Selector | None) -> Mask:
        mask = self.none() if selector is None else self.all()
        for requirement in selector or ():
            mask &= self.meeting(requirement)
        return mask

    def matching_term(self, term: Obj) -> Mask:
        """A NodeSelectorTerm. An empty one matches no node."""
        by_label = requirements(term.get("matchExpressions"))
        by_field = requirements(term.get("matchFields"))
        mask = self.matching(by_label if by_label or by_field else None)
        for requirement in by_field:
            listed = self.named(requirement.values if requirement.key == "metadata.name" else ())
            mask &= listed if requirement.operator == "In" else ~listed
        return mask

    def selected(self, node_selector: Obj | None) -> Mask:
        """A NodeSelector, whose terms are alternatives. None selects every node."""
        if node_selector is None:
            return self.all()
        mask = self.none()
        for term in node_selector.get("nodeSelectorTerms") or ():
            mask |= self.matching_term(term)
        return mask

    def required_by(self, pod_spec: Obj) -> Mask:
        """The nodes that a pod's nodeSelector and required node affinity allow."""
        required = dig(pod_spec, "affinity", "nodeAffinity", REQUIRED)
        return self.matching(equalities(pod_spec.get("nodeSelector"))) & self.selected(required)

    def repelling(self, tolerations: list[Obj] | None) -> Mask:
        """The nodes with a NoSchedule or NoExecute taint that these do not tolerate."""
        mask = self.none()
        for taints, carrying in self.taint_groups:
            if first_untolerated(taints, tolerations):
                mask |= carrying
        return mask

    @cached_property
    def taint_groups(self) -> list[tuple[list[Obj], Mask]]:
        """Each distinct list of taints, with the nodes that carry it."""
        groups: dict[tuple[object, ...], tuple[list[Obj], Mask]] = {}
        for row, node in enumerate(self.objects):
            if taints := dig(node, "spec", "taints"):
                key = tuple((taint.get("key"), taint.get("value"), taint.get("effect")) for taint in taints)
                if key not in groups:
                    groups[key] = (taints, self.none())
                groups[key][1][row] = True
        return list(groups.values())
