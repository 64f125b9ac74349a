"""The supervisor by itself, with children that do nothing."""

import subprocess
import sys

from tests.support.faults import is_gone
from tests.support.server import PATIENCE

# The signal arrives while the supervisor is inside Popen, holding the lock that every later wait needs.
SCRIPT = """
import signal
from planner.server.supervisor import Child, Supervisor

class InterruptedLock:
    def __init__(self, lock):
        self.lock, self.release = lock, lock.release
    def acquire(self, *args):
        held = self.lock.acquire(*args)
        signal.raise_signal(signal.SIGTERM)
        return held
    __enter__ = acquire
    def __exit__(self, *error):
        self.release()

with Supervisor() as supervisor:
    supervisor.add(child := Child("idle", ["timeit", "import time; time.sleep(60)"]))
    print(child.process.pid, flush=True)
    child.process._waitpid_lock = InterruptedLock(child.process._waitpid_lock)
    while True:
        supervisor.tick()
"""


def test_signals_that_arrive_while_it_polls_a_child_still_stop_everything():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    assert is_gone(int(done.stdout))
