"""stowplan diff: what changed between two snapshots."""

import csv
import sys

import click

from planner.cli.common import emit, output_option
from planner.render.spreadsheet import defused
from planner.render.text import table
from planner.survey.diff import CSV_HEADER, DiffEntry, DiffSide, SnapshotDiff, diff_snapshots

_MOST_NODES = 50


@click.command()
@click.argument("before")
@click.argument("after")
@output_option("csv")
def diff(before: str, after: str, output: str) -> None:
    """Compare two snapshots: nodes, pools, devices and what is in use.

    Each is a file, a folder, an archive or - for standard input.
    """
    found = diff_snapshots(_side(before), _side(after))
    if output == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([CSV_HEADER, *(map(defused, row) for row in found.csv_rows())])
    else:
        emit(found, output, _as_text)


def _side(path: str) -> DiffSide:
    from planner.engine.world import World
    from planner.sources.files import read_snapshot
    from planner.survey.snapshot import survey

    found = survey(World(read_snapshot([path])))
    return DiffSide(found.summary, found.report.read, found.nodes)


def _as_text(found: SnapshotDiff) -> str:
    sections = [found.summary]
    for title, fields in (("total", found.totals), ("objects", found.kinds)):
        if fields:
            sections.append(table([title, "change"], ((item.label, item.text) for item in fields)))
    for title, changes in (("pool", found.pools), ("devices", found.devices), ("node", found.nodes[:_MOST_NODES])):
        if changes:
            sections.append(table([title, "change", "detail"], ((c.name, c.change, _detail(c)) for c in changes)))
    if len(found.nodes) > _MOST_NODES:
        sections.append(f"And {len(found.nodes) - _MOST_NODES:,} more nodes; -o csv lists them all.")
    return "\n\n".join(sections)


def _detail(change: DiffEntry) -> str:
    whole = change.change in ("added", "removed")
    return ", ".join(f"{item.label} {item.only_value if whole else item.text}" for item in change.fields)
