"""HTTP connections that obey the address guard, whatever a name resolves to, and follow no redirect."""

import ipaddress
import socket
from contextlib import suppress
from typing import Any

import urllib3
from requests.utils import get_auth_from_url, get_environ_proxies, prepend_scheme_if_needed
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError, NameResolutionError, NewConnectionError
from urllib3.util.connection import create_connection

from planner.accounts.addresses import AddressRefused, check_ip, check_url


def resolve(host: str, port: int) -> list[str]:
    """The host's addresses, if every one of them is allowed."""
    found = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    for address in found:
        check_ip(ipaddress.ip_address(address))
    return found


class _Connection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        # Connect to the very addresses that were checked: a second look-up could answer differently.
        try:
            addresses = resolve(self.host, self.port)
        except socket.gaierror as error:
            raise NameResolutionError(self.host, self, error) from error
        failure: OSError | None = None
        for address in addresses:
            try:
                return create_connection((address, self.port), self.timeout, socket_options=self.socket_options)
            except OSError as error:
                failure = error
        if isinstance(failure, TimeoutError):
            raise ConnectTimeoutError(self, f"Connection to {self.host} timed out") from failure
        raise NewConnectionError(self, f"Failed to establish a new connection: {failure}") from failure


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls: Any = _Connection

    def urlopen(self, *args: Any, **kwargs: Any) -> Any:
        response = super().urlopen(*args, **{**kwargs, "redirect": False})
        if response.get_redirect_location():
            response.close()
            raise AddressRefused(f"{self.host} answered with a redirect ({response.status}), which is refused.")
        return response


class _TlsPool(_Pool, urllib3.HTTPSConnectionPool):
    ConnectionCls: Any = _TlsConnection


def guard(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    """Make an unused pool manager raise AddressRefused for a refused address or a redirect."""
    manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
    return manager


def post_json(url: str, payload: Any, timeout: float = 10) -> int:
    """POST once and return the status, leaving the body unread. Raises AddressRefused or urllib3's HTTPError."""
    check_url(url)
    with guard(_manager_for(url, retries=False, timeout=timeout)) as manager:
        response = manager.request("POST", url, json=payload, preload_content=False)
        response.close()
        return response.status


def _manager_for(url: str, **options: Any) -> urllib3.PoolManager:
    """Through HTTPS_PROXY or HTTP_PROXY, unless NO_PROXY names the host."""
    target = urllib3.util.parse_url(url)
    if not (proxy := get_environ_proxies(url).get(target.scheme or "")):
        return urllib3.PoolManager(**options)
    with suppress(socket.gaierror):  # behind a proxy, outside names may resolve only there
        resolve((target.host or "").strip("[]"), target.port or 0)
    proxy = prepend_scheme_if_needed(proxy, "http")
    user, password = get_auth_from_url(proxy)
    headers = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else {}
    return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
