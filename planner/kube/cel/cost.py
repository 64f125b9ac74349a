"""The worst-case cost of an expression, by the rules that the API server uses to refuse one as too expensive."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from planner.kube.cel.library import Function
from planner.kube.cel.tree import Bind, Call, Constant, ListLiteral, Loop, MapLiteral, Name, Node, Select

Path = tuple[str, ...]
SizeOf = Callable[[Path], int | None]

UNBOUNDED = 2**64 - 1
_SCALARS = ("bool", "int", "uint", "double", "google.protobuf.Duration", "google.protobuf.Timestamp")
_CHEAP_TO_COMPARE = ("kubernetes.Quantity", "kubernetes.Semver", "kubernetes.NamedFormat", "net.IP", "net.CIDR")
_TEXT = ("string", "bytes")


class Estimate(NamedTuple):
    """Upper bounds. A size counts a string's characters, or a list's or map's entries."""

    cost: int = 0
    size: int = UNBOUNDED
    path: Path = ()  # where in the variables the value comes from
    key_size: int = UNBOUNDED
    item_size: int = UNBOUNDED


def estimate_cost(root: Node, size_of: SizeOf) -> int:
    return min(_Estimator(size_of).visit(root, {}).cost, UNBOUNDED)


def _scan(size: int, passes: int = 1) -> int:
    return math.ceil(min(size, UNBOUNDED) * (0.1 * passes))


def _regex(text: int, pattern: int) -> int:
    return _scan(text + 1) * math.ceil(pattern / 4)


class _Estimator:
    def __init__(self, size_of: SizeOf) -> None:
        self.size_of = size_of

    def visit(self, node: Node, scope: Mapping[str, Estimate]) -> Estimate:
        found = self.unsized(node, scope)
        if found.size < UNBOUNDED:
            return found
        inner = node.type.params[0] if node.type.name == "optional_type" else node.type
        return found._replace(size=self.size_at(found.path, 1 if inner.name in _SCALARS else UNBOUNDED))

    def size_at(self, path: Path, default: int = UNBOUNDED) -> int:
        size = self.size_of(path) if path else None
        return default if size is None else size

    def unsized(self, node: Node, scope: Mapping[str, Estimate]) -> Estimate:
        match node:
            case Constant() if node.type.name == "type":
                return Estimate(1)
            case Constant():
                return Estimate(0, len(node.value) if node.type.name in _TEXT else 1)
            case Name():
                return scope[node.name]._replace(cost=1) if node.name in scope else Estimate(1, path=(node.name,))
            case Select():
                operand = self.visit(node.operand, scope)
                if node.is_test:
                    return Estimate(operand.cost)
                is_typed = node.operand.type.name == "map" or "." in node.operand.type.name
                return Estimate(operand.cost + is_typed, path=(*operand.path, node.field))
            case ListLiteral():
                items = [self.visit(item, scope) for item in node.items]
                return Estimate(10 + sum(item.cost for item in items), len(items), (), 1, _largest(items))
            case MapLiteral():
                keys, items = ([self.visit(part, scope) for part in parts] for parts in (node.keys, node.values))
                return Estimate(
                    30 + sum(part.cost for part in keys + items), len(keys), (), _largest(keys), _largest(items)
                )
            case Bind():
                value = self.visit(node.value, scope)
                body = self.visit(node.body, {**scope, node.name: value})
                return body._replace(cost=10 + value.cost + body.cost, path=())
            case Call():
                return self.call(node, [self.visit(arg, scope) for arg in node.args])
        assert isinstance(node, Loop)
        return self.loop(node, scope)

    def loop(self, node: Loop, scope: Mapping[str, Estimate]) -> Estimate:
        over, start = self.visit(node.over, scope), self.visit(node.start, scope)
        is_list = node.over.type.name == "list"
        key = Estimate(0, over.key_size, (*over.path, "@indices" if is_list else "@keys"))
        item = Estimate(0, over.item_size, (*over.path, "@items" if is_list else "@values"))
        bound = (item,) if is_list and len(node.variables) == 1 else (key, item)
        outer = {**scope, node.accumulator: start}
        inner = outer | dict(zip(node.variables, bound, strict=False))
        step = self.visit(node.step, inner)
        turns = over.size * (self.visit(node.condition, inner).cost + step.cost)
        cost = over.cost + start.cost + turns + self.visit(node.result, outer).cost
        return step._replace(cost=cost, size=1 if isinstance(node.start, Constant) else over.size, path=())

    def call(self, node: Call, args: list[Estimate]) -> Estimate:
        spent = sum(arg.cost for arg in args)
        match node.function:
            case "_&&_" | "_||_":
                return Estimate(spent)
            case "dyn":
                return args[0]._replace(cost=spent + 1, path=())
            case "_?_:_":
                return _either(args[1:])._replace(cost=args[0].cost + max(args[1].cost, args[2].cost))
            case "_[_]" if node.args[0].type.name != "optional_type":
                step = "@items" if node.args[0].type.name == "list" else "@values"
                return Estimate(spent + 1, args[0].item_size, (*args[0].path, step))
        options = [self.overload(node, function, args) for function in node.overloads] or [Estimate(1)]
        # Where several overloads could apply, those that say nothing of the result's size are not asked.
        sized = [option for option in options if option.size != UNBOUNDED] or options
        return _either(sized)._replace(cost=spent + max(option.cost for option in options))

    def overload(self, node: Call, function: Function, args: list[Estimate]) -> Estimate:
        """The call's own cost, without that of its arguments."""
        if not args:
            return Estimate(1)
        first, last, kind = args[0].size, args[-1].size, function.params[0].name
        match function.name:
            case "_==_" | "_!=_":
                left, right = (arg.type.name for arg in node.args)
                if function.name == "_==_" and left == right and left in _CHEAP_TO_COMPARE:
                    return Estimate(1)
                return Estimate(_scan(min(first, last)))
            case "_<_" | "_<=_" | "_>_" | "_>=_" if kind in _TEXT:
                return Estimate(_scan(min(first, last)))
            case "_+_" if kind in (*_TEXT, "list"):
                return _either(args)._replace(cost=1 if kind == "list" else _scan(first + last), size=first + last)
            case "@in" if function.params[1].name == "list":
                return Estimate(last)
            case "isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf":
                if not (elements := node.args[0].type.params):
                    return Estimate(_scan(first))
                each = _scan(self.size_at((*args[0].path, "@items"))) if elements[0].name in _TEXT else 0
                return Estimate(first * (1 + each))
            case "includes":
                return Estimate(48)
            case "sets.contains" | "sets.intersects" | "sets.equivalent":
                return Estimate(1 + first * last * (2 if function.name == "sets.equivalent" else 1))
            case "join":
                size = first * self.size_at((*args[0].path, "@items")) + (first - 1) * last * (len(args) - 1)
                return Estimate(_scan(max(size, 0)), max(size, 0))
            case "slice" | "reverse" | "sort" | "distinct":
                return args[0]._replace(
                    cost=11 + (first if function.name in ("slice", "reverse") else first**2), path=()
                )
            case "lists.range" if isinstance(node.args[0], Constant):
                return Estimate(11 + max(node.args[0].value, 0), max(node.args[0].value, 0))
            case "validate":
                return Estimate(_scan(last) * 32)
            case "containsIP" | "containsCIDR":
                return Estimate(4 + (_scan(last) if function.params[1].name == "string" else 0))
        return _text_call(node, function, args) if kind in _TEXT else Estimate(1)


