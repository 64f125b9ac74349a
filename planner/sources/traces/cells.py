"""Numbers, amounts and lengths of time, as people and spreadsheets write them."""

import re
from collections.abc import Iterable

from planner.kube import quantity
from planner.kube.errors import InputError

_SPACES = dict.fromkeys(map(ord, " \u00a0\u202f\u2009'\u2019")) | {0x2212: "-"}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.A)
_ANY_NUMBER = re.compile(r"[-+]?\d*(?:[.,]\d{2,3}(?=[.,]\d{3}(?!\d))|[.,]\d{3})*(?:[.,]?\d+)?(?<=\d)(?:[eE][-+]?\d+)?")
_DIGITS = re.compile(r"\d[\d.,]*")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}") for mark in ".,"}
_AMOUNT = re.compile(r"([-+\d.,' \u00a0\u202f]+(?:[eE][-+]?\d+)?)\s*([A-Za-z]*)")
_BYTES = re.compile(r"([kmgtp])(i?)b?|b?|bytes", re.I)
_CLOCK = re.compile(r"(?:(\d+)(?:-|\s*days?,?\s*))?(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_SHORT_CLOCK = re.compile(r"\d+:\d\d")
_TERM = re.compile(r"([\d.,]+)\s*([a-z]+)[\s,]*")
_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        0.001: "ms millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3_600: "h hr hrs hour hours",
        86_400: "d day days",
        604_800: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_LEAST_MEMORY = 2**20


class Numbers:
    """One table's way of writing numbers. Its cells show whether a comma or a point marks the decimals."""

    def __init__(self, cells: Iterable[str] = (), separator: str = ",") -> None:
        marks = {_decimal_mark(digits) for cell in cells for digits in _DIGITS.findall(cell)} - {""}
        self._mark = marks.pop() if len(marks) == 1 else ""
        # Semicolons are what a spreadsheet writes where the comma marks decimals.
        self._doubtful = ".," if separator == ";" else ","

    def number(self, text: str, whole: bool = False) -> float:
        if text.isdecimal() and len(text) < 19:
            return int(text)
        signed = f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text  # as accountants write it
        plain = _DIGITS.sub(lambda found: self._plain(found[0], whole), signed.translate(_SPACES))
        if not _NUMBER.fullmatch(plain) or abs(float(plain)) > 2**63:
            raise InputError(f"{text!r:.60} is not a number")
        return int(value) if (value := float(plain)).is_integer() else value

    def whole(self, text: str, least: int, most: int) -> int:
        value = self.number(text, whole=True)
        if not (isinstance(value, int) and least <= value <= most):
            raise InputError(f"{text!r:.60} is not a whole number from {least:,} to {most:,}")
        return value

    def cpu(self, text: str, unit: str = "") -> str:
        """As Kubernetes writes it."""
        number, unit = self._amount(text, unit)
        if unit.lower() not in ("", "m", "milli", "millicores", "core", "cores", "cpu", "cpus", "vcpu", "vcpus"):
            raise InputError(f"{text!r:.60} is not an amount of CPU; write 4 or 500m")
        suffix = "m" if unit.lower().startswith("m") else ""
        return quantity.written("cpu", quantity.amount("cpu", f"{number}{suffix}"))

    def memory(self, text: str, unit: str = "") -> str:
        number, unit = self._amount(text, unit)
        if not (found := _BYTES.fullmatch(unit)):
            raise InputError(f"{text!r:.60} is not an amount of memory; write 16Gi or 512Mi")
        suffix = "k" if unit.lower() in ("k", "kb") else f"{(found[1] or '').upper()}{(found[2] or '').lower()}"
        count = quantity.amount("memory", f"{number}{suffix}")
        if 0 < count < _LEAST_MEMORY and not suffix:
            raise InputError(f"{text!r:.60} would be bytes; write {number}Gi, or title the column 'memory (Gi)'")
        return quantity.written("memory", count)

    def seconds(self, text: str, unit: str = "") -> float:
        """5400, 90m, 1h 30m, 1:30:00, PT1H30M or Slurm's 0-01:30:00. A bare number is in `unit`."""
        if text.isdecimal() and not unit:
            return self.number(text)
        if found := _CLOCK.fullmatch(text):
            days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
            return days * 86_400 + hours * 3_600 + minutes * 60 + seconds
        if _SHORT_CLOCK.fullmatch(text):
            raise InputError(f"{text!r} is ambiguous, being hours or minutes; write {text}:00 or 0:{text}")
        if terms := _terms(text):
            return sum(self.number(count) * _UNITS[name] for count, name in terms)
        if not is_number(text):
            raise InputError(f"{text!r:.60} is not a length of time; write seconds, or 90m, 1h30m or 1:30:00")
        if unit and unit not in _UNITS:
            raise InputError(f"{unit!r:.40} in the column's title is not a unit of time")
        return self.number(text) * _UNITS.get(unit, 1)

    def _amount(self, text: str, unit: str) -> tuple[float, str]:
        found = _AMOUNT.fullmatch(text)
        if not found or (number := self.number(found[1])) < 0:
            raise InputError(f"{text!r:.60} is not an amount such as 4, 500m or 16Gi")
        return number, found[2] or unit

    def _plain(self, digits: str, whole: bool) -> str:
        if digits.isdecimal():
            return digits
        mark = _decimal_mark(digits) or self._mark
        if not mark:  # one separator, before three digits
            written = digits[-4]
            if whole:
                mark = "." if written == "," or written not in self._doubtful else ","
            elif written in self._doubtful:
                either = f"{digits.replace(written, '')} or {digits}0"
                raise InputError(
                    f"{digits} is ambiguous, as {written!r} may mark thousands or decimals; write {either}"
                )
            else:
                mark = written
        group = "," if mark == "." else "."
        if group in digits and not _GROUPED[group].fullmatch(digits.partition(mark)[0]):
            raise InputError(f"{digits!r:.60} is not a number")
        return digits.replace(group, "").replace(mark, ".")


def is_number(text: str) -> bool:
    return text.isdecimal() or bool(_ANY_NUMBER.fullmatch(text.translate(_SPACES)))


def is_length(text: str) -> bool:
    """Whether it is a number or a length of time, rather than a date."""
    return is_number(text) or bool(_terms(text) or _CLOCK.fullmatch(text) or _SHORT_CLOCK.fullmatch(text))


def _terms(text: str) -> list[tuple[str, str]]:
    """Each count and unit of "1h 30m" or "PT1H30M". Empty for anything else."""
    text = re.sub(r"^p(\d+d)?(?:t|$)", r"\1", text.lower())
    terms = _TERM.findall(text)
    return terms if not _TERM.sub("", text) and all(unit in _UNITS for _, unit in terms) else []


def _decimal_mark(digits: str) -> str:
    """Empty where these digits do not tell."""
    marks = [each for each in digits if each in ".,"]
    if len(set(marks)) == 2:
        return marks[-1]
    if len(marks) > 1:
        return "." if marks[0] == "," else ","
    return marks[0] if marks and not _GROUPED[marks[0]].fullmatch(digits) else ""
