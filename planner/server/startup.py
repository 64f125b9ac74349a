"""What happens to the database before the server takes requests."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from planner.accounts import audit
from planner.accounts.models import AuditEntry

log = logging.getLogger(__name__)

FIRST_START = "set up the server"
ADVISORY_LOCK = int.from_bytes(b"stowplan")


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Web replicas start together, and so do `serve` and `token create` in a script."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            connection.close()
    else:
        with open(settings.DATA_DIR / "startup.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def migrate() -> None:
    with one_at_a_time():
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def first_start(demo: bool) -> None:
    """Load the demo once in a database's life, so that it stays away after someone deletes it."""
    with one_at_a_time():
        if AuditEntry.objects.filter(actor=audit.SYSTEM, action=FIRST_START).exists():
            return
        try:
            if demo:
                call_command("load_demo", verbosity=0)
        except Exception:
            log.exception("The demo could not be loaded. The next start tries again")
        else:
            audit.record(None, FIRST_START)
