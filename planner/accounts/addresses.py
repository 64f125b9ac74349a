"""Which addresses the server may call. Pure functions: planner.accounts.outbound applies them to connections."""

import ipaddress
import socket
from urllib.parse import urlsplit

from planner.kube.errors import InputError

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Clouds keep instance credentials on link-local addresses, except for these: AWS and Google on IPv6, and Alibaba.
METADATA_NETWORKS = [ipaddress.ip_network(text) for text in ("fd00:ec2::/32", "fd20:ce::254", "100.100.100.200")]


class AddressRefused(InputError):
    """An address that the server will not call."""


def check_url(url: str) -> None:
    """Refuse what can be told from the text alone. Private and loopback addresses pass: clusters live there."""
    if not url.isprintable() or " " in url or "\\" in url:
        raise AddressRefused("The address holds a space, a backslash or a control character.")
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise AddressRefused("The address has no valid host and port.") from None
    if parts.scheme not in ("https", "http") or not host:
        raise AddressRefused("The address must start with https:// or http:// and name a host.")
    if "@" in parts.netloc:
        raise AddressRefused("The address must not hold a user name or password.")
    if address := _literal(host):
        check_ip(address)


def check_ip(address: Address) -> None:
    if isinstance(address, ipaddress.IPv6Address):
        tail = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        if inner := address.ipv4_mapped or address.sixtofour or (tail if address in NAT64 else None):
            check_ip(inner)
    if address.is_link_local:
        raise AddressRefused(f"{address} is a link-local address, which is refused.")
    if any(address in network for network in METADATA_NETWORKS):
        raise AddressRefused(f"{address} is a cloud metadata address, which is refused.")
    if address.is_multicast or address.is_unspecified:
        raise AddressRefused(f"{address} is not the address of one host.")


def _literal(host: str) -> Address | None:
    """The host as an address, in any spelling that the system reads as one: hex, octal, a single number."""
    try:
        return ipaddress.ip_address(host if ":" in host else socket.inet_aton(host.rstrip(".")))
    except (OSError, ValueError):
        return None
