"""Authentication, permission and rate limit of the REST routes."""

from typing import TYPE_CHECKING, Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from planner.accounts import rate, tokens
from planner.accounts.access import PUBLIC, needed_role
from planner.accounts.models import COLLECTOR, Token, User

if TYPE_CHECKING:
    from rest_framework.views import APIView


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = tokens.verify(secret.strip())
        if token is None:
            raise AuthenticationFailed("The token is unknown, expired or revoked, or suspended: the Tokens page says.")
        token.user.token_role, token.user.token_maker = token.effective_role, token.made_by
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasRole(BasePermission):
    """Reads the view's `role` and `write_role`. A view without a role is refused to everyone."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        role = needed_role(view, request.method or "")
        if role == PUBLIC:
            return True
        self.message = f"This needs the {role} role." if role else "This route declares no role."
        return role is not None and isinstance(request.user, User) and request.user.can(role)


def may_push_to(request: Request, cluster_name: str) -> bool:
    """For a view whose role is "collector": a collector's token is good for its own cluster only."""
    token = request.auth
    return not (isinstance(token, Token) and token.role == COLLECTOR) or token.cluster == cluster_name


class RequestRate(BaseThrottle):
    def allow_request(self, request: Request, view: "APIView") -> bool:
        caller = f"token:{request.auth.pk}" if isinstance(request.auth, Token) else f"user:{request.user.pk}"
        if wait := rate.wait_for(caller):
            raise Throttled(wait, rate.refusal())
        return True
