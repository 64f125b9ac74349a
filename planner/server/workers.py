"""The processes that do jobs. A worker that lives but takes no messages is replaced."""

import logging
import time

from django.conf import settings

from planner.jobs import pulse
from planner.jobs.registry import QUEUES
from planner.server.supervisor import Child

log = logging.getLogger(__name__)

CELERY = ["celery", "--quiet", "-A", "planner.celery"]
ENGINE = "planner.questions"  # imported as a worker starts, and not during its first job
PROBES_PER_LEASE = 6
MOST_MISSED = 2 * PROBES_PER_LEASE
STARTUP = 120  # seconds for a worker to take its first probe


def workers(concurrency: int) -> list[Child]:
    return [*(Worker(queue, concurrency) for queue in QUEUES), Child("spare worker", ["django", "spare_worker"])]


def beat() -> Child:
    return Child("beat", [*CELERY, "beat"])


class Worker(Child):
    def __init__(self, queue: str, concurrency: int) -> None:
        self.node = pulse.new_worker(queue)
        options = [f"--queues={queue},{self.node}", f"--hostname={self.node}", f"--concurrency={concurrency}"]
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        super().__init__(f"{queue} worker", [*CELERY, "worker", *options, f"--include={ENGINE}", *alone])
        self.last_beat = self.heard_at = self.probe_at = 0.0
        self.missed = 0

    def keep_alive(self) -> None:
        super().keep_alive()
        now = time.monotonic()
        if self.process is None or now < self.probe_at:
            return
        self.probe_at = now + settings.JOB_LEASE / PROBES_PER_LEASE
        starting = self.heard_at <= self.started_at and now - self.started_at < STARTUP
        if (last_beat := pulse.last_beat(self.node)) != self.last_beat:
            self.last_beat, self.heard_at, self.missed = last_beat, now, 0
        elif not pulse.probe(self.node) or starting:
            self.missed = 0  # not the worker's fault
        elif self.missed < MOST_MISSED:
            self.missed += 1
        else:
            log.warning("The %s takes no messages, and starts again", self.name)
            self.kill()
