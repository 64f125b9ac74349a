"""What a replay answers. Times are seconds after the first submission."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

import msgspec

from planner.kube.versions import parse_time, show_time
from planner.questions.common import Reply
from planner.render.text import Table, note_lines, shortened

_LATEST = 5_000 * 365 * 86_400  # a date can hold little more


class JobTimes(msgspec.Struct, gc=False):
    name: str
    namespace: str
    queue: str  # its ClusterQueue
    pods: int
    gpus: float  # of all its pods
    submit: float
    start: float | None  # of its last run; None if it never runs
    end: float | None
    wait: float | None  # all the time that it neither ran nor had ended
    preemptions: int
    why: str  # it never runs


class Waits(msgspec.Struct):
    """The figures are of the jobs that run."""

    name: str
    jobs: int
    never: int
    mean: float | None = None
    median: float | None = None
    p95: float | None = None
    longest: float | None = None


class Span(msgspec.Struct):
    """Means over one of the equal parts that the replay's time is cut into."""

    start: float
    utilisation: float  # the share of the capacity that is held
    fragmentation: float  # the share that is free, on nodes that are partly held
    waiting: float  # jobs


class ReplayAnswer(Reply, kw_only=True):
    known: bool = True  # False where some job's fate cannot be told
    began: str = ""  # the time that seconds count from, where it is known
    resource: Literal["GPUs", "CPUs"] = "GPUs"  # that utilisation is of: CPUs where no GPU is asked for or had
    capacity: float = 0
    last_submission: float = 0
    last_end: float = 0
    utilisation: float = 0  # means, from the first submission to the last end
    fragmentation: float = 0
    busy_utilisation: float = 0  # to the last submission
    preemptions: int = 0
    gpu_hours: float = 0  # of the runs that complete
    gpu_hours_lost: float = 0
    waits: Waits = msgspec.field(default_factory=lambda: Waits("all", 0, 0))
    queued_share: float | None = None  # of the time that a trace's jobs wait, the part before Kueue admits them
    by_queue: list[Waits] = []
    by_size: list[Waits] = []
    over_time: list[Span] = []
    waiting_now: list[JobTimes] = []  # the snapshot's own waiting jobs, where durations are given
    jobs: list[JobTimes] = []  # the trace's, as written

    def date_of(self, seconds: float | None) -> str:
        if seconds is None or not self.began or seconds > _LATEST:
            return ""
        try:
            return show_time(parse_time(self.began) + timedelta(seconds=seconds))
        except OverflowError:
            return ""

    def table(self) -> Table:
        header = [*JobTimes.__struct_fields__[:-1], *(["starts at"] if self.began else []), "why"]
        rows: list[list[object]] = []
        for job in (*self.waiting_now, *self.jobs):
            *cells, why = ("" if cell is None else cell for cell in msgspec.structs.astuple(job))
            rows.append([*cells, *([self.date_of(job.start)] if self.began else ()), why])
        return header, rows

    def text(self) -> str:
        notes = note_lines(self.assumptions)
        return "\n\n".join(filter(None, [self.summary, *self.details(), notes]))

    def details(self) -> Iterator[str]:
        rows: list[list[object]] = [
            [f"{job.namespace}/{job.name}", job.queue, length(job.start) or "never", self.date_of(job.start) or job.why]
            for job in self.waiting_now
        ]
        yield shortened(["waiting now", "queue", "starts in", "at"], rows)
        if self.jobs:
            for title, groups in (("queue", self.by_queue), ("size", self.by_size)):
                rows = [[g.name, g.jobs, g.never, *map(length, (g.mean, g.median, g.p95, g.longest))] for g in groups]
                yield shortened([title, "jobs", "never run", "mean wait", "median", "95th", "longest"], rows, "json")
        yield shortened(["never run", "such as", "why"], [[n, job.name, job.why] for job, n in self.never_run()])

    def never_run(self) -> list[tuple[JobTimes, int]]:
        """One job for each reason, with how many share it. The commonest first."""
        found: dict[str, list[JobTimes]] = {}
        for job in self.jobs:
            if job.start is None:
                found.setdefault(job.why, []).append(job)
        return sorted(((jobs[0], len(jobs)) for jobs in found.values()), key=lambda each: -each[1])


def length(seconds: float | None) -> str:
    """In its two largest units: "3h 20m"."""
    if seconds is None:
        return ""
    whole = round(seconds)
    for large, size, small, part in (("d", 86_400, "h", 3_600), ("h", 3_600, "m", 60), ("m", 60, "s", 1)):
        parts = round(whole / part)
        if whole >= size:
            count, rest = divmod(parts, size // part)
            return f"{count:,}{large} {rest}{small}" if rest else f"{count:,}{large}"
    return f"{whole}s"
