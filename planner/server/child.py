"""`python -m planner.server.child MODULE ARGS...` runs a module for as long as the supervisor lives."""

import os
import runpy
import signal
import sys
import threading


def _follow_supervisor(lifeline: int) -> None:
    """The pipe closes however the supervisor ends. Orphans would hold the port against its restart."""
    os.read(lifeline, 1)
    os.killpg(os.getpid(), signal.SIGKILL)  # the supervisor made this process the leader of a group of its own


if __name__ == "__main__":
    threading.Thread(target=_follow_supervisor, args=(os.dup(0),), daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
