"""What an unquoted YAML scalar means to kubectl, which is neither YAML 1.1 nor 1.2."""

import math
import re
from functools import lru_cache

Scalar = str | int | float | bool | None


def _spellings(words: str) -> list[str]:
    return [spelling for word in words.split() for spelling in (word, word.title(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(_spellings("y yes true on"), True),
    **dict.fromkeys(_spellings("n no false off"), False),
    **dict.fromkeys(["", "~", *_spellings("null")], None),
    **dict.fromkeys(_spellings(".inf +.inf"), math.inf),
    **dict.fromkeys(_spellings("-.inf"), -math.inf),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
}
_INTEGER = re.compile(
    r"[-+]?(?:(0[0-7]{1,22})|[1-9]\d{0,19}|0|0[xX][\da-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64})", re.A
)
_FLOAT = re.compile(r"[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?", re.A)


@lru_cache(maxsize=4096)
def resolve(text: str) -> Scalar:
    """`y` and `off` are booleans; `0o7`, `010` and `1e3` are numbers; dates and `1:30` stay text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text if text[0] == "." else text.replace("_", "")
    if found := _INTEGER.fullmatch(digits):
        return int(digits, 8 if found[1] else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # kubectl passes every value through JSON, where 2.0 becomes 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def as_key(value: Scalar) -> str:
    """JSON has only text for keys."""
    if isinstance(value, str):
        return value
    return "null" if value is None else str(value).lower()
