"""Users, tokens and links as release 0.1 stored them."""

from datetime import timedelta

import pytest
from django.contrib.auth.base_user import AbstractBaseUser
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from planner.accounts import users
from planner.accounts.models import SignInLink, Token

RELEASED = ("accounts", "0001_initial")


@pytest.mark.django_db(transaction=True)
def test_namesakes_and_sessions_stay_tokens_find_their_makers_and_logged_links_end():
    call_command("migrate", *RELEASED, verbosity=0)
    old, later = MigrationExecutor(connection).loader.project_state(RELEASED).apps, timezone.now() + timedelta(days=1)

    def create(model, **fields):
        return old.get_model("accounts", model).objects.create(**fields)

    upper, lower = create("User", username="Vera", role="admin"), create("User", username="vera")
    create("Token", name="own", user=lower, role="viewer", digest="own", expires_at=later)
    for name, actor in (("ci", "Vera"), ("child", "token:ci"), ("command", "(system)"), ("orphan", "gone")):
        service = create("User", username=f"token:{name}", is_service=True)
        create("Token", name=name, user=service, role="admin", digest=name, expires_at=later)
        create("AuditEntry", actor=actor, action="created token", subject=name)
    for user, digest in ((upper, "logged"), (lower, "replaced"), (lower, "sent")):
        create("SignInLink", user=user, digest=digest, expires_at=later)
    call_command("migrate", verbosity=0)

    assert [users.named(name).role for name in ("Vera", "vera")] == ["admin", "viewer"]
    assert users.named("vera").get_session_auth_hash() == AbstractBaseUser._get_session_auth_hash(lower)
    makers = dict(Token.objects.values_list("name", "made_by__username"))
    assert makers == {"own": "vera", "ci": "Vera", "child": "Vera", "command": None, "orphan": None}
    assert {token.status for token in Token.objects.all()} == {"active"}
    assert [link.digest for link in SignInLink.objects.all()] == ["sent"]
