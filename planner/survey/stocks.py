"""How many devices of each model a node has, whichever way they are offered."""

from planner.engine.dra import views
from planner.engine.dra.results import DeviceView
from planner.engine.world import World
from planner.survey.plugins import Counted, plugin_stocks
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
        twin = twin_of(own, stocks)
        if twin is None:
            stocks.append(own)
        else:
            twin.used = min(round(twin.used + own.used, 4), twin.total)
            twin.free = max(twin.free - (own.total - own.free), 0)
            twin.unknown = max(twin.unknown, own.unknown)
    return stocks


def twin_of(by_plugin: Stock, stocks: list[Stock]) -> Stock | None:
    """The same GPUs, as their vendor's DRA driver offers them."""
    if not by_plugin.is_physical_gpu:
        return None
    vendor = by_plugin.driver.partition("/")[0]
    by_driver = (stock for stock in stocks if stock.source == "dra" and stock.category == "gpu")
    return next(
        (stock for stock in by_driver if stock.total == by_plugin.total and stock.driver.endswith(vendor)), None
    )


def twin_models(published: list[DeviceView], counted: list[Counted]) -> dict[str, str]:
    """For each of a device plugin's models that is counted as a DRA driver's, the driver's name for it."""
    stocks = dra_stocks(published)
    twins = {own.model: twin_of(own, stocks) for own, _ in counted if own.is_physical_gpu}
    return {model: twin.model for model, twin in twins.items() if twin}


def gpu_stocks(world: World, row: int | None) -> list[Stock]:
    """The physical GPUs of a node, or with None those on the network."""
    counted = [] if row is None else plugin_stocks(world.cluster, row)
    return [stock for stock in node_stocks(views.device_views(world.devices, row), counted) if stock.is_physical_gpu]


def gpu_models(stocks: list[Stock]) -> str:
    return ", ".join(dict.fromkeys(stock.model for stock in stocks if stock.is_physical_gpu))
