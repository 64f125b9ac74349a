"""Zip, tar and compressed files, unpacked in memory and within the limits. Nothing is written to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from posixpath import basename
from typing import IO, Any

from planner.kube.errors import InputError
from planner.sources import limits
from planner.sources.bundles import BundleRole
from planner.sources.listing import File, divide, is_hidden, is_wanted, parts_of

_COMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open, b"BZ": bz2.open}
_BLOCK = 2**20
_DAMAGED = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


def unpack(file: File, budget: limits.ImportBudget) -> Iterator[File]:
    packed = io.BytesIO(file.data)
    try:
        if file.data[:2] == b"PK":
            yield from _zip_entries(file, packed, budget)
        elif opener := _COMPRESSORS.get(file.data[:2]):
            stream = opener(packed)
            size = _measure(file, stream, budget)
            stream.seek(257)
            is_tar = stream.read(5) == b"ustar"
            stream.seek(0)
            if is_tar:
                yield from _tar_entries(file, stream, size, budget)
            else:
                yield file._replace(data=stream.read(size))
        else:
            yield from _tar_entries(file, packed, len(file.data), budget)
    except _DAMAGED as error:
        message = f"the archive is truncated or damaged ({error}); copy or download it again"
        raise InputError(message, source=file.name) from None


def _measure(file: File, stream: IO[bytes], budget: limits.ImportBudget) -> int:
    """The unpacked size, found without keeping anything, so that an oversized file costs no memory."""
    size = 0
    while block := stream.read(_BLOCK):
        size += len(block)
        budget.check_size(file.name, size, packed=len(file.data))
    return size


def _zip_entries(file: File, packed: IO[bytes], budget: limits.ImportBudget) -> Iterator[File]:
    with zipfile.ZipFile(packed) as archive:
        budget.count_files(file.name, len(archive.infolist()))
        entries = [entry for entry in archive.infolist() if not entry.is_dir() and _is_visible(entry.filename)]
        entries.sort(key=lambda entry: entry.filename)
        parts = _parts(file, [entry.filename for entry in entries])
        sizes = [e.file_size if is_wanted(e.filename, parts.get(_path(e.filename))) else 0 for e in entries]
        budget.check_size(file.name, sum(sizes), packed=len(file.data))
        for entry, size, span in zip(entries, sizes, divide(file.span, sizes), strict=True):
            name = f"{file.name}/{entry.filename}"
            part = parts.get(_path(entry.filename))
            if entry.flag_bits & 1:
                raise InputError("the archive has a password; pack it again without one", source=name)
            try:
                with archive.open(entry) as stream:
                    data = stream.read(size) if is_wanted(name, part) else b"\0"
            except NotImplementedError as error:
                raise InputError(f"{error}; pack it again as .tar.gz", source=name) from None
            yield File(name, data, True, span, part)


def _tar_entries(file: File, stream: IO[bytes], size: int, budget: limits.ImportBudget) -> Iterator[File]:
    start, step = file.span[0], (file.span[1] - file.span[0]) / size
    with tarfile.open(fileobj=stream, mode="r:", encoding="utf-8", errors="replace") as archive:
        entries = []
        for entry in archive:
            budget.count_files(file.name)
            # Links are never followed: an archive cannot reach the files of the machine that reads it.
            if entry.isfile() and _is_visible(entry.name):
                entries.append(entry)
        # tarfile stops without a word at a header that is absent, cut or damaged.
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it has no end")
        parts = _parts(file, [entry.name for entry in entries])
        for entry in entries:
            name = f"{file.name}/{_path(entry.name)}"
            part = parts.get(_path(entry.name))
            budget.check_size(name, entry.size, packed=len(file.data))
            span = (start + entry.offset * step, start + min(entry.offset + entry.size, size) * step)
            content = archive.extractfile(entry) if is_wanted(name, part) else None
            yield File(name, content.read() if content else b"\0", True, span, part)


def _parts(file: File, names: list[str]) -> dict[str, BundleRole]:
    return parts_of([_path(name) for name in names], file.name, basename(file.name))


def _path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def _is_visible(name: str) -> bool:
    return not any(map(is_hidden, _path(name).split("/")))
