"""Background work for live clusters: starting imports on schedule, importing, and thinning history."""

from contextlib import suppress

from django.conf import settings

from planner.inventory import services as inventory
from planner.inventory.models import Cluster
from planner.jobs import services as jobs
from planner.jobs.context import Context
from planner.jobs.models import Job, State
from planner.jobs.registry import Commit, handler, periodic
from planner.jobs.runner import JobFailed
from planner.live import connections, retention, services
from planner.live.models import IMPORT, THIN, Source
from planner.sources.live.reader import read_cluster

_READING_SHARE = 0.7


periodic(seconds=5)(services.start_due_imports)


def _import_ended(job: Job) -> None:
    if source := Source.objects.filter(pk=job.subject_id).first():
        retention.shorten_list(source)
    if job.state == State.FAILED:
        Cluster.objects.filter(source=job.subject_id).update(stale_reason=f"The last import failed: {job.error:.500}")


def _source(context: Context) -> Source:
    source = Source.objects.select_related("cluster").filter(pk=context.subject_id).first()
    if source is None:
        raise JobFailed("The source was removed.")
    return source


@handler(IMPORT, queue="imports", on_end=_import_ended)
def import_live(context: Context) -> Commit:
    source = _source(context)
    with connections.open_source(source) as server:
        server.allow(settings.JOB_TIME_LIMIT * _READING_SHARE)
        objects = read_cluster(
            server,
            lambda fraction, text: context.progress(fraction * _READING_SHARE, text),
            kubelet_configs=source.kubelet_configs,
        )
    prepared = inventory.prepare_snapshot(
        objects,
        source.cluster,
        lambda fraction, text: context.progress(_READING_SHARE + fraction * (1 - _READING_SHARE), text),
    )

    def commit() -> None:
        inventory.commit(prepared, _source(context).cluster, job=context.job, user=context.user)
        with suppress(jobs.AlreadyActive):
            jobs.enqueue(THIN, source.pk, key=f"{THIN}:{source.pk}")

    return commit


@handler(THIN, queue="imports")
def thin_history(context: Context) -> None:
    retention.thin(_source(context))
    Job.objects.filter(kind=THIN, subject_id=context.subject_id, state=State.SUCCEEDED).delete()
