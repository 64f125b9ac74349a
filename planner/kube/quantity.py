"""Kubernetes quantities ("500m", "1.5Gi", "2e9"), read exactly and written as people say them."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from planner.kube.errors import InputError

INT64_MAX = 2**63 - 1
_BINARY = {prefix + "i": 1024 ** (power + 1) for power, prefix in enumerate("KMGTPE")}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(r"([+-]?(?:\d{1,64}(?:\.\d{0,64})?|\.\d{1,64}))([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,3}|)", re.A)
_WITH_UNIT = re.compile(r"([\d.]{1,64}) *([kmgtpe])(i?)(b?)", re.I | re.A)
_BYTE_RESOURCES = ("memory", "ephemeral-storage", "storage", "hugepages-")


def parse(value: object) -> Fraction:
    """The exact value. As in Kubernetes, anything finer than a nano is rounded away from zero."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{value!r:.80} is not a quantity; write a number such as 2, 500m or 16Gi")
    return _parse(str(value))


@lru_cache(maxsize=16384)
def _parse(text: str) -> Fraction:
    found = _QUANTITY.fullmatch(text.strip())
    if not found:
        raise InputError(f"{text!r:.80} is not a quantity; {_advice(text.strip())}")
    whole, _, places = found[1].lstrip("+-").partition(".")
    nanos, divisor, suffix = int(whole + places) * 10**9, 10 ** len(places), found[2]
    if suffix in _BINARY:
        nanos = min(nanos * _BINARY[suffix], INT64_MAX * 10**9 * divisor)
    else:
        exponent = _DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:])
        nanos *= 10 ** max(exponent, 0)
        divisor *= 10 ** max(-exponent, 0)
    nanos = -(-nanos // divisor)
    return Fraction(-nanos if found[1].startswith("-") else nanos, 10**9)


def _advice(text: str) -> str:
    if re.fullmatch(r"\d{1,3}(,\d{3})+[A-Za-z]{0,2}", text):
        return f"leave out the separators, as in {text.replace(',', '')}, or use a decimal point"
    if "," in text and _QUANTITY.fullmatch(text.replace(",", ".")):
        return f"did you mean {text.replace(',', '.')}?"
    if found := _WITH_UNIT.fullmatch(text):
        number, prefix = found[1], found[2].upper()
        if found[3]:
            return f"did you mean {number}{prefix}i?"
        if found[2] == "m" and not found[4]:
            return f"did you mean {number}m?"
        return f"did you mean {number}{prefix}i (powers of 1024) or {number}{prefix.replace('K', 'k')} (of 1000)?"
    return "write a number such as 2, 500m or 16Gi"


def amount(resource: str, value: object) -> int:
    """A resource's amount as the scheduler counts it: millicores for CPU, else whole units, rounded up."""
    if type(value) is str:
        return _amount(resource == "cpu", value)
    return _whole(resource == "cpu", parse(value))


@lru_cache(maxsize=16384)
def _amount(milli: bool, text: str) -> int:
    return _whole(milli, _parse(text))


def _whole(milli: bool, number: Fraction) -> int:
    return max(min(math.ceil(number * 1000 if milli else number), INT64_MAX), -INT64_MAX)


def amounts(resources: object, field: str = "") -> dict[str, int]:
    """A resource list such as `requests`, with `field` as its path in errors."""
    if not resources:
        return {}
    if not isinstance(resources, dict):
        raise InputError("expected a map of resource names to quantities", field=field)
    result = {}
    for name, value in resources.items():
        try:
            result[name] = amount(name, value)
        except InputError as error:
            raise error.within(field=f"{field}[{name}]") from None
    return result


def is_bytes(resource: str) -> bool:
    return resource.startswith(_BYTE_RESOURCES)


def written(resource: str, count: int) -> str:
    """An `amount` back as an exact Kubernetes quantity."""
    if resource == "cpu":
        return f"{count}m" if count % 1000 else str(count // 1000)
    if count and is_bytes(resource):
        for suffix, size in reversed(_BINARY.items()):
            if count % size == 0:
                return f"{count // size}{suffix}"
    return str(count)


def spoken(resource: str, count: int) -> str:
    """An `amount` as people say it: "3.5 CPUs", "80 GiB", "8"."""
    if resource == "cpu":
        return f"{_trimmed(count / 1000, 3 if abs(count) < 10_000 else 1)} CPU{'' if count == 1000 else 's'}"
    return spoken_bytes(count) if is_bytes(resource) else f"{count:,}"


def spoken_bytes(count: int) -> str:
    for suffix, size in reversed(_BINARY.items()):
        if abs(count) >= size:
            return f"{_trimmed(count / size, 1)} {suffix}B"
    return f"{count} B"


def _trimmed(number: float, places: int) -> str:
    return f"{number:,.{places}f}".rstrip("0").rstrip(".")


def share_of(value: int | str, total: int, round_up: bool = True) -> int:
    """A number, or a percentage of the total, as budgets and rollout strategies write them."""
    digits = str(value).removesuffix("%")
    if not digits.isdecimal():
        raise InputError(f"{value!r:.40} is neither a whole number nor a percentage")
    return (total * int(digits) + 99 * round_up) // 100 if digits != str(value) else int(digits)
