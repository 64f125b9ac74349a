"""Move from each arrival or ending to the next, and let the cluster settle at each."""

from collections.abc import Callable
from operator import attrgetter

from planner.engine.replay.clock import Clock
from planner.engine.replay.standing import StandingJobs
from planner.engine.replay.traced import TracedJobs, TracedRun
from planner.engine.results import Progress, no_progress
from planner.engine.simulation.state import Simulation

_REPORT_EVERY = 256


class Timeline:
    """What it does cannot be undone, so give it a simulation of a World that is its own."""

    def __init__(self, sim: Simulation) -> None:
        sim.explaining, sim.queue.progress = False, no_progress
        self.sim, self.clock = sim, Clock()
        self.traced = TracedJobs(sim, self.clock)
        self.standing = StandingJobs(sim, self.clock)

    def play(self, runs: list[TracedRun], observe: Callable[[Clock], None], progress: Progress = no_progress) -> None:
        """Until nothing arrives and nothing runs. `observe` sees the cluster settled, at each moment."""
        sim, clock, moments = self.sim, self.clock, 0
        coming = sorted(runs, key=attrgetter("submit"))[::-1]
        while True:
            for finish in clock.ending():
                finish()
            while coming and coming[-1].submit <= clock.now:
                self.traced.arrive(coming.pop())
            sim.settle()
            self.traced.start_all_that_fit()
            self.standing.catch_up()
            observe(clock)
            # Or they would grow with the trace.
            sim.journal.commit()
            sim.events.clear()
            if (moments := moments + 1) % _REPORT_EVERY == 0:
                done = max(len(runs) - len(coming) - clock.waiting, 0)
                progress(done / (len(runs) or 1), f"Replaying: {done:,} of {len(runs):,} jobs have started")
            ending = clock.next_end()
            if coming and (ending is None or coming[-1].submit < ending):
                clock.now = coming[-1].submit
            elif ending is None:
                break
            else:
                clock.now = ending
        self.standing.conclude()
        self.traced.conclude()
