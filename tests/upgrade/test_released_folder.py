"""A data folder that release 0.1 wrote, opened by today's server. `write_folder.py` says what is in it."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import requests
import zstandard

from tests.support.server import Api, Server, follow_link, wait_until
from tests.upgrade.write_folder import SECRET, live_cluster


def sql(server, statement):
    (database,) = server.data_dir.glob("*.sqlite3")
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        return connection.execute(statement).fetchall()


def missing(old, new, path=""):
    """What the release answered and today's server does not. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in missing(old[key], new.get(key, "(absent)"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [found for index, item in enumerate(old) for found in missing(item, new[index], f"{path}[{index}]")]
    return [] if old == new else [f"{path}: {old!r:.100} became {new!r:.100}"]


def stored_bytes(server):
    rows = sql(server, "SELECT b.data, a.data FROM inventory_blob b LEFT JOIN inventory_blob a ON a.id = b.base_id")
    dictionaries = (base and zstandard.ZstdCompressionDict(zstandard.decompress(base)) for _, base in rows)
    return b"".join(
        zstandard.ZstdDecompressor(dict_data=dictionary).decompress(data)
        for (data, _), dictionary in zip(rows, dictionaries, strict=True)
    )


def check_stored_answers(api, answers):
    assert [found for route, old in answers.items() for found in missing(old, api.json("GET", route), route)] == []


def check_pages(server, answers):
    clusters, runs, scenarios = (answers[f"/api/v1/{name}/"]["results"] for name in ("clusters", "runs", "scenarios"))
    pages = ["/", "/sources/", *(f"/snapshots/{each['latest']}/" for each in clusters)]
    pages += [*(f"/runs/{run['id']}/" for run in runs), *(f"/scenarios/{each['id']}/" for each in scenarios)]
    with requests.Session() as browser:
        browser.trust_env = False
        follow_link(browser, server.cli("manage", "sign_in_link", "vera", "--url", server.url))
        assert [page for page in pages if not browser.get(server.url + page).ok] == []
    assert [run for run in runs if not server.api.get(f"/api/v1/runs/{run['id']}/csv/").ok] == []


def check_reruns(api, answers):
    ids = {scenario["name"]: scenario["id"] for scenario in answers["/api/v1/scenarios/"]["results"]}
    web, gpu = api.result(api.run(ids["More web"])), api.run(ids["GPU"])
    # The running pod is kept, although its snapshot has no digest to compare the draft's env with.
    assert (web["verdict"], len(web["pods"]), web["removed"]) == ("fits", 2, [])
    claims = api.get(f"/api/v1/runs/{gpu}/claims/").text
    assert "gpu-0" in claims and SECRET not in claims


def test_everything_opens_and_old_snapshots_lose_their_secrets(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.tar.xz")) as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    recorded, server = json.loads((tmp_path / "recorded.json").read_text()), Server(tmp_path)
    sql(server, "UPDATE accounts_token SET expires_at = '2999-01-01 00:00:00'")  # they lasted 90 days
    assert SECRET.encode() in stored_bytes(server)

    with server:
        admin, viewer = (Api(server.url, recorded["tokens"][role]) for role in ("admin", "viewer"))
        assert [viewer.get(f"/api/v1/{route}/").status_code for route in ("clusters", "users")] == [200, 403]
        check_stored_answers(admin, recorded["answers"])
        check_pages(server, recorded["answers"])
        check_reruns(admin, recorded["answers"])

        outdated = "SELECT DISTINCT cluster_id FROM inventory_snapshot WHERE format_version = 1"
        server.cli("manage", "shell", "-c", "from planner.inventory.tasks import start_rescrubbing as go; go()")
        wait_until(lambda: not sql(server, outdated), "the older snapshots to be rewritten")
        assert SECRET.encode() not in stored_bytes(server)
        check_reruns(admin, recorded["answers"])

        with live_cluster():
            admin.json("POST", "/api/v1/sources/live/imports/")
            states = "SELECT state FROM jobs_job WHERE state IN ('queued', 'running')"
            wait_until(lambda: not sql(server, states), "the live import")
        assert admin.json("GET", "/api/v1/sources/live/")["last_import"]["state"] == "succeeded"
