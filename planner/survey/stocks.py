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
    """GPUs that a vendor's DRA driver and its device plugin both offer count once."""
    stocks = dra_stocks(published)
    for own, _ in counted:
        twin = next((each for each in stocks if _same_gpus(each, own)), None)
        if twin is None:
            stocks.append(own)
        else:
            twin.used = min(round(twin.used + own.used, 4), twin.total)
            twin.free = max(twin.free - (own.total - own.free), 0)
            twin.unknown = max(twin.unknown, own.unknown)
    return stocks


def _same_gpus(by_driver: Stock, by_plugin: Stock) -> bool:
    gpus = by_driver.source == "dra" and by_driver.category == by_plugin.category == "gpu" and not by_plugin.partitions
    return gpus and by_driver.total == by_plugin.total and by_driver.driver.endswith(by_plugin.driver.partition("/")[0])
