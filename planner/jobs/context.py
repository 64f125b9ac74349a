"""What a handler is given: its job, and the means to report progress and learn that it should stop."""

import logging
import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from planner.jobs.models import Job, State

log = logging.getLogger(__name__)

REPORT_INTERVAL = 0.25


class Stopped(BaseException):
    """The job was cancelled, or is no longer this attempt's. Not an Exception, so that no handler swallows it."""


def new_lease() -> Any:
    """Leases run on the database's clock, the one that every machine shares."""
    return Now() + timedelta(seconds=settings.JOB_LEASE)


class Context:
    def __init__(self, job: Job) -> None:
        self.job, self.subject_id, self.user = job, job.subject_id, job.user
        self.stopped = False
        self._next_report = 0.0

    def progress(self, fraction: float, text: str = "") -> None:
        """Report how far the work is, from 0 to 1. Cheap enough for a loop. Raises Stopped if the work should end."""
        if not self.stopped and time.monotonic() >= self._next_report:
            self.renew(progress=min(max(fraction, 0.0), 1.0), progress_text=storable(text)[:200])
            self._next_report = time.monotonic() + REPORT_INTERVAL
        if self.stopped:
            raise Stopped

    def row(self) -> QuerySet[Job]:
        """The job's row for as long as this attempt owns it, and afterwards nothing."""
        return Job.objects.filter(pk=self.job.pk, state=State.RUNNING, attempt=self.job.attempt)

    def renew(self, **fields: object) -> None:
        try:
            if not self.row().update(lease_expires_at=new_lease(), **fields):
                self.stopped = True
        except DatabaseFailure as error:
            log.warning("Job %d could not renew its lease: %s", self.job.pk, error)
            connection.close_if_unusable_or_obsolete()


def storable(text: str) -> str:
    """Text that may quote a user's file, without the characters that a database refuses."""
    return text.replace("\0", "?").encode(errors="replace").decode()
