"""CEL's string extensions, at the version that Kubernetes pins."""

import string
from collections.abc import Callable
from typing import Any

from planner.kube.cel.budget import spend, spend_on_text
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function
from planner.kube.cel.library.formatting import format_text, quote
from planner.kube.cel.values import type_name

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


def _within(text: str, *offsets: int) -> None:
    for offset in offsets:
        if not 0 <= offset <= len(text):
            raise CelRuntimeError(f"index out of range: {offset}")


def _char_at(text: str, offset: int) -> str:
    _within(text, offset)
    return text[offset : offset + 1]


def _index_of(text: str, part: str, offset: int = 0) -> int:
    if offset < 0:
        _within(text, offset)
    return text.find(part, offset) if part else min(offset, len(text))


def _last_index_of(text: str, part: str, offset: int | None = None) -> int:
    if offset is None:
        return text.rfind(part)
    if offset < 0:
        _within(text, offset)
    if not part:
        return min(offset, len(text))
    return text.rfind(part, 0, offset + len(part)) if offset < len(text) else -1


def _substring(text: str, start: int, end: int | None = None) -> str:
    if end is not None and start > end:
        raise CelRuntimeError(f"invalid substring range. start: {start}, end: {end}")
    _within(text, start, end or 0)
    return text[start:end]


def _replace(text: str, old: str, new: str, limit: int = -1) -> str:
    count = text.count(old)
    spend_on_text((count if limit < 0 else min(count, limit)) * len(new))
    return text.replace(old, new, limit)


def _split(text: str, separator: str, limit: int = -1) -> list[str]:
    spend(text.count(separator) / 2)
    if limit == 0:
        return []
    if separator:
        return text.split(separator, limit - 1 if limit > 0 else -1)
    return [*text[: limit - 1], text[limit - 1 :]] if 0 < limit < len(text) else list(text)


def _join(parts: Any, separator: str = "") -> str:
    for part in parts:
        if type(part) is not str:
            raise CelRuntimeError(f"join: invalid input: {type_name(part)}")
    spend_on_text(sum(map(len, parts)) + len(parts) * len(separator))
    return separator.join(parts)


def _method(name: str, signature: str, run: Callable[..., Any]) -> Function:
    def metered(text: Any, *args: Any) -> Any:
        spend_on_text(len(text))
        return run(text, *args)

    return Function(name, signature, metered)


FUNCTIONS = [
    Function("charAt", "string.(int) -> string", _char_at),
    _method("indexOf", "string.(string) -> int", _index_of),
    _method("indexOf", "string.(string, int) -> int", _index_of),
    _method("lastIndexOf", "string.(string) -> int", _last_index_of),
    _method("lastIndexOf", "string.(string, int) -> int", _last_index_of),
    _method("lowerAscii", "string.() -> string", lambda text: text.translate(_LOWER)),
    _method("upperAscii", "string.() -> string", lambda text: text.translate(_UPPER)),
    _method("replace", "string.(string, string) -> string", _replace),
    _method("replace", "string.(string, string, int) -> string", _replace),
    _method("split", "string.(string) -> list(string)", _split),
    _method("split", "string.(string, int) -> list(string)", _split),
    _method("substring", "string.(int) -> string", _substring),
    _method("substring", "string.(int, int) -> string", _substring),
    _method("trim", "string.() -> string", str.strip),
    _method("join", "list(string).() -> string", _join),
    _method("join", "list(string).(string) -> string", _join),
    _method("format", "string.(list(dyn)) -> string", format_text),
    _method("strings.quote", "(string) -> string", quote),
]
