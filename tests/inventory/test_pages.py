import csv
from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse

from planner.inventory.models import Cluster, Snapshot
from planner.scenarios.models import Run
from planner.scenarios.services import create_scenario
from tests.inventory.clusters import gpu_node, holder, small_cluster
from tests.support.build import node
from tests.support.snapshots import stored

pytestmark = pytest.mark.django_db

START = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.fixture
def snapshot():
    return stored(small_cluster(), taken_at=START)


@pytest.fixture
def later(snapshot):
    kept = [item for item in small_cluster() if item["metadata"]["name"] != "plain-1"]
    objects = [*kept, *gpu_node("dra-3", 4), *holder("second", "dra-2", "gpu-0", "gpu-1")]
    return stored(objects, taken_at=START + timedelta(days=1))


def listed(api, route, field="name"):
    return [row[field] for row in api.get(route).json()["results"]]


def test_nodes_are_searched_filtered_sorted_and_paged(viewer_api, snapshot):
    route = f"/api/v1/snapshots/{snapshot.pk}/nodes/"
    assert listed(viewer_api, route) == ["dra-1", "dra-2", "plain-1", "plugin-1"]
    assert listed(viewer_api, route + "?q=h100+RA-2") == ["dra-2"]
    assert listed(viewer_api, route + "?q=%25") == []
    assert listed(viewer_api, route + "?pool=train&free_gpus=2") == ["dra-2"]
    assert listed(viewer_api, route + "?sort=-gpus_free&page_size=2&page=2") == ["plugin-1", "plain-1"]
    assert viewer_api.get(route + "?sort=hardware__data").status_code == 400


def test_devices_belong_to_their_own_snapshot(viewer_api, snapshot, later):
    assert listed(viewer_api, f"/api/v1/snapshots/{snapshot.pk}/devices/?state=allocated", "holders") == [
        "default/trainer"
    ]
    assert listed(viewer_api, f"/api/v1/snapshots/{later.pk}/devices/?q=second") == ["gpu-0", "gpu-1"]
    (plugin,) = viewer_api.get(f"/api/v1/snapshots/{later.pk}/devices/?node=plugin-1").json()["results"]
    assert (plugin["count"], plugin["used"], plugin["holders"]) == (4, 3, "default/server")


# Two of each page's queries find the session and its user.
QUERIES = {
    "/": 6,
    "/clusters/c/": 3,
    "/clusters/c/history/": 8,
    "/snapshots/{pk}/": 3,
    "/snapshots/{pk}/report/": 3,
    "/snapshots/{pk}/nodes/": 6,
    "/snapshots/{pk}/devices/": 5,
    "/snapshots/compare/?after={pk}": 8,
    "/api/v1/clusters/": 4,
    "/api/v1/snapshots/": 4,
    "/api/v1/snapshots/{pk}/nodes/": 5,
    "/api/v1/snapshots/{pk}/devices/": 5,
    "/api/v1/snapshots/{pk}/diff/": 6,
}


def test_pages_read_no_blob_and_a_fixed_number_of_rows(planner_client, later, django_assert_num_queries):
    stored(small_cluster(), cluster="other")
    for route, count in QUERIES.items():
        with django_assert_num_queries(count, info=route) as captured:
            assert planner_client.get(route.format(pk=later.pk)).status_code == 200
        assert not any("inventory_blob" in query["sql"] for query in captured.captured_queries), route


def test_lists_serve_fragments_and_empty_states(viewer_client, snapshot):
    route = f"/snapshots/{snapshot.pk}/nodes/"
    fragment = viewer_client.get(route + "?q=plugin", headers={"HX-Request": "true"}).text
    assert "plugin-1" in fragment and "dra-1" not in fragment and "<html" not in fragment
    assert "No nodes match" in viewer_client.get(route + "?q=nothing").text
    assert "dra-1" in viewer_client.get(route + "?sort=bad&page=99&free_gpus=x").text


def test_a_clusters_own_words_stay_text(viewer_client):
    snapshot = stored([node("n", labels={"pool": "=<script>alert(1)</script>"})])
    for page in ("", "nodes/"):
        assert "<script>alert" not in viewer_client.get(f"/snapshots/{snapshot.pk}/{page}").text
    (row,) = csv.DictReader(viewer_client.get(f"/snapshots/{snapshot.pk}/nodes/?format=csv").text.splitlines())
    assert row["pool"].startswith("'=")


def test_an_empty_server_offers_an_import_and_the_sample(planner_client):
    page = planner_client.get("/").text
    assert "No clusters yet" in page and "sample fleet" in page
    assert "kubectl get -A" in planner_client.get("/import/").text


