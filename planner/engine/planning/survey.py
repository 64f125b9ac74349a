"""Survey a snapshot: what each node and pool has, what is used and free, and what is waiting."""

import zlib
from collections.abc import Iterable, Mapping

from planner.engine.cluster.nodes import LARGEST
from planner.engine.cluster.state import Cluster
from planner.engine.dra import views
from planner.engine.dra.findings import findings
from planner.engine.dra.results import DeviceView
from planner.engine.planning.results import Progress, no_progress
from planner.engine.planning.survey_numa import numa_overview
from planner.engine.planning.survey_plugins import partitioned_gpus, plugin_stock, time_sliced
from planner.engine.planning.survey_report import build_report
from planner.engine.planning.survey_results import (
    DeviceSummary,
    NodeState,
    NodeSummary,
    PendingPods,
    Stock,
    Summary,
    Survey,
    Totals,
    by_model,
    of_category,
)
from planner.engine.planning.world import World
from planner.kube.errors import InputError, Note
from planner.kube.kinds import Obj, describe, dig
from planner.kube.pods import Pod
from planner.kube.quantity import amounts
from planner.kube.requests import is_extended

# The first of these that a node has names its pool.
POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "hypershift.openshift.io/nodePool",
    "nodepool",
    "node-pool",
    "pool",
    "node.kubernetes.io/instance-type",
    "nvidia.com/gpu.product",
)
NETWORK_POOL = "(network-attached)"
_ROLE = "node-role.kubernetes.io/"
_OFFERED_TWICE = "Both a DRA driver and a device plugin offer GPUs. If they are the same GPUs, they count twice."
_PENDING_KEPT, _HOLDERS_KEPT = 50, 3


def node_pool(labels: Mapping[str, str]) -> str:
    for key in POOL_LABELS:
        if labels.get(key):
            return labels[key]
    roles = sorted(key.removeprefix(_ROLE) for key in labels if key.startswith(_ROLE))
    return "+".join(roles) or "default"


def survey(world: World, progress: Progress = no_progress) -> Survey:
    cluster = world.cluster
    pods_known = not cluster.objects.info.forbidden("Pod")
    nodes, devices, notes = [], {}, list(findings(world.devices))
    stocks: dict[str, list[Stock]] = {}
    for row, name in enumerate(cluster.nodes.names):
        if row % 200 == 0:
            progress(row / cluster.nodes.size, "Counting devices")
        pool = node_pool(cluster.nodes.labels[row])
        published = views.device_views(world.devices, row)
        counted = _plugin_stocks(cluster, row, pods_known)
        devices[name] = [_dra_device(view, name, pool) for view in published]
        devices[name] += [_plugin_device(stock, cluster, row, pool) for stock in counted]
        stock = [*_dra_stocks(published), *counted]
        if behind := partitioned_gpus(counted, cluster.nodes.labels[row]):
            stock.append(behind)
        if len({item.source for item in stock if item.category == "gpu"}) > 1:
            notes.append(Note("gpus-offered-twice", _OFFERED_TWICE, f"Node {name}", name))
        nodes.append(_node_summary(cluster, row, pool, stock))
        if nodes[-1].state != "ready":
            for item in stock:
                item.free_unschedulable = item.free
        stocks.setdefault(pool, []).extend(stock)

    if attached := views.device_views(world.devices, None):
        devices[""] = [_dra_device(view, "", NETWORK_POOL) for view in attached]
        stocks[NETWORK_POOL] = _dra_stocks(attached)
    members: dict[str, list[NodeSummary]] = {name: [] for name in stocks}
    for node in nodes:
        members[node.pool].append(node)
    pools = [_totals(name, members[name], stocks[name]) for name in stocks]
    pools.sort(key=lambda pool: (-pool.gpus.total, pool.name))
    pending = [pod for pod in cluster.objects.pods.values() if pod.pending]
    summary = Summary(
        totals=_totals("", nodes, (stock for pool in pools for stock in pool.devices)),
        pools=pools,
        pods_known=pods_known,
        pending_count=len(pending),
        pending=_pending_groups(pending),
        numa=numa_overview(world, {node.name: node.pool for node in nodes}),
    )
    return Survey(summary, build_report(cluster, notes), nodes, devices)


def _totals(name: str, nodes: list[NodeSummary], stocks: Iterable[Stock]) -> Totals:
    return Totals(
        name=name,
        nodes=len(nodes),
        unschedulable=sum(node.state != "ready" for node in nodes),
        pods=sum(node.pods for node in nodes),
        cpu=sum(node.cpu for node in nodes),
        cpu_used=sum(node.cpu_used for node in nodes),
        memory=sum(node.memory for node in nodes),
        memory_used=sum(node.memory_used for node in nodes),
        devices=by_model(stocks),
    )


