"""What validation finds, and the cursor with which rules walk an object and report on its fields."""

import difflib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import msgspec

from planner.kube.names import byte_length
from planner.kube.versions import Version

Format = Callable[[str], list[str]]

REQUIRED = "FieldValueRequired"
INVALID = "FieldValueInvalid"
FORBIDDEN = "FieldValueForbidden"
WRONG_TYPE = "FieldValueTypeInvalid"
# The API server refuses an unknown field before validation, so it has no reason of its own for that.
UNKNOWN_FIELD = "UnknownField"


class FieldError(msgspec.Struct, frozen=True):
    field: str
    reason: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


class Amount(Fraction):
    """A quantity that remembers how it was written."""

    text = "0"

    def __str__(self) -> str:
        return self.text


class Examination:
    """`version` is the release whose rules apply. A draft is let off faults that cannot change a simulation."""

    def __init__(self, version: Version, is_draft: bool = False) -> None:
        self.version, self.is_draft = version, is_draft
        self.errors: list[FieldError] = []
        self.warnings: list[FieldError] = []
        # Fields that could not be read. Rules see them as absent, and what they say of them is noise.
        self.unreadable: set[str] = set()

    def error(self, path: str, reason: str, message: str) -> None:
        if not (self.unreadable and self._is_unreadable(path)):
            self.errors.append(FieldError(path, reason, message))

    def warn(self, path: str, reason: str, message: str) -> None:
        self.warnings.append(FieldError(path, reason, message))

    def _is_unreadable(self, path: str) -> bool:
        return path in self.unreadable or any(c in ".[" and path[:at] in self.unreadable for at, c in enumerate(path))


def show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    text = text if len(text) <= 80 else text[:77] + "..."
    return f'"{text}"' if isinstance(value, str | Amount) else text


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str:
    """The known word that was probably meant, whatever its case, or nothing."""
    lowered = {other.lower(): other for other in known}
    close = difflib.get_close_matches(word[:100].lower(), lowered, 1, cutoff)
    return lowered[close[0]] if close else ""


def suggestion(word: str, known: Iterable[str]) -> str:
    return f'; did you mean "{meant}"?' if (meant := closest(word, known)) else ""


class Field:
    """A place in a decoded object. It need not exist: an absent field is false, empty and zero."""

    __slots__ = ("path", "report", "value")

    def __init__(self, value: Any, path: str, report: Examination) -> None:
        self.value, self.path, self.report = value, path, report

    def __getitem__(self, name: str) -> "Field":
        value = self.value.get(name) if self.value else None
        return Field(value, f"{self.path}.{name}" if self.path else name, self.report)

    def __iter__(self) -> Iterator["Field"]:
        return (Field(item, f"{self.path}[{index}]", self.report) for index, item in enumerate(self.value or ()))

    def __len__(self) -> int:
        return len(self.value or ())

    def __bool__(self) -> bool:
        return bool(self.value)

    def entry(self, key: str) -> "Field":
        return Field((self.value or {}).get(key), f"{self.path}[{key}]", self.report)

    def entries(self) -> Iterator[tuple[str, "Field"]]:
        return ((key, self.entry(key)) for key in self.value or ())

    def holding(self, value: Any) -> "Field":
        """The same path with another value, such as a map's key."""
        return Field(value, self.path, self.report)

    @property
    def is_set(self) -> bool:
        return self.value is not None

    @property
    def text(self) -> str:
        return self.value or ""

    @property
    def number(self) -> Any:
        return 0 if self.value is None else self.value

    def since(self, minor: int) -> bool:
        return self.report.version >= (1, minor)

    def required(self, detail: str = "") -> None:
        self.report.error(self.path, REQUIRED, f"Required value: {detail}" if detail else "Required value")

    def invalid(self, detail: str) -> None:
        value = "" if self.value is None or isinstance(self.value, dict | list) else f"{show(self.value)}: "
        self.report.error(self.path, INVALID, f"Invalid value: {value}{detail}")

    def forbidden(self, detail: str) -> None:
        self.report.error(self.path, FORBIDDEN, f"Forbidden: {detail}")

    def duplicate(self, value: Any) -> None:
        self.report.error(self.path, "FieldValueDuplicate", f"Duplicate value: {show(value)}")

    def not_found(self, value: str, detail: str) -> None:
        self.report.error(self.path, "FieldValueNotFound", f"Not found: {show(value)}: {detail}")

    def too_long(self, limit: int) -> None:
        self.report.error(self.path, "FieldValueTooLong", f"Too long: may not be more than {limit} bytes")

    def refused_but_harmless(self, reason: str, message: str) -> None:
        """An error, except in a draft: there the simulation does not depend on it."""
        if self.report.is_draft:
            self.report.warn(self.path, reason, f"{message}. The API server would refuse this; it is simulated anyway")
        else:
            self.report.error(self.path, reason, message)

    def need(self, *formats: Format) -> None:
        """Must be given, and have these formats."""
        if self:
            self.check(*formats)
        else:
            self.required()

    def check(self, *formats: Format) -> None:
        for check in formats:
            for problem in check(self.text):
                self.holding(self.text).invalid(problem)

    def one_of(self, *allowed: str) -> None:
        if self.text not in allowed:
            listed = ", ".join(f'"{word}"' for word in allowed if word)
            message = f"Unsupported value: {show(self.text)}: supported values: {listed}"
            self.report.error(self.path, "FieldValueNotSupported", message + suggestion(self.text, allowed))

    def at_least(self, lowest: int) -> None:
        if self.number < lowest:
            self.holding(self.number).invalid(f"must be greater than or equal to {lowest}")

    def fits_bytes(self, limit: int) -> bool:
        if byte_length(self.text) > limit:
            self.too_long(limit)
        return byte_length(self.text) <= limit

    def at_most(self, limit: int) -> Sequence["Field"]:
        """The items of a bounded list. From 1.35, those of one that is too long are not looked at."""
        if len(self) > limit:
            reason, title = ("FieldValueTooMany", "Too many") if self.since(32) else ("FieldValueTooLong", "Too long")
            self.report.error(self.path, reason, f"{title}: {len(self)}: must have at most {limit} items")
            if self.since(35):
                return []
        return list(self)

    def unique(self, key: str = "") -> None:
        """No two items are equal, or have the same value in the field `key`."""
        seen: set[Hashable] = set()
        for item in self:
            value = item[key].text if key else item.value
            if value in seen:
                (item[key] if key else item).duplicate(value)
            seen.add(value)
