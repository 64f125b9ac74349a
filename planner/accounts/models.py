"""Users and what they sign in with, and the audit list."""

import re
from collections.abc import Iterable

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

COLLECTOR = "collector"  # a token's role, outside the ladder: it may only push one cluster's topology
SERVICE_PREFIX = "token:"
EVERYONE = "*"  # as a group of the identity provider


def check_name(name: str) -> None:
    """Wide enough for what identity providers send: auth0|123, CORP\\ann, accounts.google.com:ann@example.com."""
    if not re.fullmatch(r"[\w .@+|:/\\=#'~-]+", name) or name != name.strip():
        raise ValidationError("A name holds only letters, digits, spaces and .@+-_|:/\\=#'~")
    if name.lower().startswith(SERVICE_PREFIX):
        raise ValidationError(f"Only a token's name starts with {SERVICE_PREFIX}")


class Role(models.TextChoices):
    """In rising order: each can do all that the one before can."""

    VIEWER = "viewer"
    PLANNER = "planner"
    ADMIN = "admin"


def role_for(groups: Iterable[str]) -> str | None:
    """The highest that these groups of the identity provider give."""
    held = {*groups, EVERYONE}
    return next((role for role in reversed(Role.values) if held.intersection(settings.OIDC_GROUPS[role])), None)


class User(AbstractBaseUser):
    """A person, or with `is_service` the name that a program's tokens act under."""

    username = models.CharField(max_length=150, unique=True, validators=[check_name])
    role = models.CharField(max_length=16, choices=Role.choices, default=Role.VIEWER)
    is_active = models.BooleanField("active", default=True)
    is_service = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    session_epoch = models.PositiveIntegerField(default=0, help_text="Raising it ends the user's sessions.")

    objects = BaseUserManager()

    USERNAME_FIELD = "username"

    # Set for the length of a request that came with a token.
    token_role = ""
    token_maker: "User | None" = None

    class Meta:
        ordering = ["username"]

    def can(self, role: str) -> bool:
        """Whether this user, as signed in now, has the role or a higher one."""
        held = self.token_role or self.role
        if role == COLLECTOR:
            return held in (COLLECTOR, Role.PLANNER, Role.ADMIN)
        return held != COLLECTOR and Role.values.index(held) >= Role.values.index(role)

    @property
    def is_admin(self) -> bool:
        return self.can(Role.ADMIN)

    @property
    def signs_on(self) -> bool:
        """Whether the identity provider, and nothing else, lets this user in."""
        return bool(settings.OIDC_ISSUER) and hasattr(self, "identity")

    @property
    def role_for_tokens(self) -> str | None:
        """The most that the tokens which this user made may do. None suspends them."""
        if not self.is_active:
            return None
        return self.identity.role if self.signs_on else self.role

    @property
    def person(self) -> "User | None":
        """Who answers for what this user does. Nobody, for a token that a command on the server made."""
        return self.token_maker if self.is_service else self

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        """Django ends a session when this changes."""
        by_password = super()._get_session_auth_hash(secret)  # type: ignore[misc]
        if not self.session_epoch:
            return by_password
        return salted_hmac(f"session epoch {self.session_epoch}", by_password, secret, algorithm="sha256").hexdigest()


class Identity(models.Model):
    """Who a user is to an OpenID Connect provider."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()
    left_groups = models.BooleanField(default=False, help_text="The user was deactivated for being in no group.")
    groups = models.JSONField(default=list, help_text="Those that gave a role at the last sign-on.")
    signed_on_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"

    @property
    def role(self) -> str | None:
        """What its groups give under today's settings. The provider tells of them only at sign-on, so they lapse."""
        lapsed = (timezone.now() - self.signed_on_at).days >= settings.OIDC_TRUST_DAYS
        return None if lapsed else role_for(self.groups)


class Token(models.Model):
    """A bearer token. Only its hash is kept."""

    name = models.CharField(max_length=100)
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    made_by = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="made_tokens")
    role = models.CharField(max_length=16, choices=[*Role.choices, (COLLECTOR, "Collector")])
    cluster = models.CharField(max_length=253, blank=True, help_text="The one cluster that a collector may push to.")
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=16, help_text="The first characters, to tell tokens apart.")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        if self.expires_at <= timezone.now():
            return "expired"
        most = self.made_by.role_for_tokens if self.made_by else Role.ADMIN
        if most is None or (self.role == COLLECTOR and most == Role.VIEWER):
            return "suspended"
        return "active"

    @property
    def effective_role(self) -> str:
        """A token never outranks its maker, also after they are demoted."""
        if self.made_by is None or self.role == COLLECTOR:
            return self.role
        return min(self.role, self.made_by.role_for_tokens or Role.VIEWER.value, key=Role.values.index)


class SignInLink(models.Model):
    """A link that signs one user in once. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="sign_in_links")
    made_by = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="made_links")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"sign-in link for {self.user}"


class SignInAttempt(models.Model):
    """A recent password attempt that has not succeeded."""

    username_digest = models.CharField(max_length=64)  # people type passwords into the wrong field
    address = models.CharField(max_length=64)
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"sign-in attempt from {self.address}"


class AuditEntry(models.Model):
    """Who changed what. It holds names and not keys, so that it outlives both."""

    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150, db_index=True)
    action = models.CharField(max_length=100)
    subject = models.CharField(max_length=300, blank=True)
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"