def _node_summary(cluster: Cluster, row: int, pool: str, stocks: list[Stock]) -> NodeSummary:
    node, labels = cluster.nodes.objects[row], cluster.nodes.labels[row]
    gpus, nics = of_category(stocks, "gpu"), of_category(stocks, "nic")
    taints = (
        f"{taint.get('key')}{'=' + taint['value'] if taint.get('value') else ''}:{taint.get('effect')}"
        for taint in dig(node, "spec", "taints") or ()
    )
    return NodeSummary(
        name=cluster.nodes.names[row],
        pool=pool,
        zone=labels.get("topology.kubernetes.io/zone") or "",
        state=_node_state(node),
        version=str(dig(node, "status", "nodeInfo", "kubeletVersion") or ""),
        taints=", ".join(sorted(taints)),
        labels_hash=zlib.crc32(repr(sorted(labels.items())).encode()),
        cpu=int(cluster.nodes.allocatable("cpu")[row]),
        cpu_used=int(cluster.requested("cpu")[row]),
        memory=int(cluster.nodes.allocatable("memory")[row]),
        memory_used=int(cluster.requested("memory")[row]),
        pods=len(cluster.pods_on[row]),
        model=", ".join(dict.fromkeys(s.model for s in stocks if s.category == "gpu" and not s.partitions)),
        gpus=gpus.total,
        gpus_used=gpus.used,
        gpus_free=None if gpus.unknown else gpus.free,
        nics=nics.total,
        nics_free=None if nics.unknown else nics.free,
    )


def _node_state(node: Obj) -> NodeState:
    conditions = dig(node, "status", "conditions") or ()
    if any(c.get("type") == "Ready" and str(c.get("status")) != "True" for c in conditions):
        return "not-ready"
    return "cordoned" if dig(node, "spec", "unschedulable") else "ready"


def _dra_stocks(published: list[DeviceView]) -> list[Stock]:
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


def _dra_device(view: DeviceView, node: str, pool: str) -> DeviceSummary:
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
        parent=view.parent,
        profile=view.profile,
        state=view.state,
        reason=view.reason,
        used=round(view.used, 4),
        holders=_first_few(holders),
    )


def _first_few(names: list[str]) -> str:
    more = len(names) - _HOLDERS_KEPT
    return ", ".join(names[:_HOLDERS_KEPT]) + (f" and {more:,} more" if more > 0 else "")


def _plugin_stocks(cluster: Cluster, row: int, pods_known: bool) -> list[Stock]:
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


def _plugin_device(stock: Stock, cluster: Cluster, row: int, pool: str) -> DeviceSummary:
    usable = stock.total - stock.unavailable
    if stock.unknown or not usable:
        state = "unknown" if stock.unknown else "unavailable"
    else:
        state = "free" if not stock.used else "allocated" if stock.used >= usable else "partial"
    reasons = [f"{stock.shares_used} of {stock.shares} time-sliced shares in use"] if stock.shares else []
    if stock.unavailable:
        reasons.append(f"{stock.unavailable} unhealthy")
    mebibytes = cluster.nodes.labels[row].get(f"{stock.driver.removesuffix('.shared')}.memory", "")
    holders = sorted(pod.full_name for pod in cluster.pods_on[row].values() if pod.shape.requests.get(stock.driver))
    return DeviceSummary(
        node=cluster.nodes.names[row],
        node_pool=pool,
        source="plugin",
        driver=stock.driver,
        name=stock.driver,
        category=stock.category,
        model=stock.model,
        memory=int(mebibytes) * 2**20 if mebibytes.isdecimal() and len(mebibytes) < 10 else None,
        parent="a partitioned GPU" if stock.partitions else "",
        state=state,
        reason="; ".join(reasons),
        count=stock.total,
        used=stock.used,
        holders=_first_few(holders),
    )


def _pending_groups(pending: list[Pod]) -> list[PendingPods]:
    groups: dict[tuple[object, ...], list[Pod]] = {}
    for pod in sorted(pending, key=lambda pod: -pod.shape.priority):
        groups.setdefault((pod.namespace, pod.owner or pod.name), []).append(pod)
    return [
        PendingPods(
            namespace=first.namespace,
            name=first.name,
            count=1 + len(others),
            owner="/".join(first.owner or ()),
            since=str(first.metadata.get("creationTimestamp") or ""),
            requests=first.shape.requests,
            claims=[use.template or use.claim for use in first.claims],
            message=_scheduler_message(first),
        )
        for first, *others in list(groups.values())[:_PENDING_KEPT]
    ]


def _scheduler_message(pod: Pod) -> str:
    said = (c.get("message") for c in pod.status.get("conditions") or () if c.get("type") == "PodScheduled")
    return str(next(said, None) or "")[:500]
