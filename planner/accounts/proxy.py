"""What a trusted reverse proxy says about a request: the client's address and, if turned on, who they are."""

import ipaddress
from collections.abc import Callable

from django.conf import settings
from django.contrib import auth
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse

from planner.accounts import audit
from planner.accounts.models import Role, User
from planner.accounts.signin import FIRST_ADMIN

View = Callable[[HttpRequest], HttpResponse]


def is_trusted(address: str) -> bool:
    try:
        peer = ipaddress.ip_address(address)
    except ValueError:
        return False
    peer = getattr(peer, "ipv4_mapped", None) or peer
    return any(peer in ipaddress.ip_network(network, strict=False) for network in settings.TRUSTED_PROXIES)


def client_address(request: HttpRequest) -> str:
    """The nearest hop that is not a trusted proxy. What lies beyond it is the client's own claim."""
    address = request.META.get("REMOTE_ADDR", "")
    hops = [hop.strip() for hop in request.headers.get("X-Forwarded-For", "").split(",") if hop.strip()]
    while hops and is_trusted(address):
        address = hops.pop()
    return address[:64]


def proxy_sign_in_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.PROXY_USER_HEADER:
            _follow_proxy(request)
        return get_response(request)

    return middleware


def _follow_proxy(request: HttpRequest) -> None:
    trusted = is_trusted(request.META.get("REMOTE_ADDR", ""))
    name = request.headers.get(settings.PROXY_USER_HEADER, "") if trusted else ""
    if not name:
        if request.session.get("by_proxy"):
            auth.logout(request)
    elif request.user.get_username() != name:
        auth.login(request, _user_named(name))
        request.session["by_proxy"] = True


def _user_named(name: str) -> User:
    if name == FIRST_ADMIN:  # we chose that name, and anyone may hold it at the identity provider
        raise PermissionDenied("The first admin cannot sign in through the proxy.")
    try:
        User(username=name).clean_fields(exclude=["password"])
    except ValidationError:
        raise PermissionDenied("The proxy sent a name that cannot be a user name.") from None
    defaults = {"role": Role(settings.PROXY_USER_ROLE), "password": "!"}
    user, created = User.objects.get_or_create(username=name, defaults=defaults)
    if created:
        audit.record(None, "created user", user, f"{user.role}, signed in by the proxy")
    if not user.is_active:
        raise PermissionDenied("This user is deactivated.")
    return user
