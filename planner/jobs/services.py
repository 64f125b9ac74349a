"""Starting, ending and recovering jobs."""

import logging
import os
import socket
import time
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from planner.accounts.models import User
from planner.celery import app
from planner.jobs.context import storable
from planner.jobs.models import ACTIVE, Job, State
from planner.jobs.registry import HANDLERS, Commit

log = logging.getLogger(__name__)

TASK = "stowplan.run_job"
MAX_ATTEMPTS = 3
# Up to what age a job in each state is waited for. One that is still queued has other work ahead of it.
_WORTH_WAITING = {State.QUEUED: timedelta(seconds=0.1), State.RUNNING: timedelta(seconds=0.7)}


class AlreadyActive(Exception):
    """An unfinished job has the same key."""


def enqueue(kind: str, subject_id: int, user: User | None = None, *, key: str = "", line: str = "") -> Job:
    """Write the job, and wake a worker once the surrounding transaction commits."""
    if kind not in HANDLERS:
        raise LookupError(f"No handler is declared for {kind!r}")
    try:
        with transaction.atomic():
            job = Job.objects.create(kind=kind, subject_id=subject_id, user=user, key=key, line=line)
    except IntegrityError:
        if key:
            raise AlreadyActive(key) from None
        raise
    transaction.on_commit(lambda: send([job]))
    return job


def wait_if_new(job: Job) -> None:
    """Most jobs end within moments, and then a request can have the result and not a progress bar."""
    while job.is_active and abs(timezone.now() - job.created_at) < _WORTH_WAITING[State(job.state)]:
        time.sleep(0.01)
        job.refresh_from_db(fields=["state"])


def cancel(job: Job) -> bool:
    """End the job now, unless it has ended. A worker that has it stops, and can commit nothing."""
    cancelled = end(job, Job.objects.filter(pk=job.pk, state__in=ACTIVE), State.CANCELLED)
    job.refresh_from_db()
    return cancelled


def end(job: Job, row: QuerySet[Job], state: State, error: str = "", commit: Commit | None = None) -> bool:
    """Write the final state and the result together, if `row` still matches the job."""
    done = {"progress": 1.0, "progress_text": ""} if state == State.SUCCEEDED else {}
    with transaction.atomic():
        if connection.vendor == "postgresql":
            # A worker cut off in mid-commit would otherwise hold the row, and the sweeper with it, for hours.
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '90s'")
        if not row.update(state=state, error=storable(error), finished_at=timezone.now(), **done):
            return False
        if commit:
            commit()
        _call_on_end(job)
        if job.line:  # the next one's message may have come too early
            transaction.on_commit(lambda: send(list(Job.objects.startable().filter(line=job.line))))
    fields = {"job": job.pk, "kind": job.kind, "state": state, "attempt": job.attempt}
    log.info("Job %(job)d (%(kind)s) %(state)s", fields, extra={"fields": fields})
    return True


def _call_on_end(job: Job) -> None:
    handler = HANDLERS.get(job.kind)
    if handler and handler.on_end:
        try:
            with transaction.atomic():
                handler.on_end(Job.objects.get(pk=job.pk))
        except Exception:
            # A job that could not end would be retried for ever.
            log.exception("Tidying up after job %d failed", job.pk)


def send(jobs: Iterable[Job]) -> None:
    """Wake a worker for each job. If the broker is away the rows wait, and the sweeper sends them later."""
    try:
        publish(TASK, (([job.pk], HANDLERS[job.kind].queue if job.kind in HANDLERS else "runs") for job in jobs))
    except Exception as error:  # each transport has errors of its own
        log.warning("The broker is not reachable, so jobs wait: %s", error)


def publish(task: str, messages: Iterable[tuple[list[int], str]]) -> None:
    """Send each message's arguments to its queue, without waiting for a broker that is away."""
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        for arguments, queue in messages:
            app.send_task(task, arguments, queue=queue, connection=broker)


def requeue(row: QuerySet[Job], note: str, **fields: object) -> bool:
    """Queue the job again, due to be sent at the next sweep."""
    overdue = timezone.now() - timedelta(seconds=settings.JOB_LEASE)
    return bool(row.update(state=State.QUEUED, sent_at=overdue, progress=0, progress_text=note, **fields))


def retry(job: Job, row: QuerySet[Job], reason: str) -> None:
    """Start the job again after a mishap, unless it has used up its attempts."""
    if job.attempt - job.turns >= MAX_ATTEMPTS:
        end(job, row, State.FAILED, f"None of {MAX_ATTEMPTS} attempts finished. In the last, {reason}.")
    elif requeue(row, "Starting again"):
        log.warning("Job %d is queued again. In attempt %d, %s", job.pk, job.attempt, reason)


def expire_orphans() -> None:
    """End the leases of this machine's workers that no longer exist, so that a restart need not wait for them."""
    for job in Job.objects.filter(state=State.RUNNING, worker__startswith=f"{socket.gethostname()}:"):
        if not is_alive(int(job.worker.rpartition(":")[2])):
            Job.objects.filter(pk=job.pk, attempt=job.attempt).update(lease_expires_at=Now() - timedelta(seconds=1))


def is_alive(pid: int) -> bool:
    try:
        os.getpgid(pid)
    except ProcessLookupError:
        return False
    return True


def sweep() -> None:
    """Take jobs back from workers that have gone silent, and send again those that no worker has picked up."""
    expired = Job.objects.filter(state=State.RUNNING, lease_expires_at__lt=Now())
    for job in expired.all():
        reason = "its worker went silent: it was killed, or cut off from the database"
        retry(job, expired.filter(pk=job.pk, attempt=job.attempt), reason)
    now = timezone.now()
    waiting = Job.objects.filter(state=State.QUEUED, sent_at__lte=now - timedelta(seconds=settings.JOB_LEASE))
    if jobs := list(waiting.order_by("id")):
        waiting.update(sent_at=now)
        send(jobs)
