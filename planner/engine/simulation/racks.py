"""A rack or an NVLink clique holds only so many nodes. Copies fill their original's, and then start new ones."""

import re
from collections import Counter
from copy import copy, deepcopy
from functools import partial
from itertools import count

from planner.engine.simulation.new_nodes import kind_labels
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import labels_of

_BOUNDED = re.compile(r"(^|[-./_])(rack|clique|nvlink|ultraserver|subblock)(id)?($|[-._])", re.IGNORECASE)


def is_rack_label(key: str) -> bool:
    return bool(_BOUNDED.search(key))


class Racks:
    """Hands out the places of new nodes, one after another."""

    def __init__(self, sim: Simulation) -> None:
        self._cluster, self._snapshot = sim.cluster, sim.world.snapshot
        self._held: dict[str, Counter[str]] = {}  # by label: the nodes of each value, with those handed out
        self._newest: dict[tuple[str, str], str] = {}  # by label and the original's value
        self._sizes: dict[str, dict[str, int | None]] = {}

    def copy(self) -> "Racks":
        racks = copy(self)
        racks._held, racks._newest = deepcopy((self._held, self._newest))
        return racks

    def sizes(self, like: str) -> dict[str, int | None]:
        """For each such label of the node, the most nodes in a rack with its kind. One rack alone shows no limit."""
        if like not in self._sizes:
            labels = self._labels(like)
            kind = frozenset(kind_labels(labels).items())
            self._sizes[like] = {
                key: self._cluster.memo((Racks, key, kind), partial(self._largest, key, kind))
                for key in filter(is_rack_label, labels)
            }
        return self._sizes[like]

    def next_place(self, like: str) -> dict[str, str]:
        """The labels that the next copy would get."""
        return {key: self._with_room(key, self._labels(like)[key], n) for key, n in self.sizes(like).items() if n}

    def take_place(self, like: str) -> dict[str, str]:
        place = self.next_place(like)
        for key, value in place.items():
            self._held[key][value] += 1
        return place

    def _labels(self, node: str) -> dict[str, str]:
        return self._cluster.nodes.labels[self._cluster.nodes.row_of[node]]

    def _largest(self, key: str, kind: frozenset[tuple[str, str]]) -> int | None:
        labelled = [labels for labels in map(labels_of, self._snapshot.of("Node")) if key in labels]
        members = Counter(labels[key] for labels in labelled)
        alike = {labels[key] for labels in labelled if kind <= labels.items()}
        return max(members[value] for value in alike) if len(alike) > 1 else None

    def _with_room(self, key: str, original: str, size: int) -> str:
        if key not in self._held:
            present = (self._cluster.nodes.labels[row] for row in self._cluster.present.nonzero()[0].tolist())
            self._held[key] = Counter(labels[key] for labels in present if key in labels)
        held = self._held[key]
        value = self._newest.get((key, original), original)
        if held[value] >= size:
            unused = (name for n in count(1) if (name := f"{original}-new-{n}") not in held)
            value = self._newest[key, original] = next(unused)
            held[value] = 0
        return value
