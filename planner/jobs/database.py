"""Telling a database that is away from one that refuses, and waiting for it."""

import logging
import sqlite3
import time
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)

# PostgreSQL's codes for a broken connection, a deadlock, too many clients, a held lock and a shutdown.
_PASSING = ("08", "40", "53300", "55P03", "57P")


def will_pass(error: BaseException | None) -> bool:
    """Whether the same work may succeed later, as it will not on a full disk or past one of the database's limits."""
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    if code := getattr(error.__cause__, "sqlite_errorcode", None):
        return code & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
    state = getattr(error.__cause__, "sqlstate", None)
    return state is None or state.startswith(_PASSING)


def cause(error: BaseException) -> str:
    """The database's first line. The rest may quote a statement."""
    return str(error).partition("\n")[0].rstrip(".")


def failure() -> str:
    """Why no connection can be made, or nothing."""
    try:
        connection.ensure_connection()
    except OperationalError as error:
        if not will_pass(error):
            raise
        return cause(error)
    return ""


def wait(pause: Callable[[], object] = lambda: time.sleep(0.5)) -> None:
    connection.close_if_unusable_or_obsolete()
    told = ""
    while reason := failure():
        if reason != told:
            log.warning("Waiting for the database: %s", reason)
        told = reason
        pause()
