"""Send a NodeTopology to a Stowplan server."""

import json
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

from planner.kube.errors import InputError
from planner.kube.kinds import Obj


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would hand the token to whoever it names."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


def push(server: str, cluster: str, token: str, topology: Obj, timeout: float) -> None:
    if not token.isascii() or not token.isprintable():
        raise InputError("the token holds characters that no token has")
    url = f"{server.rstrip('/')}/api/v1/clusters/{quote(cluster, safe='')}/topologies/"
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    try:
        if urlsplit(server).scheme not in ("http", "https"):
            raise InputError("expected an address such as https://stowplan.example.com", source="--server")
        request = urllib.request.Request(url, json.dumps(topology, separators=(",", ":")).encode(), headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout).close()
    except urllib.error.HTTPError as error:
        with error:
            raise InputError(f"the server answered {error.code}: {_detail(error)}", source=server) from None
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"cannot reach the server: {getattr(error, 'reason', error)}", source=server) from None


def _detail(error: urllib.error.HTTPError) -> str:
    if location := error.headers.get("Location"):
        return f"it redirects to {location:.200}; give that address instead"
    try:
        return str(json.loads(error.read(65536))["detail"])
    except (ValueError, KeyError, TypeError, OSError):
        return error.reason
