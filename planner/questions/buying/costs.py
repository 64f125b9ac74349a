"""What nodes cost, by their labels."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from planner.engine.cluster.nodes import NodeTable
from planner.engine.money import Bill, NodeChange, PriceList, bill_of
from planner.survey.pools import priced_as


def billed_as(labels: Mapping[str, str]) -> str:
    kind, pool, capacity = priced_as(labels)
    details = ", ".join(filter(None, (kind if kind != pool else "", capacity if capacity != "on-demand" else "")))
    return f"{pool} ({details})" if details else pool


class Tariff:
    def __init__(self, prices: PriceList) -> None:
        self.prices = prices
        self._known = dict[tuple[str, str, str], Decimal | None]()

    def of(self, labels: Mapping[str, str]) -> Decimal | None:
        if (key := priced_as(labels)) not in self._known:
            self._known[key] = self.prices.price_of(*key)
        return self._known[key]


def bill_for(prices: PriceList, nodes: NodeTable, changes: Iterable[tuple[str, NodeChange]]) -> Bill | None:
    """None without a price list, or if no node comes or goes."""
    tariff = Tariff(prices)
    labelled = ((nodes.labels[nodes.row_of[name]], change) for name, change in (changes if prices else ()))
    return bill_of(prices, ((billed_as(labels), change, 1, tariff.of(labels)) for labels, change in labelled))
