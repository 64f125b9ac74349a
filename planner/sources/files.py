"""Snapshots and drafts from files, folders, archives and text."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from planner.kube.errors import InputError, Note
from planner.kube.kinds import Obj, describe
from planner.kube.objects import ObjectSet
from planner.sources import limits
from planner.sources.bundle_reader import BundleReader
from planner.sources.cuts import Ending
from planner.sources.documents import Document, NotKubernetes
from planner.sources.formats import documents_of
from planner.sources.inputs import Input, NamedBytes, files_of, size_of
from planner.sources.listing import File, divide, may_hold_objects
from planner.sources.snapshots import SnapshotBuilder
from planner.sources.text import Text

Progress = Callable[[float, str], None]
_REPORT_EVERY = 2000
_MANY_OBJECTS = 500_000


def read_snapshot(inputs: Sequence[Input], progress: Progress | None = None) -> ObjectSet:
    """Raises InputError if any object is unusable, or if there is none."""
    builder, budget = SnapshotBuilder(), limits.ImportBudget()
    asides: list[str] = []
    bundles = BundleReader(builder)
    with gc_paused():
        for number, span in enumerate(divide((0, 1), [size_of(given) for given in inputs])):
            for file in files_of(inputs[number], budget, span):
                documents = bundles.read(file, file.part) if file.part else _dumped(file, builder, asides)
                start, end = file.span
                for document in documents:
                    if progress and not builder.count % _REPORT_EVERY:
                        progress(start + (end - start) * document.progress, f"Read {builder.count:,} objects")
                    builder.add(document, number)
    bundles.finish()
    objects = builder.finish()
    if not len(objects):
        raise InputError(_why_empty(objects, asides), source=_names(inputs))
    return objects


def _dumped(file: File, builder: SnapshotBuilder, asides: list[str]) -> Iterator[Document]:
    """A file's objects. What else it shows, such as an error of kubectl's or a cut, goes to the builder."""
    text = Text(file.name, file.data, is_dump=True)
    ending = Ending(text)
    for document in _documents(file, text, lambda why: builder.note("skipped-file", why)):
        if ending.is_open:
            ending.see(document)
        yield document
    if ending.last and (doubt := ending.doubt()):
        builder.note("truncated", doubt, describe(ending.last.obj))
    builder.heed(file.name, text.asides)
    asides += text.asides[-1:]


def read_draft(inputs: Sequence[Input], notes: list[Note] | None = None) -> list[Document]:
    """Objects of every kind, in written order and not yet validated. `notes` gets the files that were skipped."""
    budget = limits.ImportBudget()
    documents: list[Document] = []
    skipped: list[str] = []
    with gc_paused():
        for given in inputs:
            for file in files_of(given, budget):
                documents += _documents(file, Text(file.name, file.data), skipped.append)
        documents = _without_repeats(documents)
    if inputs and not documents:
        raise InputError(" ".join(["holds no Kubernetes objects.", *skipped[:1]]), source=_names(inputs))
    if notes is not None:
        notes += [Note("skipped-file", why) for why in skipped]
    return documents


def parse_draft(text: str, name: str = "draft") -> list[Document]:
    """As `read_draft`, for typed text. An empty text is an empty draft."""
    limits.check_draft_size(text, name)
    with gc_paused():
        return _without_repeats(list(documents_of(Text(name, text.encode(errors="replace")))))


def draft_objects(text: str, name: str = "draft") -> list[Obj]:
    """As `parse_draft`, for a caller that need not say where in the text a mistake is."""
    return [document.obj for document in parse_draft(text, name)]


@contextmanager
def gc_paused() -> Iterator[None]:
    """Decoded objects hold no cycles, and looking for some would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    before = gc.get_count()[0]
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] - before > _MANY_OBJECTS and not gc.get_freeze_count():  # which walks them all
                # This moves them all to the oldest generation, which spares two scans on the way there.
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def _documents(file: File, text: Text, skip: Callable[[str], None]) -> Iterator[Document]:
    if file.found and not may_hold_objects(file.name):
        skip(f"Skipped {file.name}: files of this type do not hold Kubernetes objects.")
        return
    try:
        yield from documents_of(text)
    except NotKubernetes as error:
        if not file.found:
            raise
        skip(f"Skipped {file.name}: {error.field} {error.message}.".replace(":  ", ": "))


def _without_repeats(documents: list[Document]) -> list[Document]:
    """Applying the same object twice changes nothing. Copies that differ both stay, and the later one wins."""
    latest: dict[tuple[str, str, str], Document] = {}
    kept = []
    for document in documents:
        meta = document.obj.get("metadata")
        if type(meta) is dict and (name := meta.get("name")):
            key = (document.obj["kind"], str(meta.get("namespace")), str(name))
            if key in latest and latest[key].obj == document.obj:
                continue
            latest[key] = document
        kept.append(document)
    return kept


def _why_empty(objects: ObjectSet, asides: list[str]) -> str:
    if objects.skipped:
        kinds = ", ".join(kind[:60] for kind, _ in objects.skipped.most_common(5))
        if "Config" in objects.skipped:
            return "this is a kubeconfig, not a snapshot; `stowplan snapshot --kubeconfig FILE` reads its cluster"
        message = f"holds no objects of a kind that Stowplan reads, only {kinds}."
    else:
        message = "holds no Kubernetes objects."
    if asides:
        return f"{message} It has only this message: {asides[-1]:.300}"
    return " ".join([message, *map(str, objects.notes[:1])])


def _names(inputs: Sequence[Input]) -> str:
    names = (given.name if isinstance(given, NamedBytes) else str(given) for given in inputs)
    return ", ".join("standard input" if name == "-" else name for name in names)
