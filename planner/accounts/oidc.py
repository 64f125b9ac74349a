"""Sign-on through OpenID Connect. Authlib speaks the protocol; this says who a person is here, and in which role."""

import itertools
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from joserfc.errors import JoseError

from planner.accounts import users
from planner.accounts.models import Identity, User, check_name, role_for
from planner.accounts.signin import FIRST_ADMIN

log = logging.getLogger(__name__)

SESSION_LIFE = timedelta(hours=12)  # groups are read only at sign-on

Claims = Mapping[str, Any]


class Refused(Exception):
    """Why this person is not signed in. They see the text."""


def start(request: HttpRequest, callback: str) -> HttpResponse:
    with _provider() as provider:
        scopes = settings.OIDC_SCOPES or ["profile", "email"]
        # Some providers send groups only for this scope, and others refuse a scope that they do not know.
        if not settings.OIDC_SCOPES and "groups" in provider.load_server_metadata().get("scopes_supported", ()):
            scopes.append("groups")
        return provider.authorize_redirect(request, callback, scope=" ".join(dict.fromkeys(["openid", *scopes])))


def finish(request: HttpRequest) -> User:
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        if not (claims := token.get("userinfo")):
            raise Refused("The identity provider sent no ID token.")
        if provider.load_server_metadata().get("userinfo_endpoint") and not _groups(claims):
            claims = {**provider.userinfo(token=token), **claims}
    return admit(claims)


@contextmanager
def _provider() -> Iterator[Any]:
    try:
        yield OAuth().register(
            "provider",
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_CLIENT_SECRET or None,
            server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "default_timeout": 10},
        )
    except requests.RequestException as error:
        log.warning("The identity provider does not answer: %s", error)
        raise Refused("The identity provider does not answer. The server's log has the details.") from None
    except (AuthlibBaseError, JoseError) as error:
        log.warning("A sign-on failed: %r", str(error))
        # Not the description, which anyone can write into a link.
        raise Refused(f"The sign-on did not complete ({error.error!s:.30}). Try again.") from None


def admit(claims: Claims) -> User:
    """The user behind verified claims, in the role of their groups. Not by name: people can choose theirs."""
    groups = _groups(claims)
    role = role_for(groups)
    with transaction.atomic():
        users.locked_admins()
        identity = Identity.objects.filter(issuer=claims["iss"], subject=claims["sub"]).first()
        if identity:
            _follow_groups(identity, role)
        elif role:
            user = users.create(_free_name(claims), role, by=None)
            identity = Identity.objects.create(user=user, issuer=claims["iss"], subject=claims["sub"])
        if identity:
            identity.groups = sorted(groups.intersection(itertools.chain(*settings.OIDC_GROUPS.values())))
            identity.signed_on_at = timezone.now()
            identity.save()
    if not (identity and role):
        log.warning("No role for %r, whose groups are %r", claims["sub"], sorted(groups))
        raise Refused("You are in no group that may use Stowplan. Ask an admin.")
    if not identity.user.is_active:
        raise Refused("An admin has deactivated your user.")
    return identity.user


def _follow_groups(identity: Identity, role: str | None) -> None:
    """Leaving every group deactivates a user until they rejoin. An admin's deactivation stands either way."""
    if role:
        users.update(identity.user, by=None, role=role, is_active=identity.user.is_active or identity.left_groups)
        identity.left_groups = False
    elif identity.user.is_active:
        users.update(identity.user, by=None, is_active=False)
        identity.left_groups = True


def _groups(claims: Claims) -> set[str]:
    """The claim is one name, which may hold dots as Auth0's do, or else a path such as realm_access.roles."""
    name = settings.OIDC_GROUPS_CLAIM
    if name == "email" and claims.get("email_verified") is not True:
        return set()
    found: Any = claims
    path = [name] if name in claims else name.split(".")
    for key in path:
        found = found.get(key) if isinstance(found, Mapping) else None
    return {group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)}


def _free_name(claims: Claims) -> str:
    wanted = next(_usable_names(claims), "user")
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if users.folded(name) != FIRST_ADMIN and not users.named(name))


def _usable_names(claims: Claims) -> Iterator[str]:
    for claim in ("preferred_username", "email", "name", "sub"):
        name = User.normalize_username(str(claims.get(claim) or ""))[:140].strip()
        with suppress(ValidationError):
            check_name(name)
            yield name
