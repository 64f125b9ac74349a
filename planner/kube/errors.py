"""The error for input that cannot be used, and the note for input that is only suspicious."""

from typing import Self

import msgspec


class InputError(Exception):
    """Unusable input, with as much of its place (file, line, object, field) as is known."""

    def __init__(
        self, message: str, *, source: str = "", line: int | None = None, obj: str = "", field: str = ""
    ) -> None:
        super().__init__(message)
        self.message = message
        self.source = source
        self.line = line
        self.obj = obj
        self.field = field

    def within(self, *, source: str = "", line: int | None = None, obj: str = "", field: str = "") -> Self:
        """Add what an outer caller knows. Its field is the parent of the one already named."""
        self.source = self.source or source
        self.line = self.line or line
        self.obj = self.obj or obj
        self.field = ".".join(part for part in (field, self.field) if part)
        return self

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.source, f"line {self.line}" if self.line else "") if part)
        return ": ".join(part for part in (place, self.obj, self.field, self.message) if part)


class Note(msgspec.Struct, frozen=True):
    """Something a user should know about the input. `code` groups notes of one sort."""

    code: str
    message: str
    obj: str = ""
    node: str = ""

    def __str__(self) -> str:
        return f"{self.obj}: {self.message}" if self.obj else self.message
