"""Kubernetes' name formats. Each check returns what is wrong with the text, and nothing if it is fine."""

import re

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_LABEL = re.compile(_LABEL)
_DNS_SUBDOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_NAME = re.compile("[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?")
_IDENTIFIER = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_ENDS = "and start and end with a letter or digit"


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def _check(text: str, limit: int, pattern: re.Pattern[str], rule: str) -> list[str]:
    problems = [f"must be no more than {limit} characters"] if byte_length(text) > limit else []
    return problems if pattern.fullmatch(text) else [*problems, rule]


def dns_label(text: str) -> list[str]:
    return _check(text, 63, _DNS_LABEL, f"must consist of lower-case letters, digits and '-', {_ENDS}")


def dns1035_label(text: str) -> list[str]:
    return dns_label(text) or (["must start with a letter"] if text[0].isdigit() else [])


def dns_subdomain(text: str) -> list[str]:
    return _check(text, 253, _DNS_SUBDOMAIN, f"must consist of lower-case letters, digits, '-' and '.', {_ENDS}")


def label_value(text: str) -> list[str]:
    return _check(text, 63, _NAME, f"must consist of letters, digits, '-', '_' and '.', {_ENDS}") if text else []


def qualified_name(text: str) -> list[str]:
    """A label key: a name with an optional domain, such as example.com/name."""
    prefix, slash, name = text.rpartition("/")
    if "/" in prefix:
        return ["must be a name with at most one '/', such as example.com/name"]
    problems = [f"the part before '/' {problem}" for problem in dns_subdomain(prefix)] if slash else []
    if not name:
        return [*problems, "the name must not be empty"]
    return problems + [f"the name {problem}" for problem in label_value(name)]


def c_identifier(text: str) -> list[str]:
    rule = "must consist of letters, digits and '_', and not start with a digit"
    return [] if _IDENTIFIER.fullmatch(text) else [rule]


def path_segment(text: str) -> list[str]:
    return ["must not be '.' or '..', nor contain '/' or '%'"] if text in (".", "..") or {"/", "%"} & set(text) else []


def as_prefix(text: str) -> str:
    """A generated name's prefix as a name: it may end in a dash, because more will follow."""
    return text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text
