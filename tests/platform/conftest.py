"""A database with one of everything, for the tests that visit every route."""

import socket
from types import SimpleNamespace

import pytest

from tests.support.smoke import DRAFT, SNAPSHOT


@pytest.fixture
def no_network(monkeypatch):
    """For tests that send made-up bodies: whatever a route makes of one, nothing leaves this process."""

    def refuse(*args, **options):
        raise OSError("This test opens no connections.")

    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect"), (socket.socket, "connect_ex")):
        monkeypatch.setattr(owner, name, refuse)


@pytest.fixture
def site(planner_api, run_jobs):
    from django.core.files.uploadedfile import SimpleUploadedFile

    def post(path, body, **options):
        response = planner_api.post(path, body, **options)
        assert response.status_code < 300, response.text
        assert {job.error for job in run_jobs()} <= {""}
        return response.json()["id"]

    upload = {"cluster": "lab", "file": SimpleUploadedFile("lab.yaml", SNAPSHOT.encode())}
    snapshot = post("/api/v1/snapshots/", upload, format="multipart")
    scenario = post("/api/v1/scenarios/", {"name": "One GPU", "snapshot": snapshot, "draft": DRAFT})
    run = post("/api/v1/runs/", {"scenario": scenario})
    return SimpleNamespace(cluster="lab", node="node-a", snapshot=snapshot, scenario=scenario, run=run)
