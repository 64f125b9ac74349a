"""The limits on requests, the security headers, and health."""

import json
import logging

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError

from planner.accounts import rate, signin
from planner.jobs.models import Job
from planner.server.logs import JsonFormatter

pytestmark = pytest.mark.django_db


def test_an_oversized_upload_names_its_limit(planner_api, settings):
    settings.MAX_UPLOAD_BYTES = 1 << 20
    body = {"cluster": "a", "file": SimpleUploadedFile("a.yaml", b" " * (1 << 20))}
    response = planner_api.post("/api/v1/snapshots/", body, format="multipart")
    assert response.status_code == 413
    assert "upload size limit of 1 MiB" in response.json()["detail"]


def test_oversized_text_and_too_many_files_name_their_limits(planner_api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE, settings.DATA_UPLOAD_MAX_NUMBER_FILES = 1 << 20, 2
    response = planner_api.post("/api/v1/scenarios/", {"draft": " " * (1 << 20)})
    assert (response.status_code, "request size limit of 1 MiB" in response.text) == (413, True)
    files = [SimpleUploadedFile("a.yaml", b"a") for _ in range(3)]
    response = planner_api.post("/api/v1/snapshots/", {"cluster": "a", "file": files}, format="multipart")
    assert (response.status_code, "limit of 2 files" in response.text) == (413, True)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"[]", "JSON object"),
        (b'{"a": "\xff"}', "UTF-8"),
        (rb'{"a": "\ud800"}', "UTF-8"),
        (rb'{"a": ["\u0000"]}', "NUL"),
        (b'{"a":' + b"[" * 200 + b"]" * 200 + b"}", "nesting limit"),
        (b'{"a":' + b"[" * 100_000, "nesting limit"),
    ],
    ids=range(6),
)
def test_json_that_a_database_would_choke_on(admin_api, body, reason):
    response = admin_api.post("/api/v1/users/", body, content_type="application/json")
    assert (response.status_code, reason in response.json()["detail"]) == (400, True)


def test_an_unknown_rest_route_answers_in_json(admin_api):
    response = admin_api.get("/api/v1/runs/null/")
    assert (response.status_code, "No such route" in response.json()["detail"]) == (404, True)


def test_a_missing_slash_or_content_type_is_explained(planner_api):
    moved = planner_api.post("/api/v1/runs", {"scenario": 1})
    assert (moved.status_code, moved["Location"], "trailing slash" in moved.text) == (308, "/api/v1/runs/", True)
    refused = planner_api.post("/api/v1/runs/", "{}", content_type="application/x-www-form-urlencoded")
    assert (refused.status_code, "to application/json or multipart" in refused.json()["detail"]) == (415, True)


@pytest.mark.parametrize("route", ["validate", "scenarios"])
def test_an_oversized_draft_is_refused_before_it_is_read(route, site, planner_api):
    body = {"name": "long", "snapshot": site.snapshot, "draft": "[" * (8 * 2**20 + 1)}
    assert "over the limit on the size of a draft" in planner_api.post(f"/api/v1/{route}/", body).text


def test_a_nul_in_the_address(admin_api):
    assert admin_api.get("/api/v1/audit/?q=%00").status_code == 400


def test_the_request_rate_is_counted_for_each_token(api_as, settings, monkeypatch):
    assert settings.REQUESTS_PER_SECOND >= 50
    settings.REQUESTS_PER_SECOND = 1
    monkeypatch.setattr(rate.time, "time", lambda: 1_800_000_003)
    first, second = api_as("admin"), api_as("admin")
    assert {first.get("/api/v1/audit/").status_code for _ in range(rate.WINDOW)} == {200}
    refused = first.get("/api/v1/audit/")
    assert (refused.status_code, refused["Retry-After"]) == (429, "7")
    assert "request rate limit" in refused.json()["detail"]
    assert second.get("/api/v1/audit/").status_code == 200


def test_a_session_cannot_write_without_its_csrf_token(client_as):
    client = client_as("admin", enforce_csrf_checks=True)
    body = {"username": "ops", "role": "admin"}
    assert client.post("/users/", body).status_code == 403
    assert client.post("/api/v1/users/", body).status_code == 403
    client.get("/users/")
    assert (
        client.post("/api/v1/users/", body, headers={"X-CSRFToken": client.cookies["csrftoken"].value}).status_code
        == 201
    )


def test_the_content_security_policy_is_strict(client):
    policy = client.get("/sign-in/")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_health_needs_no_token_and_no_known_host_but_a_database(client, monkeypatch):
    def away():
        raise OperationalError

    assert client.get("/healthz", headers={"Host": "pod.invalid"}).status_code == 200
    assert client.get("/sign-in/", headers={"Host": "pod.invalid"}).status_code == 400
    monkeypatch.setattr(Job.objects, "exists", away)
    assert client.get("/healthz").status_code == 503


def test_the_request_log_is_json_without_the_sign_in_secret(client, user, caplog):
    link = signin.make_link(user)
    with caplog.at_level(logging.INFO, "planner"):
        client.post(link)
    line = JsonFormatter().format(caplog.records[-1])
    assert json.loads(line).items() >= {"path": "/sign-in/link/", "status": 302, "user": "planner"}.items()
    assert link.partition("=")[2] not in line


@pytest.mark.parametrize(
    ("headers", "served_as"),
    [
        ({"Host": "stowplan.stowplan.svc:8000"}, "stowplan.example"),
        ({"Host": "the_upstream"}, "stowplan.example"),
        ({"Host": "127.0.0.1:8000", "X-Forwarded-For": "127.0.0.9"}, "stowplan.example"),
        ({"Host": "backend.example", "X-Forwarded-Host": "stowplan.example"}, "stowplan.example"),
        ({"Host": "127.0.0.1:8000"}, "127.0.0.1:8000"),
        ({"Host": "foreign.example", "X-Forwarded-Host": "localhost"}, None),
    ],
)
def test_a_host_that_a_proxy_rewrote(admin_api, settings, make_user, headers, served_as):
    settings.PUBLIC_URL, settings.TRUSTED_PROXIES = "http://stowplan.example", ["127.0.0.1"]
    settings.ALLOWED_HOSTS = ["127.0.0.1", "localhost", "stowplan.example"]
    user, _ = make_user("viewer"), make_user("planner")
    page = admin_api.get("/api/v1/users/?page_size=1", headers=headers)
    if served_as:
        assert page.json()["next"].startswith(f"http://{served_as}/")
        link = admin_api.post(f"/api/v1/users/{user.pk}/sign-in-link/", headers=headers).json()["url"]
        assert link.startswith("http://stowplan.example/")
    else:
        assert page.status_code == 400
