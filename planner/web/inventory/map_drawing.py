"""The cluster map's groups, colours and markup. Templates would take a second over 5,000 nodes."""

from collections import Counter
from collections.abc import Callable
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from django.utils.safestring import SafeString, mark_safe

from planner.kube.kinds import ZONE
from planner.survey.roster.cells import Cell, Mark
from planner.survey.roster.results import HoldingPod

HUES = 8
_MOST_GROUPS, _MOST_MARKS = 48, 32
NAME_OF: dict[str, Callable[[HoldingPod], str]] = {
    "team": lambda holder: holder.namespace,
    "workload": lambda holder: f"{holder.namespace}/{holder.workload}",
}


class Group(NamedTuple):
    name: str
    nodes: int
    gpus: int
    free: int | None
    markup: SafeString


def group_of(cell: Cell, by: str) -> str:
    if by == "pool":
        return cell.node.pool
    value = cell.node.labels.get(ZONE if by == "zone" else by)
    return "(none)" if value is None else value or "(empty)"


class Drawing:
    def __init__(self, cells: list[Cell], colour: str, node_url: str, query: str) -> None:
        """A cell links to `node_url`, its node's name and `query`."""
        self.cells, self.node_url, self.query = cells, node_url, query
        self.name_of = NAME_OF.get(colour)
        self.is_named = len(cells) <= 60
        if self.is_named:
            self.size = "large"
        elif len(cells) <= 900:
            self.size = "medium"
        else:
            self.size = "small"
        self.ranking = self._ranked(self.name_of) if self.name_of else []
        self.hues = {name: hue for hue, (name, _) in enumerate(self.ranking)}

    def _ranked(self, name_of: Callable[[HoldingPod], str]) -> list[tuple[str, int]]:
        """Those who get a colour, each with the GPUs that it holds. Nodes without GPUs only break ties."""
        gpus, others = Counter[str](), Counter[str]()
        for cell in self.cells:
            gpus.update(name for mark in cell.marks for name in {name_of(holder) for holder in mark.holders})
            others.update(() if cell.marks else map(name_of, cell.holders))
        names = sorted(gpus.keys() | others.keys(), key=lambda name: (-gpus[name], -others[name], name))
        return [(name, gpus[name]) for name in names[:HUES]]

    def groups(self, by: str) -> list[Group]:
        members: dict[str, list[Cell]] = {}
        for cell in self.cells:
            members.setdefault(group_of(cell, by), []).append(cell)
        ranked = sorted(members.items(), key=lambda item: (-sum(len(cell.marks) for cell in item[1]), item[0]))
        if len(ranked) > _MOST_GROUPS:
            rest = ranked[_MOST_GROUPS - 1 :]
            ranked[_MOST_GROUPS - 1 :] = [(f"{len(rest):,} more values", [cell for _, cells in rest for cell in cells])]
        return [self._group(name, cells) for name, cells in ranked]

    def _group(self, name: str, cells: list[Cell]) -> Group:
        drawn = sorted(map(self._cell, cells))
        counts = [cell.free for cell in cells if cell.state == "ready"]
        free = None if None in counts else sum(filter(None, counts))
        markup = mark_safe("".join(markup for _, markup in drawn))
        return Group(name, len(cells), sum(len(cell.marks) for cell in cells), free, markup)

    def _cell(self, cell: Cell) -> tuple[tuple[object, ...], str]:
        """With a key that puts like cells side by side, and those that a run changes first."""
        node, change, free = cell.node, cell.change, cell.free
        if cell.marks:
            classes = sorted((self._class(mark) for mark in cell.marks), key=_ORDER.index)[:_MOST_MARKS]
            facts = f"{'unknown' if free is None else free} of {len(cell.marks)} GPUs free"
        else:
            classes = [self._plain_class(cell)]
            facts = "use unknown" if node.busy is None else f"{node.busy}% requested"
        words = [node.name, facts, change, cell.state if cell.state == node.state != "ready" else ""]
        if self.name_of:
            words += list(dict.fromkeys(map(self.name_of, cell.holders)))[:3]
        shape = f"g{min(len(classes), 9)}" if cell.marks else "plain"
        states = {" closed": cell.state != "ready", " changed": change, " added": cell.is_added}
        flags = "".join(name for name, holds in states.items() if holds)
        marks = "".join(f'<i class="{name}"></i>' for name in classes)
        label = f"<b>{escape(node.name)}</b>" if self.is_named else ""
        markup = (
            f'<a class="{shape}{flags}" href="{self.node_url}{quote(node.name, safe="")}/{self.query}" tabindex="-1" '
            f'title="{escape(" · ".join(filter(None, words)))}">{label}{marks}</a>'
        )
        ranks = [_ORDER.index(name) for name in classes]
        order = () if self.is_named else (not change, cell.state != "ready", -len(cell.marks), -(free or 0), ranks)
        return (*order, node.name), markup

    def _class(self, mark: Mark) -> str:
        if self.name_of and mark.holders and mark.state != "proposed":
            return self._hue(mark.holders)
        return mark.state

    def _plain_class(self, cell: Cell) -> str:
        if cell.arriving:
            return "proposed"
        if cell.node.busy is None:
            return "unknown"
        if self.name_of and cell.holders:
            return self._hue(cell.holders)
        if cell.node.busy < 50:
            return "free"
        return "partial" if cell.node.busy < 85 else "allocated"

    def _hue(self, holders: list[HoldingPod]) -> str:
        assert self.name_of
        return f"hue{min(self.hues.get(self.name_of(holder), HUES) for holder in holders)}"


_ORDER = [
    *(f"hue{hue}" for hue in range(HUES + 1)),
    *("allocated", "partial", "proposed", "freed", "free", "unknown", "unavailable"),
]
