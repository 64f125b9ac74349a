"""From what a user names (files, folders, archives, standard input, uploads) to the files inside."""

import mmap
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from planner.kube.errors import InputError
from planner.sources import kustomize, limits
from planner.sources.listing import Data, File, Span, divide, is_hidden, is_wanted, parts_of

_MAPPED_FROM = 16 * 2**20
_BLOCK = 16 * 2**20  # most files are one block, which need not be copied again
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06", b"\xfd7zXZ\x00", b"BZh9")


class NamedBytes(NamedTuple):
    name: str
    data: bytes


Input = str | Path | NamedBytes


def files_of(given: Input, budget: limits.ImportBudget, span: Span = (0, 1)) -> Iterator[File]:
    if isinstance(given, NamedBytes):
        if os.path.basename(given.name) in kustomize.NAMES:
            raise InputError(kustomize.NOT_RENDERED, source=given.name)
        yield from _opened(File(given.name, given.data, False, span), budget)
    elif str(given) == "-":
        data: Data = _drain(sys.stdin.buffer, "standard input", budget)
        yield from _opened(File("standard input", data, False, span), budget)
    elif folder := kustomize.folder_of(Path(given)):
        command, data = kustomize.render(folder)
        yield from _opened(File(f"the output of `{_shown(command)}`", data, False, span), budget)
    elif os.path.isdir(given):
        paths = _walk(Path(given), budget)
        names = [path.relative_to(given).as_posix() for path in paths]
        parts = parts_of(names, _shown(given), Path(given).resolve().name)
        for path, name, share in zip(paths, names, divide(span, [_size(path) for path in paths]), strict=True):
            data = _read(path, budget) if is_wanted(name, parts.get(name)) else b"\0"
            yield from _opened(File(_shown(path), data, True, share, parts.get(name)), budget)
    else:
        yield from _opened(File(_shown(given), _read(Path(given), budget), False, span), budget)


def _shown(path: str | Path) -> str:
    """Whatever the locale, as text that can be written out."""
    return os.fsencode(path).decode(errors="replace")


def size_of(given: Input) -> int:
    return len(given.data) if isinstance(given, NamedBytes) else _size(Path(given))


def _opened(file: File, budget: limits.ImportBudget, depth: int = 0) -> Iterator[File]:
    """The file itself or, whatever its extension says, what it unpacks to."""
    is_packed = file.data[:6].startswith(_PACKED) or file.data[257:263] in (b"ustar\0", b"ustar ")
    if not is_packed or (file.part and file.part.role == "other"):
        budget.count_bytes(file.name, len(file.data))
        yield file
        return
    if depth >= limits.ARCHIVE_DEPTH:
        raise limits.LimitExceeded("archive nesting", f"{limits.ARCHIVE_DEPTH} levels", source=file.name)
    from planner.sources.archives import unpack  # zipfile and tarfile are slow to import

    for inner in unpack(file, budget):
        yield from _opened(inner, budget, depth + 1)


def _drain(stream: BinaryIO, name: str, budget: limits.ImportBudget) -> bytes:
    """Read to the end: a pipe does not know its size."""
    blocks, size = [], 0
    while block := stream.read(_BLOCK):
        size += len(block)
        budget.check_size(name, size)
        blocks.append(block)
    return b"".join(blocks)


def _walk(folder: Path, budget: limits.ImportBudget) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", source=str(error.filename))

    paths: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_hidden(name)]
        budget.count_files(str(folder), len(names))
        paths += [path for name in names if not is_hidden(name) and (path := Path(parent, name)).is_file()]
    return sorted(paths)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # reading it will say why


def _read(path: Path, budget: limits.ImportBudget) -> Data:
    try:
        with path.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            budget.check_size(str(path), size)
            if size >= _MAPPED_FROM:
                return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            return _drain(stream, str(path), budget)
    except FileNotFoundError:
        raise InputError("no such file or folder", source=str(path)) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", source=str(path)) from None
