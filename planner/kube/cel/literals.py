"""Kubernetes' checks on the constant parts of an expression, which run after the type check."""

from collections.abc import Iterator

from planner.kube.cel import budget, evaluator
from planner.kube.cel.errors import CelBadConstant, CelInvalid, CelRuntimeError
from planner.kube.cel.library import formatting, regex
from planner.kube.cel.tree import Call, Constant, ListLiteral, MapLiteral, Node, located

_CONVERSIONS = ("int", "uint", "double", "bool", "string", "bytes", "duration", "timestamp")


def check_literals(source: str, root: Node) -> None:
    budget.reset()
    if first := next(_problems(root, mixed_allowed=False), None):
        raise CelInvalid("compilation failed: " + located(source, *first))
    for node in root.walk():
        if isinstance(node, Call) and (failure := _constant_failure(node)):
            raise CelBadConstant(f"program instantiation failed: {failure}")


def _problems(node: Node, mixed_allowed: bool) -> Iterator[tuple[Node, str]]:
    match node:
        case ListLiteral() if not mixed_allowed:
            yield from _mixed(node.items, node.optional)
        case MapLiteral() if not mixed_allowed:
            yield from _mixed(node.keys, [False] * len(node.keys))
            yield from _mixed(node.values, node.optional)
        case Call(function="duration" | "timestamp" | "matches") if failure := _constant_failure(node):
            yield node.args[-1], f"invalid {node.function} argument: {failure}"
        case Call(function="format", args=[Constant(value=str(template)), ListLiteral(items=items)]):
            if problem := formatting.static_problem(template, [item.type.name for item in items]):
                yield node, problem
    mixed_allowed = mixed_allowed or (isinstance(node, Call) and node.function == "format")
    for child in node.children:
        yield from _problems(child, mixed_allowed)


def _mixed(nodes: list[Node], optional: list[bool]) -> Iterator[tuple[Node, str]]:
    types = [
        node.type.params[0] if is_optional and node.type.params else node.type
        for node, is_optional in zip(nodes, optional, strict=True)
    ]
    for node, own in zip(nodes, types, strict=True):
        if own != types[0]:
            yield node, f"expected type '{types[0]}' but found '{own}'"


def _constant_failure(call: Call) -> str:
    try:
        if call.function in _CONVERSIONS and isinstance(call.args[0], Constant):
            evaluator.build(call, {})({})
        elif call.function in ("matches", "find", "findAll") and isinstance(call.args[1], Constant):
            regex.compiled(call.args[1].value)
    except CelRuntimeError as error:
        return str(error)
    return ""
