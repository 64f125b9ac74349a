"""The health check of a container that serves no HTTP."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import Error as DatabaseFailure
from kombu.exceptions import OperationalError

from planner.celery import app
from planner.jobs import pulse
from planner.jobs.models import Job


class Command(BaseCommand):
    help = "Fail unless the database and the broker answer, and this machine's workers take messages."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            Job.objects.exists()
            with app.connection_for_write() as broker:
                broker.ensure_connection(max_retries=0)
        except DatabaseFailure as error:
            raise CommandError(f"The database does not answer: {error}") from None
        except OperationalError as error:
            raise CommandError(f"The broker does not answer: {error}") from None
        if silent := pulse.silent_workers():
            raise CommandError(f"These workers take no messages: {', '.join(silent)}.")
        self.stdout.write("ok")
