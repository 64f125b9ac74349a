"""Signing in, tokens, users and the audit list."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from planner.accounts import crypto, signin, tokens, users
from planner.accounts.models import AuditEntry, SignInAttempt, SignInLink, Token, User

pytestmark = pytest.mark.django_db

PASSWORD = "a long enough phrase"


def status_with(secret, path="/api/v1/audit/"):
    return Client().get(path, headers={"Authorization": f"Bearer {secret}"}).status_code


def signed_in(client):
    return client.get("/account/").status_code == 200


def test_the_first_admin_gets_links_until_a_password_is_set(client):
    link = signin.make_link(signin.admin_without_password())
    assert client.post(link).status_code == 302
    assert client.get("/users/").status_code == 200
    assert Client().get(link).status_code == 403
    assert signin.make_link(signin.admin_without_password(), keep_sessions=True)

    assert client.post("/account/", {"password": PASSWORD, "again": PASSWORD}).status_code == 302
    assert signed_in(client)
    assert signin.admin_without_password() is None
    assert not SignInLink.objects.exists()
    changed = client.post("/account/", {"current": "wrong", "password": PASSWORD + "2", "again": PASSWORD + "2"})
    assert "This is not your password" in changed.text


def test_a_link_expires(client, user):
    link = signin.make_link(user)
    SignInLink.objects.update(expires_at=timezone.now())
    assert client.get(link).status_code == 403


def test_a_preview_does_not_use_a_link_up(client, user):
    link, bot = signin.make_link(user), Client(enforce_csrf_checks=True)
    assert [bot.head(link).status_code, bot.get(link).status_code, bot.post(link).status_code] == [200, 200, 403]
    assert not signed_in(bot)
    client.post(link)
    assert signed_in(client)


def test_a_new_link_ends_the_old_link_and_the_old_session(client, user, admin_client):
    client.post(signin.make_link(user))
    assert signed_in(client)
    old, new = signin.make_link(user), signin.make_link(user)
    assert not signed_in(client)
    assert [Client().post(link).status_code for link in (old, new)] == [403, 302]

    admin_client.post(f"/users/{users.named('admin').pk}/", {"action": "link"})
    assert signed_in(admin_client), "not the session that made it"


def test_reactivation_brings_back_no_link_and_no_session(client, user, admin_api):
    link, path = signin.make_link(user), f"/api/v1/users/{user.pk}/"
    client.force_login(user)
    admin_api.patch(path, {"is_active": False})
    assert admin_api.post(path + "sign-in-link/").status_code == 400
    admin_api.patch(path, {"is_active": True})
    assert (signed_in(client), Client().post(link).status_code) == (False, 403)


def test_names_differ_by_more_than_case(client, admin_api):
    users.create("Véra", "viewer", password=PASSWORD, by=None)
    for name in ("véra", "VÉRA", "Ve\u0301ra"):
        assert admin_api.post("/api/v1/users/", {"username": name}).status_code == 400
    client.post("/sign-in/", {"username": "VÉRA", "password": PASSWORD})
    assert signed_in(client)

    twin = User.objects.create(username="véra")  # as an older database may hold
    assert users.named("véra") == twin != users.named("Véra")
    assert admin_api.patch(f"/api/v1/users/{twin.pk}/", {"role": "planner"}).status_code == 200
    assert [signin.may_try(name, "") for name in ("vera", "Vera") * 3].count(True) == signin.ATTEMPTS_PER_USER


@pytest.mark.parametrize(
    ("change", "statuses"),
    [({"role": "viewer"}, [403, 403, 401]), ({"is_active": False}, [401] * 3), (None, [401] * 3)],
)
def test_what_an_admin_handed_out_ends_with_their_rights(admin_client, user, change, statuses):
    def made(secret, path, **body):
        return Client().post(path, body, "application/json", headers={"Authorization": f"Bearer {secret}"}).json()

    leaver = users.create("leaver", "admin", by=None)
    _, first = tokens.create("first", "admin", by=leaver)
    second = made(first, "/api/v1/tokens/", name="second", role="admin")
    collector = made(first, "/api/v1/tokens/", name="nodes", role="collector", cluster="a")["token"]
    link = made(second["token"], f"/api/v1/users/{user.pk}/sign-in-link/")["url"]
    assert second["made_by"] == "leaver"
    assert "nodes, second, first" in admin_client.get(f"/users/{leaver.pk}/").text

    if change:
        users.update(leaver, by=None, **change)
    else:
        admin_client.post(f"/users/{leaver.pk}/", {"action": "delete"})
    assert [status_with(secret) for secret in (first, second["token"], collector)] == statuses
    assert Client().post(link).status_code == 403


def test_guessing_is_throttled_even_when_the_last_guess_is_right(client):
    users.create("ops", "viewer", password=PASSWORD, by=None)
    for _ in range(signin.ATTEMPTS_PER_USER):
        assert "is wrong" in client.post("/sign-in/", {"username": "ops", "password": "guess"}).text
    assert client.post("/sign-in/", {"username": "ops", "password": PASSWORD}).status_code == 429
    assert not signed_in(client)

    SignInAttempt.objects.update(at=timezone.now() - timedelta(minutes=6))
    assert client.post("/sign-in/", {"username": "ops", "password": PASSWORD, "next": "//example.com/"}).url == "/"
    client.post("/sign-out/")
    assert not signed_in(client)


def test_one_address_cannot_try_many_names():
    assert all(signin.may_try(f"user-{n}", "127.0.0.2") for n in range(signin.ATTEMPTS_PER_ADDRESS))
    assert not signin.may_try("another", "127.0.0.2")
    assert signin.may_try("another", "127.0.0.3")


def test_the_proxy_header_counts_only_when_turned_on_and_from_a_trusted_address(client, settings):
    def status(name, **meta):
        return client.get("/account/", headers={"X-Forwarded-User": name}, **meta).status_code

    settings.TRUSTED_PROXIES = ["127.0.0.1/32"]
    assert status("ops") == 302
    settings.PROXY_USER_HEADER = "X-Forwarded-User"
    assert status("ops", REMOTE_ADDR="127.0.0.2") == 302
    assert status("ops") == 200
    assert User.objects.get(username="ops").role == "viewer"
    assert not signed_in(client), "the session ends when the proxy stops vouching for it"

    tokens.create("ci", "admin")
    assert status("token:ci") == status("admin") == status("OPS") == status("ops,eve") == 403
    for name in ("auth0|123", "accounts.google.com:ann@example.com", "CORP\\ann", "Zoë O'Hara"):
        assert status(name.encode().decode("latin-1")) == 200
        assert User.objects.filter(username=name).exists()
    User.objects.filter(username="ops").update(is_active=False)
    assert status("ops") == 403


def test_only_trusted_proxies_are_believed_about_the_address(rf, settings):
    from planner.accounts.proxy import client_address

    request = rf.get("/", headers={"X-Forwarded-For": "127.0.0.9, 127.0.0.5"})
    assert client_address(request) == "127.0.0.1"
    settings.TRUSTED_PROXIES = ["127.0.0.1"]
    assert client_address(request) == "127.0.0.5"


def test_a_token_is_shown_once_stored_hashed_and_revocable(admin_api):
    made = admin_api.post("/api/v1/tokens/", {"name": "ci", "role": "admin"}).json()
    secret = made["token"]
    assert status_with(secret) == 200
    everything = [Token.objects.values(), AuditEntry.objects.values(), admin_api.get("/api/v1/tokens/").json()]
    assert secret[10:] not in str(everything)

    assert admin_api.delete(f"/api/v1/tokens/{made['id']}/").status_code == 204
    assert status_with(secret) == 401
    actions = [entry["action"] for entry in admin_api.get("/api/v1/audit/?q=ci+token").json()["results"]]
    assert actions == ["revoked token", "created token"]


def test_a_token_expires():
    _, secret = tokens.create("ci", "admin")
    Token.objects.update(expires_at=timezone.now())
    assert status_with(secret) == 401


def test_a_personal_token_follows_its_owner_down(admin_client):
    secret = re.search(r"stow_[\w-]{43}", admin_client.post("/tokens/", {"name": "x", "role": "admin", "days": 1}).text)
    assert status_with(secret[0]) == 200
    User.objects.update(role="viewer")
    assert status_with(secret[0]) == 403
    User.objects.update(is_active=False)
    assert status_with(secret[0], "/metrics") == 401


def test_a_viewer_makes_no_stronger_token_and_sees_no_other(viewer_client):
    other, _ = tokens.create("someone-elses", "admin")
    for role in ("planner", "admin", "collector"):
        viewer_client.post("/tokens/", {"name": "mine", "role": role, "days": 1, "cluster": "a"})
    assert list(Token.objects.all()) == [other]
    assert "someone-elses" not in viewer_client.get("/tokens/").text
    assert viewer_client.post(f"/tokens/{other.pk}/revoke/").status_code == 404


@pytest.mark.parametrize("body", [{"role": "collector"}, {"role": "viewer", "cluster": "a"}])
def test_a_cluster_goes_with_a_collector_and_nothing_else(admin_api, body):
    response = admin_api.post("/api/v1/tokens/", {"name": "x", **body})
    assert (response.status_code, response.json()["field"]) == (400, "cluster")


def test_users_over_rest(admin_api):
    assert admin_api.post("/api/v1/users/", {"username": "ops", "password": "short"}).json()["field"] == "password"
    made = admin_api.post("/api/v1/users/", {"username": "ops", "password": PASSWORD}).json()
    assert (made["role"], "password" in made) == ("viewer", False)
    path = f"/api/v1/users/{made['id']}/"
    assert admin_api.patch(path, {"role": "planner"}).json()["role"] == "planner"
    client = Client()
    client.post(admin_api.post(path + "sign-in-link/").json()["url"])
    assert signed_in(client)
    admin_api.patch(path, {"is_active": False})
    assert not signed_in(client)
    assert admin_api.delete(path).status_code == 204
    assert admin_api.get("/api/v1/users/").json()["results"] == []


def test_the_last_admin_stays(admin_client, admin_api):
    admin = User.objects.get(username="admin")
    path = f"/api/v1/users/{admin.pk}/"
    answers = [
        admin_api.delete(path),
        *(admin_api.patch(path, body) for body in ({"role": "viewer"}, {"is_active": 0})),
    ]
    assert [answer.status_code for answer in answers] == [400] * 3
    assert "only admin" in admin_client.post(f"/users/{admin.pk}/", {"action": "delete"}).text
    users.create("second", "admin", by=None)
    assert admin_api.delete(path).status_code == 204


def test_encrypted_data_needs_the_key_and_survives_its_rotation(settings):
    sealed = crypto.encrypt(b"credentials")
    assert b"credentials" not in sealed
    assert sealed != crypto.encrypt(b"credentials")
    for damaged in (b"", sealed[:-1], sealed[:20] + bytes([sealed[20] ^ 1]) + sealed[21:]):
        with pytest.raises(crypto.DecryptionError):
            crypto.decrypt(damaged)

    old, settings.SECRET_KEY = settings.SECRET_KEY, "another key"
    with pytest.raises(crypto.DecryptionError):
        crypto.decrypt(sealed)
    settings.SECRET_KEY_FALLBACKS = [old]
    assert crypto.decrypt(memoryview(sealed)) == b"credentials"
