"""A worker's sign of life: a file that it touches when it takes a probe from the broker, and while it works."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from planner.jobs import services

PROBE = "stowplan.probe"


def new_worker(queue: str) -> str:
    """A name for a worker of this process, and for the queue of its probes. It is silent until it takes the first."""
    _folder().mkdir(mode=0o700, exist_ok=True)
    for file in set(_folder().glob(f"*@{socket.gethostname()}")) - set(_living()):
        file.unlink(missing_ok=True)
    name = f"{queue}-{os.getpid()}@{socket.gethostname()}"
    (_folder() / name).touch()
    os.utime(_folder() / name, (0, 0))
    return name


def probe(worker: str) -> bool:
    """Whether the broker took the probe."""
    try:
        services.publish(PROBE, [([], worker)])
    except Exception:  # each transport has errors of its own
        return False
    return True


def beat(worker: str) -> None:
    with suppress(OSError):  # no job should fail for this
        (_folder() / worker).touch()


def last_beat(worker: str) -> float:
    try:
        return (_folder() / worker).stat().st_mtime
    except FileNotFoundError:
        return 0


def silent_workers() -> list[str]:
    """This machine's workers that have for a whole lease neither taken a message nor worked."""
    return sorted(file.name for file in _living() if time.time() - last_beat(file.name) > settings.JOB_LEASE)


def _living() -> list[Path]:
    files = _folder().glob(f"*@{socket.gethostname()}")
    return [file for file in files if services.is_alive(int(file.name.partition("@")[0].rpartition("-")[2]))]


def _folder() -> Path:
    return settings.DATA_DIR / "workers"
