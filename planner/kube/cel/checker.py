"""The type checker: resolves names and overloads, and refuses what Kubernetes' checker refuses."""

import difflib
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from planner.kube.cel.errors import CelInvalid, CelUnsupported
from planner.kube.cel.library import Function
from planner.kube.cel.tree import Bind, Call, Constant, ListLiteral, Loop, MapLiteral, Name, Node, Select, located
from planner.kube.cel.types import BOOL, DYN, INT, Type, Unifier, more_general
from planner.kube.cel.values import TYPE_NAMES, TypeValue, type_name

Scope = Mapping[str, Type]


class Declarations(NamedTuple):
    variables: Mapping[str, Type]
    objects: Mapping[str, Mapping[str, Type]]  # the fields of each object type
    functions: Mapping[str, Sequence[Function]]
    libraries: frozenset[str]


def _dotted(node: Node) -> str:
    """ "a.b.c" for a chain of plain selections, else nothing."""
    if isinstance(node, Select) and not node.is_test and (prefix := _dotted(node.operand)):
        return f"{prefix}.{node.field}"
    return node.name if isinstance(node, Name) else ""


def _optional(inner: Type) -> Type:
    return Type("optional_type", (inner,))


class Checker:
    def __init__(self, source: str, declared: Declarations) -> None:
        self.source, self.declared = source, declared
        self.unifier = Unifier()
        self.serial = itertools.count()

    def run(self, root: Node) -> Node:
        root = self.check(root, {})
        for node in root.walk():
            node.type = self.unifier.resolve(node.type, DYN)
        return root

    def fail(self, node: Node, problem: str) -> NoReturn:
        raise CelInvalid("compilation failed: " + located(self.source, node, problem))

    def undeclared(self, node: Node, name: str, known: Sequence[str] = ()) -> NoReturn:
        close = difflib.get_close_matches(name, [other for other in known if other != name], 1)
        advice = f"; did you mean '{close[0]}'?" if close else ""
        self.fail(node, f"undeclared reference to '{name}' (in container ''){advice}")

    def check(self, node: Node, scope: Scope) -> Node:
        """The node with its type, or the variable or type that it turns out to name."""
        name = _dotted(node)
        if name and name.partition(".")[0] not in scope:
            name = name.lstrip(".")
            if name in self.declared.variables:
                return Name(name, position=node.position, type=self.declared.variables[name])
            if name in TYPE_NAMES.values():
                return Constant(TypeValue(name), position=node.position, type=Type("type", (Type(name),)))
        node.type = self.unifier.resolve(self.type_of(node, scope))
        return node

    def type_of(self, node: Node, scope: Scope) -> Type:
        match node:
            case Constant():
                return Type(type_name(node.value))
            case Name():
                if node.name not in scope:
                    self.undeclared(node, node.name, [*scope, *self.declared.variables])
                return scope[node.name]
            case Select():
                node.operand = self.check(node.operand, scope)
                selected = self.field(node, node.operand.type, node.field)
                return BOOL if node.is_test else selected
            case Call():
                return self.call(node, scope)
            case ListLiteral():
                node.items = [self.check(item, scope) for item in node.items]
                return Type("list", (self.common(node.items, node.optional),))
            case MapLiteral():
                node.keys = [self.check(key, scope) for key in node.keys]
                node.values = [self.check(value, scope) for value in node.values]
                keys = self.common(node.keys, [False] * len(node.keys))
                return Type("map", (keys, self.common(node.values, node.optional)))
            case Bind():
                if "bindings" not in self.declared.libraries and self.source[: node.position].rstrip().endswith("bind"):
                    self.undeclared(node, "cel")
                node.value = self.check(node.value, scope)
                node.body = self.check(node.body, {**scope, node.name: node.value.type})
                return node.body.type
        assert isinstance(node, Loop)
        return self.loop(node, scope)

    def field(self, node: Node, owner: Type, name: str) -> Type:
        if not name.isidentifier():
            self.fail(node, f"unsupported syntax: '`'; write [\"{name}\"]")
        if owner.name == "optional_type":
            return _optional(self.field(node, owner.params[0], name))
        if owner.name == "map":
            return owner.params[1]
        if fields := self.declared.objects.get(owner.name):
            if name not in fields:
                self.fail(node, f"undefined field '{name}'; the fields are {', '.join(fields)}")
            return fields[name]
        if not owner.is_open:
            self.fail(node, f"type '{owner}' does not support field selection")
        return DYN

    def common(self, nodes: list[Node], optional: list[bool]) -> Type:
        """The element type of a literal."""
        joined = None
        for node, is_optional in zip(nodes, optional, strict=True):
            own = node.type
            if is_optional and not own.is_open:
                if own.name != "optional_type":
                    self.fail(node, f"expected type 'optional_type({own})' but found '{own}'")
                own = own.params[0]
            if joined is not None:
                own = more_general(joined, own) if self.unifier.unify((own,), (joined,)) else DYN
            joined = own
        return joined or Type(f"E{next(self.serial)}")

    def call(self, node: Call, scope: Scope) -> Type:
        functions = self.declared.functions
        node.function = node.function.lstrip(".")
        if node.is_method and (qualified := f"{_dotted(node.args[0])}.{node.function}") in functions:
            node.function, node.args, node.is_method = qualified, node.args[1:], False
        if node.function == "sortBy" and "list-extensions" in self.declared.libraries:
            raise CelUnsupported("sortBy() is not supported")
        if node.function not in functions:
            self.undeclared(node, node.function, list(functions))
        node.args = [self.check(arg, scope) for arg in node.args]
        given = tuple(arg.type for arg in node.args)
        if node.function == "_?._":
            assert isinstance(node.args[1], Constant)
            selected = self.field(node, given[0], node.args[1].value)
            return selected if given[0].name == "optional_type" else _optional(selected)
        results = []
        for function in functions[node.function]:
            if function.is_method == node.is_method and len(function.params) == len(given):
                suffix = str(next(self.serial))
                if self.unifier.unify(tuple(param.renamed(suffix) for param in function.params), given):
                    node.overloads.append(function)
                    results.append(self.unifier.resolve(function.result.renamed(suffix)))
        if not results:
            shown = [str(self.unifier.resolve(arg, DYN)) for arg in given]
            applied = f"{shown[0]}.({', '.join(shown[1:])})" if node.is_method else f"({', '.join(shown)})"
            advice = _advice(node.function, given)
            self.fail(node, f"found no matching overload for '{node.function}' applied to '{applied}'{advice}")
        return results[0] if results[0].name == "any" or len(set(results)) == 1 else DYN

    def loop(self, node: Loop, scope: Scope) -> Type:
        if len(node.variables) == 2 and "two-variable" not in self.declared.libraries:
            self.fail(node, "comprehensions with two variables are not available in this Kubernetes version")
        node.over = self.check(node.over, scope)
        node.start = self.check(node.start, scope)
        over = node.over.type
        if over.name == "list":
            types = (INT, *over.params)[-len(node.variables) :]
        elif over.name == "map":
            types = over.params
        elif over == DYN or over.is_variable:
            types = (DYN, DYN)
        else:
            problem = f"expression of type '{over}' cannot be range of a comprehension (must be list, map, or dynamic)"
            self.fail(node.over, problem)
        outer = {**scope, node.accumulator: node.start.type}
        inner = outer | dict(zip(node.variables, types, strict=False))
        node.condition = self.check(node.condition, inner)
        node.step = self.check(node.step, inner)
        self.unifier.unify((node.start.type,), (node.step.type,))
        node.result = self.check(node.result, outer)
        return node.result.type


def _advice(function: str, given: tuple[Type, ...]) -> str:
    for name, example in (("kubernetes.Quantity", 'quantity("40Gi")'), ("kubernetes.Semver", 'semver("1.2.0")')):
        if Type(name) in given and function in ("_<_", "_<=_", "_>_", "_>=_", "_==_", "_!=_"):
            return f"; write x.compareTo({example}) {function.strip('_')} 0"
    return ""
