"""The server's own name, where a proxy or a scraper calls it by another."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import validate_host

from planner.accounts.proxy import is_trusted

View = Callable[[HttpRequest], HttpResponse]

# Addresses, and names that nobody can register. So no foreign site can point one here, and be served as our origin.
_INTERNAL = re.compile(r"[\d.]+|\[.+\]|[\w-]+|[\w.-]+\.(?:svc|local|internal)")
_FORWARDED = ("X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto")


def public_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def host_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/metrics" and request.headers.get("Authorization", "").lower().startswith("bearer "):
            request.META["HTTP_HOST"] = "localhost"  # Prometheus calls pods by any name
        elif settings.PUBLIC_URL and _is_rewritten(request, public := urlsplit(settings.PUBLIC_URL).netloc):
            request.META["HTTP_HOST"] = public
        return get_response(request)

    return middleware


def _is_rewritten(request: HttpRequest, public: str) -> bool:
    """Whether the Host header holds what a proxy calls this server, and not what the person typed."""
    if request.headers.get("X-Forwarded-Host") == public and is_trusted(request.META.get("REMOTE_ADDR", "")):
        return True
    host = re.sub(r":\d+$", "", request.META.get("HTTP_HOST", "").lower())
    forwarded = any(header in request.headers for header in _FORWARDED)
    return bool(_INTERNAL.fullmatch(host)) and (forwarded or not validate_host(host, settings.ALLOWED_HOSTS))
