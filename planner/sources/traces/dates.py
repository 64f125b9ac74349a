"""Dates in any spelling. Whether day or month comes first is decided once for a whole column, and never guessed."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime

from dateutil import parser

from planner.kube.errors import InputError

_NUMERIC = re.compile(r"(?<![\d:./-])(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(?:\d{4}|\d\d)(?![\d:])")
# A date that leaves out a part comes out differently over these two.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)


class Dates:
    def __init__(self, cells: Iterable[str]) -> None:
        pairs = {(int(found[1]), int(found[3])) for found in map(_NUMERIC.search, cells) if found}
        self._day_first, self._month_first = (any(pair[place] > 12 for pair in pairs) for place in (0, 1))
        self._zoned: bool | None = None

    def read(self, text: str) -> datetime:
        """In UTC, which is also what a column without time zones is taken to be in."""
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._spelled(text)
        zoned = moment.tzinfo is not None
        if self._zoned not in (None, zoned):
            raise InputError(f"{text!r:.60} is ambiguous, as some of the dates have a time zone and others none")
        self._zoned = zoned
        try:
            return moment.astimezone(UTC) if zoned else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise InputError(f"{text!r:.60} is not a date and time") from None

    def _spelled(self, text: str) -> datetime:
        found = _NUMERIC.search(text)
        if found and int(found[1]) != int(found[3]) and self._day_first == self._month_first:
            why = "the column has both orders" if self._day_first else "no date in the column shows which"
            raise InputError(
                f"{text!r:.60} is ambiguous: the day or the month may come first, and {why}; write dates as YYYY-MM-DD"
            )
        try:
            with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
                one, other = (
                    parser.parse(text, default=each, dayfirst=bool(found and self._day_first)) for each in _DEFAULTS
                )
        except parser.UnknownTimezoneWarning:
            raise InputError(f"{text!r:.60} is ambiguous: write its time zone as an offset, such as +01:00") from None
        except (ValueError, OverflowError):
            raise InputError(f"{text!r:.60} is neither seconds nor a date such as 2026-01-31 12:00") from None
        if one != other:
            raise InputError(f"{text!r:.60} lacks its year, month or day")
        return one
