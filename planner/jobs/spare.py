"""The spare worker: it lets quick work pass while long jobs hold the others.

Nobody knows beforehand which job is quick, so it tries whichever has been left waiting, and gives up one that turns
out long as soon as another waits. It reads the rows itself, since a broker's queue can only be read in order.
"""

import logging
import signal
import time
from datetime import timedelta

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db import close_old_connections, connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from planner.jobs import runner, services, watchdog
from planner.jobs.context import Context
from planner.jobs.models import Job
from planner.jobs.registry import HANDLERS

log = logging.getLogger(__name__)

POLL = 0.5
PATIENCE = timedelta(seconds=1)  # an idle worker takes a job far sooner, and has its cluster loaded already
TURN = 5  # seconds for which a job keeps the spare, whatever else waits
MOST_TURNS = 3  # after these a job waits for a worker that will not interrupt it
KEEP_WARM = 300  # idle seconds after which the process ends, to free the clusters that it has loaded


def waiting() -> QuerySet[Job]:
    """Those not tried yet come first, then those that someone waits for, then the newest."""
    jobs = Job.objects.startable().filter(created_at__lt=timezone.now() - PATIENCE, turns__lt=MOST_TURNS)
    jobs = jobs.exclude(kind__in=[kind for kind, handler in HANDLERS.items() if handler.optional])
    return jobs.alias(automatic=Q(user=None)).order_by("turns", "automatic", "-id")


def give_way(context: Context, seconds: float) -> None:
    """Put the job back if it has had its turn and an untried one waits. That costs it none of its attempts."""
    if seconds > TURN and waiting().filter(turns=0).exists():
        if services.requeue(context.row(), "Letting quicker work pass", turns=F("turns") + 1):
            services.send([context.job])
        context.stopped = True


def work() -> None:
    """Returns when the process is due to be replaced."""
    watchdog.cap_memory()
    last_work = None
    while last_work is None or (time.monotonic() - last_work < KEEP_WARM and not _is_bloated()):
        try:
            close_old_connections()
            job_id = waiting().values_list("pk", flat=True).first()
            if job_id is not None:
                signal.alarm(settings.CELERY_TASK_TIME_LIMIT)  # unhandled, so it ends even native code
                runner.run(job_id, lambda context: watchdog.watching(context, give_way, grace=1))
                last_work = time.monotonic()
                continue
        except DatabaseFailure as error:
            log.debug("The spare worker cannot read the jobs: %s", error)
            connection.close()
        finally:
            signal.alarm(0)
        time.sleep(POLL)


def _is_bloated() -> bool:
    return watchdog.peak_memory() > settings.CELERY_WORKER_MAX_MEMORY_PER_CHILD * 1024
