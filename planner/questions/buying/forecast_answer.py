"""The answer to `forecast`: its table with totals, and its sentences."""

import datetime
from decimal import Decimal

import msgspec

from planner.engine.money import Bill, figure
from planner.engine.wording import counted
from planner.questions.common import Judgement
from planner.render.text import Table


class Order(msgspec.Struct):
    """`like` and `count` are as in `size`."""

    like: str
    count: int
    pool: str
    instance_type: str
    kind: str  # its hardware
    zones: dict[str, int]
    gpus: int  # on all of them
    each: Decimal | None
    cost: Decimal | None


class ForecastPeriod(msgspec.Struct):
    number: int
    date: datetime.date  # when its demand is reached
    order_by: datetime.date
    late: bool  # whether that day has passed
    pods: int
    gpus_wanted: float
    gpus: int  # that the cluster then has
    nodes: int
    add: list[Order]
    cost: Decimal | None  # of those nodes, in the price list's own terms
    spend: Decimal | None  # on all the nodes added so far, from this date to the next; or once
    unplaced: int  # of its new pods
    shortfalls: list[str]  # sentences about what no number of these nodes would mend
    ceilings: list[str] = []  # and about each autoscaler's limit and ResourceQuota that is first passed

    @property
    def added(self) -> int:
        return sum(each.count for each in self.add)


class ForecastAnswer(Judgement, kw_only=True):
    period: str  # month, quarter or year
    start: datetime.date
    nodes: int  # today
    gpus: int
    gpus_wanted: float
    growth: dict[str, float] = {}  # percent a period, by group; "" is for all the others
    periods: list[ForecastPeriod] = []
    bill: Bill | None = None  # for all the nodes
    spend: Decimal | None = None

    @property
    def added(self) -> int:
        return sum(each.added for each in self.periods)

    @property
    def gpus_added(self) -> int:
        return sum(order.gpus for each in self.periods for order in each.add)

    def table(self) -> Table:
        """A row for each order, and the totals. It is ASCII and its money is bare, so that any spreadsheet reads it."""
        rows: list[list[object]] = []
        for period in self.periods:
            when = [period.number, period.date.isoformat(), period.order_by.isoformat() if period.add else ""]
            orders: list[list[object]] = [
                [o.pool, o.instance_type or o.kind.replace("×", "x"), o.count, o.gpus, o.each, o.cost]
                for o in period.add
            ]
            orders = orders or [["", "", 0, 0, None, None]]
            for position, order in enumerate(orders):
                rows.append([*when, *order, None if position else period.spend])
        rows.append(
            ["Total", "", "", "", "", self.added, self.gpus_added, None, self.bill and self.bill.total, self.spend]
        )
        header = [self.period, "needed by", "order by", "pool", "type", "nodes", "GPUs"]
        if self.bill:
            unit, currency = (f" ({text})" if text else "" for text in (self.bill.unit, self.bill.currency))
            header += [f"price{unit}", f"cost{unit}"]
            if self.spend is not None:
                header.append(f"spend{currency}")
        return header, [["" if cell is None else cell for cell in row[: len(header)]] for row in rows]

    def details(self) -> list[str]:
        return [
            "\n".join(f"By {each.date}: {text}" for each in self.periods for text in (*each.shortfalls, *each.ceilings))
        ]


def spoken_date(day: datetime.date) -> str:
    return f"{day.day} {day:%B %Y}"


def summary_of(answer: ForecastAnswer) -> str:
    buying = [each for each in answer.periods if each.add]
    span = counted(len(answer.periods), answer.period)
    troubled = next((each for each in answer.periods if each.shortfalls), None)
    # It settles the verdict, so it comes before the details.
    short = f" By {spoken_date(troubled.date)}: {troubled.shortfalls[0]}" if troubled else ""
    if not buying:
        said = f"{'No node of these kinds would help' if troubled else 'Nothing needs to be added'} in the next {span}."
        said += short
    else:
        gpus = f" with {counted(answer.gpus_added, 'GPU')}" if answer.gpus_added else ""
        said = f"Add {counted(answer.added, 'node')}{gpus} over {span}.{short}"
        first = buying[0]
        said += f" Order the first {first.added:,} by {spoken_date(first.order_by)}"
        said += ", which has passed." if first.late else "."
    if answer.bill and answer.bill.unpriced:
        said += f" {answer.bill.text}"
    elif answer.bill:
        said += f" In all the new nodes cost {answer.bill.amount(answer.bill.total)}"
        recurring = answer.spend is not None and answer.bill.period != "once"
        said += f", and {figure(answer.spend or Decimal())} {answer.bill.currency} over {span}." if recurring else "."
    if limited := next((each for each in answer.periods if each.ceilings), None):
        said += f" By {spoken_date(limited.date)}: {limited.ceilings[0]}"
        if others := sum(len(each.ceilings) for each in answer.periods) - 1:
            said += f" So must {counted(others, 'other limit')}."
    return said
