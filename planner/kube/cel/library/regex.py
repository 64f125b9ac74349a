"""Regular expressions, on RE2: it has Go's syntax, and runs in linear time."""

from functools import lru_cache
from typing import Any

from planner.kube.cel.budget import spend, spend_on_text
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function


@lru_cache(maxsize=32)
def compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors, options.max_mem = False, 2 << 20
    try:
        expression = re2.compile(pattern.encode(errors="replace"), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        problem, _, part = cause.replace("invalid perl operator", "invalid or unsupported Perl syntax").partition(": ")
        spend(1000 if "too large" in problem else 10)
        raise CelRuntimeError(f"error parsing regexp: {problem}: `{part}`") from None
    spend(expression.programsize / 10)
    return expression


def _prepare(text: str, pattern: str) -> tuple[Any, bytes]:
    spend_on_text((len(text) + 1) * max(len(pattern) // 4, 1))
    return compiled(pattern), text.encode(errors="replace")


def _matches(text: str, pattern: str) -> bool:
    expression, data = _prepare(text, pattern)
    return expression.search(data) is not None


def _find_all(text: str, pattern: str, limit: int = -1) -> list[str]:
    expression, data = _prepare(text, pattern)
    found: list[str] = []
    last_end = -1
    for match in expression.finditer(data):
        if len(found) == limit:
            break
        spend(1)
        start, end = match.span()
        # Go drops an empty match that touches the one before, and never splits a character.
        inside_character = b"\x80" <= data[start : start + 1] < b"\xc0"
        if start < end or not (start == last_end or inside_character):
            found.append(data[start:end].decode(errors="replace"))
        last_end = end
    return found


STANDARD = [
    Function("matches", "string.(string) -> bool", _matches),
    Function("matches", "(string, string) -> bool", _matches),
]

FUNCTIONS = [
    Function("find", "string.(string) -> string", lambda text, pattern: "".join(_find_all(text, pattern, 1))),
    Function("findAll", "string.(string) -> list(string)", _find_all),
    Function("findAll", "string.(string, int) -> list(string)", _find_all),
]
