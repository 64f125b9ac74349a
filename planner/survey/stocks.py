"""How many devices of each model a node has, whichever way they are offered."""

from planner.engine.dra import views
from planner.engine.dra.results import DeviceView
from planner.survey.plugins import Counted
from planner.survey.results import Stock


def dra_stocks(published: list[DeviceView]) -> list[Stock]:
    return [
        Stock(
            category=total.category,
            model=total.model or total.driver,
            source="dra",
            driver=total.driver,
            total=total.total,
            used=round(total.used, 4),
            free=total.free,
            unavailable=total.unavailable,
            unknown=total.unknown,
        )
        for total in views.totals(published)
    ]


def node_stocks(published: list[DeviceView], counted: list[Counted]) -> list[Stock]:
    return [*dra_stocks(published), *(each.stock for each in counted)]
