"""Share a question's independent parts among the cores."""

import os
import signal
import sys
from collections.abc import Callable, Iterator

from planner.engine.spread import in_turn

_MOST_PROCESSES = 4  # each comes to hold its own copy of much of the cluster
_FEWEST_PARTS = 4
_work: list[Callable[[int], bytes]] = []  # what a forked process inherits


def over_cores(parts: int, work: Callable[[int], bytes]) -> Iterator[tuple[int, bytes]]:
    """Only on Linux, since the processes get the cluster by forking, which is unsafe on macOS."""
    processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1
    if processes < 2 or parts < _FEWEST_PARTS:
        yield from in_turn(parts, work)
        return
    import multiprocessing  # slow to import, and most questions have no parts
    from concurrent.futures import ProcessPoolExecutor

    _work[:] = [work]
    # On Ctrl-C the others die at once and without a traceback, and this process reports it.
    quiet = (signal.SIGINT, signal.SIG_DFL)
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), signal.signal, quiet)
    try:
        yield from enumerate(pool.map(_do, range(parts)))
    finally:
        pool.shutdown(cancel_futures=True)
        _work.clear()


def _do(part: int) -> bytes:
    return _work[0](part)