@pytest.mark.parametrize("role", ["viewer", "planner"])
def test_every_role_asks_why_alike_and_saves_nothing(request, role, snapshot, later):
    client, address = request.getfixturevalue(f"{role}_client"), "/clusters/c/why/default/Pod/waiting"
    assert f'href="{address}"' in client.get("/clusters/c/").text
    assert f'href="{address}?snapshot={snapshot.pk}"' in client.get(snapshot.get_absolute_url()).text
    one = client.post(f"{address}?snapshot={snapshot.pk}")
    every = client.post(reverse("scenario-explain", args=[snapshot.pk]))
    runs = Run.objects.filter(snapshot=snapshot, scenario=None)
    assert {run.question: run.get_absolute_url() for run in runs} == {"why": one.url, "simulate": every.url}


def test_two_snapshots_are_compared(viewer_api, viewer_client, snapshot, later):
    diff = viewer_api.get(f"/api/v1/snapshots/{later.pk}/diff/").json()
    assert diff["summary"] == "1 node added; 1 node removed; free GPUs went from 4 to 6."
    assert [(change["name"], change["change"]) for change in diff["nodes"]] == [
        ("dra-3", "added"),
        ("plain-1", "removed"),
        ("dra-2", "usage"),
    ]
    assert diff["summary"] in viewer_client.get(f"/snapshots/compare/?after={later.pk}").text
    backwards = viewer_api.get(f"/api/v1/snapshots/{snapshot.pk}/diff/?before={later.pk}&format=csv")
    assert "node,dra-2,usage,gpus_free,0,2" in backwards.text.splitlines()
    assert viewer_api.get(f"/api/v1/snapshots/{snapshot.pk}/diff/").status_code == 404
    assert "first snapshot" in viewer_client.get(f"/snapshots/compare/?after={snapshot.pk}").text


def test_history_charts_each_pool_with_its_estimate(viewer_api, viewer_client):
    for day in range(3):
        held = holder("trainer", "n", *(f"gpu-{number}" for number in range(day + 1)))
        stored([*gpu_node("n", 8), *held], taken_at=START + timedelta(days=day))
    (trend,) = viewer_api.get("/api/v1/clusters/c/history/").json()["results"]
    assert [point["free"] for point in trend["points"]] == [7, 6, 5]
    assert trend["runs_out_at"] == "2025-03-08T00:00:00Z"
    assert trend["estimate"] in viewer_client.get("/clusters/c/history/").text
    assert viewer_api.get("/api/v1/clusters/c/history/?days=1").json()["results"][0]["runs_out_at"] is None


def test_pin_and_delete(planner_api, planner_client, snapshot):
    route = f"/api/v1/snapshots/{snapshot.pk}/"
    assert planner_api.patch(route, {"pinned": True, "node_count": 9}).json()["node_count"] == 4
    assert planner_api.delete(route).status_code == 409
    assert "Unpin it first" in planner_client.post(f"/snapshots/{snapshot.pk}/delete/", follow=True).text
    planner_client.post(f"/snapshots/{snapshot.pk}/pin/", {"pinned": "false"})
    assert planner_api.delete(route).status_code == 204
    assert "No snapshot yet" in planner_client.get("/clusters/c/").text


def test_labels_are_checked_and_saved(planner_api, planner_client, snapshot):
    refused = planner_client.post("/clusters/c/settings/", {"labels": "tier=gold\nregion=far away"})
    assert refused.status_code == 422 and "is not a label value" in refused.text and "tier=gold" in refused.text
    planner_client.post("/clusters/c/settings/", {"labels": "example.com/tier = gold\n\nspare="})
    assert Cluster.objects.get().labels == {"example.com/tier": "gold", "spare": ""}
    assert planner_api.patch("/api/v1/clusters/c/", {"labels": {"a b": "c"}}).status_code == 400
    assert planner_api.patch("/api/v1/clusters/c/", {"labels": {"a": "b"}}).json()["labels"] == {"a": "b"}


def test_only_an_admin_deletes_a_cluster(planner_api, admin_api, admin_client, snapshot):
    first = create_scenario("s", snapshot, "")
    assert planner_api.delete("/api/v1/clusters/c/").status_code == 403
    assert admin_api.delete("/api/v1/clusters/c/").status_code == 409
    assert "Delete them first" in admin_client.post("/clusters/c/delete/", follow=True).text
    assert f'name="scenarios" value="{first.pk}"' in admin_client.get("/clusters/c/settings/").text
    second = create_scenario("made since the page was shown", snapshot, "")
    admin_client.post("/clusters/c/delete/", {"scenarios": first.pk})
    assert snapshot.scenarios.count() == 2
    admin_client.post("/clusters/c/delete/", {"scenarios": f"{first.pk} {second.pk}"})
    assert not Cluster.objects.exists() and not Snapshot.objects.exists()
