"""YAML values built from libyaml's events, as kubectl reads them, with nesting and aliases bounded."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from planner.kube.errors import InputError
from planner.sources import limits
from planner.sources.documents import Path
from planner.sources.yaml_scalars import as_key, resolve

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_STARTS = (yaml.MappingStartEvent, yaml.SequenceStartEvent)
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_TEMPLATE = "this is a template that has not been rendered; run `helm template` and use its output"
_HINTS = (
    (re.compile(r"\{\{"), _TEMPLATE),
    (re.compile(r"^ *\t"), "the line is indented with a tab, and YAML needs spaces"),
    (re.compile("\u00a0"), "the line has no-break spaces, as text copied from a web page does; retype them"),
    (re.compile(r"^(<{7}|={7}|>{7})"), "this is the marker of an unresolved merge conflict"),
)


class Loader:
    """One for each file: its anchors and its allowance for aliases carry over from piece to piece."""

    def __init__(self) -> None:
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its depth
        self.size = self.aliased = self.deepest = 0
        self.next: Callable[[], Any]

    def load(self, text: str) -> list[Any]:
        """The documents in a text. Errors count lines from its start."""
        values: list[Any] = []
        try:
            self.next = _Parser(text).get_event
            while (event := self.next()) is not None:
                if type(event) is yaml.DocumentStartEvent:
                    values.append(self._value(self.next(), 0, values))
        except yaml.YAMLError as error:
            raise _explained(error, text) from None
        return values

    def _value(self, event: Any, depth: int, documents: list[Any] | None = None) -> Any:
        sort = type(event)
        if sort is yaml.AliasEvent:
            return self._alias(event, depth)
        self.size += 1
        if sort is yaml.ScalarEvent:
            value = _scalar(event)
            if event.anchor:
                self.anchors[event.anchor] = (value, 1 + len(event.value) // 64, 0)
            return value
        if depth >= limits.NESTING:
            raise limits.too_deep(_line(event))
        size, deepest, self.deepest = self.size, self.deepest, depth + 1
        if sort is yaml.MappingStartEvent:
            value = self._mapping(depth + 1, documents)
        else:
            value = []
            while type(item := self.next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - size + 1, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return value

    def _mapping(self, depth: int, documents: list[Any] | None) -> dict[str, Any]:
        """`documents` is given at the top level, where a second object may follow without its `---`."""
        result: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self.next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth)
            if isinstance(key, dict | list):
                message = _TEMPLATE if isinstance(key, dict) else "a key must be text, not a list"
                raise InputError(message, line=_line(event))
            value = self._value(self.next(), depth)
            if key == "<<" and type(event) is yaml.ScalarEvent and not event.style:
                parts = value if isinstance(value, list) else [value]
                for part in parts:
                    if not isinstance(part, dict):
                        raise InputError("`<<` merges only maps", line=_line(event))
                    merged = part | merged
                continue
            key = as_key(key)
            if documents is not None and key in result:
                if key != next(iter(result)) or not {"apiVersion", "kind", "metadata"} <= result.keys():
                    message = f"`{key:.60}` is written twice; if these are two objects, put `---` between them"
                    raise InputError(message, line=_line(event))
                documents.append(merged | result)
                result, merged = {}, {}
            result[key] = value
        return merged | result if merged else result

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise InputError(f"the alias *{event.anchor:.60} has no anchor before it", line=_line(event))
        value, size, own_depth = self.anchors[event.anchor]
        self.size += size
        self.aliased += size
        self.deepest = max(self.deepest, depth + own_depth)
        if self.aliased > limits.ALIAS_VALUES:
            raise limits.LimitExceeded("YAML alias expansion", f"{limits.ALIAS_VALUES:,} values", line=_line(event))
        if depth + own_depth > limits.NESTING:
            raise limits.too_deep(_line(event))
        return value


def _scalar(event: Any) -> Any:
    if event.tag not in _TYPED_TAGS and (event.style or event.tag):
        return event.value
    value = resolve(event.value)
    if type(value) is float and not math.isfinite(value):
        raise InputError(f"{event.value} is not a number that Kubernetes accepts", line=_line(event))
    return value


def _line(event: Any) -> int:
    return event.start_mark.line + 1


def _explained(error: yaml.YAMLError, text: str) -> InputError:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        before = text.encode()[: getattr(error, "position", 0)]
        return InputError("this is not valid YAML: it has a control character", line=before.count(b"\n") + 1)
    lines = text.split("\n")
    number = error.problem_mark.line
    for near in (number, number - 1):
        for pattern, hint in _HINTS:
            if 0 <= near < len(lines) and pattern.search(lines[near]):
                return InputError(hint, line=near + 1)
    problem = error.problem or ""
    if "nesting depth" in problem:
        return limits.too_deep(number + 1)
    if "end of stream" in problem or (error.problem_mark.index >= len(text.rstrip()) and error.context_mark):
        began = error.context_mark.line if error.context_mark else number
        message = "what starts here never ends: the file is truncated, or a quote, bracket or colon is missing"
        return InputError(message, line=began + 1)
    if "expected ':'" in problem and error.context_mark:
        number = error.context_mark.line
    elif "mapping values are not allowed" in problem or "expected key" in problem or "expected '-'" in problem:
        problem += "; check the indentation, and quote any value that holds a colon"
    return InputError(f"this is not valid YAML: {problem}", line=number + 1)


def lines_of(text: str) -> dict[Path, int]:
    """The line, from 0, of every path in a text that loads. A path starts with its document's number."""
    events: Iterator[Any] = iter(_Parser(text).get_event, None)
    lines: dict[Path, int] = {}

    def visit(event: Any, path: Path) -> Path:
        lines.setdefault(path, event.start_mark.line)
        index = 0
        while isinstance(event, _STARTS) and not isinstance(child := next(events), _ENDS):
            if isinstance(event, yaml.SequenceStartEvent):
                visit(child, (*path, index))
                index += 1
                continue
            key = as_key(_scalar(child)) if isinstance(child, yaml.ScalarEvent) else ""
            if len(path) == 1 and key != "<<" and (*path, key) in lines:  # the next object, without its `---`
                path = (int(path[0]) + 1,)
                lines[path] = child.start_mark.line
            lines[*path, key] = child.start_mark.line
            visit(next(events), (*path, key))
        return path

    number = 0
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            number = int(visit(next(events), (number,))[0]) + 1
    return lines
