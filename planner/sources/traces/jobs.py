"""A trace's rows as jobs."""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import lru_cache, partial
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

from planner.kube import names
from planner.kube.errors import InputError
from planner.kube.workloads import MAX_PODS
from planner.sources import limits
from planner.sources.inputs import NamedBytes, files_of
from planner.sources.text import decode
from planner.sources.traces.cells import Numbers, is_length, is_number
from planner.sources.traces.dates import Dates
from planner.sources.traces.table import Sheet, TraceColumn, read_sheet

MAX_JOBS = 500_000
MAX_BYTES = 64 * 2**20
_LONGEST = 100 * 365 * 86_400
_LONGEST_CELL = 253
_SPREADSHEET_DAYS = 36_526, 73_051  # the years 2000 to 2099, as a spreadsheet counts them
_NOTHING = frozenset({"", "-", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "null", "none", "<none>", "\\n"})
_SPELLINGS = {
    "name": "job jobname",
    "submit": "submitted submittime submittedat submission submissiontime",
    "duration": "runtime elapsed",
    "pods": "replicas numpods podcount",
    "cpu": "cpus vcpu vcpus",
    "memory": "mem ram",
    "gpus": "gpu numgpu numgpus gpucount",
    "namespace": "",
    "queue": "localqueue queuename",
    "priority": "",
    "gpu_model": "gpumodel gputype",
    "shape": "",
}
_NAMES = {each: name for name, others in _SPELLINGS.items() for each in (name, *others.split())}
_NUMERIC = ("submit", "duration", "pods", "cpu", "memory", "gpus", "priority")


class TraceJob(NamedTuple):
    """What the row leaves out is empty, or None."""

    line: int
    name: str
    submit: float  # seconds after the first submission
    duration: float
    pods: int
    cpu: str
    memory: str
    gpus: int | None
    namespace: str
    queue: str
    priority: int | None
    gpu_model: str
    shape: str


class Trace(NamedTuple):
    jobs: list[TraceJob]  # as written
    began: datetime | None = None  # the first submission, where the trace has dates
    unread: list[str] = []  # the titles of columns that mean nothing to us


def trace_text(given: str | Path | NamedBytes) -> str:
    """A file or an upload, which may be compressed."""
    files = files_of(given, limits.ImportBudget())
    name = given.name if isinstance(given, NamedBytes) else str(given)
    file = None if name.lower().endswith((".xlsx", ".xls", ".ods", ".numbers")) else next(files, None)
    if file is None or next(files, None):
        raise InputError("is not one table of text; save the sheet as CSV", source=name)
    if len(file.data) > MAX_BYTES:
        raise limits.LimitExceeded("a trace's size", f"{MAX_BYTES // 2**20} MiB", source=name)
    return decode(file.data)


@lru_cache(maxsize=1)  # a trace is checked before it is run
def read_trace(text: str) -> Trace:
    return _read(text, ("name", "submit", "duration"))


def read_durations(text: str) -> Trace:
    return _read(text, ("name", "duration"))


def _read(text: str, required: Collection[str]) -> Trace:
    if len(text) > MAX_BYTES:
        raise limits.LimitExceeded("a trace's size", f"{MAX_BYTES // 2**20} MiB")
    sheet = _without_total(read_sheet(text, _NAMES, required, MAX_JOBS))
    if not sheet.lines:
        raise InputError("has a header, and no jobs below it")
    column = _Columns(sheet, required)
    dated = not all(map(is_length, column.distinct("submit")))
    counted = (name for name in _NUMERIC if not (dated and name == "submit"))
    numbers = Numbers((cell for name in counted for cell in column.distinct(name)), sheet.separator)
    submits, began = _dated(column) if dated else (_in_seconds(column, numbers), None)
    cells = (
        column.read("name", str),
        submits,
        column.read("duration", partial(_duration, numbers, column.unit("duration"))),
        column.read("pods", lambda cell: numbers.whole(cell, 1, MAX_PODS), 1),
        column.read("cpu", partial(numbers.cpu, unit=column.unit("cpu")), ""),
        column.read("memory", partial(numbers.memory, unit=column.unit("memory")), ""),
        column.read("gpus", lambda cell: numbers.whole(cell, 0, 1024)),
        column.read("namespace", partial(_named, names.dns_label), ""),
        column.read("queue", partial(_named, names.dns_subdomain), ""),
        column.read("priority", lambda cell: numbers.whole(cell, -(2**31), 2**31 - 1)),
        column.read("gpu_model", str, ""),
        column.read("shape", str, ""),
    )
    return Trace(list(map(TraceJob, sheet.lines, *cells)), began, sheet.unread)


