"""When a large snapshot arrives, a worker loads it and tries its backlog, so that the first question is quick."""

import gc
from datetime import timedelta

from django.utils import timezone

from planner.inventory import rosters, worlds
from planner.inventory.models import Snapshot
from planner.jobs import services as jobs
from planner.jobs.context import Context
from planner.jobs.models import Job, State
from planner.scenarios.models import Run

JOB = "warm"
_IN_USE = timedelta(minutes=10)
_PROBE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"generateName": "warming-", "labels": {"app": "warming"}},
    "spec": {"containers": [{"name": "main", "image": "none"}]},
}


def queue_warming(snapshot: Snapshot) -> None:
    if snapshot.pod_count > worlds.MANY_PODS:
        jobs.enqueue(JOB, snapshot.pk)


def warm(context: Context) -> None:
    snapshot = Snapshot.objects.filter(pk=context.subject_id, cluster__latest=context.subject_id).first()
    if snapshot is None or _is_in_the_way(snapshot):
        return
    from planner.questions import ask  # beat loads this module, and does without the engine

    context.progress(0, "Loading the snapshot")
    with worlds.borrowed(snapshot) as world:
        ask("simulate", world, [_PROBE], progress=context.progress)
    gc.collect()
    worlds.keep_from_collector()  # with what the backlog's pass has added
    if not _is_in_the_way(snapshot):
        rosters.job_for(snapshot)


def _is_in_the_way(snapshot: Snapshot) -> bool:
    """Of somebody who waits, or of another large snapshot that somebody is working on, which it would push out."""
    recent = Run.objects.filter(created_at__gt=timezone.now() - _IN_USE, automatic=False).exclude(snapshot=snapshot)
    pods = max(recent.values_list("snapshot__pod_count", flat=True), default=0)
    waiting = Job.objects.filter(state=State.QUEUED, user__isnull=False)
    return not worlds.fit_together(pods, snapshot.pod_count) or waiting.exists()
