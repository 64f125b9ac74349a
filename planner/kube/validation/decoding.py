"""Reads an object against its schema, so that rules meet only known fields with the right types."""

import re
from dataclasses import dataclass
from typing import Any

from planner.kube import quantity, versions
from planner.kube.errors import InputError
from planner.kube.validation.report import INVALID, UNKNOWN_FIELD, WRONG_TYPE, Amount, Examination, closest, show
from planner.kube.validation.schemas import OPEN, Schema

# Where a request keeps the names of fields that belong under `exactly`. The rules report those, as the API server does.
MISPLACED = " misplaced"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:\d\d)")
_BITS = {"int": 63, "int32": 31}
_ZERO: dict[str, Any] = {"string": "", "bool": False, "int": 0, "int32": 0, "quantity": Amount(0)}
_WRAPPERS = ("exactly", "basic")


@dataclass(frozen=True)
class Raw:
    """A driver's own JSON."""

    data: Any


class Decoder:
    def __init__(self, types: Schema, report: Examination) -> None:
        self.types, self.report = types, report

    def decode(self, value: Any, kind: str, path: str) -> Any:
        """A copy without nulls, unknown fields or wrong types. None if the value itself is unusable."""
        if kind in ("any", "raw"):
            return Raw(value)
        if kind[0] == "[":
            if not isinstance(value, list):
                advice = '; start each item with "- "' if isinstance(value, dict) else ""
                return self.wrong(path, "a list", value, advice)
            return [self.element(item, kind[1:-1], f"{path}[{index}]") for index, item in enumerate(value)]
        if kind[0] != "{" and kind not in self.types:
            return self.scalar(value, kind, path)
        if not isinstance(value, dict):
            return self.wrong(path, "a map", value)
        if kind[0] == "{":
            return {str(key): self.element(item, kind[1:-1], f"{path}[{key}]") for key, item in value.items()}
        return self.fields(value, kind, path)

    def element(self, value: Any, kind: str, path: str) -> Any:
        """An item of a list or map keeps its place even if it is null or unusable."""
        decoded = None if value is None else self.decode(value, kind, path)
        return _ZERO.get(kind, {}) if decoded is None else decoded

    def fields(self, value: dict[Any, Any], kind: str, path: str) -> dict[str, Any]:
        known = self.types[kind]
        prefix = f"{path}." if path else ""
        result = dict[str, Any]()
        for name, item in value.items():
            if name not in known or name == OPEN:
                if (
                    "exactly" in known
                    and name in self.types["ExactRequest"]
                    and not value.keys() & known.keys() - {"name"}
                ):
                    result.setdefault(MISPLACED, []).append(name)
                else:
                    self.unknown(str(name), known, prefix, value)
            elif item is not None and (decoded := self.decode(item, known[name], prefix + name)) is not None:
                result[name] = decoded
        return result

    def unknown(self, name: str, known: dict[str, str], prefix: str, siblings: dict[Any, Any]) -> None:
        meant = closest(name, known, 0.85 if OPEN in known else 0.7) if len(self.report.errors) < 1000 else ""
        if OPEN in known:
            if meant and meant not in siblings:
                self.report.warn(prefix + name, UNKNOWN_FIELD, f'"{name:.80}" is not read; did you mean "{meant}"?')
            return
        homes = [field for field, kind in known.items() if name in self.types.get(kind.strip("[]"), ())]
        advice = ""
        if name in _WRAPPERS:
            advice = "; in this API version its fields are written without it, one level up"
        elif homes and (homes[0] in _WRAPPERS or not closest(name, known, 0.85)):
            advice = f'; it belongs under "{homes[0]}"'
        elif meant:
            advice = f'; did you mean "{meant}"?'
        self.report.error(prefix + name, UNKNOWN_FIELD, f'unknown field "{name:.80}"{advice}')
        if meant and siblings.get(meant) is None and "did you mean" in advice:
            self.report.unreadable.add(prefix + meant)

    def scalar(self, value: Any, kind: str, path: str) -> Any:
        if kind == "string":
            advice = "; put it in quotes" if isinstance(value, int | float) else ""
            return value if isinstance(value, str) else self.wrong(path, "text", value, advice)
        if kind == "quantity":
            return self.quantity(value, path)
        if kind == "time":
            return self.time(value, path)
        is_quoted = isinstance(value, str) and re.fullmatch(r"-?\d+|true|false", value)
        unquote = "; write it without quotes" if is_quoted else ""
        if kind == "bool":
            return value if isinstance(value, bool) else self.wrong(path, "true or false", value, unquote)
        if type(value) not in (int, float) or value % 1:
            return self.wrong(path, "a whole number", value, unquote)
        if not -(2 ** _BITS[kind]) <= value < 2 ** _BITS[kind]:
            return self.wrong(path, f"a whole number that fits in {_BITS[kind] + 1} bits", value)
        return int(value)

    def quantity(self, value: Any, path: str) -> Amount | None:
        try:
            amount = Amount(quantity.parse(value))
        except InputError as error:
            return self.refuse(path, INVALID, f"Invalid value: {error.message}")
        amount.text = str(value)
        return amount

    def time(self, value: Any, path: str) -> Any:
        try:
            if isinstance(value, str) and _TIME.fullmatch(value):
                return versions.parse_time(value)
        except InputError:
            pass
        return self.wrong(path, "a time such as 2026-01-31T12:00:00Z", value)

    def wrong(self, path: str, expected: str, value: Any, advice: str = "") -> Any:
        return self.refuse(path, WRONG_TYPE, f"expected {expected}, not {show(value)}{advice}")

    def refuse(self, path: str, reason: str, message: str) -> Any:
        self.report.error(path, reason, message)
        self.report.unreadable.add(path)


def differences(new: Any, old: Any, path: str) -> list[str]:
    """The paths at which two decoded values differ. Empty and absent are the same."""
    if isinstance(new, dict | None) and isinstance(old, dict | None):
        new = new or {}
        old = old or {}
        return [found for key in new | old for found in differences(new.get(key), old.get(key), f"{path}.{key}")]
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        pairs = enumerate(zip(new, old, strict=True))
        return [found for index, (a, b) in pairs for found in differences(a, b, f"{path}[{index}]")]
    return [] if new == old or not (new or old) else [path]
