"""The Celery task that carries a job's id, the probe, and the sweeper's schedule."""

from typing import Any

from celery import Task
from celery.signals import worker_process_init, worker_ready
from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db import close_old_connections, connection

from planner.celery import app
from planner.jobs import pulse, runner, services, watchdog
from planner.jobs.models import Job, State
from planner.jobs.registry import periodic


@app.task(name=services.TASK, bind=True)
def run_job(task: Task, job_id: int) -> None:
    worker = task.request.hostname
    pulse.beat(worker)
    close_old_connections()
    runner.run(job_id, lambda context: watchdog.watching(context, lambda *_: pulse.beat(worker)))


@app.task(name=pulse.PROBE, bind=True)
def probe(task: Task) -> None:
    pulse.beat(task.request.hostname)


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