def read_length(text: str) -> float:
    """One length of time that a user has typed."""
    return _duration(Numbers(), "", text.strip()[:_LONGEST_CELL])


class _Columns:
    def __init__(self, sheet: Sheet, required: Collection[str]) -> None:
        self._sheet, self._required = sheet, required
        self._distinct = {name: dict.fromkeys(each.cells) for name, each in sheet.columns.items()}
        for name, cells in self._distinct.items():
            if len(longest := max(cells, key=len)) > _LONGEST_CELL:
                raise self.located(InputError(f"is longer than {_LONGEST_CELL} characters"), name, longest)

    def unit(self, name: str) -> str:
        return self._sheet.columns[name].unit if name in self._sheet.columns else ""

    def distinct(self, name: str) -> list[str]:
        return [cell for cell in self._distinct.get(name, ()) if cell.lower() not in _NOTHING]

    def read(self, name: str, reader: Callable[[str], Any], default: Any = None) -> list[Any]:
        """Each distinct cell is read once."""
        if name not in self._distinct:
            return list(repeat(default, len(self._sheet.lines)))
        values = {}
        for cell in self._distinct[name]:
            try:
                empty = not cell if name == "name" else cell.lower() in _NOTHING
                if empty and name in self._required:
                    raise InputError(f"{cell!r} is no value" if cell else "is empty")
                values[cell] = default if empty else reader(cell)
            except InputError as error:
                raise self.located(error, name, cell) from None
        return list(map(values.__getitem__, self._sheet.columns[name].cells))

    def located(self, error: InputError, name: str, cell: str) -> InputError:
        column = self._sheet.columns[name]
        return error.within(line=self._sheet.lines[column.cells.index(cell)], field=column.title)


def _without_total(sheet: Sheet) -> Sheet:
    """A last row of sums is no job."""
    if not sheet.lines or sheet.columns["name"].cells[-1].lower().rstrip(":") not in (
        "total",
        "totals",
        "grand total",
        "sum",
    ):
        return sheet
    columns = {name: TraceColumn(each.title, each.unit, each.cells[:-1]) for name, each in sheet.columns.items()}
    return sheet._replace(columns=columns, lines=sheet.lines[:-1])


def _dated(column: _Columns) -> tuple[list[float], datetime]:
    dates = Dates(column.distinct("submit"))

    def read(cell: str) -> datetime:
        if is_length(cell):
            raise InputError(f"{cell!r:.60} is no date, though others in the column are or cannot be read")
        return dates.read(cell)

    for cell in column.distinct("submit"):
        if is_length(cell):
            continue
        try:
            dates.read(cell)
            break
        except InputError as error:
            raise column.located(error, "submit", cell) from None
    moments = column.read("submit", read)
    first = min(moments)
    return [(moment - first).total_seconds() for moment in moments], first


def _in_seconds(column: _Columns, numbers: Numbers) -> list[float]:
    unit = column.unit("submit")
    cells = column.distinct("submit")
    values = column.read("submit", partial(numbers.seconds, unit=unit), 0)
    first, last, (earliest, latest) = min(values), max(values), _SPREADSHEET_DAYS
    if not unit and earliest <= first and last < latest and all(map(is_number, cells)) and any(v % 1 for v in values):
        doubt = "seconds, or a date that lost its format; save it as a date, or title the column 'submit (s)'"
    elif not unit and first > 10**11:
        doubt = "too large for seconds; title the column 'submit (ms)' if that is its unit"
    elif last - first > _LONGEST:
        doubt = "the submissions span more than 100 years"
    else:
        return [round(value - first, 6) for value in values]
    raise column.located(InputError(f"{cells[0]!r} is ambiguous: {doubt}"), "submit", cells[0])


def _duration(numbers: Numbers, unit: str, cell: str) -> float:
    if not 0 <= (seconds := numbers.seconds(cell, unit)) <= _LONGEST:
        raise InputError(f"{cell!r:.60} is not between 0 seconds and 100 years")
    return seconds


def _named(check: Callable[[str], list[str]], cell: str) -> str:
    """Kubernetes' names have no capitals, so any are a spreadsheet's doing."""
    for problem in check(cell.lower()):
        raise InputError(f"{cell!r:.80}: {problem}")
    return cell.lower()
