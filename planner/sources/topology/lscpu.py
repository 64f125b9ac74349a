"""lscpu in all its forms: the summary, the -p list and the -e table, as text or as -J JSON."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.cpulist import MOST_CPUS, parse_cpu_list
from planner.kube.topology.model import MOST_ZONES

_DEFAULT_COLUMNS = ["cpu", "core", "socket", "node", "", "l1d", "l1i", "l2", "l3"]
_KEYS = {"cpu": "id", "core": "core", "socket": "socket", "node": "numa", "l3": "l3"}
_NUMBER = re.compile(r"\d{1,9}", re.A)
_ZONE_LINE = re.compile(r"NUMA node(\d{1,9}) CPU\(s\)", re.A)
_LIST_HEADER = re.compile(r"^# ?(?:[A-Za-z\d,:-]*[,:])?CPU(?:[,:][A-Za-z\d,:-]*)?$", re.I | re.A)
GUESSED_CORES = (
    "lscpu's summary does not say which CPUs share a core, so the usual numbering is assumed and the predicted CPU "
    "ids may differ. The output of lscpu -p makes them exact."
)


@dataclass
class PlainLscpu:
    """Plain `lscpu`. It lists each zone's CPUs, but only counts cores and sockets."""

    zones: dict[int, list[int]] = field(default_factory=dict)
    threads: int = 1
    sockets: int = 1
    adjacent_threads: bool = False

    def cpus(self) -> list[Obj]:
        used = {zone: ids for zone, ids in sorted(self.zones.items()) if ids}
        # Where a zone's CPUs are one run among several, no second half is left for the sibling threads.
        in_runs = len(used) > 1 and all(ids[-1] - ids[0] + 1 == len(ids) for ids in used.values())
        found = []
        for position, (zone, ids) in enumerate(used.items()):
            cores = max(len(ids) // self.threads, 1)
            socket = {"socket": position * self.sockets // len(used)} if len(used) % self.sockets == 0 else {}
            for index, cpu in enumerate(ids):
                first = index - index % self.threads if self.adjacent_threads or in_runs else index % cores
                found.append({"id": cpu, "core": ids[first], **socket, "numa": zone})
        return sorted(found, key=lambda cpu: cpu["id"])


def read_text(text: str) -> PlainLscpu | list[Obj] | None:
    """A summary, or one entry for each CPU. None if this is not lscpu's output."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    rows = [(number, line) for number, line in lines if not line.startswith("#")]
    header = next((line for _, line in reversed(lines) if len(line) < 200 and _LIST_HEADER.match(line)), None)
    if header or (rows and re.fullmatch(r"\d+(,\d*){3,8}", rows[0][1], re.A)):
        columns = re.split("[,:]", header.lstrip("# ").lower()) if header else _DEFAULT_COLUMNS
        return _cpus((number, _cells(columns, re.split("[,:]", line), number, bool(header))) for number, line in rows)
    if rows and re.fullmatch(r"[A-Za-z\d:% \t-]+", rows[0][1]) and {"CPU", "CORE"} <= set(rows[0][1].split()):
        columns = rows[0][1].lower().split()
        return _cpus((number, _table_row(dict(zip(columns, line.split(), strict=False)))) for number, line in rows[1:])
    fields = [(name.strip(), value.strip(), n) for n, line in rows for name, _, value in [line.partition(":")]]
    return _summary(fields) if any(name == "CPU(s)" for name, _, _ in fields) else None


def read_json(value: Obj) -> PlainLscpu | list[Obj]:
    """`lscpu -J`, whose entries may nest, or `lscpu -J -e`."""
    if "lscpu" not in value:
        rows = _objects(value.get("cpus"), "cpus")
        return _cpus((None, _table_row({str(k).lower(): _word(v) for k, v in row.items()})) for row in rows)
    fields = []
    waiting = _objects(value["lscpu"], "lscpu")
    while waiting:
        entry = waiting.pop()
        fields.append((_word(entry.get("field")).rstrip(": "), _word(entry.get("data")), None))
        waiting += _objects(entry.get("children") or [], "children")
    return _summary(fields)


def _objects(value: Any, name: str) -> list[Obj]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InputError("expected a list of objects, as lscpu -J prints", field=name)
    return list(value)


def _word(value: Any) -> str:
    return "" if value is None else str(value)


def _cells(columns: list[str], cells: list[str], line: int, exact: bool) -> dict[str, str]:
    # An offline CPU's row stops short of its caches.
    needed = max(index for index, name in enumerate(columns) if name in ("cpu", "core", "socket", "node"))
    if len(cells) <= needed or (exact and len(cells) > len(columns)):
        raise InputError(f"expected {len(columns)} columns but found {len(cells)}; is the file cut short?", line=line)
    return dict(zip(columns, cells, strict=False))


def _table_row(row: dict[str, str]) -> dict[str, str]:
    """The table joins its caches into one column, "L1d:L1i:L2:L3"."""
    return {k: v for names, cell in row.items() for k, v in zip(names.split(":"), cell.split(":"), strict=False)}


def _cpus(rows: Iterable[tuple[int | None, dict[str, str]]]) -> list[Obj]:
    found: dict[int, Obj] = {}
    for line, row in rows:
        if row.get("online", "").lower() in ("n", "no", "false") or row.get("core") in ("", "-"):
            continue
        cpu = {key: _number(row[c], c, line) for c, key in _KEYS.items() if row.get(c, "") not in ("", "-")}
        if "node" in row:
            cpu.setdefault("numa", 0)  # a kernel without NUMA leaves the column empty
        if "id" not in cpu or cpu["id"] >= MOST_CPUS or cpu.get("numa", 0) >= MOST_ZONES:
            raise InputError("this is not a CPU that Linux could have; run lscpu -p", line=line)
        if cpu["id"] in found:
            raise InputError(f"CPU {cpu['id']} is listed twice", line=line)
        found[cpu["id"]] = cpu
    if not found:
        raise InputError("it lists no online CPU")
    return [found[cpu] for cpu in sorted(found)]


def _number(text: str, name: str, line: int | None) -> int:
    if not _NUMBER.fullmatch(text.strip()):
        raise InputError(f"{text!r:.40} is not a number", line=line, field=name)
    return int(text)


def _summary(fields: Iterable[tuple[str, str, int | None]]) -> PlainLscpu:
    summary, online = PlainLscpu(), None
    for name, value, line in fields:
        try:
            if zone := _ZONE_LINE.fullmatch(name):
                if int(zone[1]) >= MOST_ZONES:
                    raise InputError(f"Linux has no NUMA node {zone[1]}")
                summary.zones[int(zone[1])] = sorted(parse_cpu_list(value))
            elif name == "On-line CPU(s) list":
                online = parse_cpu_list(value)
        except InputError as error:
            raise error.within(line=line, field=name) from None
        if name == "Thread(s) per core":
            summary.threads = max(_number(value, name, line), 1)
        elif name == "Socket(s)" and value != "-":
            summary.sockets = max(_number(value, name, line), 1)
        elif name == "Architecture":
            summary.adjacent_threads = not value.startswith(("x86", "i686"))
    if online is not None:
        listed = summary.zones or {0: sorted(online)}
        summary.zones = {zone: [cpu for cpu in ids if cpu in online] for zone, ids in listed.items()}
    every = [cpu for ids in summary.zones.values() for cpu in ids]
    if not every:
        raise InputError("it lists no CPUs; run LC_ALL=C lscpu -p")
    if len(every) != len(set(every)):
        raise InputError("it puts one CPU in two NUMA nodes")
    return summary
