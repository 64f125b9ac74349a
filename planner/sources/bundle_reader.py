"""The objects in a bundle's files, and what the bundle is known to lack."""

from collections import Counter
from collections.abc import Iterator

from planner.kube.errors import InputError
from planner.kube.kinds import name_of
from planner.sources.bundles import BundleRole
from planner.sources.documents import Document
from planner.sources.formats import documents_of
from planner.sources.limits import LimitExceeded
from planner.sources.listing import File
from planner.sources.snapshots import SnapshotBuilder
from planner.sources.text import Text

# The redactor writes its mark without quotes, which YAML takes for an alias.
_MARK, _SAFE_MARK = b"***HIDDEN***", "___HIDDEN___"


class BundleReader:
    def __init__(self, builder: SnapshotBuilder) -> None:
        self.builder = builder
        self.skipped: Counter[str] = Counter()  # by sort of bundle
        self.files: set[str] = set()
        self.lacking: dict[str, str] = {}  # by kind, why

    def read(self, file: File, part: BundleRole) -> Iterator[Document]:
        self.files.add(file.name)
        self.lacking["DeviceClass"] = f"This {part.bundle} holds no device classes, slices or claims."
        if part.role == "objects":
            yield from _objects(file, part)
        elif part.role == "other" and (documents := _if_any(file, part)):
            yield from documents
        elif part.role == "sample":
            self.lacking["Pod"] = "An Insights archive holds only a few of the cluster's pods."
        elif part.role == "errors" and part.kind and file.data[:].strip() not in (b"", b"null", b"[]", b"{}"):
            said = " ".join(file.data[:1000].decode(errors="replace").split())
            self.lacking[part.kind.key] = f"{file.name} says: {said:.300}"
        else:
            self.skipped[part.bundle] += 1

    def finish(self) -> None:
        builder = self.builder
        for bundle, count in self.skipped.items():
            builder.note("skipped-file", f"Skipped {count:,} files of the {bundle}, with no kind that is read.")
        if "DeviceClass" in self.lacking and any(pod.claims for pod in builder.objects.pods.values()):
            self.lacking |= dict.fromkeys(("ResourceSlice", "ResourceClaim"), self.lacking["DeviceClass"])
        for kind, why in self.lacking.items():
            if builder.sources_of(kind) <= self.files:  # else a dump beside the bundle supplies it
                builder.unreadable(kind, why)


def _objects(file: File, part: BundleRole) -> Iterator[Document]:
    text = Text(file.name, file.data[:].replace(_MARK, _SAFE_MARK.encode()))
    for document in documents_of(text, part.implied()):
        if document.obj["kind"] == "Node" and _SAFE_MARK in str(name_of(document.obj)):
            message = "the bundle's redactor hid this name, so nodes cannot be told apart; use `stowplan snapshot`"
            raise document.place(InputError(message, field="metadata.name"))
        yield document


def _if_any(file: File, part: BundleRole) -> list[Document]:
    try:
        return list(_objects(file, part))
    except LimitExceeded:
        raise
    except InputError:
        return []
