"""How much of a cluster's GPUs or CPUs is held as pods come and go, and how much is left on partly used nodes."""

from collections.abc import Hashable

from planner.engine.cluster.cards import cards_on
from planner.engine.world import World
from planner.kube.pods import Pod
from planner.survey.asked import GpuCounter
from planner.survey.holdings import held_gpus
from planner.survey.stocks import gpu_stocks

_UNIT = 1000  # amounts are whole thousandths, so that adding and taking away leaves no dust


class Occupancy:
    """Of the nodes that can take pods. It follows the cluster for as long as the nodes stay as they are."""

    def __init__(self, world: World, of_gpus: bool) -> None:
        cluster = world.cluster
        self.of_gpus = of_gpus
        self._counter = GpuCounter(world) if of_gpus else None
        self._size, self._held, self._hardware = ([0] * cluster.nodes.size for _ in range(3))
        self._amounts: dict[Pod, int] = {}  # of the pods that were there at first, and of later ones while they stay
        rows = cluster.nodes.rows_in(cluster.present & ~cluster.cordoned).tolist()
        if of_gpus:
            self._count_gpus(world, rows)
        else:
            for row in rows:
                self._size[row] = cluster.nodes.allocatable("cpu").item(row)
                self._held[row] = cluster.requested("cpu", row)
        self._used = sum(map(min, self._held, self._size))
        self._scattered = sum(map(_left_over, self._held, self._size))
        self._first = set(self._amounts)
        self.capacity = sum(self._size) / _UNIT
        cluster.watch(self)

    def _count_gpus(self, world: World, rows: list[int]) -> None:
        cluster = world.cluster
        kinds = dict[Hashable, int]()
        for row in rows:
            self._size[row] = sum(stock.total - stock.unavailable for stock in gpu_stocks(world, row)) * _UNIT
            kind = tuple((cards.number, cards.offers) for cards in cards_on(cluster, row))
            self._hardware[row] = kinds.setdefault(kind, len(kinds))
            self._amounts |= dict.fromkeys(cluster.pods_on[row].values(), 0)
        for held in held_gpus(world):
            if held.row is not None:
                amount = round(held.gpus * _UNIT)
                self._amounts[held.pod] = self._amounts.get(held.pod, 0) + amount
                self._held[held.row] += amount

    @property
    def used(self) -> float:
        return self._used / _UNIT

    @property
    def scattered(self) -> float:
        """Free, on nodes that are partly used."""
        return self._scattered / _UNIT

    def count(self, pod: Pod, row: int, change: int) -> None:
        if not (size := self._size[row]):
            return
        if self._counter is None:
            amount = pod.shape.requests.get("cpu", 0)
        elif pod in self._first:
            amount = self._amounts[pod]
        elif change > 0:
            amount = self._amounts[pod] = round(self._counter.of(pod, self._hardware[row]) * _UNIT)
        else:
            amount = self._amounts.pop(pod)
        before = self._held[row]
        after = self._held[row] = before + amount * change
        self._used += min(after, size) - min(before, size)
        self._scattered += _left_over(after, size) - _left_over(before, size)


def _left_over(held: int, size: int) -> int:
    """What is free on a node that is partly used."""
    return size - held if 0 < held < size else 0
