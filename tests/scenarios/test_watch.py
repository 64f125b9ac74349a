"""Watched scenarios and their webhooks."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from planner.accounts.models import AuditEntry
from planner.kube.kinds import OWN_API
from planner.scenarios import selectors, services, watch
from planner.scenarios.models import Run, Scenario, VerdictChange
from planner.scenarios.tasks import keep_watch
from tests.scenarios.cluster import cluster_objects, gpu_draft, text
from tests.support.snapshots import stored


@pytest.fixture
def receiver():
    """A webhook on loopback that answers with `statuses` in turn, then 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.statuses, server.url = [], [], f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def tick(run_jobs):
    def beat():
        keep_watch()
        keep_watch()  # a second beat
        return run_jobs()

    return beat


@pytest.fixture
def watched(snapshot, tick):
    """Three GPU pods, which fit on two nodes and not on one."""
    scenario = services.create_scenario("train <all>", snapshot, gpu_draft(3), watched=True)
    tick()
    return scenario


@pytest.fixture
def changed(watched, receiver, tick):
    services.set_webhook(watched, receiver.url, None)
    stored(cluster_objects("a"))
    tick()


def test_each_new_snapshot_gets_one_run(watched, tick):
    assert tick() == []
    newer = stored(cluster_objects("abc"))
    assert len(tick()) == 1
    assert (Run.objects.first().snapshot, Scenario.objects.get().snapshot) == (newer, newer)
    assert not VerdictChange.objects.exists()


def test_the_watch_repeats_the_last_options(watched, tick):
    services.start_run(watched, options={"all_or_nothing": True})
    stored(cluster_objects("a"))
    tick()
    assert Run.objects.first().answer.counts == {"unschedulable": 3}


def test_a_change_shows_on_the_dashboard_and_is_posted_once(changed, receiver, tick, viewer_client, viewer_api):
    tick()
    tick()
    ((path, body),) = receiver.received
    assert (path, body["previous_verdict"], body["verdict"], body["cluster"]) == (
        "/s3cret",
        "fits",
        "does-not-fit",
        "c",
    )
    assert "&lt;all&gt;" in body["text"]
    assert "What changed" in viewer_client.get("/scenarios/dashboard/").text
    assert viewer_api.get("/api/v1/verdict-changes/").json()["results"][0]["delivery"] == "delivered"


def test_an_edit_is_not_a_change_of_verdict(watched, tick):
    services.update_scenario(watched, 1, None, draft=gpu_draft(9))
    tick()
    assert [run.verdict for run in Run.objects.all()] == ["does-not-fit", "fits"]
    assert not VerdictChange.objects.exists()


@pytest.mark.parametrize(("failures", "delivery"), [(2, "delivered"), (9, "failed")])
def test_deliveries_are_retried_after_a_wait(changed, receiver, tick, failures, delivery):
    receiver.statuses = [503] * failures
    tick()
    tick()
    assert len(receiver.received) == 1
    for _ in range(7):
        VerdictChange.objects.update(next_attempt_at=timezone.now() - timedelta(seconds=1))
        tick()
    assert (VerdictChange.objects.get().delivery, len(receiver.received)) == (delivery, min(failures + 1, 5))


def test_a_redirect_is_not_followed(changed, receiver, tick):
    receiver.statuses = [307]
    tick()
    change = VerdictChange.objects.get()
    assert [path for path, _ in receiver.received] == ["/s3cret"]
    assert change.delivery == "failed" and "redirect" in change.delivery_error


def test_only_admins_set_the_address_and_nobody_reads_it(
    watched, receiver, planner_api, planner_client, admin_api, admin_client
):
    url = f"/api/v1/scenarios/{watched.pk}/"
    assert planner_api.put(url + "webhook/", {"url": receiver.url}).status_code == 403
    assert planner_client.post(f"/scenarios/{watched.pk}/webhook/", {"url": receiver.url}).status_code == 403
    assert admin_api.put(url + "webhook/", {"url": "not an address"}).status_code == 400
    assert admin_api.put(url + "webhook/", {"url": receiver.url}).status_code == 204
    pages = [
        admin_api.get(url).text,
        admin_client.get(watched.get_absolute_url()).text,
        str(AuditEntry.objects.values()),
    ]
    assert all(f"127.0.0.1:{receiver.server_port}" in page and "s3cret" not in page for page in pages)
    assert b"s3cret" not in bytes(Scenario.objects.get().webhook)


def test_old_automatic_runs_release_their_snapshots(watched, snapshot, tick, monkeypatch):
    monkeypatch.setattr(watch, "AUTOMATIC_RUNS_KEPT", 2)
    for _ in range(3):
        stored(cluster_objects())
        tick()
    assert Run.objects.count() == 2 and not snapshot.runs.exists() and not snapshot.scenarios.exists()


def test_comparing_an_old_run_with_the_newest_snapshot_is_no_alarm(watched, tick, planner_client):
    old = Run.objects.get()
    services.update_scenario(watched, 1, None, draft=gpu_draft(1))
    tick()
    stored(cluster_objects("a"))
    tick()
    planner_client.post(f"/runs/{old.pk}/rerun/", {"compare": ""})
    tick()
    assert Run.objects.first().verdict == "does-not-fit"
    assert not VerdictChange.objects.exists() and selectors.scenarios().get().last_verdict == "fits"


def test_a_stale_editor_does_not_bring_an_old_verdict_back(watched, snapshot, tick, planner_client):
    newest = stored(cluster_objects("a"))
    tick()
    planner_client.post(watched.get_absolute_url(), {"snapshot": snapshot.pk, "draft": watched.draft, "revision": 1})
    tick()
    shown = selectors.scenarios().get()
    assert (shown.last_verdict, shown.snapshot, VerdictChange.objects.count()) == ("does-not-fit", newest, 1)


def test_a_failed_rerun_is_told_once_and_so_is_its_end(snapshot, receiver, tick, viewer_client):
    drain = text({"apiVersion": OWN_API, "kind": "Changes", "steps": [{"drain": {"nodes": ["b"]}}]})
    services.set_webhook(services.create_scenario("drain", snapshot, drain, watched=True), receiver.url, None)
    for nodes in ("ab", "a", "ac"):
        stored(cluster_objects(nodes))
        tick()
    assert "The rerun failed" in viewer_client.get("/scenarios/dashboard/").text
    stored(cluster_objects("abc"))
    tick()
    tick()
    told = [(body["event"], body["previous_verdict"], body["verdict"]) for _, body in receiver.received]
    assert told == [("rerun-failed", "fits", "failed"), ("verdict-changed", "failed", "fits")]


def test_the_home_page_counts_the_changes_that_it_does_not_show(snapshot, tick, viewer_client):
    for number in range(7):
        services.create_scenario(f"train-{number}", snapshot, gpu_draft(3), watched=True)
    tick()
    stored(cluster_objects("a"))
    tick()
    assert "2 earlier changes this week, 2 of them" in viewer_client.get("/scenarios/dashboard/").text
    assert viewer_client.get("/scenarios/changes/").text.count("What changed") == 7
