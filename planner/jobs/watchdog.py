"""The thread beside a working handler. It renews the lease and enforces the time and memory limits."""

import logging
import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db import connection

from planner.jobs.context import Context
from planner.jobs.models import State
from planner.jobs.services import end

log = logging.getLogger(__name__)

TICK = 0.1
GRACE = 5  # seconds for a stopped handler to notice, before its process and its caches are given up

Check = Callable[[Context, float], object]  # given the seconds that the job has run


def memory_refusal() -> str:
    return f"The job passed the memory limit of {settings.JOB_MEMORY_LIMIT >> 20} MiB (STOWPLAN_JOB_MEMORY_MIB)."


def time_refusal() -> str:
    return f"The job passed the run time limit of {settings.JOB_TIME_LIMIT} seconds (STOWPLAN_JOB_SECONDS)."


def cap_memory() -> None:
    """A ceiling for native code that allocates without letting the thread run. It counts untouched pages too."""
    ceiling = 2 * settings.JOB_MEMORY_LIMIT + (1 << 30)
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if sys.platform == "linux" and (hard == resource.RLIM_INFINITY or ceiling < hard):
        resource.setrlimit(resource.RLIMIT_DATA, (ceiling, hard))


@contextmanager
def watching(context: Context, check: Check, grace: float = GRACE) -> Iterator[None]:
    """Calls `check` with each renewal of the lease. Only for a process that is replaced if this ends it."""
    done = threading.Event()
    thread = threading.Thread(target=_watch, args=(context, check, grace, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _watch(context: Context, check: Check, grace: float, done: threading.Event) -> None:
    started = renewed = time.monotonic()
    try:
        while not context.stopped:
            now = time.monotonic()
            if peak_memory() > settings.JOB_MEMORY_LIMIT:
                try:
                    end(context.job, context.row(), State.FAILED, memory_refusal())
                finally:
                    os._exit(1)
            with suppress(DatabaseFailure):  # the limits must outlast an outage
                if now - started > settings.JOB_TIME_LIMIT:
                    context.stopped = True
                    end(context.job, context.row(), State.FAILED, time_refusal())
                elif now - renewed > min(2, settings.JOB_LEASE / 5):
                    renewed = now
                    context.renew()
                    check(context, now - started)
            if done.wait(TICK):
                return
        if not done.wait(grace):
            log.warning("Job %d did not stop when told to, so its process ends", context.job.pk)
            os._exit(1)
    finally:
        connection.close()


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
