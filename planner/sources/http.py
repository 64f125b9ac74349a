"""Connections to a server, direct or through a proxy."""

from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager

from planner.kube.errors import InputError


def proxy_for(url: str) -> str:
    """What HTTPS_PROXY, HTTP_PROXY and NO_PROXY say of an address."""
    parts = urlsplit(url)
    return "" if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme, "")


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
        return urllib3.ProxyManager(f"{parts.scheme}://{address}", proxy_headers=headers, **options)
    except ValueError:  # its text could quote the password
        raise InputError("the proxy's address must be an http://, https:// or socks5:// URL") from None
