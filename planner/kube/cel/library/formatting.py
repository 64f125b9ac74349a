"""format() and strings.quote()."""

import math
import re
from typing import Any

from planner.kube.cel.budget import spend, spend_on_text
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library.standard import double_text
from planner.kube.cel.library.times import duration_text, timestamp_text
from planner.kube.cel.values import type_name

_CLAUSE = re.compile(r"%(?:%|(?:\.([0-9]{1,3}))?(.?))", re.S)
_TIMES = {"google.protobuf.Duration": duration_text, "google.protobuf.Timestamp": timestamp_text}
_ACCEPTS = {
    "s": ("string", "bool", "bytes", "int", "uint", "double", "list", "map", "type", "null_type", *_TIMES),
    "d": ("int", "uint"),
    "f": ("double",),
    "e": ("double",),
    "b": ("int", "uint", "bool"),
    "o": ("int", "uint"),
    "x": ("int", "uint", "string", "bytes"),
    "X": ("int", "uint", "string", "bytes"),
}
_ESCAPES = str.maketrans({char: "\\" + letter for char, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)})
_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def quote(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def _verbs(template: str) -> list[str]:
    return [clause[2] for clause in _CLAUSE.finditer(template) if clause[0] != "%%"]


def _problem(verbs: list[str], types: list[str]) -> str:
    for index, verb in enumerate(verbs):
        if index >= len(types):
            return f"index {index} out of range"
        if verb not in _ACCEPTS:
            return f'could not parse formatting clause: unrecognized formatting clause "{verb}"'
        if types[index] not in (*_ACCEPTS[verb], "dyn"):
            advice = "; convert it first, as in string(x) or int(x)" if types[index] == "any" else ""
            return f"error during formatting: %{verb} cannot format a value of type {types[index]}{advice}"
    return ""


def static_problem(template: str, types: list[str]) -> str:
    """What is wrong with a constant template and the types of a literal list of arguments."""
    verbs = _verbs(template)
    if len(types) > len(verbs):
        return f"too many arguments supplied to string.format (expected {len(verbs)}, got {len(types)})"
    # A string may stand for NaN or an infinity, so it passes until it is seen.
    given = ["dyn" if kind == "string" and verb in "fe" else kind for verb, kind in zip(verbs, types, strict=False)]
    return _problem(verbs, given)


def format_text(template: str, args: Any) -> str:
    if problem := _problem(_verbs(template), [type_name(arg) for arg in args]):
        raise CelRuntimeError(problem)
    remaining = iter(args)

    def fill(clause: re.Match[str]) -> str:
        text = "%" if clause[0] == "%%" else _clause(clause[2], int(clause[1] or 6), next(remaining))
        spend_on_text(len(text))
        return text

    return _CLAUSE.sub(fill, template)


def _clause(verb: str, precision: int, value: Any) -> str:
    if verb == "s":
        return _plain(value)
    if verb in "fe" and not math.isfinite(value):
        if math.isnan(value):
            return "NaN"
        return "∞" if value > 0 else "-∞"
    if verb == "f":
        return f"{value:,.{precision}f}"
    if verb == "e":
        digits, exponent = f"{value:.6e}".split("e")
        return f"{digits}\u202f×\u202f10{exponent.lstrip('+').translate(_SUPERSCRIPTS)}"
    if isinstance(value, str | bytes):
        digits = (value.encode(errors="replace") if isinstance(value, str) else value).hex()
        return digits.upper() if verb == "X" else digits
    return format(int(value), verb)


def _plain(value: Any) -> str:
    match type_name(value):
        case "list":
            return f"[{', '.join(map(_literal, value))}]"
        case "map":
            return f"{{{', '.join(sorted(f'{_literal(key)}:{_literal(item)}' for key, item in value.items()))}}}"
        case "bytes":
            return str(value.decode(errors="replace"))
        case "double":
            return double_text(value)
        case "bool":
            return str(value).lower()
        case "null_type":
            return "null"
        case "type":
            return str(value.name)
        case "string" | "int" | "uint":
            return str(value)
        case kind if kind in _TIMES:
            return _TIMES[kind](value)
    raise CelRuntimeError(f"error during formatting: no formatting function for {type_name(value)}")


def _literal(value: Any) -> str:
    """A value inside a list or map, which is written more as CEL would read it."""
    kind = type_name(value)
    text = _plain(value)
    spend(1 + len(text) / 10)
    if kind in _TIMES:
        return f"{kind.rpartition('.')[2].lower()}({quote(text)})"
    if kind == "double":
        return f"{value:.6f}" if math.isfinite(value) else quote(text)
    if kind == "string":
        return quote(text)
    return "b" + quote(text) if kind == "bytes" else text
