"""Tables as text for a terminal."""

from collections.abc import Iterable

Table = tuple[list[str], list[list[object]]]  # a header and its rows

MOST_ROWS = 40


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    """Aligned columns, as kubectl prints them."""
    lines = [[title.upper() for title in header], *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def shortened(header: list[str], rows: list[list[object]], whole: str = "csv") -> str:
    """The first rows, or nothing if there are none. `whole` is the output format that has them all."""
    more = f"\nAnd {len(rows) - MOST_ROWS:,} more; -o {whole} lists them all." if rows[MOST_ROWS:] else ""
    return table(header, rows[:MOST_ROWS]) + more if rows else ""


def note_lines(notes: Iterable[str]) -> str:
    return "\n".join(f"Note: {note}" for note in notes)
