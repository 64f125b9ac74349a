"""Making, checking and revoking bearer tokens."""

import hashlib
import re
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import COLLECTOR, SERVICE_PREFIX, Role, Token, User
from planner.kube.errors import InputError

PREFIX = "stow_"
DEFAULT_DAYS = 90
MAX_DAYS = 3650


def digest(secret: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def create(
    name: str, role: str, *, by: User | None = None, service: bool = True, cluster: str = "", days: int = DEFAULT_DAYS
) -> tuple[Token, str]:
    """A token and its secret. A service token acts under its own name; any other acts as the user who made it."""
    service = service or role == COLLECTOR
    if not re.fullmatch(r"\S.{0,99}", name) or not name.isprintable():
        raise InputError("Give the token a name of 1 to 100 printable characters.", field="name")
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"A token lasts from 1 to {MAX_DAYS} days.", field="days")
    if (role == COLLECTOR) != bool(cluster):
        raise InputError("A collector token needs a cluster, and no other role takes one.", field="cluster")
    if by and not by.can(Role.ADMIN if service else role):
        raise InputError("Your role cannot make this token.", field="role")
    user = by if by and not service else _service_user(name)
    secret = PREFIX + secrets.token_urlsafe(32)
    token = Token.objects.create(
        name=name,
        user=user,
        made_by=by.person if by else None,
        role=role,
        cluster=cluster,
        digest=digest(secret),
        hint=secret[: len(PREFIX) + 4],
        expires_at=timezone.now() + timedelta(days=days),
    )
    audit.record(by, "created token", token, f"{role}, {days} days")
    return token, secret


def verify(secret: str) -> Token | None:
    token = Token.objects.select_related("user", "made_by__identity").filter(digest=digest(secret)).first()
    if token is None or token.status != "active":
        return None
    now = timezone.now()
    # Seldom, so that reads do not queue behind SQLite's one writer.
    if token.last_used_at is None or now - token.last_used_at > timedelta(hours=1):
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


@transaction.atomic
def revoke(token: Token, by: User | None) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(by, "revoked token", token)


def _service_user(name: str) -> User:
    fields = {"is_service": True, "password": "!"}  # a password that nothing matches
    return User.objects.get_or_create(username=SERVICE_PREFIX + name, defaults=fields)[0]
