"""The Celery application. Its tasks are in planner.jobs.tasks."""

import os
import warnings
from typing import Any

from celery import Celery
from celery.exceptions import SecurityWarning
from celery.signals import setup_logging

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "planner.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks would import every view into each worker

# The warning is about running pickles from the broker as root. Messages here are JSON, and hold one number.
warnings.filterwarnings("ignore", "You're running the worker with superuser", SecurityWarning)

app = Celery("stowplan")
app.config_from_object("django.conf:settings", namespace="CELERY")


@setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""
