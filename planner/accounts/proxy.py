"""What a trusted reverse proxy says about a request: the client's address and, if turned on, who they are."""

import ipaddress
from collections.abc import Callable

from django.conf import settings
from django.contrib import auth
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from planner.accounts import users
from planner.accounts.models import User
from planner.accounts.signin import FIRST_ADMIN
from planner.kube.errors import InputError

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
    header = request.headers.get(settings.PROXY_USER_HEADER, "") if trusted else ""
    name = User.normalize_username(header.encode("latin-1").decode(errors="replace"))  # WSGI gives bytes as Latin-1
    if not name:
        if request.session.get("by_proxy"):
            auth.logout(request)
    elif request.user.get_username() != name:
        auth.login(request, _user_named(name))
        request.session["by_proxy"] = True


def _user_named(name: str) -> User:
    if name == FIRST_ADMIN:  # we chose that name, and anyone may hold it at the identity provider
        raise PermissionDenied("The first admin cannot sign in through the proxy.")
    exact = users.people().filter(username=name)  # to the identity provider, Vera and vera may be two people
    try:
        user = exact.first() or users.create(name, settings.PROXY_USER_ROLE, by=None)
    except InputError as error:
        if not exact.exists():
            raise PermissionDenied(f"The proxy sent a name that cannot be used. {error.message}") from None
        user = exact.get()  # a request beside this one has just made it
    if not user.is_active:
        raise PermissionDenied("This user is deactivated.")
    return user
