"""The node page, its drawing, and the REST routes."""

from xml.etree import ElementTree

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from planner.demo import edge
from planner.inventory.models import Cluster
from planner.scenarios import services
from planner.sources.files import parse_draft
from planner.sources.writing import dump_yaml_documents
from planner.survey.node.view import node_detail
from planner.web.topology.drawing import drawing_file, inline_drawings
from tests.support import build
from tests.support.snapshots import stored
from tests.topology.machines import VF, answer, machine, pinned, world, zone_totals
from tests.topology.test_formats import LIST

pytestmark = pytest.mark.django_db
BUSY = [*machine(vfs=[(0,), (1,), ()], memory=8, held={"old": {"cpuIds": [1, 2]}}), pinned("old", 2, nodeName="n")]
GPUS = [build.node("g"), build.node_slice("g", [build.device("gpu-0", productName="<b>X\x01")]), build.device_class()]


@pytest.fixture
def ran(user, run_jobs):
    def run(objects, *draft):
        snapshot = stored(objects)
        started = services.start_run(services.create_scenario("s", snapshot, dump_yaml_documents(draft), user))
        run_jobs()
        return f"/snapshots/{snapshot.pk}/nodes", f"?run={started.pk}"

    return run


def states(detail):
    return {t["id"]: t["state"] for zone in detail["topology"]["zones"] for core in zone["cores"] for t in core}


def test_a_run_is_laid_over_the_model_and_the_replies(ran, viewer_api, viewer_client):
    nodes, run = ran(BUSY, pinned("new", 2, vfs=1))
    before, after = (viewer_api.get(f"/api/v1{nodes}/n/{query}").json() for query in ("", run))
    assert [states(before)[cpu] for cpu in (0, 1, 4)] == ["reserved", "exclusive", "shared"]
    assert [cpu for cpu, state in states(after).items() if state == "proposed"] == [4, 5]
    assert [device["state"] for device in after["devices"]] == ["free", "proposed", "free"]
    old, new = (viewer_api.get(f"/api/v1{nodes}/n/pod-resources/{query}").json()["podResources"] for query in ("", run))
    assert ([pod["name"] for pod in old], new[1]["containers"][0]["cpuIds"]) == (["old"], ["4", "5"])
    assert len(viewer_api.get(f"/api/v1{nodes}/n/allocatable/{run}").json()["cpuIds"]) == 7
    page = viewer_client.get(f"{nodes}/n/{run}").text
    assert all(words in page for words in ("1 pod would start here", "Unknown locality", "Proposed by this run"))
    assert "Socket 1" in viewer_client.get(f"{nodes}/n/drawing/{run}").text
    assert viewer_client.get(f"{nodes}/n/files/drawing.svg{run}")["Content-Type"] == "image/svg+xml"


def test_the_replies_follow_a_drafted_policy(ran, viewer_api):
    nodes, run = ran(BUSY, build.changes({"kubeletConfig": {"nodes": ["n"], "set": {"reservedSystemCPUs": "0-3"}}}))
    assert viewer_api.get(f"/api/v1{nodes}/n/allocatable/{run}").json()["cpuIds"] == list("4567")
    (pod,) = viewer_api.get(f"/api/v1{nodes}/n/pod-resources/{run}").json()["podResources"]
    assert pod["containers"][0]["cpuIds"] == ["4", "5"]


def test_a_reply_that_was_never_imported_is_not_an_empty_one(ran, viewer_api):
    node, topology = machine()
    nodes, run = ran([node, topology | {"allocatable": None, "podResources": None}], pinned("new", 2))
    routes = ("allocatable/", "pod-resources/", f"allocatable/{run}", f"pod-resources/{run}")
    assert [viewer_api.get(f"/api/v1{nodes}/n/{route}").status_code for route in routes] == [404, 404, 404, 200]


def test_a_drained_pod_leaves_and_an_added_node_is_drawn(ran, viewer_api):
    steps = build.changes({"addNodes": {"like": "n"}}, {"drain": {"nodes": ["n"]}})
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "r", "uid": "1", "controller": True}
    old = BUSY[2] | {"metadata": BUSY[2]["metadata"] | {"ownerReferences": [owner]}}
    nodes, run = ran([*BUSY[:2], old], steps)
    drained, added = (viewer_api.get(f"/api/v1{nodes}/{name}/{run}").json() for name in ("n", "n-new-1"))
    assert (drained["pods"][0]["state"], states(drained)[1]) == ("leaving", "shared")
    assert (added["pods"][0]["state"], states(added)[1]) == ("proposed", "proposed")


def test_a_dra_device_is_proposed_and_users_text_stays_text(ran, viewer_api, viewer_client):
    claims = [{"name": "gpu", "resourceClaimName": "c"}]
    nodes, run = ran(GPUS, build.claim("c"), build.pod("p", resourceClaims=claims))
    (device,) = viewer_api.get(f"/api/v1{nodes}/g/{run}").json()["devices"]
    assert (device["state"], device["pods"]) == ("proposed", ["default/p"])
    assert "<b>X" not in viewer_client.get(f"{nodes}/g/{run}").text
    assert "<b>X?" in "".join(
        ElementTree.fromstring(viewer_client.get(f"{nodes}/g/files/drawing.svg").content).itertext()
    )


