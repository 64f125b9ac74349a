"""Questions that a viewer may ask, which leave no scenario."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from planner.inventory import services as inventory
from planner.inventory.models import Snapshot
from planner.scenarios import unsaved
from planner.scenarios.models import Run, Scenario
from planner.scenarios.plans import asking
from tests.planning.cluster import text
from tests.support import build
from tests.support.build import changes

ROUTE = "/api/v1/clusters/c/questions/simulate/"
DRAFT = {"draft": text(build.pod("p"))}


def test_a_viewer_asks_reads_the_answer_and_its_page_and_no_list_shows_it(
    snapshot, viewer_api, planner_client, run_jobs
):
    run = viewer_api.post(ROUTE, DRAFT).json()
    run_jobs()
    assert (run["scenario"], run["snapshot"], Scenario.objects.count()) == (None, snapshot.pk, 0)
    assert viewer_api.get(f"/api/v1/runs/{run['id']}/result/").json()["verdict"] == "fits"
    assert viewer_api.get("/api/v1/runs/").json()["count"] == 0
    page = planner_client.get(f"/runs/{run['id']}/").text
    assert "Does Pod p fit?" in page and "not saved" in page and "Edit the draft" not in page
    again = planner_client.post(f"/runs/{run['id']}/rerun/", follow=True)
    assert "Does Pod p fit?" in again.text and not Scenario.objects.exists()


def test_a_draft_of_changes_alone_is_not_asked_whether_it_fits(snapshot):
    draft = text(changes({"cordon": {"nodes": ["c1"]}}))
    assert asking.as_given("simulate", {}, draft).name == "What would the changes do?"


def test_an_old_snapshot_is_refused_on_request(snapshot, viewer_api):
    Snapshot.objects.update(taken_at=timezone.now() - timedelta(hours=3))
    refused = viewer_api.post(ROUTE, DRAFT | {"max_age": 7200})
    assert refused.status_code == 409 and "is 3 hours old, and the limit is 2 hours" in refused.text
    assert not Run.objects.exists()
    assert viewer_api.post(ROUTE, DRAFT | {"max_age": 4 * 3600}).status_code == 201


def test_one_caller_cannot_fill_the_queue(snapshot, viewer_api, monkeypatch):
    monkeypatch.setattr(unsaved, "MOST_WAITING", 2)
    assert [viewer_api.post(ROUTE, DRAFT).status_code for _ in range(3)] == [201, 201, 409]


def test_it_goes_after_a_week_or_with_its_snapshot(snapshot, viewer_api, run_jobs):
    old, new = (viewer_api.post(ROUTE, DRAFT).json()["id"] for _ in range(2))
    run_jobs()
    Run.objects.filter(pk=old).update(created_at=timezone.now() - timedelta(days=8))
    unsaved.forget_old()
    assert [run.pk for run in Run.objects.all()] == [new]
    inventory.delete_snapshot(snapshot, None)
    assert not Run.objects.exists()


def test_a_saved_run_still_protects_its_snapshot(snapshot, answered):
    run = answered(question="waste")
    Scenario.objects.update(snapshot=Snapshot.objects.create(cluster=snapshot.cluster))
    with pytest.raises(inventory.InUse):
        inventory.delete_snapshot(run.snapshot, None)


def test_a_base_is_as_private_as_a_draft(snapshot, planner_api, viewer_api, viewer_client):
    old = build.pod("old")
    old["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "swordfish"}]
    base = text(old, build.obj("v1", "Secret", "s", "default", stringData={"key": "hunter2"}))
    started = planner_api.post(f"/api/v1/snapshots/{snapshot.pk}/questions/simulate/", DRAFT | {"base": base})
    run = Run.objects.get()
    assert "swordfish" in run.options["base"] and "hunter2" not in run.options["base"]
    assert started.json()["options"] == {"base": True}
    with connection.cursor() as cursor:
        cursor.execute("SELECT options FROM scenarios_run UNION SELECT options FROM scenarios_scenario")
        assert "swordfish" not in str(cursor.fetchall())
    editor = viewer_client.get(run.scenario.get_absolute_url()).text
    assert "name: old" in editor and "swordfish" not in editor


def test_a_viewer_uses_the_plan_page_and_saves_nothing(snapshot, viewer_client, answered, run_jobs):
    plan = f"/snapshots/{snapshot.pk}/plan/"
    asked = viewer_client.post(plan, {"question": "waste"})
    run_jobs()
    assert "free GPUs cannot be used" in viewer_client.get(asked.url).text and not Scenario.objects.exists()
    assert viewer_client.post(plan, {"save": "", "shape_name": "x"}).status_code == 403
    assert viewer_client.post(plan, {"question": "better"}).status_code == 403

    pod = build.pod("p")
    pod["spec"]["containers"][0]["args"] = ["swordfish"]
    run = answered(question="fit", source="yaml", draft=text(pod))
    assert "swordfish" not in viewer_client.get(plan, {"from": run.pk}).text


def test_the_editor_takes_a_namespace_a_base_and_strict(snapshot, planner_client, run_jobs):
    pod = build.pod("p", cpu="5", nodeSelector={"pool": "cpu"})  # it needs the room that web has
    del pod["metadata"]["namespace"]
    form = {"snapshot": snapshot.pk, "draft": text(pod), "namespace": "shop", "strict": "on"}
    assert planner_client.post("/scenarios/new/", form | {"base": "a: ["}).context["form"].errors["base"]
    planner_client.post("/scenarios/new/", form | {"base": text(build.workload("web", 2))})
    run_jobs()
    run = Run.objects.get()
    assert (run.verdict, run.options["strict"]) == ("fits", True)
    assert run.answer.removed == ["default/web-c1", "default/web-c2"]
    assert [pod.namespace for pod in run.answer.pods if pod.origin == "draft"] == ["shop"]
