"""From a stored source to its API server, through the address guard."""

from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from django.conf import settings
from urllib3.contrib.socks import SOCKSProxyManager

from planner.accounts import addresses, crypto, outbound
from planner.kube.errors import InputError
from planner.live.models import Source
from planner.sources.http import is_loopback
from planner.sources.live import connect
from planner.sources.live.client import ApiServer
from planner.sources.live.endpoint import Endpoint


def check_address(url: str) -> None:
    """A pure check. What the name resolves to is checked again at each connection."""
    addresses.check_url(url)
    parts = urlsplit(url)
    if "?" in url or "#" in url:
        raise InputError("The address must not hold a query or a fragment.")
    if parts.scheme == "http" and not is_loopback(url):
        raise InputError("The address must start with https://, or the credentials would travel unencrypted.")


def seal(endpoint: Endpoint) -> bytes:
    return crypto.encrypt(msgspec.json.encode(endpoint))


def stored_endpoint(source: Source) -> Endpoint:
    return msgspec.json.decode(crypto.decrypt(source.credentials), type=Endpoint)


def mounted_files() -> list[str]:
    folder = Path(settings.KUBECONFIG_DIR)
    if not settings.KUBECONFIG_DIR or not folder.is_dir():
        return []
    return sorted(path.name for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))


def mounted_path(name: str) -> Path:
    """Only a name that the folder lists is accepted, so no path can lead out of it."""
    names = mounted_files()
    if not names:
        message = "no kubeconfig is mounted; the operator puts them in the folder that STOWPLAN_KUBECONFIG_DIR names"
        raise InputError(message, field="mounted_file")
    if name not in names:
        raise InputError(f"choose one of the mounted kubeconfigs: {', '.join(names)}", field="mounted_file")
    return Path(settings.KUBECONFIG_DIR, name)


def open_source(source: Source) -> ApiServer:
    if source.method == Source.Method.SERVICE_ACCOUNT:
        server = connect.in_cluster()
    elif source.method == Source.Method.MOUNTED:
        server = connect.with_kubeconfig(mounted_path(source.mounted_file), source.context)
    else:
        server = connect.to_endpoint(stored_endpoint(source))
    check_address(server.url)
    # The guard's connections are direct, and would go around the SOCKS proxy that the operator's kubeconfig names.
    if not isinstance(server.pool, SOCKSProxyManager):
        outbound.guard(server.pool)
    return server
