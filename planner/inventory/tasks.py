"""The inventory's background work: imports, and freeing storage."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from planner.inventory import blobs, rescrubbing, rosters, services, snapshots, uploads, worlds
from planner.inventory.models import Cluster, Snapshot, StoredRoster, UploadChunk
from planner.inventory.signals import snapshot_imported
from planner.inventory.topologies import with_stored_topologies
from planner.jobs import services as jobs
from planner.jobs.context import Context
from planner.jobs.models import ACTIVE, Job
from planner.jobs.registry import Commit, handler, periodic
from planner.jobs.runner import JobFailed
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.sources.files import gc_paused, read_snapshot
from planner.sources.inputs import NamedBytes

_RESCRUB = "rescrub"
_READING_SHARE = 0.55
_FAILED_IMPORTS_KEPT = timedelta(days=30)


def _delete_upload(job: Job) -> None:
    UploadChunk.objects.filter(snapshot_id=job.subject_id).delete()


def _waiting(context: Context) -> Snapshot:
    snapshot = Snapshot.objects.select_related("cluster").filter(pk=context.subject_id).first()
    if snapshot is None:
        raise JobFailed("The snapshot was deleted.")
    return snapshot


def _finish(context: Context, objects: ObjectSet, taken_at: datetime | None = None) -> Commit:
    def progress(fraction: float, text: str) -> None:
        context.progress(_READING_SHARE + fraction * (1 - _READING_SHARE), text)

    prepared = snapshots.prepare(objects, progress)
    return lambda: snapshots.write(prepared, _waiting(context), taken_at)


def _is_a_cluster(counts: dict[str, int]) -> bool:
    return "Node" in counts or "ManagedCluster" in counts


@handler(services.IMPORT, queue="imports", on_end=_delete_upload)
def import_upload(context: Context) -> Commit:
    snapshot = _waiting(context)
    context.progress(0.0, "Opening the upload")
    objects = read_snapshot(
        [NamedBytes(name, data) for name, data in uploads.opened(snapshot)],
        lambda fraction, text: context.progress(fraction * _READING_SHARE, text),
    )
    latest = snapshot.cluster.latest
    if latest and _is_a_cluster(latest.typed_report.read) and not _is_a_cluster(objects.counts()):
        advice = "To try these objects on it, make a scenario; to update it, upload them with its nodes"
        message = f"holds no Nodes, so it is no snapshot of {snapshot.cluster.name}. {advice}"
        raise InputError(message, source=", ".join(snapshot.files[:5]))
    return _finish(context, with_stored_topologies(objects, snapshot.cluster))


@handler(services.ADD_TOPOLOGY, queue="imports")
def add_topology(context: Context) -> Commit:
    snapshot = _waiting(context)
    latest = snapshot.cluster.latest
    if latest is None:
        raise JobFailed("The cluster has no snapshot to add topology to.")
    context.progress(0.0, f"Loading snapshot {latest.pk}")
    objects = with_stored_topologies(worlds.load_objects(latest), snapshot.cluster, since=latest.created_at)
    return _finish(context, objects, latest.taken_at)


@handler(services.COLLECT, queue="imports")
def collect_garbage(context: Context) -> None:
    if Cluster.objects.filter(pk=context.subject_id).exists():
        blobs.collect_garbage(context.subject_id)


@handler(_RESCRUB, queue="imports")
def rescrub(context: Context) -> None:
    if Cluster.objects.filter(pk=context.subject_id).exists():
        rescrubbing.rescrub_cluster(context.subject_id, context.progress)


@periodic(seconds=300)
def start_rescrubbing() -> None:
    for cluster_id in set(rescrubbing.outdated().values_list("cluster_id", flat=True)):
        with suppress(jobs.AlreadyActive):
            jobs.enqueue(_RESCRUB, cluster_id, key=f"{_RESCRUB}-{cluster_id}")


@periodic(seconds=3600)
def forget_failed_imports() -> None:
    failed = Snapshot.objects.filter(imported_at=None, created_at__lt=timezone.now() - _FAILED_IMPORTS_KEPT)
    failed.exclude(job__state__in=ACTIVE).brief().delete()


@handler(rosters.DRAW_UP)
def draw_up_roster(context: Context) -> Commit:
    from planner.survey.roster.build import build_roster  # the engine stays out of web processes

    snapshot = _waiting(context)
    context.progress(0.0, "Loading the snapshot")
    world = worlds.load_world(snapshot)
    with gc_paused():
        stored = rosters.packed(snapshot, build_roster(world, context.progress))

    def commit() -> None:
        _waiting(context)
        stored.save()

    return commit


@receiver(snapshot_imported)
def keep_rosters_coming(snapshot: Snapshot, **_: Any) -> None:
    """For a cluster whose roster someone has looked at, so that they need not wait after each import."""
    if StoredRoster.objects.filter(snapshot__cluster=snapshot.cluster_id).exists():
        rosters.job_for(snapshot)


@periodic(seconds=3600)
def forget_old_rosters() -> None:
    rosters.forget_old()
