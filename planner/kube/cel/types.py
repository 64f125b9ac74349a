"""Static types, their written form, and the unification that the checker does with them."""

import re
from functools import cache
from typing import NamedTuple

_MAX_STEPS = 500
_SHORT_NAMES = {
    "optional": "optional_type",
    "duration": "google.protobuf.Duration",
    "timestamp": "google.protobuf.Timestamp",
    "quantity": "kubernetes.Quantity",
    "semver": "kubernetes.Semver",
    "format": "kubernetes.NamedFormat",
    "url": "kubernetes.URL",
    "ip": "net.IP",
    "cidr": "net.CIDR",
}


class Type(NamedTuple):
    """A name that starts with a capital letter is a type variable."""

    name: str
    params: tuple["Type", ...] = ()

    @property
    def is_variable(self) -> bool:
        return self.name[0].isupper()

    @property
    def is_open(self) -> bool:
        """Whether a value of any type can stand here."""
        return self.name in ("dyn", "any") or self.is_variable

    def renamed(self, suffix: str) -> "Type":
        if self.is_variable:
            return Type(self.name + suffix)
        return Type(self.name, tuple(param.renamed(suffix) for param in self.params)) if self.params else self

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.params))})" if self.params else self.name


DYN, BOOL, INT = Type("dyn"), Type("bool"), Type("int")


@cache
def parse_types(text: str) -> tuple[Type, ...]:
    """Types written as "int, map(string, list(A))"."""
    levels: list[list[Type]] = [[]]
    for token in re.findall(r"[\w.]+|[()]", text):
        if token == "(":
            levels.append([])
        elif token == ")":
            params = tuple(levels.pop())
            levels[-1][-1] = Type(levels[-1][-1].name, params)
        else:
            levels[-1].append(Type(_SHORT_NAMES.get(token, token)))
    return tuple(levels[0])


def parse_type(text: str) -> Type:
    return parse_types(text)[0]


def more_general(first: Type, second: Type) -> Type:
    return first if _covers(first, second) else second


def _covers(first: Type, second: Type) -> bool:
    if first.is_open or second.is_open:
        return first.is_open
    return first.name == second.name and all(map(_covers, first.params, second.params))


class TooComplex(Exception):
    """Bound variables can double a type's size at each step, so the work on types is limited."""


class Unifier:
    """What is known so far about type variables."""

    def __init__(self) -> None:
        self._bound: dict[str, Type] = {}
        self._undo: list[tuple[str, Type | None]] = []
        self._steps_left = _MAX_STEPS

    def unify(self, wanted: tuple[Type, ...], given: tuple[Type, ...]) -> bool:
        """Whether the types agree pair by pair. Bindings are kept only if they all do."""
        self._undo, self._steps_left = [], _MAX_STEPS
        if all(map(self._agree, given, wanted)):
            return True
        for name, before in reversed(self._undo):
            if before is None:
                del self._bound[name]
            else:
                self._bound[name] = before
        return False

    def resolve(self, type_: Type, unbound: Type | None = None) -> Type:
        self._steps_left = _MAX_STEPS
        return self._resolve(type_, unbound)

    def _resolve(self, type_: Type, unbound: Type | None = None) -> Type:
        self._step()
        if type_.name in self._bound:
            return self._resolve(self._bound[type_.name], unbound)
        if type_.params:
            return Type(type_.name, tuple(self._resolve(param, unbound) for param in type_.params))
        return unbound if unbound and type_.is_variable else type_

    def _step(self) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise TooComplex

    def _agree(self, first: Type, second: Type) -> bool:
        self._step()
        if second.is_variable:
            return self._bind(second, first)
        if first.is_variable:
            return self._bind(first, second)
        if first.is_open or second.is_open:
            return True
        if first.name != second.name:
            names = {first.name, second.name}
            return "null_type" in names and any("." in name or name == "optional_type" for name in names)
        return first.name == "type" or all(map(self._agree, first.params, second.params))

    def _bind(self, variable: Type, other: Type) -> bool:
        if variable == self._resolve(other):
            return True
        before = self._bound.get(variable.name)
        if before is not None:
            if not self._agree(other, before):
                return False
            other = more_general(other, before)
        if self._mentions(other, variable):
            return before is not None
        self._undo.append((variable.name, before))
        self._bound[variable.name] = other
        return True

    def _mentions(self, type_: Type, variable: Type) -> bool:
        self._step()
        if type_.name in self._bound and type_ != variable:
            return self._mentions(self._bound[type_.name], variable)
        return type_ == variable or any(self._mentions(param, variable) for param in type_.params)
