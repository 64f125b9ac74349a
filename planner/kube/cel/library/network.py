"""Kubernetes' functions on IP addresses, CIDR ranges and URLs."""

import re
from ipaddress import ip_address, ip_interface
from typing import Any
from urllib.parse import SplitResult, parse_qs, quote, urlsplit

from planner.kube.cel.budget import spend_on_text
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.library import Function, succeeds


def _ip(text: str) -> Any:
    try:
        address = ip_address(text[:100])
    except ValueError:
        raise CelRuntimeError(f'IP Address "{text:.100}" parse error during conversion from string') from None
    if "%" in text:
        raise CelRuntimeError(f'IP address "{text:.100}" with zone value is not allowed')
    if getattr(address, "ipv4_mapped", None):
        raise CelRuntimeError(f'IPv4-mapped IPv6 address "{text}" is not allowed')
    return address


def _cidr(text: str) -> Any:
    address, _, length = text[:100].partition("/")
    if (
        succeeds(_ip)(address)
        and re.fullmatch("0|[1-9][0-9]{0,2}", length)
        and int(length) <= _ip(address).max_prefixlen
    ):
        return ip_interface(text)
    raise CelRuntimeError(f'network address parse error during conversion from string: "{text:.100}"')


def _contains_cidr(outer: Any, inner: Any) -> bool:
    return bool(outer.version == inner.version and inner.network.subnet_of(outer.network))


def _is_link_local_multicast(address: Any) -> bool:
    first, second, third = address.packed[:3]
    return bool((first, second, third) == (224, 0, 0) if address.version == 4 else (first, second & 15) == (255, 2))


def _is_global_unicast(address: Any) -> bool:
    special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not special and str(address) != "255.255.255.255"


def parse_url(text: str) -> SplitResult:
    """An absolute URL or an absolute path."""
    spend_on_text(len(text))
    try:
        url = urlsplit.__wrapped__(text)  # type: ignore[attr-defined]  # past its cache, which would keep long texts
    except ValueError:
        url = None
    if (
        url is None
        or not (url.scheme or text.startswith("/"))
        or re.search(r"^ |[\x00-\x1f\x7f]", text)
        or re.search("%(?![0-9A-Fa-f]{2})", url.path)
        or not re.fullmatch(r"(\[[^\]]*\]|[^ :\\^`{|}]*)(:[0-9]*)?", _host(url))
    ):
        raise CelRuntimeError(
            f'URL parse error during conversion from string: parse "{text:.100}": invalid URI for request'
        )
    return SplitResult(*url)


def _host(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2]


def _host_and_port(url: SplitResult) -> tuple[str, str]:
    name, colon, port = _host(url).rpartition(":")
    return (name.strip("[]"), port) if colon and "]" not in port else (_host(url).strip("[]"), "")


def _escaped_path(url: SplitResult) -> str:
    spend_on_text(len(url.path))
    return quote(url.path, safe="/%!$&'()*+,;=:@[]", errors="replace")


def _query(url: SplitResult) -> dict[str, list[str]]:
    spend_on_text(len(url.query))
    return parse_qs(url.query, keep_blank_values=True)


ADDRESSES = [
    Function("ip", "(string) -> ip", _ip),
    Function("isIP", "(string) -> bool", succeeds(_ip)),
    Function("ip.isCanonical", "(string) -> bool", lambda text: str(_ip(text)) == text),
    Function("string", "(ip) -> string", str),
    Function("family", "ip.() -> int", lambda address: address.version),
    Function("isUnspecified", "ip.() -> bool", lambda address: address.is_unspecified),
    Function("isLoopback", "ip.() -> bool", lambda address: address.is_loopback),
    Function("isLinkLocalMulticast", "ip.() -> bool", _is_link_local_multicast),
    Function("isLinkLocalUnicast", "ip.() -> bool", lambda address: address.is_link_local),
    Function("isGlobalUnicast", "ip.() -> bool", _is_global_unicast),
    Function("cidr", "(string) -> cidr", _cidr),
    Function("isCIDR", "(string) -> bool", succeeds(_cidr)),
    Function("string", "(cidr) -> string", str),
    Function("containsIP", "cidr.(ip) -> bool", lambda cidr, address: address in cidr.network),
    Function("containsIP", "cidr.(string) -> bool", lambda cidr, text: _ip(text) in cidr.network),
    Function("containsCIDR", "cidr.(cidr) -> bool", _contains_cidr),
    Function("containsCIDR", "cidr.(string) -> bool", lambda cidr, text: _contains_cidr(cidr, _cidr(text))),
    Function("ip", "cidr.() -> ip", lambda cidr: cidr.ip),
    Function("masked", "cidr.() -> cidr", lambda cidr: ip_interface(str(cidr.network))),
    Function("prefixLength", "cidr.() -> int", lambda cidr: cidr.network.prefixlen),
]

URLS = [
    Function("url", "(string) -> url", parse_url),
    Function("isURL", "(string) -> bool", succeeds(parse_url)),
    Function("getScheme", "url.() -> string", lambda url: url.scheme),
    Function("getHost", "url.() -> string", _host),
    Function("getHostname", "url.() -> string", lambda url: _host_and_port(url)[0]),
    Function("getPort", "url.() -> string", lambda url: _host_and_port(url)[1]),
    Function("getEscapedPath", "url.() -> string", _escaped_path),
    Function("getQuery", "url.() -> map(string, list(string))", _query),
]
