"""The one Celery task, which carries a job's id, and the sweeper's schedule."""

from typing import Any

from celery.signals import worker_process_init, worker_ready
from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db import close_old_connections, connection

from planner.celery import app
from planner.jobs import runner, services, watchdog
from planner.jobs.models import Job, State
from planner.jobs.registry import periodic


@app.task(name=services.TASK)
def run_job(job_id: int) -> None:
    close_old_connections()
    runner.run(job_id, watchdog.watching)


@worker_process_init.connect
def limit_process(**_: Any) -> None:
    watchdog.cap_memory()


@worker_ready.connect
def take_over(**_: Any) -> None:
    """The worker that this one replaces may have died holding a job, and the messages of waiting ones."""
    try:
        services.expire_orphans()
        services.send(list(Job.objects.filter(state=State.QUEUED).order_by("id")))
    except DatabaseFailure:
        pass  # not migrated yet, or away: the sweeper will send them
    finally:
        connection.close()  # this process forks


periodic(seconds=min(5, settings.JOB_LEASE / 4))(services.sweep)
