"""CEL's operators and conversions."""

import itertools
import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from planner.kube.cel import values
from planner.kube.cel.budget import spend, spend_on_text
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function
from planner.kube.cel.values import NO_OVERLOAD, TypeValue, UInt, type_name

NUMERIC = ("int", "uint", "double")
ORDERED = (*NUMERIC, "bool", "string", "bytes", "duration", "timestamp")
_COMPARISONS = {"_<_": operator.lt, "_<=_": operator.le, "_>_": operator.gt, "_>=_": operator.ge}
_BOOLS = dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True)
_BOOLS |= dict.fromkeys(("0", "f", "F", "false", "FALSE", "False"), False)
_DOUBLE = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)|nan", re.I | re.A)


def signed(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise CelRuntimeError("integer overflow")
    return int(number)


def unsigned(number: int) -> UInt:
    if not 0 <= number < 2**64:
        raise CelRuntimeError("unsigned integer overflow")
    return UInt(number)


def conversion_error(source: str, target: str) -> CelRuntimeError:
    return CelRuntimeError(f"type conversion error from '{source}' to '{target}'")


def double_text(number: float) -> str:
    """The shortest digits, with an exponent where Go's %g has one."""
    if not math.isfinite(number):
        if math.isnan(number):
            return "NaN"
        return "+Inf" if number > 0 else "-Inf"
    digits = Decimal(repr(number)).normalize()
    exponent = digits.adjusted()
    return f"{digits:f}" if -4 <= exponent < 6 else f"{digits.scaleb(-exponent):f}e{exponent:+03d}"


def _quotient(left: int, right: int) -> int:
    if not right:
        raise CelRuntimeError("division by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: int, right: int) -> int:
    if not right:
        raise CelRuntimeError("modulus by zero")
    return left - right * _quotient(left, right)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _checked(operation: Callable[[int, int], int], fit: Callable[[int], int]) -> Callable[[int, int], int]:
    return lambda left, right: fit(operation(left, right))


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def run(left: Any, right: Any) -> bool:
        if left != left or right != right:
            raise CelRuntimeError("NaN values cannot be ordered")
        return compare(left, right)

    return run


def _equals(left: Any, right: Any) -> bool:
    answer = values.equal(left, right)
    if answer is None:
        raise CelRuntimeError(NO_OVERLOAD)
    return answer


def _join_text(left: Any, right: Any) -> Any:
    spend_on_text(len(left) + len(right))
    return left + right


def _join_lists(left: Any, right: Any) -> list[Any]:
    spend((len(left) + len(right)) / 2)
    return [*left, *right]


def _parse_integer(text: str, kind: str) -> int:
    pattern, fit = ("[+-]?0*[0-9]{1,20}", signed) if kind == "int" else ("0*[0-9]{1,20}", unsigned)
    try:
        if len(text) < 1000 and re.fullmatch(pattern, text):
            return fit(int(text))
    except CelRuntimeError:
        pass
    raise conversion_error("string", kind)


def _parse_double(text: str) -> float:
    spend_on_text(len(text))
    if not _DOUBLE.fullmatch(text):
        raise conversion_error("string", "double")
    return float(text)


def _parse_bool(text: str) -> bool:
    if text not in _BOOLS:
        raise conversion_error("string", "bool")
    return _BOOLS[text]


def _truncate(number: float) -> int:
    return int(number) if math.isfinite(number) else 2**64


def _encode(text: str) -> bytes:
    spend_on_text(len(text))
    return text.encode(errors="replace")


def _decode(data: bytes) -> str:
    spend_on_text(len(data))
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise CelRuntimeError("invalid UTF-8 in bytes, cannot convert to string") from None


def _insert_all(target: dict[Any, Any], entries: dict[Any, Any]) -> dict[Any, Any]:
    spend(len(entries))
    for key, value in entries.items():
        _insert(target, key, value)
    return target


def _insert(target: dict[Any, Any], key: Any, value: Any) -> dict[Any, Any]:
    if values.has_key(target, key):
        raise CelRuntimeError(f"insert failed: key {key} already exists")
    values.insert(target, key, value)
    return target


def _searching(search: Callable[[str, str], bool]) -> Callable[[str, str], bool]:
    def run(text: str, part: str) -> bool:
        spend_on_text(len(text if search is operator.contains else part))
        return search(text, part)

    return run


_ARITHMETIC = {"_+_": operator.add, "_-_": operator.sub, "_*_": operator.mul}
_SIZED = ("string", "bytes", "list(A)", "map(A, B)")

FUNCTIONS = [
    Function("_&&_", "(bool, bool) -> bool"),
    Function("_||_", "(bool, bool) -> bool"),
    Function("_?_:_", "(bool, A, A) -> A"),
    Function("@not_strictly_false", "(bool) -> bool"),
    Function("_[_]", "(list(A), int) -> A"),
    Function("_[_]", "(map(A, B), A) -> B"),
    Function("!_", "(bool) -> bool", operator.not_),
    Function("_==_", "(A, A) -> bool", _equals),
    Function("_!=_", "(A, A) -> bool", lambda left, right: not values.equal(left, right)),
    *(
        Function(name, f"({kind}, {kind}) -> bool", _ordering(compare))
        for name, compare in _COMPARISONS.items()
        for kind in ORDERED
    ),
    *(
        Function(name, f"({kind}, {kind}) -> {kind}", _checked(operation, fit))
        for name, operation in (_ARITHMETIC | {"_/_": _quotient, "_%_": _remainder}).items()
        for kind, fit in (("int", signed), ("uint", unsigned))
    ),
    *(Function(name, "(double, double) -> double", run) for name, run in (_ARITHMETIC | {"_/_": _divide}).items()),
    Function("-_", "(int) -> int", lambda number: signed(-number)),
    Function("-_", "(double) -> double", operator.neg),
    Function("_+_", "(string, string) -> string", _join_text),
    Function("_+_", "(bytes, bytes) -> bytes", _join_text),
    Function("_+_", "(list(A), list(A)) -> list(A)", _join_lists),
    Function("@in", "(A, list(A)) -> bool", lambda item, items: values.contains(items, item)),
    Function("@in", "(A, map(A, B)) -> bool", lambda key, mapping: values.has_key(mapping, key)),
    *(Function("size", f"({kind}) -> int", len) for kind in _SIZED),
    *(Function("size", f"{kind}.() -> int", len) for kind in _SIZED),
    Function("contains", "string.(string) -> bool", _searching(operator.contains)),
    Function("startsWith", "string.(string) -> bool", _searching(str.startswith)),
    Function("endsWith", "string.(string) -> bool", _searching(str.endswith)),
    Function("type", "(A) -> type(A)", lambda value: TypeValue(type_name(value))),
    Function("dyn", "(A) -> dyn", lambda value: value),
    *(Function(kind, f"({kind}) -> {kind}", lambda value: value) for kind in ORDERED),
    Function("int", "(uint) -> int", signed),
    Function("int", "(double) -> int", lambda number: signed(_truncate(number))),
    Function("int", "(string) -> int", lambda text: _parse_integer(text, "int")),
    Function("uint", "(int) -> uint", unsigned),
    Function("uint", "(double) -> uint", lambda number: unsigned(-1 if number < 0 else _truncate(number))),
    Function("uint", "(string) -> uint", lambda text: _parse_integer(text, "uint")),
    Function("double", "(int) -> double", float),
    Function("double", "(uint) -> double", float),
    Function("double", "(string) -> double", _parse_double),
    Function("bool", "(string) -> bool", _parse_bool),
    Function("bytes", "(string) -> bytes", _encode),
    Function("string", "(int) -> string", str),
    Function("string", "(uint) -> string", str),
    Function("string", "(double) -> string", double_text),
    Function("string", "(bool) -> string", lambda value: str(value).lower()),
    Function("string", "(bytes) -> string", _decode),
]

MIXED_COMPARISONS = [
    Function(name, f"({left}, {right}) -> bool", _ordering(compare))
    for name, compare in _COMPARISONS.items()
    for left, right in itertools.permutations(NUMERIC, 2)
]

# What transformMap and transformMapEntry expand to.
MAP_BUILDING = [
    Function("cel.@mapInsert", "(map(A, B), A, B) -> map(A, B)", _insert),
    Function("cel.@mapInsert", "(map(A, B), map(A, B)) -> map(A, B)", _insert_all),
]
