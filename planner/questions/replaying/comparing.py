"""Two replays side by side."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Literal

import msgspec

from planner.questions.replaying.answer import ReplayAnswer, Waits, length
from planner.render.text import Table, shortened

Unit = Literal["seconds", "share", "count"]
_MEASURES: dict[str, tuple[Unit, Callable[[ReplayAnswer], float | None]]] = {
    "Mean wait": ("seconds", attrgetter("waits.mean")),
    "Median wait": ("seconds", attrgetter("waits.median")),
    "95th-percentile wait": ("seconds", attrgetter("waits.p95")),
    "Longest wait": ("seconds", attrgetter("waits.longest")),
    "Jobs that never run": ("count", attrgetter("waits.never")),
    "The last job ends after": ("seconds", attrgetter("last_end")),
    "Capacity": ("count", attrgetter("capacity")),
    "Utilisation": ("share", attrgetter("utilisation")),
    "Fragmentation": ("share", attrgetter("fragmentation")),
    "Preemptions": ("count", attrgetter("preemptions")),
    "GPU-hours lost": ("count", attrgetter("gpu_hours_lost")),
}


class Measure(msgspec.Struct):
    name: str
    unit: Unit
    first: float | None
    second: float | None

    @property
    def shown(self) -> tuple[str, str, str]:
        """Each side, and the change."""
        change = "" if self.first is None or self.second is None else _shown(abs(self.second - self.first), self.unit)
        if change in ("", _shown(0, self.unit)):
            return _shown(self.first, self.unit), _shown(self.second, self.unit), ""
        sign = "+" if (self.second or 0) > (self.first or 0) else "\u2212"
        return _shown(self.first, self.unit), _shown(self.second, self.unit), sign + change.replace("%", " points")


class Pair(msgspec.Struct):
    name: str
    first: Waits | None
    second: Waits | None


class ReplayComparison(msgspec.Struct):
    summary: str
    same_jobs: bool
    measures: list[Measure]
    by_queue: list[Pair]
    by_size: list[Pair]

    def table(self, names: tuple[str, str]) -> Table:
        rows: list[list[object]] = [["", each.name, each.unit, each.first, each.second] for each in self.measures]
        for pair in (*self.by_queue, *self.by_size):
            for name, field in (("Mean wait", "mean"), ("Median wait", "median"), ("95th-percentile wait", "p95")):
                rows.append([pair.name, name, "seconds", *(getattr(w, field, None) for w in (pair.first, pair.second))])
        return ["group", "measure", "unit", *names], rows

    def text(self, names: tuple[str, str]) -> str:
        sections = [
            self.summary,
            shortened(["", *names, "change"], [[each.name, *each.shown] for each in self.measures]),
        ]
        for title, pairs in (("queue", self.by_queue), ("size", self.by_size)):
            rows: list[list[object]] = [[pair.name, *map(_mean_and_p95, (pair.first, pair.second))] for pair in pairs]
            sections.append(shortened([f"mean and 95th by {title}", *names], rows))
        return "\n\n".join(filter(None, sections))


def compare_replays(first: ReplayAnswer, second: ReplayAnswer, names: tuple[str, str]) -> ReplayComparison:
    one, other = (
        [(job.namespace, job.name, job.submit) for job in each.jobs or each.waiting_now] for each in (first, second)
    )
    same = sorted(one) == sorted(other)
    measures = [Measure(name, unit, of(first), of(second)) for name, (unit, of) in _MEASURES.items()]
    queues = _paired(first.by_queue, second.by_queue)
    sizes = _paired(first.by_size, second.by_size)
    return ReplayComparison(" ".join(_summary(first, second, names, same)), same, measures, queues, sizes)


def _summary(first: ReplayAnswer, second: ReplayAnswer, names: tuple[str, str], same: bool) -> Iterator[str]:
    before, after = first.waits, second.waits
    if not (first.known and second.known):
        yield "Stowplan cannot tell what becomes of some jobs, so these figures may be wrong."
    if before.mean is None or after.mean is None:
        yield "No job runs in either replay." if before.mean == after.mean else "Jobs run in only one of the two."
    elif (before.mean, before.p95) == (after.mean, after.p95):
        yield f"Jobs wait just as long in both: {length(before.mean)} on average."
        if second.capacity > first.capacity and same:
            yield from _why_no_sooner(second)
    else:
        mean = _moves(before.mean, after.mean, *(f" ({name})" for name in names))
        yield f"The mean wait {mean}, and the 95th percentile {_moves(before.p95 or 0, after.p95 or 0)}."
    if before.never != after.never:
        yield f"The jobs that never run, which the waits leave out, go from {before.never:,} to {after.never:,}."
    if not same:
        yield "The two replays are not of the same jobs."


def _why_no_sooner(larger: ReplayAnswer) -> Iterator[str]:
    if (share := larger.queued_share) is None:
        return
    if share:
        part = "All" if share == 1 else f"{share:.1%}"
        yield f"{part} of that is spent waiting for Kueue to admit them, and nodes alone raise no quota."
    else:
        yield "They wait for nodes, not for quota: the added ones do not suit them, or are too few."


def _moves(before: float, after: float, first: str = "", second: str = "") -> str:
    if length(before) == length(after):
        return f"stays at {length(before)}"
    return f"{'falls' if after < before else 'rises'} from {length(before)}{first} to {length(after)}{second}"


def _paired(first: list[Waits], second: list[Waits]) -> list[Pair]:
    one, other = ({each.name: each for each in side} for side in (first, second))
    return [Pair(name, one.get(name), other.get(name)) for name in one | other]


def _mean_and_p95(waits: Waits | None) -> str:
    return f"{length(waits.mean)}, {length(waits.p95)}" if waits and waits.mean is not None else ""


def _shown(value: float | None, unit: Unit) -> str:
    if value is None or unit == "seconds":
        return length(value)
    return f"{value:.1%}" if unit == "share" else f"{value:,.1f}".removesuffix(".0")
