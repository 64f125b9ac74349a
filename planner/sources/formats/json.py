"""JSON: one object, a list of any sort, or several documents in a row. A list is decoded item by item."""

import gc
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from planner.kube.errors import InputError
from planner.kube.pod_json import trimmed_pod
from planner.sources import limits
from planner.sources.documents import TRUNCATED, Document, NotKubernetes, Path, is_list, item_type, objects_in
from planner.sources.listing import release
from planner.sources.text import Text

_START = re.compile(rb'\s*(?:\[\s*)*+(?:\{\s*["}]|\]|(?<=\[)\Z|\{\s*\Z)')
_GAP = re.compile(rb"[\s,]*")
_KEY = re.compile(rb'("(?:[^"\\]|\\.)*+")\s*:\s*')
_KUBERNETES_KEY = re.compile(rb'"(?:apiVersion|kind|items)"')
_POD = re.compile(rb'\{\s*(?:"apiVersion": ?"v1",\s*"kind": ?"Pod"|"kind": ?"Pod",\s*"apiVersion")')
_LENIENT_UP_TO = 4 * 2**20
_NOT_OPENING = bytes(set(range(256)) - set(b"{["))  # deleting these counts the brackets in one pass
_RELEASE_EVERY = 4096


class _Envelope(msgspec.Struct, rename="camel"):
    api_version: Any = None
    kind: Any = None
    items: list[Raw] | None = None


_decode = msgspec.json.Decoder().decode
_envelope = msgspec.json.Decoder(_Envelope | list[Raw]).decode
_documents = msgspec.json.Decoder(Raw).decode_lines


def recognizes(text: Text) -> bool:
    return bool(_START.match(text.data))


def read(text: Text) -> Iterator[Document]:
    try:
        parts = _split(text)
    except RecursionError:
        raise limits.too_deep() from None
    except msgspec.DecodeError as error:
        yield from _read_leniently(text, error)
        return
    locate = _Locator(text).line
    done = 0
    size = len(text.data)
    for path, raws, implied in parts:
        lists_pods = implied == {"apiVersion": "v1", "kind": "Pod"}
        for index, raw in enumerate(raws):
            if not index % _RELEASE_EVERY:
                release(text.data)
            done += len(raw)
            own_path = path if implied is None else (*path, index)
            try:
                if len(raw) > limits.OBJECT_BYTES:
                    raise limits.too_large()
                pod = trimmed_pod(raw) if text.is_dump and (lists_pods or _POD.match(raw)) else None
                value = pod or _value(raw)
            except InputError as error:
                raise error.within(line=locate(own_path)) from None
            document = Document(value, text.name, locate, own_path, done / size, bool(pod))
            if type(value) is dict and "kind" in value and "items" not in value and not implied:
                yield document
            else:
                yield from objects_in(document, implied)


def _split(text: Text) -> list[tuple[Path, list[Raw], dict[str, Any] | None]]:
    """For each document its path, its undecoded objects and, if it is a list, the type that the list implies."""
    try:
        return [_open(0, text.data)]
    except msgspec.DecodeError:
        return [_open(number, raw) for number, raw in enumerate(_documents(text.data))]


def _open(number: int, data: Any) -> tuple[Path, list[Raw], dict[str, Any] | None]:
    try:
        found = _envelope(data)
    except msgspec.ValidationError:
        found = _Envelope()
    if isinstance(found, list):
        return (number,), found, {}
    if found.items is not None and (found.kind is None or is_list(found.kind)):
        return (number, "items"), found.items, item_type(found.kind, found.api_version)
    return (number,), [msgspec.json.decode(data, type=Raw)], None


def _value(raw: Raw) -> Any:
    data = bytes(raw)
    try:
        value = _decode(data)
    except RecursionError:
        raise limits.too_deep() from None
    except msgspec.DecodeError as error:
        raise InputError(f"this is not valid JSON: {error}") from None
    if len(data.translate(None, _NOT_OPENING)) > limits.NESTING and _is_too_deep(value):
        raise limits.too_deep()
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        level = gc.get_referents(*level)  # the items of each map and list, several times faster than a loop
        if not level:
            return False
    return any(type(item) in (dict, list) for item in level)


def _read_leniently(text: Text, error: Exception) -> Iterator[Document]:
    """What is nearly JSON may be YAML, as with `---` between documents or a trailing comma."""
    sort = InputError if _KUBERNETES_KEY.search(text.head) else NotKubernetes
    if "truncated" in str(error):
        raise sort(TRUNCATED, line=text.line_at(len(text.data)))
    found = re.search(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)", str(error))
    reason, offset = (found[1], int(found[2])) if found else (str(error), 0)
    # JSON has no comments, and YAML would take one for part of the next key.
    if b"/" in text.data[max(offset - 1, 0) : offset + 1]:
        reason = "JSON cannot hold comments; remove them"
    elif len(text.data) <= _LENIENT_UP_TO:
        from planner.sources.formats import yaml  # slow to load, and sound JSON never needs it

        try:
            return iter(list(yaml.read(text)))
        except limits.LimitExceeded:
            raise
        except InputError:
            pass  # the JSON error is the one that helps
    raise sort(f"this is not valid JSON: {reason}", line=text.line_at(offset))


class _Locator:
    """Finds a path's line by skipping over undecoded values. Nothing is done until someone asks."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.children: dict[int, dict[str | int, tuple[int, int, int]]] = {}

    def line(self, path: Path) -> int | None:
        at = 0
        start = -1
        end = len(self.text.data)
        for step in path:
            if start not in self.children:
                self.children[start] = self._children(start, end)
            if step not in self.children[start]:
                break
            at, start, end = self.children[start][step]
        return self.text.line_at(at)

    def _children(self, start: int, end: int) -> dict[str | int, tuple[int, int, int]]:
        """Where each child is introduced, and where its value starts and ends. A start of -1 is the whole file."""
        data = self.text.data
        view = memoryview(data)[max(start, 0) : end]
        opener = data[start : start + 1]
        found: dict[str | int, tuple[int, int, int]] = {}
        try:
            if start < 0 or opener == b"[":
                raws = dict(enumerate(_documents(view) if start < 0 else msgspec.json.decode(view, type=list[Raw])))
            else:
                raws = msgspec.json.decode(view, type=dict[Any, Raw])
        except msgspec.DecodeError:
            return found
        position = start + 1
        for key, raw in raws.items():
            at = value_at = _GAP.match(data, position).end()  # type: ignore[union-attr]
            if isinstance(key, str):
                if not (written := _KEY.match(data, at)):
                    break  # a repeated key has put the offsets out of step
                value_at = written.end()
            position = value_at + len(raw)
            found[key] = (at, value_at, position)
        return found
