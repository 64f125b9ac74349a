"""Celery beat's scheduler. It calls the periodic functions itself.

They only look for work and enqueue it. Sent through the broker, the sweeper would wait behind the very jobs that it
has to rescue.
"""

import logging
from typing import Any

from celery import beat
from django.db import close_old_connections

from planner.jobs import database
from planner.jobs.registry import PERIODIC

log = logging.getLogger(__name__)


class BeatScheduler(beat.Scheduler):
    producer = None  # so that beat does not wait for the broker

    def setup_schedule(self) -> None:
        self.update_from_dict({name: {"task": name, "schedule": seconds} for name, (seconds, _) in PERIODIC.items()})

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        _, chore = PERIODIC[entry.name]
        try:
            close_old_connections()
            chore()
        except Exception as error:
            if database.will_pass(error):
                log.warning("%s waits for the database: %s", entry.name, database.cause(error))
            else:
                log.exception("%s failed", entry.name)
