"""YAML that is cut in the middle of a line is often still YAML. Its last object may show the cut."""

from typing import Any

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig
from planner.sources.documents import TRUNCATED, Document
from planner.sources.formats import json
from planner.sources.text import Text

# Near the end of an object as a server writes it, and never absent there.
_CLOSING = {
    "Node": ("status", "nodeInfo", "kubeletVersion"),
    "Pod": ("status", "phase"),
    "ResourceSlice": ("spec", "pool", "resourceSliceCount"),
    "ResourceClaim": ("status",),
}
_NEEDED = {"Node": ("status",), "Pod": ("spec", "containers")}


class Ending:
    """Is shown a file's documents in turn."""

    def __init__(self, text: Text) -> None:
        self.is_open = text.data[-1:] != b"\n" and not json.recognizes(text)
        self.text = text
        self.last: Document | None = None
        self.earlier: dict[str, Obj] = {}  # the latest of each kind, before the last

    def see(self, document: Document) -> None:
        if self.last:
            self.earlier[self.last.obj["kind"]] = self.last.obj
        self.last = document

    def doubt(self) -> str:
        """Raises InputError where the cut is plain. Pasted text often lacks its last newline, so that alone is none."""
        if self.last is None or len(self.last.path) > 1:  # a List is whole if its end was there
            return ""
        obj = self.last.obj
        sibling = self.earlier.get(obj["kind"])
        closing = _CLOSING.get(obj["kind"], ("metadata", "name"))
        lacks_its_end = dig(obj, *closing) is None and dig(sibling, *closing) is not None
        is_dumped = any(dig(each, "metadata", "resourceVersion") for each in (obj, *self.earlier.values()))
        if (lacks_its_end and is_dumped) or (self.earlier and obj.keys() <= {"apiVersion", "kind"}):
            raise InputError(TRUNCATED, source=self.text.name, line=self.text.line_at(len(self.text.data)))
        is_bare = dig(obj, *_NEEDED.get(obj["kind"], ("kind",))) is None
        if lacks_its_end or is_bare or (is_dumped and dig(obj, *closing) is None) or _stops_short(obj, sibling):
            return f"{self.text.name} may be truncated: it has no last newline, and this last object looks cut off."
        return ""


def _stops_short(value: Any, sibling: Any) -> bool:
    """Whether its last value is missing or is the start of its sibling's, or the sibling goes on after it."""
    goes_on = False
    while isinstance(value, dict | list) and value:
        key = next(reversed(value)) if isinstance(value, dict) else len(value) - 1
        if isinstance(value, dict) and isinstance(sibling, dict):
            goes_on = key in sibling and next(reversed(sibling)) not in value
            sibling = sibling.get(key)
        else:
            sibling = sibling[-1] if isinstance(sibling, list) and sibling else None
        value = value[key]
    is_start = isinstance(sibling, str) and sibling != str(value) and sibling.startswith(str(value))
    return value is None or is_start or goes_on
