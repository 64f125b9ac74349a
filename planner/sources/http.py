"""Connections to a server, direct or through a proxy."""

import ipaddress
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager

from planner.kube.errors import InputError


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname == "localhost" or _is_within(url, "127.0.0.0/8") or _is_within(url, "::1")


def proxy_for(url: str) -> str:
    """What HTTPS_PROXY, HTTP_PROXY and NO_PROXY say of an address. As for kubectl, NO_PROXY may list networks."""
    parts = urlsplit(url)
    proxies = getproxies()
    listed = any(_is_within(url, network.strip()) for network in proxies.get("no", "").split(","))
    return "" if listed or is_loopback(url) or proxy_bypass(parts.netloc) else proxies.get(parts.scheme, "")


def _is_within(url: str, network: str) -> bool:
    with suppress(ValueError):  # either may be a name
        return ipaddress.ip_address(urlsplit(url).hostname or "") in ipaddress.ip_network(network, strict=False)
    return False


def connections(proxy: str = "", **options: Any) -> urllib3.PoolManager:
    """The proxy is an HTTP, HTTPS or SOCKS5 one. Its address may hold a user and a password."""
    if not proxy:
        return urllib3.PoolManager(**options)
    try:
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        address = parts.netloc.rpartition("@")[2]
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if parts.scheme in ("socks5", "socks5h"):
            # The proxy resolves the name: behind a bastion, nothing else can.
            return SOCKSProxyManager(f"socks5h://{address}", user or None, password or None, **options)
        headers = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else None
        options |= {"proxy_headers": headers, "proxy_ssl_context": options.get("ssl_context")}
        return urllib3.ProxyManager(f"{parts.scheme}://{address}", **options)
    except ValueError:  # its text could quote the password
        raise InputError("the proxy's address must be an http://, https:// or socks5:// URL") from None
