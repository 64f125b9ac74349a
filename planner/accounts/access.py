"""Who may open which page. A view that declares nothing is refused to everyone."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from planner.accounts import rate
from planner.accounts.models import Role, User

V = TypeVar("V", bound=Callable[..., Any])

PUBLIC = "public"
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def requires(role: str, *, write: str | None = None) -> Callable[[V], V]:
    """Declare the role that a page needs, and with `write` the role for anything but reading it."""

    def declare(view: V) -> V:
        vars(view).update(role=role, write_role=write)
        return view

    return declare


def public(view: V) -> V:
    return requires(PUBLIC)(view)


def needed_role(view: object, method: str) -> str | None:
    """The role for this method of a page or REST view. Unless a view says so, viewers cannot write."""
    role = getattr(view, "role", None)
    if role is None or method in SAFE_METHODS:
        return role
    return getattr(view, "write_role", None) or (Role.PLANNER.value if role == Role.VIEWER else role)


def user_of(request: Any) -> User:
    """The signed-in user of a page or REST request that has passed its role check."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponse | None:
        if hasattr(view, "cls"):
            return None  # REST views check for themselves, once they have read the token
        role = needed_role(view, request.method or "")
        if role == PUBLIC:
            return None
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        if role is None:
            raise PermissionDenied("This page declares no role.")
        if not user_of(request).can(role):
            raise PermissionDenied(f"This needs the {role} role.")
        if wait := rate.wait_for(f"user:{request.user.pk}"):
            return HttpResponse(rate.refusal(), "text/plain", status=429, headers={"Retry-After": str(wait)})
        return None


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    htmx = getattr(request, "htmx", None)
    if not htmx:
        return redirect_to_login(request.get_full_path())
    if request.method not in SAFE_METHODS:
        # Leaving the page would lose what was typed on it.
        return HttpResponse("You are signed out. Sign in from another tab, then try again.", "text/plain", status=403)
    # HTMX would follow a plain redirect, and put the sign-in page inside the fragment.
    page = urlsplit(htmx.current_url_abs_path or "/")
    return HttpResponseClientRedirect(redirect_to_login(page.geturl()).url, status=403)
