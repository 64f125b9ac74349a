"""Saved shapes and their headroom, on the cluster's page and over REST."""

import pytest

from planner.jobs import services as jobs
from planner.jobs.models import Job
from planner.scenarios.models import Shape
from tests.planning.cluster import cluster_objects, text
from tests.questions.hardware import USES_PAIR
from tests.support import build
from tests.support.snapshots import stored

SHAPES, FRAGMENT = "/api/v1/clusters/c/shapes/", {"HX-Request": "true"}
PAIR_POD = text(build.pod("p", resourceClaims=USES_PAIR))


def counts(api, snapshot):
    return [
        (row["name"], row["state"], row["count"])
        for row in api.get(f"/api/v1/snapshots/{snapshot.pk}/headroom/").json()
    ]


def test_a_shape_from_the_form_is_counted_used_and_deleted(snapshot, submit, answered, planner_client, run_jobs):
    table = f"/snapshots/{snapshot.pk}/headroom/"
    saved = submit(save="", shape_name="<pair>", gpus=1, nics=1, cpu="1", copies=32)
    assert "Saved the shape &lt;pair&gt;" in saved.text
    assert "every 1s" in planner_client.get(table, headers=FRAGMENT).text
    run_jobs()
    page = planner_client.get(table, headers=FRAGMENT).text
    assert "5 more" in page and "&lt;pair&gt;" in page and "every 1s" not in page
    assert answered(source="shape", shape="<pair>").result["count"] == 5
    planner_client.post(f"/snapshots/{snapshot.pk}/shapes/{Shape.objects.get().pk}/delete/")
    assert not Shape.objects.exists()


def test_each_new_snapshot_is_counted_and_an_older_one_on_request(snapshot, planner_api, viewer_api, run_jobs):
    newer = stored(cluster_objects(["a1"]))
    assert planner_api.post(SHAPES, {"name": "pair", "draft": PAIR_POD}).status_code == 201
    newest = stored(cluster_objects(["a1", "a2"]))
    run_jobs()
    assert [counts(viewer_api, each) for each in (snapshot, newer, newest)] == [
        [("pair", "uncounted", None)],
        [("pair", "succeeded", 1)],
        [("pair", "succeeded", 3)],
    ]
    planner_api.post(f"/api/v1/snapshots/{snapshot.pk}/headroom/")
    jobs.cancel(Job.objects.get(state="queued"))
    assert counts(viewer_api, snapshot) == [("pair", "failed", None)]
    planner_api.post(f"/api/v1/snapshots/{snapshot.pk}/headroom/")
    run_jobs()
    assert counts(viewer_api, snapshot) == [("pair", "succeeded", 5)]


def test_saving_a_name_again_replaces_the_shape_and_its_count(snapshot, planner_api, run_jobs):
    planner_api.post(SHAPES, {"name": "one", "draft": PAIR_POD})
    shape = planner_api.post(SHAPES, {"name": "one", "draft": text(build.pod("p", cpu="8"))}).json()
    assert {job.state for job in run_jobs()} == {"succeeded"}
    assert counts(planner_api, snapshot) == [("one", "succeeded", 2)]
    assert planner_api.get(SHAPES).json()["results"] == [shape]
    assert planner_api.delete(f"{SHAPES}{shape['id']}/").status_code == 204
    assert counts(planner_api, snapshot) == []


@pytest.mark.parametrize(
    ("draft", "message"),
    [
        (text(build.pod("p"), build.pod("q")), "the draft has 2"),
        (text(build.pod("p", memory="1 GB")), "resources.requests"),
        (text(build.workload("agent", None, kind="DaemonSet")), "once on each node"),
        (text(build.pod("p"), build.changes({"cordon": {"nodes": ["a1"]}})), "cannot change the cluster"),
    ],
)
def test_what_is_not_a_shape_is_refused_and_replaces_nothing(snapshot, planner_api, draft, message):
    planner_api.post(SHAPES, {"name": "one", "draft": PAIR_POD})
    response = planner_api.post(SHAPES, {"name": "one", "draft": draft})
    assert (response.status_code, Shape.objects.get().draft) == (400, PAIR_POD)
    assert message in response.json()["detail"]
