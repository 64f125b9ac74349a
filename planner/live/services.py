"""Everything that changes a source or starts its import. Pages, REST and beat all come through here."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from django.db import IntegrityError, transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import User
from planner.inventory.models import Cluster
from planner.inventory.services import ensure_cluster
from planner.jobs import services as jobs
from planner.jobs.models import ACTIVE, Job
from planner.kube.errors import InputError
from planner.live import connections, editing, schedules
from planner.live.models import IMPORT, Source
from planner.sources.live.check import check_connection

_AUDITED = (
    *("method", "server", "mounted_file", "context", "kubelet_configs"),
    *("schedule", "keep_all_days", "keep_daily_days", "keep_weekly_days"),
)


def create_source(cluster_name: str, fields: Mapping[str, Any], user: User | None) -> Source:
    """Creates the cluster if it is new, and starts the first import."""
    source = editing.new_source(cluster_name)
    editing.apply(source, fields)
    try:
        with transaction.atomic():
            source.cluster = ensure_cluster(cluster_name)
            source.save()
            audit.record(user, "added source", source.cluster, ", ".join(_settings(source)))
            with suppress(jobs.AlreadyActive):
                _enqueue(source, user)
    except IntegrityError:
        raise InputError(f"{cluster_name} already has a source; edit that one", field="cluster") from None
    return source


@transaction.atomic
def update_source(source: Source, fields: Mapping[str, Any], user: User | None) -> Source:
    # Read again under a lock, so that saving cannot put back a run that beat has just taken.
    current = Source.objects.select_for_update().filter(pk=source.pk).first()
    if current is None:
        raise InputError("The source has been removed.")
    before = _settings(current)
    editing.apply(current, fields)
    current.save()
    changed = [setting for setting in _settings(current) if setting not in before]
    if any(fields.get(name) for name in ("token", "ca", "kubeconfig")):
        changed.append("credentials replaced")
    audit.record(user, "changed source", current.cluster, ", ".join(changed))
    return current


def _settings(source: Source) -> list[str]:
    return [f"{name}={getattr(source, name)}" for name in _AUDITED]


@transaction.atomic
def delete_source(source: Source, user: User | None) -> None:
    """The cluster and its snapshots stay."""
    for job in source.imports().filter(state__in=ACTIVE):
        jobs.cancel(job)
    source.imports().delete()
    Cluster.objects.filter(pk=source.cluster.pk).update(stale_reason="")
    audit.record(user, "removed source", source.cluster)
    source.delete()


def try_connection(source: Source, fields: Mapping[str, Any], user: User | None) -> dict[str, Any]:
    """What an import would read if `fields` were saved, with the effect of each gap. Nothing is saved."""
    # Beat loads this module, and never needs the engine.
    from planner.survey.report import effect_of_hiding

    editing.apply(source, fields)
    with connections.open_source(source) as server:
        audit.record(user, "tested connection", server.url)
        report = msgspec.to_builtins(check_connection(server, kubelet_configs=source.kubelet_configs))
    for kind in report["kinds"]:
        kind["effect"] = effect_of_hiding(kind["kind"]) if kind["access"] in ("forbidden", "unreadable") else ""
    return report


@transaction.atomic
def import_now(source: Source, user: User | None) -> Job:
    """Raises AlreadyActive while another import of the cluster is unfinished."""
    job = _enqueue(source, user)
    audit.record(user, "started live import", source.cluster)
    return job


def _enqueue(source: Source, user: User | None) -> Job:
    return jobs.enqueue(IMPORT, source.pk, user, key=f"{IMPORT}:{source.cluster.pk}")


def start_due_imports() -> None:
    for source in Source.objects.filter(next_run_at__lte=timezone.now()).defer("credentials"):
        start_if_due(source)


@transaction.atomic
def start_if_due(source: Source) -> None:
    """Of two beats that saw the same run, the one that moves `next_run_at` starts it."""
    following = schedules.next_after(source.schedule, timezone.now(), source.next_run_at)
    if Source.objects.filter(pk=source.pk, next_run_at=source.next_run_at).update(next_run_at=following):
        with suppress(jobs.AlreadyActive):  # the last one is still going, and stands for this run too
            _enqueue(source, None)
