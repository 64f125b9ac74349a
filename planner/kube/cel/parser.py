"""Parses with cel-expr-python, which owns the grammar and the macros, and reads the tree that it serializes."""

import re
import struct
from collections import defaultdict
from functools import cache
from typing import Any

from cel_expr_python import cel

from planner.kube.cel.errors import CelInvalid, CelUnsupported
from planner.kube.cel.tree import Bind, Call, Constant, ListLiteral, Loop, MapLiteral, Name, Node, Select
from planner.kube.cel.values import UInt

MAX_LENGTH = 100_000
MAX_NESTING = 32  # fixed by the parser; Kubernetes allows 250
_MACROS = "extensions: [{name: bindings}, {name: optional}, {name: two-var-comprehensions}]"

Fields = defaultdict[int, list[Any]]


@cache
def _parser() -> Any:
    config, options = cel.NewEnvConfigFromYaml(_MACROS), cel.Options(enable_pratt_parser=True)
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
    # The field numbers here and below are those of cel.expr.ParsedExpr, wrapped in an Any.
    parsed = _fields(_fields(serialized)[2][0])
    entries = map(_fields, _fields(parsed[3][0])[4])
    positions = {_one(entry, 1, 0): _one(entry, 2, 0) for entry in entries}
    return _Reader(positions).node(parsed[2][0])


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def _fields(data: bytes) -> Fields:
    """A protobuf message's fields by number."""
    fields: Fields = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        number, at = (8, at) if tag & 7 == 1 else _varint(data, at)
        if tag & 7 == 0:
            fields[tag >> 3].append(number)
        else:
            fields[tag >> 3].append(data[at : at + number])
            at += number
    return fields


def _one(fields: Fields, number: int, default: Any = b"") -> Any:
    return fields[number][0] if fields[number] else default


def _text(fields: Fields, number: int) -> str:
    return str(_one(fields, number).decode(errors="replace"))


def _constant(fields: Fields) -> Any:
    [(number, [raw])] = fields.items()
    match number:
        case 2:
            return bool(raw)
        case 3:
            return raw - 2**64 if raw >= 2**63 else raw
        case 4:
            return UInt(raw)
        case 5:
            return struct.unpack("<d", raw)[0]
        case 6:
            return raw.decode(errors="replace")
        case 7:
            return raw
    return None


class _Reader:
    def __init__(self, positions: dict[int, int]) -> None:
        self.positions = positions

    def node(self, data: bytes) -> Node:
        fields = _fields(data)
        kind = max(fields)
        node = self._build(kind, _fields(fields[kind][0]))
        node.position = self.positions.get(_one(fields, 2, 0), 0)
        return node

    def _build(self, kind: int, fields: Fields) -> Node:
        match kind:
            case 3:
                return Constant(_constant(fields))
            case 4:
                return Name(_text(fields, 1))
            case 5:
                return Select(self.node(fields[1][0]), _text(fields, 2), bool(fields[3]))
            case 6:
                return Call(_text(fields, 2), [self.node(arg) for arg in fields[1] + fields[3]], bool(fields[1]))
            case 7:
                packed, at, optional = _one(fields, 2), 0, set()
                while at < len(packed):
                    index, at = _varint(packed, at)
                    optional.add(index)
                items = [self.node(item) for item in fields[1]]
                return ListLiteral(items, [index in optional for index in range(len(items))])
            case 8:
                return self._map(fields)
        over, start, condition, step, result = (self.node(fields[number][0]) for number in (2, 4, 5, 6, 7))
        if _text(fields, 1) == "#unused":
            return Bind(_text(fields, 3), start, result)
        variables = [_text(fields, number) for number in (1, 8) if fields[number]]
        return Loop(variables, over, _text(fields, 3), start, condition, step, result)

    def _map(self, fields: Fields) -> Node:
        if message := _text(fields, 1):
            if message.lstrip(".").startswith(("google.protobuf.", "kubernetes.")):
                raise CelUnsupported(f"message literals such as {message}{{...}} are not supported")
            raise CelInvalid(f"compilation failed: undeclared reference to '{message}' (in container '')")
        entries = [_fields(entry) for entry in fields[2]]
        keys, values = ([self.node(entry[number][0]) for entry in entries] for number in (3, 4))
        return MapLiteral(keys, values, [bool(entry[5]) for entry in entries])
