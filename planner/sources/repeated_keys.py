"""Keys that a map has twice. kubectl keeps the later one without a word, and so does Stowplan's reader."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import yaml

from planner.sources.text import Text

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Repeat(NamedTuple):
    key: str
    line: int
    first_line: int


@dataclass
class _Open:
    """A map or a list that has begun."""

    is_map: bool
    children: int = 0
    lines: dict[str, int] = field(default_factory=dict)


def repeated_keys(text: str) -> Iterator[Repeat]:
    """In a draft that can be read. A document's own keys are left out: there a repeat starts the next object."""
    stack: list[_Open] = []
    try:
        for event in yaml.parse(Text("draft", text.encode(errors="replace")).data[:], _Parser):
            if isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
            if not isinstance(event, yaml.NodeEvent):
                continue
            if stack[1:]:
                parent = stack[-1]
                parent.children += 1
                if parent.is_map and parent.children % 2 and isinstance(event, yaml.ScalarEvent) and event.start_mark:
                    line = event.start_mark.line + 1
                    if event.value in parent.lines and event.value != "<<":
                        yield Repeat(event.value, line, parent.lines[event.value])
                    parent.lines[event.value] = line
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Open(isinstance(event, yaml.MappingStartEvent)))
    except yaml.YAMLError:
        return  # such as JSON objects one after another, which are no YAML
