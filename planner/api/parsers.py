"""The JSON parser of the REST routes."""

from collections.abc import Mapping
from typing import IO, Any

import msgspec
from rest_framework import parsers
from rest_framework.exceptions import ParseError

MAX_DEPTH = 100


class JSONParser(parsers.JSONParser):
    """Takes one object, and refuses here what a view or the database would choke on."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        try:
            body = msgspec.json.decode(stream.read().removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
        except RecursionError:
            raise _too_deep() from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ParseError(f"The body must be a JSON object in UTF-8: {error}") from None
        _check(body, 1)
        return body


def _check(value: Any, depth: int) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise ParseError("The body holds a NUL character.")
    elif isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise _too_deep()
        items = [*value, *value.values()] if isinstance(value, dict) else value
        for item in items:
            _check(item, depth + 1)


def _too_deep() -> ParseError:
    return ParseError(f"The body is over the nesting limit of {MAX_DEPTH} levels.")
