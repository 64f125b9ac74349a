"""Survey a snapshot: what each node and pool has, what is used and free, and what is waiting."""

import zlib
from collections.abc import Iterable

from planner.engine.cluster.cards import cards_on
from planner.engine.cluster.state import Cluster
from planner.engine.dra import views
from planner.engine.dra.findings import findings
from planner.engine.results import Progress, no_progress
from planner.engine.verify.checks import compare_with_cluster
from planner.engine.world import World
from planner.kube.errors import Note
from planner.kube.kinds import ZONE, Obj, dig
from planner.survey.devices import dra_device, plugin_device
from planner.survey.numa import numa_overview
from planner.survey.pending import pending_groups
from planner.survey.plugins import plugin_stocks
from planner.survey.pools import capacity_type, instance_type, node_pool
from planner.survey.report import build_report
from planner.survey.results import (
    NodeState,
    NodeSummary,
    Stock,
    Summary,
    Survey,
    Totals,
    by_model,
    of_category,
)
from planner.survey.stocks import dra_stocks, gpu_models, node_stocks

_DISAGREEMENTS_KEPT = 50
NETWORK_POOL = "(network-attached)"
_NOT_COUNTED = "It offers virtual GPUs without saying of how many real ones, so they are in no total."
_OFFERED_TWICE = (
    "Both a DRA driver and a device plugin offer GPUs, so one may be given out twice. "
    "They count once if they are one vendor's and equally many."
)


def survey(world: World, progress: Progress = no_progress) -> Survey:
    cluster = world.cluster
    pods_known = not cluster.objects.info.forbidden("Pod")
    nodes = []
    devices = {}
    notes = list(findings(world.devices))
    stocks: dict[str, list[Stock]] = {}
    for row, name in enumerate(cluster.nodes.names):
        if row % 200 == 0:
            progress(row / cluster.nodes.size, "Counting devices")
        pool = node_pool(cluster.nodes.labels[row])
        published = views.device_views(world.devices, row)
        counted = plugin_stocks(cluster, row, pods_known)
        devices[name] = [dra_device(view, name, pool) for view in published]
        devices[name] += [plugin_device(stock, offer, cluster, row, pool) for stock, offer in counted if offer]
        stock = node_stocks(published, counted)
        if any(view.category == "gpu" for view in published) and any(each.category == "gpu" for each, _ in counted):
            notes.append(Note("gpus-offered-twice", _OFFERED_TWICE, f"Node {name}", name))
        if any(cards.category == "gpu" and not cards.number for cards in cards_on(cluster, row)):
            notes.append(Note("gpus-not-counted", _NOT_COUNTED, f"Node {name}", name))
        nodes.append(_node_summary(cluster, row, pool, stock))
        if nodes[-1].state != "ready":
            for item in stock:
                item.free_unschedulable = item.free
        stocks.setdefault(pool, []).extend(stock)

    if attached := views.device_views(world.devices, None):
        devices[""] = [dra_device(view, "", NETWORK_POOL) for view in attached]
        stocks[NETWORK_POOL] = dra_stocks(attached)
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
        pending=pending_groups(pending),
        numa=numa_overview(world, {node.name: node.pool for node in nodes}),
    )
    report = build_report(cluster, notes)
    progress(1.0, "Comparing with the cluster's own verdicts")
    report.agreement = compare_with_cluster(world)
    del report.agreement.disagreements[_DISAGREEMENTS_KEPT:]
    return Survey(summary, report, nodes, devices)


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
        zone=labels.get(ZONE) or "",
        state=node_state(node),
        version=str(dig(node, "status", "nodeInfo", "kubeletVersion") or ""),
        taints=", ".join(sorted(taints)),
        labels_hash=zlib.crc32(repr(sorted(labels.items())).encode()),
        cpu=int(cluster.nodes.allocatable("cpu")[row]),
        cpu_used=cluster.requested("cpu", row),
        memory=int(cluster.nodes.allocatable("memory")[row]),
        memory_used=cluster.requested("memory", row),
        pods=len(cluster.pods_on[row]),
        model=gpu_models(stocks),
        gpus=gpus.total,
        gpus_used=gpus.used,
        gpus_free=None if gpus.unknown else gpus.free,
        nics=nics.total,
        nics_free=None if nics.unknown else nics.free,
        instance_type=instance_type(labels),
        capacity_type=capacity_type(labels),
    )


def node_state(node: Obj) -> NodeState:
    conditions = dig(node, "status", "conditions") or ()
    if any(c.get("type") == "Ready" and str(c.get("status")) != "True" for c in conditions):
        return "not-ready"
    return "cordoned" if dig(node, "spec", "unschedulable") else "ready"
