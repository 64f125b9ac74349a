"""A file to be read, and which of a folder's or an archive's files are worth reading."""

import mmap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from planner.sources import bundles, kustomize

Data = bytes | mmap.mmap
Span = tuple[float, float]

# These can quote Kubernetes objects without being any, and are often the bulk of a support bundle.
_NEVER_OBJECTS = (".log", ".log.gz", "logs.txt", ".md", ".rst", ".html", ".sh", ".py", ".go", ".patch", ".diff")


class File(NamedTuple):
    name: str
    data: Data
    found: bool  # met in a folder or an archive, not named by the user
    span: Span  # its share of the whole import, for progress
    part: bundles.BundleRole | None = None


def parts_of(names: Sequence[str], source: str, own_name: str) -> dict[str, bundles.BundleRole]:
    """What a folder's or an archive's listing says about its files. Its own name may be a part of a bundle's paths."""
    parts = bundles.parts_among(f"{own_name}/{name}" for name in names)
    parts = {name.removeprefix(f"{own_name}/"): part for name, part in parts.items()}
    kustomize.refuse_among((name for name in names if name not in parts), source)
    return parts


def is_wanted(name: str, part: bundles.BundleRole | None) -> bool:
    return may_hold_objects(name) and not (part and part.role == "unread")


def divide(span: Span, sizes: Sequence[int]) -> Iterator[Span]:
    at = span[0]
    step = (span[1] - span[0]) / (sum(sizes) or 1)
    for size in sizes:
        yield at, at + size * step
        at += size * step


def may_hold_objects(name: str) -> bool:
    return not name.lower().endswith(_NEVER_OBJECTS)


def is_hidden(part: str) -> bool:
    return part == "__MACOSX" or (part.startswith(".") and part not in (".", ".."))


def release(data: Data) -> None:
    """Give a mapped file's pages back, so that a large file and its objects are not both held in memory."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.madvise(mmap.MADV_DONTNEED)
