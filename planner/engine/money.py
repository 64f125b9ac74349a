"""Price lists, and what a change of nodes costs. Amounts are decimal, and only totals are rounded, to the cent."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

Period = Literal["hour", "day", "month", "year", "once"]
NodeChange = Literal["added", "removed", "freed"]
CapacityType = Literal["", "on-demand", "spot", "reserved"]
PERIODS, CAPACITY_TYPES = get_args(Period), get_args(CapacityType)
HOURS: dict[str, int] = {"hour": 1, "day": 24, "month": 730, "year": 8_760}
_PER = {"hour": "an hour", "day": "a day", "month": "a month", "year": "a year"}
_Name = Annotated[str, Meta(max_length=253)]


class Price(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Of one node. What is left empty stands for any."""

    price: Decimal
    instance_type: _Name = ""
    pool: _Name = ""
    capacity_type: CapacityType = ""

    def __post_init__(self) -> None:
        if not (self.price.is_finite() and 0 <= self.price <= 10**12 and self.price == round(self.price, 8)):
            raise ValueError("a price is a number from 0 to 1,000,000,000,000, with at most 8 decimals")
        if not (self.instance_type or self.pool):
            raise ValueError("give an instance_type, a pool or both")


class PriceList(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    currency: Annotated[str, Meta(pattern=r"^([A-Z]{3})?$")] = ""
    period: Period = "hour"
    prices: Annotated[tuple[Price, ...], Meta(max_length=5_000)] = ()

    def __post_init__(self) -> None:
        seen: dict[tuple[str, ...], Decimal] = {}
        for each in self.prices:
            key = (each.instance_type, each.pool, each.capacity_type)
            if seen.setdefault(key, each.price) != each.price:
                raise ValueError(f"{' '.join(filter(None, key))} has two prices")
        if self.prices and not self.currency:
            raise ValueError("give a currency, such as USD")

    def __bool__(self) -> bool:
        return bool(self.prices)

    @property
    def unit(self) -> str:
        """Such as "USD an hour"."""
        return f"{self.currency} {_PER.get(self.period, '')}".strip() if self else ""

    def price_of(self, instance_type: str, pool: str, capacity_type: str) -> Decimal | None:
        """The entry that says most wins: a capacity type counts first, then an instance type, then a pool."""
        capacity_type = capacity_type.replace("preemptible", "spot") or "on-demand"
        matching = (
            each
            for each in self.prices
            if each.instance_type in ("", instance_type)
            and each.pool in ("", pool)
            and each.capacity_type in ("", capacity_type)
        )
        best = max(matching, key=lambda p: (bool(p.capacity_type), bool(p.instance_type), bool(p.pool)), default=None)
        return best.price if best else None


class BillLine(msgspec.Struct):
    what: str
    change: NodeChange
    nodes: int
    each: Decimal | None  # None where the list has no price
    total: Decimal | None  # negative for what is saved


class Bill(msgspec.Struct):
    currency: str
    period: Period | None  # None where prices came with no list
    lines: list[BillLine]
    total: Decimal  # of the lines that have a price
    unpriced: int  # nodes

    @property
    def unit(self) -> str:
        return f"{self.currency} {_PER.get(self.period or '', '')}".strip()

    def amount(self, value: Decimal) -> str:
        return f"{figure(value)} {self.unit}".strip()

    @property
    def text(self) -> str:
        missing = ", ".join(dict.fromkeys(line.what for line in self.lines if line.each is None))
        if all(line.each is None for line in self.lines):
            return f"The cost is unknown: the price list has no price for {missing}."
        if all(line.change == "freed" for line in self.lines):
            said = f"The freed nodes cost {self.amount(-self.total)}"
        else:
            said = f"That {'saves' if self.total < 0 else 'costs'} {self.amount(abs(self.total))}"
        return said + (f", not counting {missing}, for which the list has no price." if missing else ".")


def cents(value: Decimal) -> Decimal:
    return value.quantize(Decimal("0.01"), ROUND_HALF_UP) + 0  # which turns -0.00 into 0.00


def figure(value: Decimal) -> str:
    """With its cents, and any further digits that it has."""
    return f"{cents(value):,}" if value == cents(value) else f"{value.normalize():,f}"


def bill_of(prices: PriceList, items: Iterable[tuple[str, NodeChange, int, Decimal | None]]) -> Bill | None:
    """Each item is a kind of node, what happens to it, how many, and the price of one. None if there is none."""
    counts: dict[tuple[str, NodeChange, Decimal | None], int] = {}
    for what, change, nodes, each in items:
        counts[what, change, each] = counts.get((what, change, each), 0) + nodes
    lines = []
    for (what, change, each), nodes in counts.items():
        if nodes:
            more = nodes if change == "added" else -nodes
            lines.append(BillLine(what, change, nodes, each, None if each is None else cents(each * more)))
    total = cents(sum((line.total for line in lines if line.total), Decimal()))
    unpriced = sum(line.nodes for line in lines if line.each is None)
    return Bill(prices.currency, prices.period if prices else None, lines, total, unpriced) if lines else None
