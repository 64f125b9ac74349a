"""Read a snapshot and a draft for the commands that ask the engine."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import click

from planner.cli.common import show_progress, warn
from planner.cli.cores import over_cores
from planner.cli.places import Place
from planner.engine.drafts.checking import InvalidDraft
from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.errors import Note
from planner.kube.kinds import Obj
from planner.kube.versions import parse_time, parse_version
from planner.sources.files import read_draft

_MOST_NOTES = 10


class Loaded(NamedTuple):
    world: World
    draft: list[Obj]


@contextmanager
def loaded(place: Place, drafts: Sequence[str], options: Options) -> Iterator[Loaded]:
    """An error that the engine finds in the draft leaves here with its file and line."""
    if [*place.snapshots, *drafts].count("-") > 1:
        raise click.UsageError("standard input (-) can be read only once")
    version = parse_version(options.kube_version) if options.kube_version else None
    now = parse_time(options.now) if options.now else None
    gc.disable()  # nearly all that is built here lives until the process ends, so collecting only costs time
    notes: list[Note] = []
    documents = read_draft(drafts, notes)
    objects = place.read(show_progress)
    notes += objects.notes
    warn(notes[:_MOST_NOTES])
    if len(notes) > _MOST_NOTES:
        warn([f"and {len(notes) - _MOST_NOTES:,} more notes about the input"])
    world = World(objects, version, now)
    world.spread = over_cores
    gc.freeze()
    gc.set_threshold(3_000_000)
    gc.enable()
    try:
        yield Loaded(world, [document.obj for document in documents])
    except InvalidDraft as error:
        document = documents[error.index]
        raise error.within(source=document.source, line=document.line_of(error.field) or document.line) from None
    finally:
        gc.freeze()  # or the interpreter would walk it all once more as it exits
        show_progress(1, "")
