"""The nodes that may be added. They are indexed once, and each trial brings up as many as it wants."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from decimal import Decimal
from typing import NamedTuple

from planner.engine.simulation.racks import Racks
from planner.engine.simulation.state import Simulation
from planner.engine.steps.add_nodes import reserve_copies
from planner.kube.kinds import Obj, dig, name_of
from planner.kube.quantity import amounts

Copies = dict[str, list[str]]  # by the node that they copy


class NodeToCopy(NamedTuple):
    """A node to copy. A pool has one for each of its zones, all under the pool's name."""

    name: str
    node: str
    price: Decimal | None = None
    size: float = 1  # what is kept low where there is no price


class PoolLimit(NamedTuple):
    """How far an autoscaler may grow a pool."""

    pool: str
    resource: str  # or "nodes"
    hard: int
    left: int
    takes: Mapping[str, int]  # by the node that is copied


def capacity_of(node: Obj) -> dict[str, int]:
    return amounts(dig(node, "status", "capacity") or dig(node, "status", "allocatable")) | {"nodes": 1}


def size_of(node: Obj) -> float:
    """A stand-in for a price, in CPUs: the least hardware that will do wins, and of equals the fewest nodes."""
    room = capacity_of(node)
    gpus = sum(count for resource, count in room.items() if resource.endswith("/gpu"))
    return 1 + room.get("cpu", 0) / 1000 + room.get("memory", 0) / 2**33 + 16 * gpus


def put_models(sim: Simulation, objects: list[Obj]) -> None:
    """Nodes that exist only to be copied, with their devices and topology."""
    if objects:
        sim.put(*objects)
        sim.cluster.set_present(sim.cluster.nodes.named(name_of(o) for o in objects if o["kind"] == "Node"), False)


def _same_place(like: str) -> dict[str, str]:
    return {}


class Yard:
    def __init__(self, sim: Simulation, nodes: list[str], overfill: bool = False) -> None:
        """With `overfill`, every copy joins its original's rack and clique, however full."""
        self.sim, self.overfill = sim, overfill
        self.racks = Racks(sim, refill=False)  # no cloud promises a lost node's place to the next one
        # To see what fits on an empty one.
        first_place = _same_place if overfill else self.racks.next_place
        self.probes = reserve_copies(sim, dict.fromkeys(nodes, 1), first_place, "probe")
        self._spare: Copies = {node: [] for node in nodes}

    def stock(self, counts: Mapping[str, int]) -> None:
        """Call it outside any trial. Indexing makes the scheduler work everything out again, so it takes extra."""
        if any(count > len(self._spare[node]) for node, count in counts.items()):
            wanted = {node: count + min(count // 2 + 2, 400) - len(self._spare[node]) for node, count in counts.items()}
            more = {node: count for node, count in wanted.items() if count > 0 and counts[node]}
            place = _same_place if self.overfill else self.racks.take_place
            for node, names in reserve_copies(self.sim, more, place).items():
                self._spare[node] += names

    def lent_to(self, fork: Simulation) -> "Yard":
        """What the fork takes or indexes goes with it, and this one stays as it is."""
        yard = copy(self)
        yard.sim, yard.racks = fork, self.racks.copy()
        yard._spare = {node: names.copy() for node, names in self._spare.items()}
        return yard

    def copies(self, counts: Mapping[str, int]) -> Copies:
        self.stock(counts)
        return {node: self._spare[node][:count] for node, count in counts.items() if count}

    def has_no_use_for_more(self, node: str, unused: list[str], gang: int) -> bool:
        """Given the copies that got no pod. A gang leaves its nodes empty until all of it fits, perhaps in one rack."""
        nodes = self.sim.cluster.nodes
        for key, size in self.racks.sizes(node).items():
            by_rack = Counter(nodes.labels[nodes.row_of[name]][key] for name in unused)
            if size and max(by_rack.values(), default=0) < min(gang, size):
                return False
        return len(unused) >= gang

    def take(self, counts: Mapping[str, int]) -> Copies:
        """As `copies`, and no later trial gets these."""
        taken = self.copies(counts)
        for node, names in taken.items():
            del self._spare[node][: len(names)]
        return taken
