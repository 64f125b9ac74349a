"""Quantities and semantic versions: the two ordered types that Kubernetes adds to CEL."""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

import msgspec

from planner.kube.cel.errors import CelRuntimeError

NANO = 10**9
_INT64_MAX = 2**63 - 1
_BINARY = {prefix + "i": 10 * (power + 1) for power, prefix in enumerate("KMGTPE")}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(r"([+-]?)([0-9]{0,200})(?:\.([0-9]{0,200}))?([eEinumkKMGTP]*[-+]?[0-9]{0,200})")
_IDENTIFIER = re.compile("[0-9A-Za-z-]+")


class Quantity(msgspec.Struct, frozen=True):
    """`scale` is the power of ten that Kubernetes would hold the number at, or None where it needs a big decimal.

    It shows only in isInteger(), which is false for 1000m and 1.5Gi.
    """

    nanos: int
    scale: int | None = 0

    @staticmethod
    def parse(text: str) -> "Quantity":
        return _parse_quantity(text)

    @staticmethod
    def stored(value: object) -> "Quantity":
        """A quantity that went through the API server, which rewrites 1000m as 1 and 1.5Gi as 1536Mi."""
        text = str(value).strip()
        quantity = _parse_quantity(text)
        rewritten = quantity.nanos % NANO == 0 and ("." in text or text.endswith(("m", "u", "n")))
        return Quantity(quantity.nanos) if rewritten else quantity

    @property
    def rank(self) -> int:
        return self.nanos

    def is_integer(self) -> bool:
        return self.scale is not None and self.scale >= 0 and abs(self.nanos) <= _INT64_MAX * NANO

    def plus(self, other: "Quantity", sign: int = 1) -> "Quantity":
        total = self.nanos + sign * other.nanos
        if self.scale is None or other.scale is None:
            return Quantity(total, None)
        if not (self.nanos and other.nanos):
            return Quantity(total, other.scale if other.nanos else self.scale)
        scale = min(self.scale, other.scale)
        return Quantity(total, scale if abs(total) <= _INT64_MAX * 10 ** (scale + 9) else None)


@lru_cache(maxsize=4096)
def _parse_quantity(text: str) -> Quantity:
    found = _QUANTITY.fullmatch(text)
    if not text or not found:
        raise CelRuntimeError(
            "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
        )
    whole = found[2].lstrip("0") or "0"
    fraction = found[3] or ""
    suffix = found[4]
    number = Fraction(int(whole + fraction), 10 ** len(fraction))
    if suffix in _BINARY:
        number = min(number * 2 ** _BINARY[suffix], Fraction(_INT64_MAX))
        scale = 0
        small = not fraction and len(whole) + _BINARY[suffix] * 3 // 10 <= 14
    elif suffix in _DECIMAL or re.fullmatch("[eE][-+]?[0-9]{1,3}", suffix):
        exponent = _DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:])
        number *= Fraction(10) ** exponent
        scale = exponent - len(fraction)
        small = len(whole + fraction) <= 18 and scale >= -9
    else:
        raise CelRuntimeError("unable to parse quantity's suffix")
    nanos = math.ceil(number * NANO)
    return Quantity(-nanos if found[1] == "-" else nanos, scale if small else None)


class Semver(msgspec.Struct, frozen=True):
    """Build metadata is dropped, since it takes no part in any comparison."""

    major: int
    minor: int
    patch: int
    prerelease: tuple[int | str, ...] = ()

    @staticmethod
    def parse(text: str) -> "Semver":
        return _parse_semver(text)

    @staticmethod
    def normalized(text: str) -> "Semver":
        """Also accepts a leading v, leading zeros and a missing minor or patch number."""
        parts = [re.sub("^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
        if len(parts) < 3 and {"+", "-"} & set(parts[-1]):
            raise CelRuntimeError("short version cannot contain PreRelease/Build meta data")
        return _parse_semver(".".join([*parts, "0", "0"][:3]))

    @property
    def rank(self) -> tuple[Any, ...]:
        prerelease = tuple((isinstance(part, str), part) for part in self.prerelease)
        return self.major, self.minor, self.patch, not prerelease, prerelease


@lru_cache(maxsize=4096)
def _parse_semver(text: str) -> Semver:
    if not text:
        raise CelRuntimeError("Version string empty")
    parts = text.split(".", 2)
    if len(parts) < 3:
        raise CelRuntimeError("No Major.Minor.Patch elements found")
    rest, plus, build = parts[2].partition("+")
    patch, dash, prerelease = rest.partition("-")
    numbers = _number(parts[0], "major"), _number(parts[1], "minor"), _number(patch, "patch")
    labels = _identifiers(prerelease, "prerelease") if dash else []
    if plus:
        _identifiers(build, "build meta data")
    return Semver(*numbers, tuple(_number(label, "prerelease") if label.isdigit() else label for label in labels))


def _number(text: str, part: str) -> int:
    if not (text.isascii() and text.isdigit()) or len(text) > 20 or int(text) >= 2**64:
        raise CelRuntimeError(f'Invalid character(s) found in {part} number "{text}"')
    if len(text) > 1 and text[0] == "0":
        raise CelRuntimeError(f'{part.capitalize()} number must not contain leading zeroes "{text}"')
    return int(text)


def _identifiers(text: str, part: str) -> list[str]:
    labels = text.split(".")
    for label in labels:
        if not _IDENTIFIER.fullmatch(label):
            raise CelRuntimeError(f'Invalid character(s) found in {part} "{label}"')
    return labels
