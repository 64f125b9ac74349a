"""The rows of the device list."""

from planner.engine.cluster.nodes import LARGEST
from planner.engine.cluster.state import Cluster
from planner.engine.dra.results import DeviceView
from planner.kube.accelerators.cards import ResourceOffer
from planner.survey.results import (
    DeviceSummary,
    Stock,
)


def dra_device(view: DeviceView, node: str, pool: str) -> DeviceSummary:
    holders = [
        f"{holder.namespace}/{name.rpartition('/')[2]}{' (admin)' if holder.admin else ''}"
        for holder in view.holders
        for name in holder.pods or [holder.claim]
    ]
    return DeviceSummary(
        node=node,
        node_pool=pool,
        source="dra",
        driver=view.driver,
        pool=view.pool,
        name=view.name,
        category=view.category,
        model=view.model or view.driver,
        memory=view.memory and min(view.memory, LARGEST),
        numa=view.numa,
        pcie_root=view.pcie_root,
        pci_address=view.pci_address,
        parent=view.parent,
        profile=view.profile,
        state=view.state,
        reason=view.reason,
        used=round(view.used, 4),
        holders=", ".join(holders),
    )


def plugin_device(stock: Stock, offer: ResourceOffer, cluster: Cluster, row: int, pool: str) -> DeviceSummary:
    usable = stock.total - stock.unavailable
    if stock.unknown or not usable:
        state = "unknown" if stock.unknown else "unavailable"
    elif not stock.used:
        state = "free"
    else:
        state = "allocated" if stock.used >= usable else "partial"
    reasons = [f"{stock.shares_used} of {stock.shares} shares in use ({offer.sharing})"] if stock.shares else []
    if stock.unavailable:
        reasons.append(f"{stock.unavailable} unhealthy")
    holders = sorted(pod.full_name for pod in cluster.pods_on[row].values() if pod.shape.requests.get(stock.driver))
    return DeviceSummary(
        node=cluster.nodes.names[row],
        node_pool=pool,
        source="plugin",
        driver=stock.driver,
        name=stock.driver,
        category=stock.category,
        model=stock.model,
        memory=offer.memory and min(offer.memory, LARGEST),
        parent="a partitioned GPU" if stock.partitions else "",
        state=state,
        reason="; ".join(reasons),
        count=stock.total,
        used=stock.used,
        holders=", ".join(holders),
    )
