"""Schedules: an interval such as "15m", or a five-field cron line in UTC."""

import re
from datetime import UTC, datetime, timedelta

from planner.kube.errors import InputError

SHORTEST, LONGEST = timedelta(seconds=10), timedelta(days=366)
_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week"}
_INTERVAL = re.compile(
    r"(?:@?every )?(\d{1,9}) ?(?:(s)(?:ec|econd)?|(m)(?:in|inute)?|(h)(?:our)?|(d)(?:ay)?|(w)(?:eek)?)s?", re.A
)
_NAMED = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly")
_RANGE = re.compile(r"\b(\w+)-(\w+)(?:/0*[1-9]\d*)?", re.A)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_NUMBERS = {name: str(number) for number, name in (*enumerate(_MONTHS, 1), *enumerate(_DAYS))}
_ADVICE = "write an interval such as 15m, 1h or 1d, or a cron line such as 0 6 * * 1-5"


def normalized(schedule: str) -> str:
    return " ".join(schedule.lower().split())


def next_after(schedule: str, now: datetime, last_due: datetime | None = None) -> datetime | None:
    """The first run after `now`. An interval keeps in step with `last_due`; runs that were missed are not made up."""
    if not schedule:
        return None
    if interval := _interval(schedule):
        count, unit = interval
        seconds = count * timedelta(**{f"{unit}s": 1}).total_seconds()
        if not SHORTEST.total_seconds() <= seconds <= LONGEST.total_seconds():
            raise InputError("an interval must be from 10 seconds to 366 days", field="schedule")
        step = timedelta(seconds=seconds)
        start = last_due or now
        return start + step * ((now - start) // step + 1)
    if len(schedule.split()) != 5 and schedule not in _NAMED:
        raise InputError(f"{schedule!r:.100} is not a schedule; {_ADVICE}", field="schedule")
    from croniter import CroniterBadDateError, croniter

    try:
        return croniter(_without_points(schedule), now.astimezone(UTC), max_years_between_matches=8).get_next(datetime)
    except CroniterBadDateError:
        raise InputError(f"the cron line {schedule!r} names a day that never comes", field="schedule") from None
    except (ValueError, LookupError):
        raise InputError(f"{schedule!r} is not a valid cron line; {_ADVICE}", field="schedule") from None


def spoken(schedule: str) -> str:
    if interval := _interval(schedule):
        count, unit = interval
        return f"Every {unit}" if count == 1 else f"Every {count} {unit}s"
    return f"{schedule} (UTC)" if schedule else "Only on request"


def _interval(schedule: str) -> tuple[int, str] | None:
    found = _INTERVAL.fullmatch(schedule)
    return (int(found[1]), _UNITS[found[found.lastindex or 2]]) if found else None


def _without_points(line: str) -> str:
    """Write a range of one value, such as 6-6 or mon-1, as that value. croniter would take it for every value."""

    def shortened(found: re.Match[str]) -> str:
        first, last = (_NUMBERS.get(end, end).lstrip("0") or "0" for end in found.groups())
        is_weekday = " " not in line[found.end() :]
        return first if first == last or (is_weekday and first == "7" and last == "0") else found[0]

    return _RANGE.sub(shortened, line)
