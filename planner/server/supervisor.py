"""Keeps the server's processes running, and stops them together."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

log = logging.getLogger(__name__)

STOP_GRACE = 3  # seconds for requests and jobs to finish; a job that does not is run again later
STEADY = 5  # seconds of life after which a process is no longer crash-looping
MAX_DELAY = 15


class Child:
    """A Python module run in a process group of its own, so that its own children can be stopped with it."""

    def __init__(self, name: str, arguments: Sequence[str], fds: Sequence[int] = ()) -> None:
        self.name, self.arguments, self.fds = name, arguments, fds
        self.process: subprocess.Popen[bytes] | None = None
        self.started_at = self.due_at = self.delay = 0.0

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            if status := self.process.returncode:
                log.warning("The %s process ended with status %d, and starts again", self.name, status)
            self.kill()
            self.delay = 0 if now - self.started_at > STEADY else min(2 * self.delay + 0.5, MAX_DELAY)
            self.due_at = now + self.delay
        if self.process is None and now >= self.due_at:
            # -P keeps the working directory, which may hold anything, off the import path.
            command = [sys.executable, "-P", "-m", "planner.server.child", *self.arguments]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=self.fds, start_new_session=True)
            self.started_at = now

    def kill(self) -> None:
        if self.process:
            with suppress(ProcessLookupError, PermissionError), self.process:
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process = None


class Supervisor:
    """Use as a context manager: leaving it, by Ctrl-C, SIGTERM or an error, stops every child."""

    def __init__(self) -> None:
        self.children: list[Child] = []
        self.signals = 0
        self.handling_children = False

    def __enter__(self) -> "Supervisor":
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        return self

    def _on_signal(self, *_: object) -> None:
        # An exception raised inside Popen can leave its lock held, and the next wait would never return.
        self.signals += 1
        if self.signals == 1 and not self.handling_children:
            raise KeyboardInterrupt

    def add(self, child: Child) -> None:
        self.children.append(child)
        self._keep_alive()

    def remove(self, child: Child) -> None:
        self.handling_children = True
        child.kill()
        self.children.remove(child)
        self._keep_alive()

    def tick(self, seconds: float = 0.1) -> None:
        time.sleep(seconds)
        self._keep_alive()

    def _keep_alive(self) -> None:
        self.handling_children = True
        for child in self.children:
            child.keep_alive()
        self.handling_children = False
        if self.signals:
            raise KeyboardInterrupt

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self.handling_children = True
        running = [child.process for child in self.children if child.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + STOP_GRACE
        # A second Ctrl-C does not wait.
        while self.signals < 2 and time.monotonic() < deadline and any(p.poll() is None for p in running):
            time.sleep(0.05)
        for child in self.children:
            child.kill()
        return kind is KeyboardInterrupt
