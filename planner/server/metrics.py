"""Prometheus metrics. They are read from the database at each scrape, so every web process gives the same."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, Min, OuterRef, Subquery
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from planner.inventory.models import Cluster
from planner.jobs.models import ACTIVE, Job, State
from planner.jobs.registry import HANDLERS, QUEUES
from planner.kube.versions import parse_time
from planner.scenarios.models import Run, Scenario


class Metrics(Collector):
    def collect(self) -> Iterator[Gauge]:
        yield from _jobs()
        yield from _clusters()
        yield from _watched_scenarios()


def exposition() -> bytes:
    return generate_latest(Metrics())


def _jobs() -> Iterator[Gauge]:
    now = timezone.now()
    shown = Job.objects.filter(state__in=ACTIVE) | Job.objects.filter(finished_at__gte=now - timedelta(hours=1))
    counts = {(kind, state): 0 for kind in HANDLERS for state in State.values}
    counts |= {(kind, state): n for kind, state, n in shown.values_list("kind", "state").annotate(Count("id"))}
    jobs = Gauge("stowplan_jobs", "Unfinished jobs, and those that ended in the last hour.", labels=["kind", "state"])
    for labels, count in counts.items():
        jobs.add_metric(labels, count)
    yield jobs

    wait = Gauge("stowplan_queue_wait_seconds", "How long the oldest queued job has waited.", labels=["queue"])
    for queue in QUEUES:
        kinds = [kind for kind, handler in HANDLERS.items() if handler.queue == queue]
        oldest = Job.objects.filter(state=State.QUEUED, kind__in=kinds).aggregate(at=Min("created_at"))["at"]
        wait.add_metric([queue], (now - oldest).total_seconds() if oldest else 0)
    yield wait


def _clusters() -> Iterator[Gauge]:
    by_device = ["cluster", "category", "model"]
    age = Gauge("stowplan_snapshot_age_seconds", "The age of a cluster's newest snapshot.", labels=["cluster"])
    stale = Gauge("stowplan_cluster_stale", "1 if the cluster's last live import failed.", labels=["cluster"])
    pending = Gauge("stowplan_pending_pods", "Pending pods in the newest snapshot.", labels=["cluster"])
    by_queue = ["cluster", "cluster_queue"]
    waiting = Gauge("stowplan_waiting_jobs", "Jobs that wait for Kueue, in the newest snapshot.", labels=by_queue)
    longest = Gauge("stowplan_longest_wait_seconds", "How long the oldest of them had waited.", labels=by_queue)
    devices = {
        "total": Gauge("stowplan_devices", "Physical devices.", labels=by_device),
        "free": Gauge("stowplan_devices_free", "Devices known to be wholly free and healthy.", labels=by_device),
        "unknown": Gauge("stowplan_devices_unknown", "Devices that may or may not be free.", labels=by_device),
    }
    for cluster in Cluster.objects.select_related("latest").defer("latest__report", "latest__parts"):
        stale.add_metric([cluster.name], bool(cluster.stale_reason))
        if cluster.latest is None:
            continue
        age.add_metric([cluster.name], (timezone.now() - cluster.latest.taken_at).total_seconds())
        pending.add_metric([cluster.name], cluster.latest.pending_count)
        for line in cluster.latest.typed_summary.queues:
            waiting.add_metric([cluster.name, line.name], line.waiting)
            waited = (cluster.latest.taken_at - parse_time(line.oldest)).total_seconds() if line.oldest else 0
            longest.add_metric([cluster.name, line.name], max(0, waited))
        for field, gauge in devices.items():
            counts: Counter[tuple[str, ...]] = Counter()  # two drivers may offer one model
            for stock in cluster.latest.typed_summary.totals.devices:
                if not stock.partitions:
                    counts[cluster.name, stock.category, stock.model] += getattr(stock, field)
            for labels, count in counts.items():
                gauge.add_metric(labels, count)
    yield from (age, stale, pending, waiting, longest, *devices.values())


def _watched_scenarios() -> Iterator[Gauge]:
    newest = Run.objects.all().listed().succeeded().filter(scenario=OuterRef("pk"), question="simulate", variant="")
    watched = Scenario.objects.filter(watched=True).annotate(verdict=Subquery(newest.values("verdict")[:1]))
    labels = ["id", "scenario", "cluster", "verdict"]
    gauge = Gauge("stowplan_watched_scenario", "1 for each watched scenario, with its newest verdict.", labels=labels)
    for pk, name, cluster, verdict in watched.values_list("pk", "name", "snapshot__cluster__name", "verdict"):
        gauge.add_metric([str(pk), name, cluster, verdict or "none"], 1)
    yield gauge
