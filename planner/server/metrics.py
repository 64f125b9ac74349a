"""Prometheus metrics. They are read from the database at each scrape, so every web process gives the same."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from planner.jobs.models import ACTIVE, Job, State
from planner.jobs.registry import HANDLERS, QUEUES
from planner.scenarios import watch
from planner.scenarios.models import Scenario
from planner.server.cluster_metrics import cluster_gauges


class Metrics(Collector):
    def collect(self) -> Iterator[Gauge]:
        yield from _jobs()
        yield from cluster_gauges()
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


def _watched_scenarios() -> Iterator[Gauge]:
    labels = ["id", "scenario", "cluster", "verdict"]
    gauge = Gauge("stowplan_watched_scenario", "1 for each watched scenario, with its newest verdict.", labels=labels)
    for scenario in Scenario.objects.filter(watched=True).select_related("snapshot__cluster"):
        verdict = watch.standing_verdict(scenario) or "none"
        gauge.add_metric([str(scenario.pk), scenario.name, scenario.snapshot.cluster.name, verdict], 1)
    yield gauge
