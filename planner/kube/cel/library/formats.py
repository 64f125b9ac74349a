"""Kubernetes' named formats: format.dns1123Label().validate(text) and the like."""

import re
from collections.abc import Callable
from functools import partial

from planner.kube import names
from planner.kube.cel.budget import spend_on_text
from planner.kube.cel.library import Function, succeeds
from planner.kube.cel.library.network import parse_url
from planner.kube.cel.library.times import parse_timestamp
from planner.kube.cel.values import NONE, NamedFormat, Optional

Check = Callable[[str], list[str]]

_UUID = re.compile("[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.I)
_BASE64 = re.compile("([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{4}|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)")
_is_time = succeeds(parse_timestamp)


def _unless(test: Callable[[str], object], problem: str) -> Check:
    return lambda text: [] if test(text) else [problem]


def _prefix(check: Check) -> Check:
    return lambda text: check(names.as_prefix(text))


_CHECKS: dict[str, Check] = {
    "dns1123Label": names.dns_label,
    "dns1123Subdomain": names.dns_subdomain,
    "dns1035Label": names.dns1035_label,
    "dns1123LabelPrefix": _prefix(names.dns_label),
    "dns1123SubdomainPrefix": _prefix(names.dns_subdomain),
    "dns1035LabelPrefix": _prefix(names.dns1035_label),
    "qualifiedName": names.qualified_name,
    "labelValue": names.label_value,
    "uri": _unless(succeeds(parse_url), "invalid URI"),
    "uuid": _unless(_UUID.fullmatch, "does not match the UUID format"),
    "byte": _unless(_BASE64.fullmatch, "invalid base64"),
    "date": _unless(lambda text: _is_time(text + "T00:00:00Z"), "invalid date"),
    "datetime": _unless(lambda text: _is_time(text.upper()), "invalid datetime"),
}


def _validate(named: NamedFormat, text: str) -> Optional:
    spend_on_text(len(text))
    problems = _CHECKS[named.name](text)
    return Optional(problems) if problems else NONE


def _named(name: str) -> Optional:
    return Optional(NamedFormat(name)) if name in _CHECKS else NONE


FUNCTIONS = [
    *(Function(f"format.{name}", "() -> format", partial(NamedFormat, name)) for name in _CHECKS),
    Function("format.named", "(string) -> optional(format)", _named),
    Function("validate", "format.(string) -> optional(list(string))", _validate),
]
