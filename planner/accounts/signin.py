"""One-time sign-in links, and the throttle on guessing passwords."""

import secrets
from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from planner.accounts import audit, users
from planner.accounts.models import Role, SignInAttempt, SignInLink, User
from planner.accounts.tokens import digest
from planner.kube.errors import InputError

FIRST_ADMIN = "admin"
LINK_PATH = "sign-in/link/"
LINK_LIFE = timedelta(hours=24)

THROTTLE_MINUTES = 5
ATTEMPTS_PER_USER = 5
ATTEMPTS_PER_ADDRESS = 30


@transaction.atomic
def make_link(user: User, by: User | None = None, *, keep_sessions: bool = False) -> str:
    """The path of a link that signs the user in once. It ends their earlier links, and whatever those opened."""
    if not user.is_active:
        raise InputError(f"{user} is deactivated.")
    if user.signs_on:
        raise InputError(f"{user} signs in through the identity provider.")
    if not keep_sessions:
        users.sign_out(user)
    SignInLink.objects.filter(Q(user=user) | Q(expires_at__lt=timezone.now())).delete()
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.create(
        user=user, made_by=by.person if by else None, digest=digest(secret), expires_at=timezone.now() + LINK_LIFE
    )
    audit.record(by, "made a sign-in link for", user)
    return f"/{LINK_PATH}?key={secret}"


def find_link(secret: str) -> SignInLink | None:
    links = SignInLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now(), user__is_active=True)
    return links.select_related("user").first()


def use_link(link: SignInLink) -> bool:
    """Of any number of uses at once, one wins."""
    return bool(SignInLink.objects.filter(pk=link.pk).delete()[0])


def admin_without_password() -> User | None:
    """The first admin, made if need be, for as long as no admin can sign in without a link."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("id")
    if admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX, identity=None).exists():
        return None
    fields = {"role": Role.ADMIN, "is_active": True, "password": UNUSABLE_PASSWORD_PREFIX}
    return admins.first() or User.objects.update_or_create(username=FIRST_ADMIN, defaults=fields)[0]


def may_try(username: str, address: str) -> bool:
    """Count a password attempt, or refuse it. It is counted first, so that a burst cannot slip past."""
    attempts = SignInAttempt.objects
    attempts.filter(at__lt=timezone.now() - timedelta(minutes=THROTTLE_MINUTES)).delete()
    attempt = attempts.create(username_digest=digest(users.folded(username)), address=address)
    allowed = (
        attempts.filter(username_digest=attempt.username_digest).count() <= ATTEMPTS_PER_USER
        and attempts.filter(address=address).count() <= ATTEMPTS_PER_ADDRESS
    )
    if not allowed:
        attempt.delete()
    return allowed


def forget_attempts(username: str) -> None:
    SignInAttempt.objects.filter(username_digest=digest(users.folded(username))).delete()
