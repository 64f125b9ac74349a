"""Limits on what is read. Each is well above a cluster of 5,000 nodes and 150,000 pods."""

from planner.kube.errors import InputError

UNPACKED_BYTES = 4 * 2**30  # all the files of one import together
COMPRESSION_RATIO = 500  # real dumps shrink 10 to 100 times; checked past SMALL_UNPACKED_BYTES
SMALL_UNPACKED_BYTES = 64 * 2**20
FILES = 1_000_000  # folder and archive entries: a must-gather has several for each pod
ARCHIVE_DEPTH = 3  # archives inside archives
OBJECTS = 2_000_000
OBJECT_BYTES = 32 * 2**20  # etcd stores no object above 1.5 MiB
PAGE_BYTES = 512 * 2**20  # one answer of a live API server
DRAFT_CHARACTERS = 8 * 2**20  # typed text, which a web process may have to read
NESTING = 100  # maps and lists inside one object
ALIAS_VALUES = 5_000_000  # the values that the YAML aliases of one file stand for


class LimitExceeded(InputError):
    """Never skipped as a stray file would be: the whole import stops."""

    def __init__(self, name: str, limit: str, *, source: str = "", line: int | None = None) -> None:
        super().__init__(f"over the limit on {name} ({limit})", source=source, line=line)


def too_deep(line: int | None = None) -> LimitExceeded:
    return LimitExceeded("nesting", f"{NESTING} levels of maps and lists", line=line)


def too_large(line: int | None = None) -> LimitExceeded:
    return LimitExceeded("the size of one object", f"{OBJECT_BYTES // 2**20} MiB", line=line)


def check_draft_size(text: str, name: str = "draft") -> None:
    if len(text) > DRAFT_CHARACTERS:
        raise LimitExceeded("the size of a draft", f"{DRAFT_CHARACTERS:,} characters", source=name)


class ImportBudget:
    """What one import has used so far."""

    def __init__(self) -> None:
        self.bytes = self.files = 0

    def count_files(self, source: str, count: int = 1) -> None:
        self.files += count
        if self.files > FILES:
            raise LimitExceeded("archive entries and files", f"{FILES:,}", source=source)

    def check_size(self, source: str, size: int, packed: int | None = None) -> None:
        if self.bytes + size > UNPACKED_BYTES:
            raise LimitExceeded("unpacked size", f"{UNPACKED_BYTES / 2**30:g} GiB", source=source)
        if packed is not None and size > max(SMALL_UNPACKED_BYTES, packed * COMPRESSION_RATIO):
            raise LimitExceeded("unpacked size", f"{COMPRESSION_RATIO} times the packed size", source=source)

    def count_bytes(self, source: str, size: int) -> None:
        self.check_size(source, size)
        self.bytes += size
