"""Find the table in a file: its separator, its header below any title, and the rows that hold data."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from planner.kube.errors import InputError

_SEPARATORS = ",;\t|"
_MOST_ABOVE_HEADER = 50
_TITLE = re.compile(r"(.*?)\s*(?:[(\[]\s*(.*?)\s*[)\]])?", re.S)
_WITH_UNIT = re.compile(
    r"(.+?)[ _-](?:in[ _-])?([kmgt]i?b?|bytes|milli|cores|m?s|secs?|seconds|mins?|minutes|h|hours|days)"
)
_INVISIBLE = re.compile(r"[\0\ufeff\u200b\u200e\u200f\u2060]|\x1b\[[0-9;]*m")
_RULE = re.compile(r"[-+=:| ]+|\(\d+ rows?\)|```\w*")  # what psql and Markdown draw around data


class TraceColumn(NamedTuple):
    title: str  # as written
    unit: str  # that the title ends with, in lower case
    cells: list[str]


class Sheet(NamedTuple):
    separator: str
    columns: dict[str, TraceColumn]  # by the name that the reader knows it by
    unread: list[str]  # the other columns' titles
    lines: list[int]  # of each row


def read_sheet(text: str, names: Mapping[str, str], required: Collection[str], most_rows: int) -> Sheet:
    """`names` gives the column for each spelling of a title, in lower case and with only letters and digits."""
    text = _INVISIBLE.sub("", text)
    separator, header_line, titles = _header(text, names, required)
    places: dict[str, int] = {}
    for index, title in enumerate(titles):
        if name := _name_of(title, names):
            if name in places:
                raise InputError(f"{titles[places[name]]!r} and {title!r} are both the column {name}", line=header_line)
            places[name] = index
    rows: list[list[str]] = []
    lines = []
    width = len(titles)
    for line, row in _rows(text, separator):
        if line <= header_line or row == titles or _is_no_data(row):
            continue
        if any(row[width:]):
            raise InputError(f"has {len(row)} cells, and the header {width}; quote any {separator!r}", line=line)
        if len(rows) == most_rows:
            raise InputError(f"has more than the limit of {most_rows:,} rows")
        rows.append(row + [""] * (width - len(row)))
        lines.append(line)
    columns = {
        name: TraceColumn(titles[index], _parts(titles[index])[1], [row[index] for row in rows])
        for name, index in places.items()
    }
    return Sheet(separator, columns, [title for title in titles if title and not _name_of(title, names)], lines)


def _header(text: str, names: Mapping[str, str], required: Collection[str]) -> tuple[str, int, list[str]]:
    """The separator is the one under which some row near the top has the required titles."""
    best: set[str] = set()
    top = text[: 2**16]
    for separator in _SEPARATORS:
        for line, row in islice(_rows(top, separator), _MOST_ABOVE_HEADER):
            found = {_name_of(title, names) for title in row} & set(required)
            if len(found) == len(required):
                return separator, line, row
            best = max(best, found, key=len)
    missing = [name for name in required if name not in best]
    lack = f"its header lacks {' and '.join(missing)}" if best else "it has no header"
    raise InputError(f"{lack}; a row must name the columns {', '.join(required)}")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, list(map(str.strip, row))
    except csv.Error as error:
        raise InputError(f"is not a table: {error}", line=reader.line_num) from None


def _is_no_data(row: list[str]) -> bool:
    first = row[0] if row else ""
    if first[:1].isalnum():
        return False
    joined = "".join(row)
    return not joined or bool(_RULE.fullmatch(joined)) or (first.startswith("#") and not any(row[2:]))


def _parts(title: str) -> tuple[str, str]:
    """The name and the unit of "Memory (GiB)" or "memory_gib"."""
    title = re.sub(r"[ _,]*per[ _]pod", "", title.lower()[:200])
    found = _WITH_UNIT.fullmatch(title) or _TITLE.fullmatch(title)
    return (found[1], found[2] or "") if found else (title, "")


def _name_of(title: str, names: Mapping[str, str]) -> str:
    return names.get(re.sub(r"[\W_]", "", _parts(title)[0]), "")
