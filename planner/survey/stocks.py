"""How many devices of each model a node has, whichever way they are offered."""

from planner.engine.cluster.nodes import LARGEST
from planner.engine.cluster.state import Cluster
from planner.engine.dra import views
from planner.engine.dra.results import DeviceView
from planner.kube.errors import InputError
from planner.kube.kinds import describe, dig
from planner.kube.quantity import amounts
from planner.kube.requests import is_extended
from planner.survey.plugins import partitioned_gpus, plugin_stock, time_sliced
from planner.survey.results import (
    Stock,
)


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


def plugin_stocks(cluster: Cluster, row: int, pods_known: bool) -> list[Stock]:
    node = cluster.nodes.objects[row]
    stated = {**(dig(node, "status", "allocatable") or {}), **(dig(node, "status", "capacity") or {})}
    try:
        capacity = amounts({name: count for name, count in stated.items() if is_extended(name)}, "status.capacity")
    except InputError as error:
        raise error.within(obj=describe(node)) from None
    physical = time_sliced(cluster.objects.get("NodeTopology", cluster.nodes.names[row])) if capacity else {}
    return [
        plugin_stock(
            resource,
            min(count, LARGEST),
            int(cluster.nodes.allocatable(resource)[row]),
            int(cluster.requested(resource)[row]) if pods_known else None,
            cluster.nodes.labels[row],
            physical.get(resource, 0),
        )
        for resource, count in sorted(capacity.items())
        if count > 0
    ]


def node_stocks(published: list[DeviceView], counted: list[Stock], labels: dict[str, str]) -> list[Stock]:
    """With the physical GPUs behind a device plugin's partitions."""
    return [*dra_stocks(published), *counted, *filter(None, [partitioned_gpus(counted, labels)])]