def _text_call(node: Call, function: Function, args: list[Estimate]) -> Estimate:
    first = args[0].size
    match function.name:
        case "startsWith" | "endsWith":
            return Estimate(_scan(args[1].size))
        case "contains":
            return Estimate(_scan(first) * _scan(args[1].size))
        case "matches" | "find" | "findAll" if function.is_method:
            return Estimate(_regex(first, args[1].size), 1 if function.name == "matches" else first)
        case "lowerAscii" | "upperAscii" | "substring" | "trim" | "url":
            return Estimate(_scan(first), first)
        case "string" if function.params[0].name == "bytes":
            return Estimate(_scan(first), first)
        case "bytes" if function.params[0].name == "string":
            return Estimate(_scan(first), first * 4)
        case "strings.quote":
            return Estimate(_scan(first), first * 2 + 2)
        case "split":
            limit = node.args[-1].value if len(args) == 3 and isinstance(node.args[-1], Constant) else first
            return Estimate(_scan(first, 2), limit if limit >= 0 else UNBOUNDED)
        case "replace":
            shortest = args[1].size if isinstance(node.args[1], Constant) else 0
            new = args[2].size
            if not shortest:
                return Estimate(_scan(first, 2), first + (first + 1) * new)
            return Estimate(_scan(first, 2), first if new <= shortest else -(-first // shortest) * new)
        case "format" | "quantity" | "isQuantity" | "semver" | "isSemver" | "ip" | "isIP" | "cidr" | "isCIDR":
            return Estimate(_scan(first))
        case "ip.isCanonical":
            return Estimate(_scan(first, 2))
    return Estimate(1)


def _largest(parts: list[Estimate]) -> int:
    return max((part.size for part in parts), default=0)


def _either(options: list[Estimate]) -> Estimate:
    return Estimate(
        max(option.cost for option in options),
        _largest(options),
        (),
        max(option.key_size for option in options),
        max(option.item_size for option in options),
    )
