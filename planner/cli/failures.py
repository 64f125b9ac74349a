"""How a command ends when it has no answer. Exit 1 is a "no", so no failure may end with it."""

import contextlib
import io
import os
import sys
import traceback

import click

from planner.engine.wording import printable
from planner.kube.errors import InputError

FAILED, INTERRUPTED = 2, 130


class OutputClosed(Exception):
    """The reader has gone, as `head` does. click would exit with 1."""


def prepare_output() -> None:
    """Files and pipes get UTF-8, whatever the locale. A terminal gets what it can show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def report(error: BaseException) -> int:
    """Say what went wrong, and give the exit code."""
    with contextlib.suppress(OSError):  # standard error may be on the same full disk
        if isinstance(error, click.ClickException):
            error.show()
        elif message := _explained(error):
            click.echo(f"Error: {printable(message)}", err=True)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # or Python would try again as it exits, and change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return INTERRUPTED if isinstance(error, click.Abort | KeyboardInterrupt) else FAILED


def _explained(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OutputClosed | click.Abort | KeyboardInterrupt):
        return ""
    if isinstance(error, MemoryError):
        return "there is not enough memory for this input, so there is no answer"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'reading or writing failed'}: {error.strerror}"
    return f"Stowplan failed, so there is no answer. Please report this:\n{''.join(traceback.format_exception(error))}"
