"""Hourly samples of who holds a cluster's GPUs: taking them after imports, and reading them back."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
import zstandard
from django.utils import timezone

from planner.inventory import worlds
from planner.inventory.models import Cluster, Snapshot
from planner.jobs import services as jobs
from planner.jobs.context import Context
from planner.jobs.models import Job, State
from planner.jobs.registry import Commit
from planner.scenarios.models import UsageSample
from planner.scenarios.prices import list_of
from planner.survey.gpu_hours import Sample, UsageHistory, usage_over

JOB = "usage"
DEFAULT_DAYS, MOST_DAYS = 30, 3_660
# Imports share the workers, so snapshots from before sampling began are caught up a few at a time.
_A_JOB_TAKES = 6
_MOST_READ = 800


def _hour_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def _unsampled(cluster: int) -> list[int]:
    """One snapshot for each hour that has no sample, the newest first."""
    taken = Snapshot.objects.ready().filter(cluster=cluster).order_by("-taken_at").values_list("pk", "taken_at")
    by_hour = {_hour_of(at): pk for pk, at in taken}
    sampled = UsageSample.objects.filter(cluster=cluster, hour__gte=min(by_hour, default=timezone.now()))
    missing = by_hour.keys() - set(sampled.values_list("hour", flat=True))
    return [by_hour[hour] for hour in sorted(missing, reverse=True)]


def queue_sampling(snapshot: Snapshot) -> None:
    if snapshot.typed_summary.totals.gpus.total or UsageSample.objects.filter(cluster=snapshot.cluster_id).exists():
        _queue(snapshot.cluster_id)


def go_on(job: Job) -> None:
    if job.state == State.SUCCEEDED:
        _queue(job.subject_id)


def _queue(cluster: int) -> None:
    if _unsampled(cluster):
        with suppress(jobs.AlreadyActive):
            jobs.enqueue(JOB, cluster, key=f"{JOB}:{cluster}")


def take_samples(context: Context) -> Commit:
    samples: list[UsageSample] = []
    for snapshot in Snapshot.objects.filter(pk__in=_unsampled(context.subject_id)[:_A_JOB_TAKES]):
        context.progress(len(samples) / _A_JOB_TAKES, "Counting who holds the GPUs")
        at = snapshot.taken_at
        samples.append(
            UsageSample(cluster_id=snapshot.cluster_id, hour=_hour_of(at), taken_at=at, data=_data(snapshot))
        )

    def commit() -> None:
        if Cluster.objects.filter(pk=context.subject_id).exists():
            UsageSample.objects.bulk_create(samples, ignore_conflicts=True)

    return commit


def _data(snapshot: Snapshot) -> bytes:
    from planner.engine.world import World  # beat loads this module, and does without the engine
    from planner.sources.files import gc_paused
    from planner.survey.consumers import sample_of

    with gc_paused():
        objects = worlds.load_objects(snapshot)
        if objects.info.forbidden("Node", "Pod", "ResourceClaim", "ResourceSlice"):
            return b""
        return zstandard.compress(msgspec.json.encode(sample_of(World(objects))))


def history_of(cluster: Cluster, by: str, days: int) -> UsageHistory:
    """A long history is read at evenly spaced samples."""
    rows = UsageSample.objects.filter(cluster=cluster, taken_at__gte=timezone.now() - timedelta(days=days))
    pks = list(rows.values_list("pk", flat=True))
    if len(pks) > _MOST_READ:
        rows = rows.filter(pk__in=[pks[step * (len(pks) - 1) // (_MOST_READ - 1)] for step in range(_MOST_READ)])
    samples = []
    for at, data in rows.values_list("taken_at", "data").iterator():
        sample = msgspec.json.decode(zstandard.decompress(bytes(data)), type=Sample) if data else Sample([], {})
        sample.groups = {name: groups if name == by else {} for name, groups in sample.groups.items()}
        samples.append((at, sample))
    return usage_over(samples, by, list_of(cluster))
