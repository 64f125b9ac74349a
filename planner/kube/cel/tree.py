"""An expression's syntax tree, with macros already expanded. The checker fills in types and overloads."""

from collections.abc import Iterator
from typing import Any

import msgspec

from planner.kube.cel.library import Function
from planner.kube.cel.types import DYN, Type


class Node(msgspec.Struct, eq=False, kw_only=True):
    position: int = 0
    type: Type = DYN

    @property
    def children(self) -> list["Node"]:
        return []

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Constant(Node, eq=False):
    value: Any


class Name(Node, eq=False):
    name: str


class Select(Node, eq=False):
    operand: Node
    field: str
    is_test: bool  # has(operand.field)

    @property
    def children(self) -> list[Node]:
        return [self.operand]


class Call(Node, eq=False):
    function: str
    args: list[Node]  # a method's receiver comes first
    is_method: bool
    overloads: list[Function] = []

    @property
    def children(self) -> list[Node]:
        return self.args


class ListLiteral(Node, eq=False):
    items: list[Node]
    optional: list[bool]

    @property
    def children(self) -> list[Node]:
        return self.items


class MapLiteral(Node, eq=False):
    keys: list[Node]
    values: list[Node]
    optional: list[bool]

    @property
    def children(self) -> list[Node]:
        return self.keys + self.values


class Bind(Node, eq=False):
    name: str
    value: Node
    body: Node

    @property
    def children(self) -> list[Node]:
        return [self.value, self.body]


class Loop(Node, eq=False):
    """A fold, which is what all, exists, map, filter and their kin expand to."""

    variables: list[str]
    over: Node
    accumulator: str
    start: Node
    condition: Node
    step: Node
    result: Node

    @property
    def children(self) -> list[Node]:
        return [self.over, self.start, self.condition, self.step, self.result]


def located(source: str, node: Node, problem: str) -> str:
    """A compile error in CEL's usual form, with a caret under the place."""
    before = source[: node.position].split("\n")
    line, column = len(before), len(before[-1])
    return f"ERROR: <input>:{line}:{column + 1}: {problem}\n | {source.split(chr(10))[line - 1]}\n | {'.' * column}^"
