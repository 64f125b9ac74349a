"""The metrics that describe each cluster's newest snapshot. What is not known has no sample, rather than a zero."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, Q
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily as Gauge

from planner.inventory.history import cluster_trends
from planner.inventory.models import Cluster, Snapshot
from planner.kube.versions import parse_time
from planner.scenarios.models import Headroom

Sample = tuple[str, list[str], float]  # a name, its labels' values after the cluster's, and its value

_BY_MODEL, _BY_POOL = ["category", "model"], ["pool", "category"]
GAUGES: dict[str, tuple[list[str], str]] = {
    "snapshot_age_seconds": ([], "The age of a cluster's newest snapshot."),
    "cluster_stale": ([], "1 if the cluster's last live import failed."),
    "pending_pods": ([], "Pending pods in the newest snapshot."),
    "waiting_jobs": (["cluster_queue"], "Jobs that wait for Kueue, in the newest snapshot."),
    "longest_wait_seconds": (["cluster_queue"], "How long the oldest of them had waited."),
    "devices": (_BY_MODEL, "Physical devices."),
    "devices_free": (_BY_MODEL, "Devices known to be wholly free and healthy."),
    "devices_unknown": (_BY_MODEL, "Devices that may or may not be free."),
    "pool_devices": (_BY_POOL, "A pool's physical GPUs or NICs."),
    "pool_devices_free": (_BY_POOL, "Those that are wholly free and healthy, on nodes that take pods."),
    "pool_days_until_full": (_BY_POOL, "A straight-line estimate, counted from the newest snapshot."),
    "pool_free_nodes": (["pool"], "Nodes that take pods, and whose GPUs are all free."),
    "shape_headroom": (["shape"], "How many more copies of a saved shape are known to fit."),
    "shape_headroom_exact": (["shape"], "0 if the count stopped at a limit or an unknown, so that more may fit."),
}


def cluster_gauges() -> Iterator[Gauge]:
    gauges = {
        name: Gauge(f"stowplan_{name}", meaning, labels=["cluster", *labels])
        for name, (labels, meaning) in GAUGES.items()
    }
    for cluster in Cluster.objects.select_related("latest").defer("latest__report", "latest__parts"):
        for name, labels, value in _samples(cluster):
            gauges[name].add_metric([cluster.name, *labels], value)
    yield from gauges.values()


def _samples(cluster: Cluster) -> Iterator[Sample]:
    yield "cluster_stale", [], bool(cluster.stale_reason)
    if (snapshot := cluster.latest) is None:
        return
    yield "snapshot_age_seconds", [], (timezone.now() - snapshot.taken_at).total_seconds()
    if snapshot.typed_summary.pods_known:
        yield "pending_pods", [], snapshot.pending_count
    yield from _queues(snapshot)
    yield from _devices(snapshot)
    yield from _pools(snapshot)
    for trend in cluster_trends(cluster):
        if trend.runs_out_at and trend.points[-1].taken_at == snapshot.taken_at:
            days = (trend.runs_out_at - snapshot.taken_at) / timedelta(days=1)
            yield "pool_days_until_full", [trend.pool, trend.category], round(days, 2)
    counted = Headroom.objects.filter(snapshot=snapshot, count__isnull=False)
    for shape, count, at_least in counted.values_list("shape__name", "count", "at_least"):
        yield "shape_headroom", [shape], count or 0
        yield "shape_headroom_exact", [shape], not at_least


def _queues(snapshot: Snapshot) -> Iterator[Sample]:
    for line in snapshot.typed_summary.queues:
        waited = (snapshot.taken_at - parse_time(line.oldest)).total_seconds() if line.oldest else 0
        yield "waiting_jobs", [line.name], line.waiting
        yield "longest_wait_seconds", [line.name], max(0, waited)


def _devices(snapshot: Snapshot) -> Iterator[Sample]:
    counts: Counter[tuple[str, str, str]] = Counter()  # two drivers may offer one model
    for stock in snapshot.typed_summary.totals.devices:
        if not stock.partitions:
            for name, count in (
                ("devices", stock.total),
                ("devices_free", stock.free),
                ("devices_unknown", stock.unknown),
            ):
                counts[name, stock.category, stock.model] += count
    for (name, *labels), count in counts.items():
        yield name, labels, count


def _pools(snapshot: Snapshot) -> Iterator[Sample]:
    for pool in snapshot.typed_summary.pools:
        for stock in (pool.gpus, pool.nics):
            if stock.total:
                yield "pool_devices", [pool.name, stock.category], stock.total
            if stock.total and not stock.unknown:
                yield "pool_devices_free", [pool.name, stock.category], stock.free - stock.free_unschedulable
    pools = (
        snapshot.nodes.filter(gpus__gt=0)
        .values_list("pool")
        .annotate(
            free=Count("pk", filter=Q(state="ready", gpus_free=F("gpus"))),
            unknown=Count("pk", filter=Q(gpus_free=None)),
        )
    )
    for name, free, unknown in pools:
        if not unknown:
            yield "pool_free_nodes", [name], free
