"""Compose's file and the production settings, judged by the real programs, and backup and restore."""

import json
import os
import secrets
import subprocess
import sys

import pytest
import requests

from tests.support.programs import ROOT, program
from tests.support.server import STOWPLAN, Api, Server, follow_link
from tests.support.smoke import DRAFT, SNAPSHOT, assert_fits


def parses_as_serve(arguments):
    from planner.cli.serve import serve

    assert arguments[0] == "serve"
    return serve.make_context("serve", list(arguments[1:])).params["only"]


def compose_config(**variables):
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.defpath, **variables}, capture_output=True, text=True)


def test_the_compose_file_is_valid_and_has_no_default_password():
    assert "POSTGRES_PASSWORD" in compose_config(STOWPLAN_SECRET_KEY="a").stderr
    assert "STOWPLAN_SECRET_KEY" in compose_config(POSTGRES_PASSWORD="a").stderr
    done = compose_config(STOWPLAN_SECRET_KEY="a", POSTGRES_PASSWORD="b")
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    for part in ("web", "worker", "beat"):
        assert parses_as_serve(services[part]["command"]) == (part,)
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert all("healthcheck" in services[name] for name in ("worker", "beat", "postgres", "redis"))


@pytest.mark.parametrize("command", ["check --deploy --fail-level WARNING", "makemigrations --check --dry-run"])
def test_django_finds_nothing_wrong_with_production_settings(tmp_path, command):
    env = {**os.environ, "STOWPLAN_DATA_DIR": str(tmp_path), "STOWPLAN_URL": "https://stowplan.example.com"}
    env["DJANGO_SETTINGS_MODULE"] = "planner.settings"
    done = subprocess.run(
        [sys.executable, ROOT / "manage.py", *command.split()], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_port_in_use_is_a_plain_error(tmp_path):
    import socket

    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = ["serve", "--port", str(taken.getsockname()[1]), "--data-dir", tmp_path]
        done = subprocess.run([*STOWPLAN, *arguments], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.startswith("Error: Cannot listen on 127.0.0.1")) == (2, True)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_of_a_running_server_restores(database, tmp_path, request):
    old, new = {}, {}
    if database == "postgresql":
        postgres, key = request.getfixturevalue("postgres"), secrets.token_hex(32)
        old, new = ({"DATABASE_URL": postgres.new_database(), "STOWPLAN_SECRET_KEY": key} for _ in range(2))

    # With no worker the upload still waits, encrypted, when the backup is taken.
    with Server(tmp_path / "old", "--no-demo", "--only", "web", env=old) as server:
        assert ("key=" in server.log()) == (database == "sqlite"), "a production server logs no sign-in link"
        follow_link(requests.Session(), server.sign_in_link)
        token = server.token("planner")
        upload = {"data": {"cluster": "lab"}, "files": {"file": ("lab.yaml", SNAPSHOT)}}
        snapshot = server.api.json("POST", "/api/v1/snapshots/", **upload)["id"]
        if database == "sqlite":
            server.cli("manage", "backup", str(tmp_path / "new"))
            assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("*/stowplan.sqlite3*")} == {0o600}
        else:
            dump = subprocess.check_output([program("pg_dump"), "--format=custom", old["DATABASE_URL"]])
            restore = [program("pg_restore"), "--no-owner", "--dbname", new["DATABASE_URL"]]
            subprocess.run(restore, input=dump, check=True)

    with Server(tmp_path / "new", "--no-demo", env=new) as server:
        api = Api(server.url, token)
        assert api.finished(f"/api/v1/snapshots/{snapshot}/")["state"] == "succeeded"
        assert_fits(api.result(api.run(api.create_scenario(snapshot, DRAFT))))
