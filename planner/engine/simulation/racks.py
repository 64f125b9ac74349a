"""A rack or an NVLink clique holds only so many nodes. Copies fill their original's, and then start new ones."""

import re
from collections import Counter
from copy import copy, deepcopy
from functools import partial
from itertools import count
from typing import NamedTuple

from planner.engine.simulation.new_nodes import kind_labels
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import labels_of, name_of

_BOUNDED = re.compile(r"(^|[-./_])(rack|clique|nvlink|ultraserver|subblock)(id)?($|[-._])", re.IGNORECASE)


def rack_labels(labels: dict[str, str]) -> list[str]:
    """The keys that name a node's rack. One such as nvlink=true only tells what the node has."""
    return [key for key, value in labels.items() if _BOUNDED.search(key) and value.lower() not in ("true", "false")]


class _Limits(NamedTuple):
    """For one label and one kind of node."""

    size: int  # the most of that kind in any rack
    by_rack: dict[str, int]  # up to how many nodes, of all kinds, a rack that is there may take that kind


class Racks:
    """Hands out the places of new nodes, one after another."""

    def __init__(self, sim: Simulation, refill: bool) -> None:
        """With `refill`, a node that the draft has removed leaves its place to a new one."""
        self._cluster, self._snapshot, self._refill = sim.cluster, sim.world.snapshot, refill
        self._held: dict[str, Counter[str]] = {}  # by label: the nodes of each value, with those handed out
        self._newest: dict[tuple[str, str], str] = {}  # by label and the original's value
        self._limits: dict[str, dict[str, _Limits | None]] = {}  # by the node that is copied

    def copy(self) -> "Racks":
        racks = copy(self)
        racks._held, racks._newest = deepcopy((self._held, self._newest))
        return racks

    def sizes(self, like: str) -> dict[str, int | None]:
        """For each such label of the node, the most nodes of its kind in a rack. One rack alone shows no limit."""
        return {key: limits.size if limits else None for key, limits in self._limits_for(like).items()}

    def next_place(self, like: str) -> dict[str, str]:
        """The labels that the next copy would get."""
        labels = self._labels(like)
        known = self._limits_for(like)
        return {key: self._with_room(key, labels[key], limits) for key, limits in known.items() if limits}

    def take_place(self, like: str) -> dict[str, str]:
        place = self.next_place(like)
        for key, value in place.items():
            self._held[key][value] += 1
        return place

    def _labels(self, node: str) -> dict[str, str]:
        return self._cluster.nodes.labels[self._cluster.nodes.row_of[node]]

    def _limits_for(self, like: str) -> dict[str, _Limits | None]:
        if like not in self._limits:
            labels = self._labels(like)
            kind = frozenset(kind_labels(labels).items())
            self._limits[like] = {
                key: self._cluster.memo((Racks, key, kind), partial(self._measure, key, kind))
                for key in rack_labels(labels)
            }
        return self._limits[like]

    def _measure(self, key: str, kind: frozenset[tuple[str, str]]) -> _Limits | None:
        """Thirty small servers in a rack do not show that it could hold thirty with GPUs."""
        labelled = [labels for labels in map(labels_of, self._snapshot.of("Node")) if key in labels]
        members = Counter(labels[key] for labels in labelled)
        alike = Counter(labels[key] for labels in labelled if kind <= labels.items())
        if len(alike) < 2:
            return None
        size = max(alike.values())
        fullest = max(members[rack] for rack in alike)
        return _Limits(size, {rack: min(members[rack] + size - alike[rack], fullest) for rack in alike})

    def _occupants(self) -> list[dict[str, str]]:
        nodes, holding = self._cluster.nodes, self._cluster.present
        if not self._refill:
            holding = holding | nodes.named(map(name_of, self._snapshot.of("Node")))
        return [nodes.labels[row] for row in holding.nonzero()[0].tolist()]

    def _with_room(self, key: str, original: str, limits: _Limits) -> str:
        if key not in self._held:
            self._held[key] = Counter(labels[key] for labels in self._occupants() if key in labels)
        held = self._held[key]
        value = self._newest.get((key, original), original)
        if held[value] >= limits.by_rack.get(value, limits.size):
            names = (f"{original}-new-{number}" for number in count(1))
            value = self._newest[key, original] = next(name for name in names if name not in held)
            held[value] = 0
        return value
