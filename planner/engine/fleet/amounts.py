"""A cluster's quantities as the controller sees them: as floats when it ranks, as canonical text in CEL."""

import re
from functools import lru_cache

from planner.kube import quantity

_PARTS = re.compile(r"([+-]?)(\d*)\.?(\d*)(.*)")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_SUFFIXES = {power: suffix for suffix, power in _DECIMAL.items()}


def _parts(written: str | float) -> tuple[str, str, str, str]:
    found = _PARTS.fullmatch(str(written).strip())
    assert found  # every part is optional
    return found[1], found[2].lstrip("0") or "0", found[3], found[4]


@lru_cache(maxsize=8192)
def approximate(written: str | float) -> float:
    """Digits times a power of ten. That is not always the nearest float, and scores are truncated from it."""
    exact = quantity.parse(written)
    sign, whole, fraction, suffix = _parts(written)
    if suffix in _BINARY[1:]:
        if not fraction and len(whole) + 3 * _BINARY.index(suffix) <= 14:
            return float(exact)
    else:
        power = (_DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:])) - len(fraction)
        if len(whole + fraction) <= 18 and -9 <= power <= 18:
            return int(sign + whole + fraction) * float(f"1e{power}")
    return min(int(exact * 10**9), quantity.INT64_MAX * 10**9) * 1e-9


@lru_cache(maxsize=8192)
def canonical(written: str | float) -> str:
    """No fraction, and the largest suffix of the family it was written in: 16384Mi is 16Gi, and 0.5 is 500m."""
    exact = quantity.parse(written)
    suffix = _parts(written)[3]
    if not exact:
        return "0"
    if suffix in _BINARY[1:] and exact.denominator == 1 and abs(exact) >= 1024:
        digits = int(exact)
        step = 0
        while digits % 1024 == 0 and step < len(_BINARY) - 1:
            digits, step = digits // 1024, step + 1
        return f"{digits}{_BINARY[step]}"
    digits = int(exact * 10**9)
    power = -9
    while digits % 1000 == 0 and power < 18:
        digits, power = digits // 1000, power + 3
    if suffix not in _DECIMAL and suffix not in _BINARY and power:
        return f"{digits}e{power}"
    return f"{digits}{_SUFFIXES[power]}"
