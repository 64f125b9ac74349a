"""Background work: answering runs, counting shapes, rerunning watched scenarios and calling webhooks."""

from functools import partial
from typing import Any

import msgspec
import zstandard
from django.dispatch import receiver
from django.utils import timezone

from planner import __version__
from planner.inventory.models import Snapshot
from planner.inventory.signals import snapshot_imported
from planner.jobs.context import Context, storable
from planner.jobs.models import Job, State
from planner.jobs.registry import Commit, handler, periodic
from planner.jobs.runner import JobFailed
from planner.kube.errors import InputError
from planner.scenarios import (
    asking,
    headroom,
    services,
    shapes,
    sharing,
    unsaved,
    usage_history,
    warming,
    watch,
    webhooks,
)
from planner.scenarios.models import Result, Run, VerdictChange
from planner.scenarios.signals import run_succeeded


@handler(services.RUN_JOB, on_end=watch.note_failure)
def answer_run(context: Context) -> Commit:
    run = Run.objects.select_related("snapshot").filter(pk=context.subject_id).first()
    if run is None:
        raise JobFailed("The run was deleted.")
    try:
        result, claims = asking.answer(run, context.progress, partial(sharing.lead, run))
    except InputError as error:
        from planner.scenarios.reading import private_mistake  # beat loads this module, and does without the engine

        services.note_mistake(run, error)
        raise private_mistake(run.draft) or error from None
    data, packed_claims = (zstandard.compress(msgspec.json.encode(part)) for part in (result, claims))
    run.verdict = getattr(result, "verdict", "")
    run.summary = storable(getattr(result, "summary", ""))
    told = {"verdict": run.verdict, "verdict_words": asking.outcome_of(result), "summary": run.summary}

    def commit() -> None:
        if Run.objects.filter(pk=run.pk).update(**told, engine_version=__version__):
            Result.objects.create(run=run, data=data, claims=packed_claims)
            run_succeeded.send(Run, run=run)
            watch.note_result(run)

    return commit


handler(sharing.JOB, optional=True)(sharing.help_with)
handler(warming.JOB, optional=True)(warming.warm)
handler(shapes.HEADROOM_JOB)(headroom.count_shapes)
handler(usage_history.JOB, queue="imports", on_end=usage_history.go_on)(usage_history.take_samples)


@receiver(snapshot_imported)
def count_on_import(snapshot: Snapshot, **_: Any) -> None:
    warming.queue_warming(snapshot)
    shapes.queue_counts(snapshot)
    usage_history.queue_sampling(snapshot)


def _give_up_unless_recorded(job: Job) -> None:
    """A delivery whose job broke or was cancelled recorded nothing, and would be queued again for ever."""
    if job.state != State.SUCCEEDED:
        change = VerdictChange.objects.filter(pk=job.subject_id)
        change.update(delivery=VerdictChange.Delivery.FAILED, delivery_error=job.error or "Cancelled.")


@handler(webhooks.WEBHOOK_JOB, queue="imports", on_end=_give_up_unless_recorded)
def deliver_change(context: Context) -> Commit | None:
    due = VerdictChange.objects.filter(
        pk=context.subject_id, delivery=VerdictChange.Delivery.PENDING, next_attempt_at__lte=timezone.now()
    )
    if (change := due.first()) is None:
        return None
    outcome = webhooks.attempt(change)
    return lambda: due.update(**outcome)


@periodic(seconds=5)
def keep_watch() -> None:
    watch.rerun_watched()
    webhooks.queue_due()


periodic(seconds=600)(unsaved.forget_old)
