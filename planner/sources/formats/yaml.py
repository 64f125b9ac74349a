"""YAML: any number of documents. A list as kubectl prints it is read item by item."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from planner.kube.errors import InputError
from planner.sources import limits
from planner.sources.documents import TRUNCATED, Document, NotKubernetes, Path, is_list, item_type, items_of, objects_in
from planner.sources.listing import release
from planner.sources.text import Text
from planner.sources.yaml_loader import Loader, lines_of
from planner.sources.yaml_quick import load_quickly

_MARKER = re.compile(rb"\n(?:---|\.\.\.)(?=\s|\Z)")
# `kubectl get -o yaml >> file` leaves no `---` between lists.
_NEXT_LIST = re.compile(rb"\napiVersion: \S+\nitems:")
_ITEMS = re.compile(rb"\nitems: *\n(?=( {0,8}- ))")
_AFTER_ITEMS = re.compile(rb"\n[^-\s#]")
_KUBECTL_LIST = re.compile(rb"(?:---)?\s*apiVersion: v1\nitems:\n- apiVersion")
_LIST_KIND = re.compile(rb"\nkind: +[\"']?\w*List")
_KUBERNETES_KEY = re.compile(rb"^[- {]*+[\"']?(?:apiVersion|kind)[\"']?:", re.M)
_DIRECTIVE = re.compile(rb"^%(?:YAML|TAG) .*", re.M)
_QUICK_FROM = 256 * 2**10


def recognizes(text: Text) -> bool:
    return True


def read(text: Text) -> Iterator[Document]:
    reader = _Reader(text)
    try:
        for start, end in _spans(text):
            yield from reader.documents(start, end)
    except InputError as error:
        if type(error) is not InputError or _KUBERNETES_KEY.search(text.head):
            raise
        raise NotKubernetes(f"there are no Kubernetes objects here, and {error.message}", line=error.line) from None


def _spans(text: Text) -> Iterator[tuple[int, int]]:
    cuts = [found.start() + 1 for found in _MARKER.finditer(text.data)]
    for start, end in pairwise([0, *cuts, len(text.data)]):
        if text.data[start : start + 3] == b"...":
            start += 3
        for found in _NEXT_LIST.finditer(text.data, start, end):
            if text.data.find(b"\nitems:", start, found.start()) >= 0:
                yield start, found.start() + 1
                start = found.start() + 1
        yield start, end


class _Piece:
    """A part of the file that is YAML by itself. Its lines are worked out only if someone asks."""

    def __init__(self, text: Text, start: int, end: int) -> None:
        self.text, self.start, self.end = text, start, end
        self.lines: dict[Path, int] | None = None

    def data(self) -> bytes:
        data = self.text.data[self.start : self.end]
        return _DIRECTIVE.sub(b"", data) if b"%" in data else data

    def line(self, path: Path) -> int | None:
        if self.lines is None:
            self.lines = lines_of(self.data().decode())
        while path and path not in self.lines:
            path = path[:-1]
        return self.text.line_at(self.start) + self.lines.get(path, 0)


class _Reader:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.loader = Loader()
        self.quick = len(text.data) >= _QUICK_FROM

    def documents(self, start: int, end: int) -> Iterator[Document]:
        data = self.text.data
        items = _ITEMS.search(data, start, end)
        if not items:
            yield from self._objects(start, end)
            return
        after = _AFTER_ITEMS.search(data, items.end(), end)
        stop = after.start() + 1 if after else end
        # kubectl sorts keys, so its `kind: List` comes last and is the first thing that a cut loses.
        if _KUBECTL_LIST.match(data, start) and not _LIST_KIND.search(data, stop - 1, end):
            raise InputError(TRUNCATED, line=self.text.line_at(end))
        around = self._envelope(data[start : items.start() + 1] + data[stop:end]) if self.quick else None
        if around is None:
            yield from self._objects(start, end)
            return
        implied = item_type(around["kind"], around.get("apiVersion"))
        at = items.end()
        count = 0
        while at < stop:
            following = data.find(b"\n" + items[1], at, stop) + 1 or stop
            yield from self._objects(at, following, implied)
            at, count = following, count + 1
            if not count % 4096:
                release(data)

    def _envelope(self, data: bytes) -> dict[str, Any] | None:
        """What stands around the items, if that is a list's type and nothing else."""
        try:
            values = self.loader.load(data.decode())
        except InputError:
            return None
        whole = values[0] if len(values) == 1 else None
        return whole if isinstance(whole, dict) and is_list(whole.get("kind")) and "items" not in whole else None

    def _objects(self, start: int, end: int, implied: dict[str, Any] | None = None) -> Iterator[Document]:
        """`implied` is given for one item of a list, with the dash that introduces it."""
        piece = _Piece(self.text, start, end)
        if end - start > limits.OBJECT_BYTES and implied is not None:
            raise limits.too_large(self.text.line_at(start))
        data = piece.data()
        try:
            values = (self.quick and load_quickly(data)) or self.loader.load(data.decode())
        except InputError as error:
            error.line = self.text.line_at(start) + (error.line or 1) - 1
            raise
        for number, value in enumerate(values):
            document = Document(value, self.text.name, piece.line, (number,), end / len(self.text.data))
            yield from objects_in(document) if implied is None else items_of(document, value, (), implied)
