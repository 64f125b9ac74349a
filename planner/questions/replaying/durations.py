"""What becomes of the jobs that the snapshot has: they stay, end after a given time, or make way for the trace's."""

from collections.abc import Collection
from math import inf

from planner.engine.replay.clock import JobCourse
from planner.engine.replay.standing import Standing, end, jobs_in
from planner.engine.replay.timeline import Timeline
from planner.engine.simulation.state import Simulation
from planner.engine.wording import counted, listed
from planner.questions.replaying.answer import length
from planner.sources.traces.jobs import TraceJob
from planner.survey.asked import GpuCounter


def make_way(sim: Simulation, traced: Collection[tuple[str, str]], every: bool) -> list[str]:
    """End the snapshot's jobs that the trace runs again, or every one. Gives the assumptions that this makes."""
    leaving = [job.ref for job in jobs_in(sim) if (every or job.ref[1:] in traced) and job.ref not in sim.drafted]
    for ref in leaving:
        end(sim, ref)
    if not leaving:
        return []
    if every:
        return [f"The replay starts without the snapshot's {counted(len(leaving), 'job')}."]
    return [f"The trace has {counted(len(leaving), 'job')} of the snapshot, so only the trace's run."]


class Durations:
    def __init__(self, timeline: Timeline, rows: list[TraceJob], default: float | None, counter: GpuCounter) -> None:
        self._timeline, self._default, self._counter = timeline, default, counter
        self._given = {(row.namespace, row.name): row.duration for row in rows}
        self.gpus: dict[JobCourse, float] = {}  # of each job that is followed
        self.waiting: list[JobCourse] = []
        self._unused = dict(self._given)
        self._endless = 0
        self._timed = 0
        for job in jobs_in(timeline.sim):
            self._follow(job)

    def _follow(self, job: Standing) -> None:
        key = next((key for key in (job.ref[1:], ("", job.ref.name)) if key in self._given), None)
        duration = self._given[key] if key else self._default
        if key:
            self._unused.pop(key, None)
        self._endless += duration is None
        self._timed += key is not None
        if self._given or duration is not None:
            run = self._timeline.standing.add(job, inf if duration is None else duration)
            self.gpus[run] = sum(self._counter.of(pod) * count for pod, count in job.pods)
            # One that the draft has let in at once waits in the snapshot all the same.
            if run.start is None or not all(pod.node for pod, _ in job.pods):
                self.waiting.append(run)

    @property
    def warnings(self) -> list[str]:
        names = ["/".join(filter(None, key)) for key in self._unused]
        return [f"The durations name {listed(names)}, which the snapshot has no job for."] if names else []

    @property
    def assumptions(self) -> list[str]:
        found = []
        if self._timed:
            found.append(f"The table's durations hold for {counted(self._timed, 'job')} of the snapshot.")
        if self._default is not None:
            which = "Every other job" if self._timed else "Every job"
            found.append(f"{which} of the snapshot takes {length(self._default)}, counted from its start.")
        if overdue := self._timeline.standing.overdue:
            found.append(f"A job that has already run for longer ends at once, which is so for {overdue:,}.")
        if self._endless:
            found.append(
                f"A job of the snapshot that is given no duration never ends, which is so for {self._endless:,}."
            )
        return found
