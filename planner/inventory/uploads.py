"""Uploaded files while they wait for a worker: in the database, compressed and encrypted."""

import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

import zstandard

from planner.accounts.crypto import decrypt, encrypt
from planner.inventory.models import Snapshot, UploadChunk

_CHUNK_BYTES = 8 * 1024 * 1024

# A file's name, and its content or a stream of it.
Upload = tuple[str, bytes | IO[bytes] | Any]


def seal(files: Iterable[Upload]) -> list[UploadChunk]:
    """Unsaved chunks, so that this work is done before the write transaction begins."""
    compress = zstandard.ZstdCompressor(level=1).compress
    chunks = []
    for index, (_, content) in enumerate(files):
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        while piece := stream.read(_CHUNK_BYTES):
            chunks.append(UploadChunk(file_index=index, data=encrypt(compress(piece))))
    return chunks


def opened(snapshot: Snapshot) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content."""
    decompress = zstandard.ZstdDecompressor().decompress
    buffers = [io.BytesIO() for _ in snapshot.files]
    for index, data in snapshot.upload_chunks.order_by("pk").values_list("file_index", "data").iterator(chunk_size=4):
        buffers[index].write(decompress(decrypt(data)))
    for name, buffer in zip(snapshot.files, buffers, strict=True):
        yield name, buffer.getvalue()
