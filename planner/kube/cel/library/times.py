"""Durations and timestamps."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal

from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function
from planner.kube.cel.library.standard import conversion_error, signed
from planner.kube.cel.values import Duration, Timestamp

SECOND = 10**9
_UNITS = {"ns": 1, "us": 1000, "µs": 1000, "μs": 1000, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}
_PART = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})"
_RFC3339 = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)", re.A)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1_TO_9999 = range(-62135596800 * SECOND, 253402300800 * SECOND)


def parse_duration(text: str) -> Duration:
    if len(text) < 200 and re.fullmatch(f"[+-]?(0|({_PART})+)", text):
        total = sum(int(Decimal(number) * _UNITS[unit]) for number, unit in re.findall(_PART, text))
        if total < 2**63:
            return Duration(-total if text[0] == "-" else total)
    raise conversion_error("string", "google.protobuf.Duration")


def parse_timestamp(text: str) -> Timestamp:
    try:
        if found := _RFC3339.fullmatch(text):
            seconds = (datetime.fromisoformat(found[1] + found[3]) - _EPOCH) // timedelta(seconds=1)
            return _timestamp(seconds * SECOND + int((found[2] or "")[:9].ljust(9, "0")))
    except ValueError:
        pass
    raise conversion_error("string", "google.protobuf.Timestamp")


def _timestamp(nanos: int) -> Timestamp:
    if int(nanos) not in _YEARS_1_TO_9999:
        raise CelRuntimeError("timestamp overflow")
    return Timestamp(nanos)


def _fraction(nanos: int) -> str:
    return f".{nanos % SECOND:09d}".rstrip("0").rstrip(".")


def duration_text(nanos: int) -> str:
    return f"{'-' if nanos < 0 else ''}{abs(nanos) // SECOND}{_fraction(abs(nanos))}s"


def timestamp_text(nanos: int) -> str:
    return f"{_moment(nanos, 'UTC').isoformat()[:19]}{_fraction(nanos)}Z"


def _zone(name: str) -> tzinfo:
    if name in ("", "UTC"):
        return UTC
    if found := re.fullmatch(r"([+-]?)(\d\d?):(\d\d)", name):
        return timezone(timedelta(hours=int(found[2]), minutes=int(found[3])) * (-1 if found[1] == "-" else 1))
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def _moment(nanos: int, zone: str) -> datetime:
    try:
        return (_EPOCH + timedelta(microseconds=nanos // 1000)).astimezone(_zone(zone))
    except (KeyError, ValueError, OSError, OverflowError):
        raise CelRuntimeError(f"unknown time zone {zone}") from None


def _calendar(read: Callable[[datetime], int]) -> Callable[..., int]:
    return lambda nanos, zone="UTC": read(_moment(nanos, zone))


def _in_units(unit: int) -> Callable[[int], int]:
    return lambda nanos: abs(nanos) // unit * (-1 if nanos < 0 else 1)


_CALENDAR: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
_SPANS = {"getHours": "h", "getMinutes": "m", "getSeconds": "s", "getMilliseconds": "ms"}

FUNCTIONS = [
    Function("duration", "(string) -> duration", parse_duration),
    Function("timestamp", "(string) -> timestamp", parse_timestamp),
    Function("timestamp", "(int) -> timestamp", lambda seconds: _timestamp(seconds * SECOND)),
    Function("int", "(duration) -> int", int),
    Function("int", "(timestamp) -> int", lambda nanos: nanos // SECOND),
    Function("string", "(duration) -> string", duration_text),
    Function("string", "(timestamp) -> string", timestamp_text),
    Function("_+_", "(duration, duration) -> duration", lambda a, b: Duration(signed(a + b))),
    Function("_+_", "(timestamp, duration) -> timestamp", lambda a, b: _timestamp(a + b)),
    Function("_+_", "(duration, timestamp) -> timestamp", lambda a, b: _timestamp(a + b)),
    Function("_-_", "(duration, duration) -> duration", lambda a, b: Duration(signed(a - b))),
    Function("_-_", "(timestamp, timestamp) -> duration", lambda a, b: Duration(signed(a - b))),
    Function("_-_", "(timestamp, duration) -> timestamp", lambda a, b: _timestamp(a - b)),
    *(
        Function(name, f"timestamp.({zone}) -> int", _calendar(read))
        for name, read in _CALENDAR.items()
        for zone in ("", "string")
    ),
    *(Function(name, "duration.() -> int", _in_units(_UNITS[unit])) for name, unit in _SPANS.items()),
]
