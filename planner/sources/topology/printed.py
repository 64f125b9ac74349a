"""Pod-resources replies as Go programs print them: protobuf's text format, or the older &Type{Field:value,}."""

import re
from typing import Any

from planner.kube.errors import InputError
from planner.kube.kinds import Obj

_GO_START = re.compile(r"&(?:v1\.)?(ListPodResourcesResponse|AllocatableResourcesResponse)\{")
_TEXT_START = re.compile(r"\s*(?:(pod_resources|devices|memory)\s*:?\s*[{<]|(cpu_ids)\s*:)")
_OPENING = re.compile(r"\s*(?:(\[\]\*?)|&)?[\w.]{1,80}\{")
_FIELD = re.compile(r"\s*(\w{1,80}):")
_CLOSING = re.compile(r"\s*\}")
_COMMA = re.compile(r"\s*,?")
_PLAIN = re.compile(r"\[([^\]]*)\]|([^,{}]*)")
_DEEPEST = 16


def read_printed(text: str) -> Obj | None:
    """The NodeTopology parts in the text, or None if it is in neither form."""
    parts, position = {}, 0
    while start := _GO_START.search(text, position):
        reader = _GoReader(text, start.start())
        parts["podResources" if start[1].startswith("List") else "allocatable"] = reader.value(0)
        position = reader.at
    if not parts and (start := _TEXT_START.match(text)):
        part = "podResources" if start[1] == "pod_resources" else "allocatable"
        return {part: _text_format(text, part)}
    return parts or None


def _text_format(text: str, part: str) -> Obj:
    from google.protobuf import text_format

    from planner.sources.topology import wire

    message = wire.message_class(wire.LIST if part == "podResources" else wire.ALLOCATABLE)()
    try:
        return wire.as_json(text_format.Parse(text, message, allow_unknown_field=True))
    except (text_format.ParseError, RecursionError) as error:
        line = error.GetLine() if isinstance(error, text_format.ParseError) else None
        # The parser quotes the whole line, which may be the whole reply.
        raise InputError(f"not a whole pod-resources reply: {str(error).rpartition(': ')[2]:.100}", line=line) from None


class _GoReader:
    def __init__(self, text: str, at: int) -> None:
        self.text, self.at = text, at

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def _broken(self) -> InputError:
        rest = self.text[self.at :]
        problem = f"at {rest[:30]!r}" if "}" in rest else "it ends too early"
        return InputError(f"not a whole pod-resources reply: {problem}", line=self.text.count("\n", 0, self.at) + 1)

    def value(self, depth: int) -> Any:
        if depth > _DEEPEST:
            raise self._broken()
        opening = self._take(_OPENING)
        if opening is None:
            plain = self._take(_PLAIN)
            if plain is None or plain[0].strip() in ("nil", "<nil>"):
                return None
            return plain[2].strip() if plain[1] is None else plain[1].split()
        items, fields = [], {}
        while not self._take(_CLOSING):
            before = self.at
            if opening[1]:
                items.append(self.value(depth + 1))
            elif name := self._take(_FIELD):
                fields[name[1]] = self.value(depth + 1)
            self._take(_COMMA)
            if self.at == before:
                raise self._broken()
        return items if opening[1] else fields
