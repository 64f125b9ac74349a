"""A node's physical GPUs, each with its state and its holders."""

from collections.abc import Callable, Iterator
from itertools import cycle, islice

from planner.engine.cluster.cards import cards_on
from planner.engine.cluster.state import Cluster
from planner.engine.dra.results import DeviceView
from planner.engine.dra.views import by_physical_device
from planner.kube.accelerators.cards import Cards
from planner.survey.plugins import gpu_cards, plugin_stocks
from planner.survey.results import Stock
from planner.survey.roster.results import Gpu, GpuState, HoldingPod
from planner.survey.stocks import dra_stocks, twin_of

HolderOf = Callable[[str, str], HoldingPod]  # from a namespace and a pod's name
_MOST_GPUS = 256  # of one model on one node; a larger count is not of hardware


def holders_of(view: DeviceView) -> Iterator[tuple[str, str]]:
    """Admin access holds nothing."""
    for holder in view.holders:
        if not holder.admin:
            for name in holder.pods or [holder.claim]:
                yield holder.namespace, name.rpartition("/")[2]


def node_gpus(cluster: Cluster, row: int, views: list[DeviceView], pods_known: bool, holder_of: HolderOf) -> list[Gpu]:
    gpus = _published(views, holder_of)
    if not gpu_cards(cluster, row):
        return gpus
    offered = [cards for cards in cards_on(cluster, row) if cards.number]
    stocks = [each.stock for each in plugin_stocks(cluster, row, pods_known) if not each.stock.partitions]
    for cards, stock in zip(offered, stocks, strict=True):
        if cards.category != "gpu":
            continue
        dealt = _dealt(cluster, row, cards, stock, holder_of)
        if twin := twin_of(stock, dra_stocks(views)):
            _lay_over([gpu for gpu in gpus if gpu.devices and gpu.devices[0].startswith(f"{twin.driver}/")], dealt)
        else:
            gpus += dealt
    return gpus


def _lay_over(published: list[Gpu], dealt: list[Gpu]) -> None:
    """A driver and a plugin offer the same GPUs. What the plugin has given out is drawn on the free ones first."""
    free_first = sorted(published, key=lambda gpu: gpu.state != "free")
    not_free = [gpu for gpu in dealt if gpu.state != "free"]
    for gpu, twin in zip(free_first, not_free, strict=False):
        gpu.holders += twin.holders
        if gpu.state == "free":
            gpu.state = twin.state


def _published(views: list[DeviceView], holder_of: HolderOf) -> list[Gpu]:
    gpus = []
    for members in by_physical_device(view for view in views if view.category == "gpu"):
        whole = [view for view in members if not view.parent] or members
        holders = dict.fromkeys(holder_of(*named) for view in members for named in holders_of(view))
        names = [f"{view.driver}/{view.pool}/{view.name}" for view in members]
        gpus.append(Gpu(_state(whole), whole[0].model or whole[0].driver, list(holders), names))
    return gpus


def _state(views: list[DeviceView]) -> GpuState:
    states = {view.state for view in views}
    first = views[0]
    if "unknown" in states:
        return "unknown"
    if states <= {"free", "unavailable"}:
        return "free" if "free" in states else "unavailable"
    return "allocated" if (first.parent_used if first.parent else first.used) >= 1 else "partial"


def _dealt(cluster: Cluster, row: int, cards: Cards, stock: Stock, holder_of: HolderOf) -> list[Gpu]:
    """Pods are dealt out over the GPUs in use, as the count of free ones assumes."""

    def several(state: GpuState, count: int) -> list[Gpu]:
        return [Gpu(state, cards.model, [], []) for _ in range(min(count, _MOST_GPUS))]

    in_use = several("partial", stock.total - stock.free - stock.unavailable - stock.unknown)
    turns = cycle(range(len(in_use)))
    taken = [0.0] * len(in_use)
    for _, pod in sorted(cluster.pods_on[row].items()):
        count = min(cards.touched(pod.shape.requests), len(in_use))
        for number in islice(turns, count):
            in_use[number].holders.append(holder_of(pod.namespace, pod.name))
            taken[number] += cards.taken(pod.shape.requests) / count
            in_use[number].state = "allocated" if taken[number] > 0.999 else "partial"
    rest = several("free", stock.free) + several("unknown", stock.unknown) + several("unavailable", stock.unavailable)
    return in_use + rest


def gpus_per_unit(cluster: Cluster, row: int) -> dict[str, float]:
    return {
        resource: float(cards.taken({resource: 1})) for cards in gpu_cards(cluster, row) for resource in cards.resources
    }
