"""Finds which attributes and capacities a device selector reads."""

from collections.abc import Mapping

from planner.kube.cel.tree import Bind, Call, Constant, Loop, Name, Node, Select

Path = tuple[str, ...]
Aliases = Mapping[str, Path | None]


class _Unknown(Exception):
    """A whole map is used, or a key is computed."""


def find_reads(root: Node) -> frozenset[tuple[str, str, str]] | None:
    found: set[Path] = set()
    try:
        _visit(root, {"device": ()}, found)
    except _Unknown:
        return None
    return frozenset((path[0], path[1], path[2]) for path in found)


def _path(node: Node, aliases: Aliases) -> Path | None:
    """The part of `device` that the node is, or tests for, if it is plainly that."""
    match node:
        case Name():
            return aliases.get(node.name)
        case (
            Select(operand=operand, field=key)
            | Call(function="_[_]" | "_[?_]" | "_?._", args=[operand, Constant(value=str(key))])
        ):
            parent = _path(operand, aliases)
            return None if parent is None else (*parent, key)
        case Call(function="@in", args=[Constant(value=str(key)), operand]):
            parent = _path(operand, aliases)
            return (*parent, key) if parent and len(parent) == 2 else None
    return None


def _visit(node: Node, aliases: Aliases, found: set[Path]) -> None:
    path = _path(node, aliases)
    if path is not None:
        if path and path[0] not in ("attributes", "capacity"):
            return
        if len(path) < 3:
            raise _Unknown
        found.add(path)
    elif isinstance(node, Bind):
        alias = _path(node.value, aliases)
        if alias is None or node.value.type.name == "bool":
            _visit(node.value, aliases, found)
        _visit(node.body, {**aliases, node.name: alias}, found)
    elif isinstance(node, Loop):
        _visit(node.over, aliases, found)
        for child in (node.condition, node.step):
            _visit(child, {**aliases, **dict.fromkeys(node.variables)}, found)
    else:
        for child in node.children:
            _visit(child, aliases, found)
