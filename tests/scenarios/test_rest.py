"""Scenarios, runs and validation over REST."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from planner.accounts.models import AuditEntry
from planner.cli.questions import command_for
from planner.cli.validate import validate
from planner.scenarios.models import Run, Scenario
from tests.scenarios.cluster import cluster_objects, gpu_draft, text
from tests.support import build
from tests.support.snapshots import stored


@pytest.fixture
def create(planner_api, snapshot):
    def post(draft, **fields):
        reply = planner_api.post("/api/v1/scenarios/", {"name": "s", "snapshot": snapshot.pk, "draft": draft, **fields})
        assert reply.status_code == 201, reply.content
        return reply.json()["id"]

    return post


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({"explain": True, "no-retry": True}, ["--explain", "--no-retry"]),
        ({"all_or_nothing": True, "kube_version": "1.35"}, ["--all-or-nothing", "--kube-version", "1.35"]),
        (
            {"within": build.HOST, "now": "2030-01-01T00:00:00Z"},
            ["--within", build.HOST, "--now", "2030-01-01T00:00:00Z"],
        ),
    ],
)
def test_the_result_is_the_command_lines(planner_api, create, run_jobs, tmp_path, options, flags):
    draft = gpu_draft(3, aligned=True)
    started = planner_api.post("/api/v1/runs/", {"scenario": create(draft), **options}).json()
    assert started["state"] == "queued"
    run_jobs()
    assert planner_api.get(f"/api/v1/runs/{started['id']}/").json()["state"] == "succeeded"

    (tmp_path / "s.yaml").write_text(text(*cluster_objects()))
    arguments = ["-s", str(tmp_path / "s.yaml"), "-f", "-", "-o", "json", *flags]
    printed = json.loads(CliRunner().invoke(command_for("simulate"), arguments, input=draft).stdout)
    assert planner_api.get(f"/api/v1/runs/{started['id']}/result/").json() == printed
    assert len(printed["pods"]) == 3


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"kube_version": "1.12"}, "kube_version"),
        ({"now": "yesterday"}, "now"),
        ({"explian": True}, "explian"),
        ({"question": "guess"}, "question"),
        ({"params": {"x": 1}}, "params"),
        ({"scenario": 10**30}, "scenario"),
    ],
)
def test_a_bad_run_is_refused_by_name(planner_api, create, body, named):
    reply = planner_api.post("/api/v1/runs/", {"scenario": create(""), **body})
    assert (reply.status_code, Run.objects.count()) == (400, 0)
    assert named in reply.text


def test_text_that_is_not_yaml_is_refused_with_its_line(planner_api, snapshot):
    reply = planner_api.post(
        "/api/v1/scenarios/", {"name": "s", "snapshot": snapshot.pk, "draft": "a: 1\nb: ]\nc: 2\n"}
    )
    assert (reply.status_code, reply.json()["line"]) == (400, 2)


def test_an_invalid_draft_fails_its_run_with_line_and_field(planner_api, answered):
    draft = text(build.claim("c", build.request(count=-1)))
    run = planner_api.get(f"/api/v1/runs/{answered(draft).pk}/").json()
    line = 1 + next(number for number, each in enumerate(draft.splitlines()) if "count" in each)
    assert run["state"] == "failed"
    assert f"line {line}" in run["error"] and "requests[0].exactly.count" in run["error"]
    assert planner_api.get(f"/api/v1/runs/{run['id']}/result/").status_code == 409


def test_an_edit_from_an_old_revision_conflicts(planner_api, create):
    url = f"/api/v1/scenarios/{create('')}/"
    assert planner_api.patch(url, {"name": "mine"}).status_code == 400
    assert planner_api.patch(url, {"name": "mine", "revision": 1}).json()["revision"] == 2
    assert planner_api.patch(url, {"name": "theirs", "revision": 1, "watched": True}).status_code == 409
    assert list(Scenario.objects.values_list("name", "watched")) == [("mine", False)]
    assert planner_api.patch(url, {"watched": True}).json()["watched"] is True


def test_a_run_keeps_the_draft_that_it_started_with(planner_api, create, run_jobs):
    scenario = create(gpu_draft(1))
    run = planner_api.post("/api/v1/runs/", {"scenario": scenario}).json()["id"]
    planner_api.patch(f"/api/v1/scenarios/{scenario}/", {"draft": gpu_draft(3), "revision": 1})
    run_jobs()
    assert len(planner_api.get(f"/api/v1/runs/{run}/result/").json()["pods"]) == 1


def test_a_cancelled_run_has_no_result(planner_api, create, run_jobs):
    url = f"/api/v1/runs/{planner_api.post('/api/v1/runs/', {'scenario': create('')}).json()['id']}/"
    assert planner_api.post(url + "cancel/").json()["state"] == "cancelled"
    assert [job for job in run_jobs() if job.kind == "run"] == []
    assert planner_api.get(url + "result/").status_code == 409


def test_claims_and_csv(viewer_api, answered):
    run = answered(gpu_draft(5))
    claims = viewer_api.get(f"/api/v1/runs/{run.pk}/claims/").json()["items"]
    results = [
        c["status"]["allocation"]["devices"]["results"][0] for c in claims if c.get("status", {}).get("allocation")
    ]
    assert sorted((r["pool"], r["device"]) for r in results) == [(n, f"gpu-{i}") for n in "ab" for i in (0, 1)]
    rows = list(csv.DictReader(io.StringIO(viewer_api.get(f"/api/v1/runs/{run.pk}/csv/").text)))
    assert [row["status"] for row in rows] == ["scheduled"] * 4 + ["unschedulable"]
    assert rows[0]["devices"] == "gpu.example.com/a/gpu-0" and rows[4]["why"]


def test_rerun_on_a_newer_snapshot_and_compare(planner_api, answered, run_jobs):
    old = answered(gpu_draft(5))
    newer = stored(cluster_objects("abc"))
    new = planner_api.post(f"/api/v1/runs/{old.pk}/rerun/").json()
    run_jobs()
    comparison = planner_api.get(f"/api/v1/runs/{old.pk}/compare/{new['id']}/").json()
    assert new["snapshot"] == newer.pk
    assert comparison["summary"] == f"Run {new['id']} places 5 pods; run {old.pk} places 4."
    assert (comparison["differences"][0]["name"], comparison["differences"][0]["change"]) == ("train-4", "gained")


@pytest.mark.parametrize("write", [text, json.dumps])
def test_spreading_against_bin_packing(planner_api, create, run_jobs, write):
    first, second = planner_api.post(f"/api/v1/scenarios/{create(write(build.workload('web', 4)))}/strategies/").json()
    run_jobs()
    comparison = planner_api.get(f"/api/v1/runs/{first['id']}/compare/{second['id']}/").json()
    assert comparison["summary"] == "Both place 4 pods; bin-packing leaves 1 node empty and spreading none."


def test_strategies_keep_the_clusters_own_profiles(planner_api, create, run_jobs):
    own = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    snapshot = stored([*cluster_objects(), own | {"profiles": [{"schedulerName": "ours"}]}], cluster="own")
    scenario = create(text(build.workload("web", 4, schedulerName="ours")), snapshot=snapshot.pk)
    planner_api.post(f"/api/v1/scenarios/{scenario}/strategies/")
    run_jobs()
    assert {run.variant: {pod.node for pod in run.answer.pods} for run in Run.objects.all()} == {
        "spreading": {"a", "b"},
        "bin-packing": {"a"},
    }


def test_duplicate_and_delete_are_audited(planner_api, create):
    original = create(gpu_draft(1), watched=True)
    copy = planner_api.post(f"/api/v1/scenarios/{original}/duplicate/").json()
    assert (copy["name"], copy["draft"], copy["watched"]) == ("s (copy)", gpu_draft(1), False)
    planner_api.post("/api/v1/runs/", {"scenario": original})
    assert planner_api.delete(f"/api/v1/scenarios/{original}/").status_code == 204
    assert [each["id"] for each in planner_api.get("/api/v1/scenarios/").json()["results"]] == [copy["id"]]
    assert AuditEntry.objects.filter(action="deleted scenario", subject="s").exists()


def test_viewers_read_and_validate_but_do_not_write(viewer_api, create):
    scenario = create("")
    assert viewer_api.get(f"/api/v1/scenarios/{scenario}/").status_code == 200
    assert viewer_api.post("/api/v1/validate/", {"draft": gpu_draft(1)}).json()["valid"] is True
    assert viewer_api.post("/api/v1/runs/", {"scenario": scenario}).status_code == 403
    assert viewer_api.delete(f"/api/v1/scenarios/{scenario}/").status_code == 403


def test_validation_is_the_command_lines(viewer_api, tmp_path):
    old, new = text(build.claim("c")), text(build.claim("c", build.request(), build.request(count=2)))
    for name, content in (("old", old), ("draft", new)):
        (tmp_path / name).write_text(content)
    arguments = ["-f", str(tmp_path / "draft"), "--old", str(tmp_path / "old"), "--kube-version", "1.34", "-o", "json"]
    printed = CliRunner().invoke(validate, arguments).stdout.replace(f"{tmp_path}/", "")
    verdict = viewer_api.post("/api/v1/validate/", {"draft": new, "old": old, "kube_version": "1.34"}).json()
    assert verdict == json.loads(printed)
    assert {error["field"] for error in verdict["errors"]} >= {"spec"}


def test_validation_of_a_status_update(viewer_api):
    old = build.claim("c")
    new = old | {"status": {"reservedFor": [{"resource": "pods", "name": "p", "uid": "u"}]}}
    body = {"draft": text(new), "old": text(old), "subresource": "status"}
    assert [e["field"] for e in viewer_api.post("/api/v1/validate/", body).json()["errors"]] == ["status.reservedFor"]
    assert viewer_api.post("/api/v1/validate/", body | {"old": ""}).status_code == 400


def test_validation_against_a_snapshot_knows_its_claims_and_nodes(viewer_api):
    snapshot = stored([*cluster_objects(), build.claim("c")])
    draft = text(build.claim("c", build.request(count=2)), build.changes({"drain": {"nodes": ["a", "z"]}}))
    errors = viewer_api.post("/api/v1/validate/", {"draft": draft, "snapshot": snapshot.pk}).json()["errors"]
    assert [error["field"] for error in errors] == ["spec", "steps[0].drain"]
    assert "immutable" in errors[0]["message"] and errors[1]["message"] == "the snapshot has no node z"


@pytest.mark.parametrize(
    ("question", "body", "again"),
    [("upgrade", {"pool": "default"}, "upgrade"), ("lose", {"nodes": ["a"]}, "lose"), ("fit", {}, "simulate")],
)
def test_a_run_with_no_question_simulates_the_scenarios_own_change(planner_api, snapshot, question, body, again):
    body = body | {"draft": gpu_draft(1), "namespace": "shop", "no_retry": True}
    first = planner_api.post(f"/api/v1/snapshots/{snapshot.pk}/questions/{question}/", body).json()
    second = planner_api.post("/api/v1/runs/", {"scenario": first["scenario"]}).json()
    assert (second["question"], second["options"]) == (again, {"namespace": "shop"})
    assert second["params"] == (first["params"] if again == question else {})
