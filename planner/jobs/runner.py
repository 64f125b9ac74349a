"""One attempt at a job: claim the row, do the work, commit it if the row is still ours."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from django.db import InterfaceError, InternalError, OperationalError
from django.db.models import F
from django.utils import timezone

from planner.jobs import database
from planner.jobs.context import Context, Stopped, new_lease
from planner.jobs.models import Job, State
from planner.jobs.registry import HANDLERS
from planner.jobs.services import end, retry
from planner.jobs.watchdog import memory_refusal
from planner.kube.errors import InputError

log = logging.getLogger(__name__)


class JobFailed(Exception):
    """An expected failure, such as a cluster that does not answer. Users see its text."""


def claim(job_id: int) -> Context | None:
    """Take a queued job. Of any number of deliveries, one wins."""
    job = Job.objects.startable().select_related("user").filter(pk=job_id).first()
    if job is None:
        return None
    claimed = Job.objects.filter(pk=job_id, state=State.QUEUED, attempt=job.attempt).update(
        state=State.RUNNING,
        attempt=F("attempt") + 1,
        lease_expires_at=new_lease(),
        started_at=timezone.now(),
        worker=f"{socket.gethostname()}:{os.getpid()}",
    )
    job.state, job.attempt = State.RUNNING, job.attempt + 1
    return Context(job) if claimed else None


def run(job_id: int, watch: Callable[[Context], AbstractContextManager[object]] = nullcontext) -> None:
    context = claim(job_id)
    if context is None:
        return
    job = context.job
    try:
        with watch(context):
            commit = HANDLERS[job.kind].work(context)
        end(job, context.row(), State.SUCCEEDED, commit=commit)
    except Stopped:
        log.info("Job %d stopped on attempt %d", job.pk, job.attempt)
    except (InputError, JobFailed) as error:
        end(job, context.row(), State.FAILED, str(error))
    except MemoryError:
        end(job, context.row(), State.FAILED, memory_refusal())
    except (OperationalError, InterfaceError, InternalError) as error:
        if database.will_pass(error):
            database.wait()
            retry(job, context.row(), f"the database failed: {database.cause(error)}")
        else:
            log.exception("The database refused the work of job %d", job.pk)
            end(job, context.row(), State.FAILED, f"The database refused the work: {database.cause(error)}.")
    except Exception as error:
        log.exception("Job %d (%s) hit a bug", job.pk, job)
        message = f"Internal error ({type(error).__name__}). The server's log has the details under job {job.pk}."
        end(job, context.row(), State.FAILED, message)
