"""From a provider's claims to a user and a role."""

from datetime import timedelta

import pytest

from planner.accounts import oidc, signin, tokens, users
from planner.accounts.models import Identity
from planner.kube.errors import InputError
from tests.support.programs import free_port

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def provider(settings):
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID = f"http://127.0.0.1:{free_port()}", "stowplan"
    settings.OIDC_GROUPS = {"viewer": ["staff"], "planner": ["ann@example.com"], "admin": ["platform"]}


def admit(sub="1", iss="https://id.example", **claims):
    return oidc.admit({"iss": iss, "sub": sub, "groups": ["staff"], **claims})


def test_a_name_takes_over_nobody():
    users.create("Vera", "admin", by=None)
    people = [
        admit("1", preferred_username="vera"),
        admit("1", iss="https://other.example", preferred_username="vera"),
        admit("2", preferred_username="Admin"),
        admit("auth0|3", preferred_username="token:ci", email="<b>"),
    ]
    assert [str(person) for person in people] == ["vera-2", "vera-3", "Admin-2", "auth0|3"]
    assert {person.role for person in people} == {"viewer"}


@pytest.mark.parametrize(
    ("claim", "claims", "role"),
    [
        ("groups", {"groups": "platform"}, "admin"),
        ("groups", {"groups": [{"name": "platform"}, "Platform"]}, None),
        ("realm_access.roles", {"realm_access": {"roles": ["platform"]}}, "admin"),
        ("realm_access.roles", {}, None),
        ("https://example.com/roles", {"https://example.com/roles": ["staff"]}, "viewer"),
        ("email", {"email": "ann@example.com", "email_verified": True}, "planner"),
        ("email", {"email": "ann@example.com"}, None),
    ],
)
def test_the_groups_claim(settings, claim, claims, role):
    settings.OIDC_GROUPS_CLAIM = claim
    if role:
        assert admit(**claims).role == role
    else:
        with pytest.raises(oidc.Refused, match="no group"):
            admit(**claims)
        assert not users.people().exists()


def test_a_star_is_everyone(settings):
    settings.OIDC_GROUPS = {"viewer": ["*"], "planner": [], "admin": ["platform"]}
    assert admit(groups=["*"]).role == admit(groups=None).role == "viewer"


def test_only_the_provider_lets_its_users_in_and_an_admin_can_keep_them_out(make_user):
    user, admin = admit(), make_user("admin")
    for change in ({"password": "a long enough phrase"}, {"role": "admin"}):
        with pytest.raises(InputError, match="identity provider"):
            users.update(user, by=admin, **change)
    with pytest.raises(InputError, match="identity provider"):
        signin.make_link(user)
    users.update(user, by=admin, is_active=False)
    for groups, reason in (([], "no group"), (["platform"], "deactivated")):
        with pytest.raises(oidc.Refused, match=reason):
            admit(groups=groups)


def test_an_admins_deactivation_stands_when_someone_who_had_left_the_groups_rejoins(make_user):
    admit()
    with pytest.raises(oidc.Refused, match="no group"):
        admit(groups=[])
    for is_active in (True, False):
        users.update(Identity.objects.get().user, by=make_user("admin"), is_active=is_active)
    with pytest.raises(oidc.Refused, match="deactivated"):
        admit()


def test_a_token_never_outranks_what_its_makers_groups_give(settings):
    maker = admit(groups=["platform", "staff", "unrelated"])
    _, secret = tokens.create("ci", "admin", by=maker)
    _, collectors = tokens.create("nodes", "collector", by=maker, cluster="prod")

    def roles():
        return [token and token.effective_role for token in map(tokens.verify, (secret, collectors))]

    assert roles() == ["admin", "collector"] and Identity.objects.get().groups == ["platform", "staff"]
    settings.OIDC_GROUPS = settings.OIDC_GROUPS | {"admin": ["root"]}
    assert roles() == ["viewer", None]
    admit(groups=["root"])
    assert roles() == ["admin", "collector"]
    Identity.objects.update(signed_on_at=Identity.objects.get().signed_on_at - timedelta(days=30))
    assert roles() == [None, None]
    admit(groups=["staff"])
    assert roles() == ["viewer", None]
    with pytest.raises(oidc.Refused):
        admit(groups=[])
    assert roles() == [None, None]


def test_a_provider_that_is_down_is_named_and_no_foreign_page_is_kept_for_afterwards(client):
    assert "The identity provider does not answer" in client.get("/sign-in/oidc/?next=//a.example/", follow=True).text
    assert client.session["after_sign_on"] == "/"
