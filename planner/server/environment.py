"""Settings from the environment. An empty variable is unset, and a bad one is refused by name."""

import ipaddress
import os
from collections.abc import Callable, Collection
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import environ
import redis
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

T = TypeVar("T")


class BadSetting(ImproperlyConfigured):
    def __init__(self, name: str, wanted: str) -> None:
        super().__init__(f"{name} must be {wanted}.")  # never the value, which may hold a password


def secret(name: str) -> str:
    """Exactly as given: one changed character would make another key."""
    return os.environ.get(name, "")


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def items(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]


def choice(name: str, default: str, choices: Collection[str]) -> str:
    value = text(name, default).lower()
    if value not in choices:
        raise BadSetting(name, f"one of {', '.join(choices)}")
    return value


def flag(name: str) -> bool:
    yes, no = ("true", "yes", "y", "on", "ok", "1"), ("false", "no", "n", "off", "0")
    return choice(name, "false", yes + no) in yes


def number(name: str, default: int, least: int = 1, kind: Callable[[str], Any] = int) -> Any:
    wanted = f"a {'whole ' if kind is int else ''}number from {least} to 1000000000"
    value = _parsed(name, wanted, kind, text(name, str(default)))
    if not least <= value <= 10**9:
        raise BadSetting(name, wanted)
    return value


def networks(name: str) -> list[str]:
    wanted = "a list of addresses or networks, such as 10.0.0.7, 10.1.0.0/16"
    return [str(_parsed(name, wanted, lambda net: ipaddress.ip_network(net, strict=False), net)) for net in items(name)]


def hosts(name: str) -> list[str]:
    """Host names as Django matches them, which is without a port."""
    names = [item if item == "*" else split_domain_port(item)[0] for item in items(name)]
    if not all(names):
        raise BadSetting(name, "a list of host names, such as stowplan.example.com, .example.org")
    return names


def origin(name: str) -> str:
    """An address as a browser writes it in an Origin header."""
    if not (value := text(name).rstrip("/").lower()):
        return ""
    scheme, _, host = value.partition("://")
    domain, port = split_domain_port(host)
    if scheme not in ("http", "https") or not domain or int(port or 0) > 65535:
        raise BadSetting(name, "an address without a path, such as https://stowplan.example.com")
    return value.removesuffix(":443" if scheme == "https" else ":80")


def database(name: str) -> dict[str, Any]:
    if not (url := text(name)):
        return {}
    wanted = "an address such as postgresql://user:password@host/name, with the password percent-encoded"
    scheme = url.partition("://")[0]
    if not environ.Env.DB_SCHEMES.get(scheme, "").endswith((".postgresql", ".sqlite3")) or "#" in url:
        raise BadSetting(name, wanted)
    return _parsed(name, wanted, environ.Env.db_url_config, url)


def redis_url(name: str) -> str:
    """An address that the broker's client and the cache's read alike. Left to itself, the broker's trusts anyone."""
    if not (url := text(name)):
        return ""
    wanted = "an address such as redis://:password@host:6379/0 or rediss://host/0, with the password percent-encoded"
    _parsed(name, wanted, redis.ConnectionPool.from_url, url)
    if not url.startswith("rediss://"):
        return url
    options = dict(parse_qsl(urlsplit(url).query))
    check = options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if check not in ("required", "optional", "none"):
        raise BadSetting(name, "an address whose ssl_cert_reqs is required, optional or none")
    options.setdefault("ssl_check_hostname", "false" if check == "none" else "true")
    return f"{url.partition('?')[0]}?{urlencode(options)}"


def _parsed(name: str, wanted: str, parse: Callable[[str], T], value: str) -> T:
    try:
        return parse(value)
    except ValueError:
        raise BadSetting(name, wanted) from None
