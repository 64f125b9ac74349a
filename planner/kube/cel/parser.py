"""Parses with cel-expr-python, which owns the grammar and the macros, and reads the tree that it serializes."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from cel.expr.syntax_pb2 import ParsedExpr
from cel_expr_python import cel
from google.protobuf import any_pb2
from google.protobuf.message import DecodeError

from planner.kube.cel.errors import CelInvalid, CelUnsupported
from planner.kube.cel.tree import Bind, Call, Constant, ListLiteral, Loop, MapLiteral, Name, Node, Select
from planner.kube.cel.values import UInt

MAX_LENGTH = 100_000
MAX_NESTING = 32  # fixed by the parser; Kubernetes allows 250
_MACROS = "extensions: [{name: bindings}, {name: optional}, {name: two-var-comprehensions}]"


@cache
def _parser() -> Any:
    config = cel.NewEnvConfigFromYaml(_MACROS)
    options = cel.Options(enable_pratt_parser=True)
    return cel.NewEnv(config=config, options=options)


def parse(source: str) -> Node:
    if len(source) > MAX_LENGTH:
        raise CelInvalid(f"compilation failed: the expression is longer than {MAX_LENGTH:,} characters")
    try:
        serialized = _parser().compile(source.encode(), disable_check=True).serialize()
    except UnicodeError:
        raise CelInvalid("compilation failed: the expression is not valid Unicode") from None
    except RuntimeError as error:
        if re.match(r"CANCELLED: Expression recursion limit", str(error)):
            raise CelUnsupported(f"the expression is nested more than {MAX_NESTING} deep") from None
        raise CelInvalid("compilation failed: " + re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", str(error))) from None
    try:
        parsed = ParsedExpr.FromString(any_pb2.Any.FromString(serialized).value)
    except DecodeError:  # protobuf has a depth limit of its own
        raise CelUnsupported("the expression is nested too deeply") from None
    return _Reader(parsed.source_info.positions).node(parsed.expr)


def _constant(constant: Any) -> Any:
    kind = constant.WhichOneof("constant_kind")
    if kind == "null_value":
        return None
    return UInt(constant.uint64_value) if kind == "uint64_value" else getattr(constant, kind)


class _Reader:
    def __init__(self, positions: Mapping[int, int]) -> None:
        self.positions = positions

    def node(self, expr: Any) -> Node:
        kind = expr.WhichOneof("expr_kind")
        node = self._build(kind, getattr(expr, kind))
        node.position = self.positions.get(expr.id, 0)
        return node

    def _build(self, kind: str, part: Any) -> Node:
        match kind:
            case "const_expr":
                return Constant(_constant(part))
            case "ident_expr":
                return Name(part.name)
            case "select_expr":
                return Select(self.node(part.operand), part.field, part.test_only)
            case "call_expr":
                receiver = [part.target] if part.HasField("target") else []
                return Call(part.function, [self.node(arg) for arg in (*receiver, *part.args)], bool(receiver))
            case "list_expr":
                items = [self.node(item) for item in part.elements]
                optional = set(part.optional_indices)
                return ListLiteral(items, [index in optional for index in range(len(items))])
            case "struct_expr":
                return self._map(part)
        parts = (part.iter_range, part.accu_init, part.loop_condition, part.loop_step, part.result)
        over, start, condition, step, result = map(self.node, parts)
        if part.iter_var == "#unused":
            return Bind(part.accu_var, start, result)
        variables = [name for name in (part.iter_var, part.iter_var2) if name]
        return Loop(variables, over, part.accu_var, start, condition, step, result)

    def _map(self, literal: Any) -> Node:
        if message := literal.message_name:
            if message.lstrip(".").startswith(("google.protobuf.", "kubernetes.")):
                raise CelUnsupported(f"message literals such as {message}{{...}} are not supported")
            raise CelInvalid(f"compilation failed: undeclared reference to '{message}' (in container '')")
        keys = [self.node(entry.map_key) for entry in literal.entries]
        values = [self.node(entry.value) for entry in literal.entries]
        return MapLiteral(keys, values, [entry.optional_entry for entry in literal.entries])
