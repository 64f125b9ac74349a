"""How many of a device plugin's devices are used and free."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from planner.engine.cluster.cards import cards_on
from planner.engine.cluster.nodes import LARGEST
from planner.engine.cluster.state import Cluster
from planner.kube.accelerators.cards import Cards, ResourceOffer
from planner.kube.accelerators.vendors import category_of
from planner.kube.requests import is_extended
from planner.survey.results import Stock


class Counted(NamedTuple):
    stock: Stock
    offer: ResourceOffer | None  # None for the devices behind partitions, which no resource offers


def plugin_stocks(cluster: Cluster, row: int, pods_known: bool = True) -> list[Counted]:
    return [counted for cards in cards_on(cluster, row) for counted in _count(cluster, row, cards, pods_known)]


def gpu_cards(cluster: Cluster, row: int) -> list[Cards]:
    """Without virtual GPUs whose node does not say how many real ones are behind them."""
    return [cards for cards in cards_on(cluster, row) if cards.category == "gpu" and cards.number]


def is_gpu(resource: str) -> bool:
    return is_extended(resource) and category_of(resource) == "gpu"


def _count(cluster: Cluster, row: int, cards: Cards, pods_known: bool) -> Iterator[Counted]:
    requested = {offer.resource: cluster.requested(offer.resource, row) for offer in cards.offers}
    holders = [requested] if cards.additive else [pod.shape.requests for pod in cluster.pods_on[row].values()]
    healthy = Fraction(0)
    for offer in cards.offers:
        allocatable = int(cluster.nodes.allocatable(offer.resource)[row])
        healthy += Fraction(allocatable, min(offer.capacity, LARGEST) * len(cards.offers))
        if cards.partitioned:
            alone = Cards(cards.category, offer.partition, offer.capacity // offer.shares, (offer,))
            stock = _stock(alone, allocatable // offer.shares, [requested] if pods_known else None)
            stock.partitions = True
            yield Counted(_with_shares(stock, offer, requested), offer)
    if cards.number:
        stock = _stock(cards, int(healthy * min(cards.number, LARGEST)), holders if pods_known else None)
        if cards.partitioned:
            stock.driver = f"{stock.driver.partition('/')[0]}/gpu"  # one sum, whichever partitions a node has
            yield Counted(stock, None)
        else:
            yield Counted(_with_shares(stock, cards.offers[0], requested), cards.offers[0])


def _stock(cards: Cards, healthy: int, holders: list[dict[str, int]] | None) -> Stock:
    total = min(cards.number, LARGEST)
    stock = Stock(category=cards.category, model=cards.model, source="plugin", driver=cards.offers[0].resource)
    stock.total = total
    stock.unavailable = total - healthy
    if holders is None:
        stock.unknown = healthy
    else:
        stock.used = round(float(min(sum(map(cards.taken, holders)), total)), 4)
        stock.free = max(healthy - sum(map(cards.touched, holders)), 0)
    return stock


def _with_shares(stock: Stock, offer: ResourceOffer, requested: Mapping[str, int]) -> Stock:
    if offer.shares > 1:
        stock.shares = min(offer.capacity, LARGEST)
        stock.shares_used = 0 if stock.unknown else requested[offer.resource]
    return stock