def test_what_does_not_exist_is_404(ran, viewer_api):
    nodes, _ = ran(GPUS, build.pod("p"))
    for path in ("nope/", "g/?run=x", "g/?run=999", f"g/?run={'9' * 30}", "g/pod-resources/"):
        assert viewer_api.get(f"/api/v1{nodes}/{path}").status_code == 404


def test_counted_gpus_show_their_holders_and_the_unhealthy():
    capacity = {"capacity": {"cpu": "8", "nvidia.com/gpu": "4"}, "declaredFeatures": ["VolumeBindMountOptions"]}
    node = build.node("g", extra={"nvidia.com/gpu": "3"}, status=capacity)
    detail = node_detail(world(node, build.pod("p", extra={"nvidia.com/gpu": "2"}, nodeName="g")), "g")
    assert [device.state for device in detail.devices] == ["allocated", "allocated", "free", "unavailable"]
    assert (detail.pods[0].devices, detail.declared_features) == (["2 × nvidia.com/gpu"], ["VolumeBindMountOptions"])


def test_zone_totals_are_drawn_with_a_run():
    objects = [build.node("n", extra={VF: "4"}), zone_totals(cpu=[(4, 1), (4, 4)], vf=[(2, 2), (2, 2)])]
    detail = node_detail(world(*objects), "n", answer(objects, pinned("p", 3, vfs=1)))
    assert [(zone.meters[0].used, zone.meters[0].proposed) for zone in detail.topology.zones] == [(3000, 0), (0, 3000)]
    assert "1 of 4 CPUs free" in inline_drawings(detail)


def test_the_sample_cluster_answers_as_described_and_its_largest_node_is_drawn_whole():
    objects = edge.clusters()[0].snapshots[0].objects
    drafts = ([document.obj for document in parse_draft(scenario.draft)] for scenario in edge.SCENARIOS)
    statuses = [{pod.status for pod in answer(objects, *draft).pods} for draft in drafts]
    assert statuses == [{"rejected"}, {"scheduled"}, {"scheduled", "rejected", "unschedulable"}, {"rejected"}]
    file = drawing_file(node_detail(world(*objects), "upf-01"), "")
    titles = [title.text for title in ElementTree.fromstring(file).iterfind(".//{*}title")]
    assert (sum(t.startswith("CPU ") for t in titles), sum(t.startswith("0000:") for t in titles)) == (384, 64)
    assert "var(" not in file and "light-dark" not in file


def test_an_upload_joins_a_new_snapshot(planner_client, viewer_client, viewer_api, run_jobs):
    form = f"/snapshots/{stored([build.node('n')]).pk}/topology/"
    assert viewer_client.post(form, {"node": "n", "pasted": LIST}).status_code == 403
    refused = planner_client.post(form, {"node": "n", "pasted": "typed words"})
    assert refused.status_code == 422 and "typed words" in refused.text
    config = SimpleUploadedFile("config", b"topologyManagerPolicy: restricted")
    assert "Make a snapshot" in planner_client.post(form, {"node": "n", "pasted": LIST}, follow=True).text
    planner_client.post(form, {"node": "n", "file": config})
    planner_client.post(f"{form}snapshot/")
    run_jobs()
    found = viewer_api.get(f"/api/v1/snapshots/{Cluster.objects.get().latest_id}/nodes/n/").json()["topology"]
    assert found["predicts_admission"] and found["kubelet"]["topology_policy"] == "restricted"


def test_files_over_rest(planner_api, run_jobs):
    stored([build.node("n")])
    data = {"file": SimpleUploadedFile("cpus", LIST.encode()), "snapshot": "true"}
    body = planner_api.post("/api/v1/clusters/c/topologies/n/", data, format="multipart").json()
    run_jobs()
    assert len(planner_api.get(f"/api/v1/snapshots/{body['snapshot']}/nodes/n/").json()["topology"]["zones"]) == 2


def test_a_collector_token_pushes_to_its_cluster_and_does_nothing_else(api_as, viewer_api):
    collector, (node, topology) = api_as("collector", cluster="c"), machine()
    assert collector.post("/api/v1/clusters/c/topologies/", topology).status_code == 202
    assert collector.post("/api/v1/clusters/c/topologies/", node).status_code == 400
    assert collector.post("/api/v1/clusters/other/topologies/", topology).status_code == 403
    assert collector.post("/api/v1/clusters/c/topologies/n/", {}, format="multipart").status_code == 403
    path = f"/api/v1/snapshots/{stored([node]).pk}/nodes/n/"
    assert collector.get(path).status_code == 403
    assert viewer_api.get(path).json()["topology"]["predicts_admission"]
