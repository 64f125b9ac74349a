"""One-time sign-in links, and the throttle on guessing passwords."""

import secrets
from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import Role, SignInAttempt, SignInLink, User
from planner.accounts.tokens import digest

FIRST_ADMIN = "admin"
LINK_PATH = "sign-in/link/"
LINK_LIFE = timedelta(hours=24)

THROTTLE_MINUTES = 5
ATTEMPTS_PER_USER = 5
ATTEMPTS_PER_ADDRESS = 30


@transaction.atomic
def make_link(user: User, by: User | None = None) -> str:
    """The path of a link that signs the user in once."""
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()
    SignInLink.objects.create(user=user, digest=digest(secret), expires_at=timezone.now() + LINK_LIFE)
    audit.record(by, "made a sign-in link for", user)
    return f"/{LINK_PATH}?key={secret}"


@transaction.atomic
def use_link(secret: str) -> User | None:
    """The user whom the link is for. All of their links end with it."""
    links = SignInLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now(), user__is_active=True)
    link = links.select_related("user").first()
    if link is None or not link.delete()[0]:
        return None
    SignInLink.objects.filter(user=link.user).delete()
    return link.user


def first_admin_link() -> str | None:
    """A link for the first admin, made if need be, for as long as no admin has a password to sign in with."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("id")
    if admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists():
        return None
    admin = admins.first()
    if admin is None:
        fields = {"role": Role.ADMIN, "is_active": True, "password": UNUSABLE_PASSWORD_PREFIX}
        admin, _ = User.objects.update_or_create(username=FIRST_ADMIN, defaults=fields)
    return make_link(admin)


def may_try(username: str, address: str) -> bool:
    """Count a password attempt, or refuse it. It is counted first, so that a burst cannot slip past."""
    attempts = SignInAttempt.objects
    attempts.filter(at__lt=timezone.now() - timedelta(minutes=THROTTLE_MINUTES)).delete()
    attempt = attempts.create(username_digest=digest(username), address=address)
    allowed = (
        attempts.filter(username_digest=attempt.username_digest).count() <= ATTEMPTS_PER_USER
        and attempts.filter(address=address).count() <= ATTEMPTS_PER_ADDRESS
    )
    if not allowed:
        attempt.delete()
    return allowed


def forget_attempts(username: str) -> None:
    SignInAttempt.objects.filter(username_digest=digest(username)).delete()
