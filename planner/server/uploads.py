"""All the files of a request in one temporary file. Django opens one for each, and a folder can hold a thousand."""

import io
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler


class OneFileHandler(FileUploadHandler):
    def __init__(self, request: Any = None) -> None:
        super().__init__(request)
        # It goes when the request and its files do.
        self.spool = SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.spool.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        piece = io.BufferedReader(_Piece(self.spool, self.spool.tell() - file_size, file_size))
        return UploadedFile(piece, self.file_name, self.content_type, file_size, self.charset, self.content_type_extra)


class _Piece(io.RawIOBase):
    def __init__(self, spool: IO[bytes], start: int, size: int) -> None:
        self.spool, self.start, self.size, self.at = spool, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.at = min(max(offset + (0, self.at, self.size)[whence], 0), self.size)
        return self.at

    def readinto(self, buffer: Any) -> int:
        self.spool.seek(self.start + self.at)
        data = self.spool.read(min(len(buffer), self.size - self.at))
        buffer[: len(data)] = data
        self.at += len(data)
        return len(data)
