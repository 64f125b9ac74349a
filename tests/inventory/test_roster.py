"""The map, the lists of pods and workloads, and what the node and device lists say."""

import csv
from datetime import timedelta

import pytest
from django.utils import timezone

from planner.demo import edge
from planner.engine.world import World
from planner.inventory import rosters
from planner.inventory.models import Cluster, StoredRoster
from planner.inventory.totals import gpu_totals
from planner.jobs.models import Job
from planner.kube.objects import ObjectSet
from planner.questions.simulate import simulate
from planner.scenarios import services
from planner.sources.files import read_snapshot
from planner.sources.writing import dump_yaml_documents
from planner.survey.roster.build import build_roster
from planner.survey.roster.cells import cells_after
from planner.survey.snapshot import survey
from tests.inventory.clusters import PLUGIN, holder, small_cluster
from tests.questions.hardware import NVIDIA, dra_node
from tests.support import build
from tests.support.programs import ROOT
from tests.support.simulation import hidden, running
from tests.support.snapshots import stored

pytestmark = pytest.mark.django_db


def web_pod(name):
    made = running(name, "plain-1", "ReplicaSet/web-5d9", namespace="shop", labels={"pod-template-hash": "5d9"})
    made["metadata"]["ownerReferences"][0]["apiVersion"] = "apps/v1"
    made["spec"]["priority"] = 100
    return made


CLUSTER = [*small_cluster(), web_pod("web-5d9-a"), web_pod("web-5d9-b"), build.workload("idle", 0)]


@pytest.fixture
def drawn(run_jobs):
    def draw(objects=CLUSTER):
        snapshot = stored(objects)
        rosters.job_for(snapshot)
        run_jobs()
        return snapshot

    return draw


def table(client, address):
    return {row["node"]: row for row in csv.DictReader(client.get(address).text.lstrip("\ufeff").splitlines())}


def test_the_first_look_starts_one_job(viewer_client, viewer_api, run_jobs):
    snapshot = stored(CLUSTER)
    start = f"/snapshots/{snapshot.pk}/roster/"
    assert start in viewer_client.get(f"/snapshots/{snapshot.pk}/map/").text
    assert "Waiting for a worker" in viewer_client.post(start).text
    assert viewer_api.get(f"/api/v1/snapshots/{snapshot.pk}/pods/").status_code == 409
    assert viewer_api.post(f"/api/v1{start}").json() == {"ready": False, "error": ""}
    assert Job.objects.filter(kind=rosters.DRAW_UP).count() == 1
    run_jobs()
    assert viewer_api.post(f"/api/v1{start}").json()["ready"]
    assert viewer_api.get(f"/api/v1/snapshots/{snapshot.pk}/pods/").json()["count"] == 5


def test_later_imports_are_drawn_up_unasked_and_old_rosters_go(drawn, run_jobs):
    drawn()
    later = stored(small_cluster())
    run_jobs()
    StoredRoster.objects.update(created_at=timezone.now() - timedelta(days=2))
    rosters.forget_old()
    assert list(StoredRoster.objects.values_list("snapshot", flat=True)) == [later.pk]


def test_pods_and_workloads_are_searched_and_sorted(drawn, viewer_api, viewer_client):
    root = f"/snapshots/{drawn().pk}"

    def found(route, *fields):
        return [
            tuple(row[field] for field in fields) for row in viewer_api.get(f"/api/v1{root}/{route}").json()["results"]
        ]

    assert found("pods/?q=h100", "name", "gpus", "devices") == [("trainer", 1, "1 × H100")]
    assert found("pods/?q=SHOP+deployment/web&sort=-name", "name") == [("web-5d9-b",), ("web-5d9-a",)]
    assert found("pods/?state=pending", "name", "node") == [("waiting", "")]
    assert found("workloads/?kind=Deployment&sort=-priority", "name", "pods", "priority", "cpu") == [
        ("web", 2, 100, 2000),
        ("idle", 0, None, 0),
    ]
    assert found("workloads/?sort=-gpus", "name", "gpus")[:2] == [("server", 3), ("trainer", 1)]
    assert viewer_api.get(f"/api/v1{root}/pods/?sort=nonsense").status_code == 400
    page = viewer_client.get(f"{root}/pods/?namespace=shop&owner=Deployment%2Fweb").text
    assert "web-5d9-a" in page and "trainer" not in page
    assert "/clusters/c/why/default/Pod/waiting" in viewer_client.get(f"{root}/pods/?state=pending").text
    assert "shop,Deployment,web,2" in viewer_client.get(f"{root}/workloads/?format=csv").text


def test_the_map_its_table_and_its_histogram(drawn, viewer_client):
    address = f"/snapshots/{drawn().pk}/map/"
    page = viewer_client.get(address)
    assert page.context["sentence"] == "4 GPUs are free on 3 schedulable nodes; 1 node is wholly free."
    assert [(bar.free, bar.nodes) for bar in page.context["bars"]] == [(0, 0), (1, 2), (2, 1), (3, 0), (4, 0)]
    assert [group[:4] for group in page.context["groups"]] == [
        ("serve", 1, 4, 1),
        ("train", 2, 4, 3),
        ("general", 1, 0, 0),
    ]
    assert table(viewer_client, address + "?format=csv")["plugin-1"]["held_by"] == "default/Pod/server (3)"

    page = viewer_client.get(address, {"group": f"{PLUGIN}.product", "colour": "workload", "model": "*"})
    assert [group.name for group in page.context["groups"]] == ["(none)", "NVIDIA-L40S"]
    assert page.context["drawing"].ranking == [("default/Pod/server", 3), ("default/Pod/trainer", 1)]
    assert page.context["groups"][1].markup.count("hue0") == 3


def test_a_runs_changes_are_laid_over_the_map(drawn, viewer_client, user, run_jobs):
    snapshot = drawn()
    claims = [{"name": "gpu", "resourceClaimName": "pair"}]
    draft = [
        build.claim("pair", build.request(count=2)),
        build.pod("new", resourceClaims=claims),
        build.pod("more", extra={PLUGIN: "2"}),
        build.changes(
            {"delete": {"kind": "Pod", "name": "server", "namespace": "default"}},
            {"cordon": {"nodes": ["dra-2"]}},
            {"addNodes": {"like": "dra-1", "count": 1}},
        ),
    ]
    run = services.start_run(services.create_scenario("s", snapshot, dump_yaml_documents(draft), user))
    run_jobs()
    address = f"/snapshots/{snapshot.pk}/map/?run={run.pk}"
    rows = table(viewer_client, address + "&format=csv")
    assert [(name, row["gpus_free"], row["change"]) for name, row in rows.items()][:3] == [
        ("dra-1-new-1", "0", "added, 1 arriving"),
        ("dra-2", "2", "cordoned"),
        ("plugin-1", "2", "1 arriving, 1 leaving"),
    ]
    bars = viewer_client.get(address).context["bars"]
    assert [(bar.free, bar.before, bar.nodes) for bar in bars[:3]] == [(0, 0, 1), (1, 2, 1), (2, 1, 1)]
    assert address in viewer_client.get(f"/runs/{run.pk}/").text


def test_what_is_unknown_is_not_drawn_as_free_and_names_stay_text(drawn, viewer_client):
    odd = build.node('n"><u>', labels={"pool": "<u>"}, extra={PLUGIN: "2"})
    page = viewer_client.get(f"/snapshots/{drawn([odd, hidden('Pod')]).pk}/map/")
    assert page.context["sentence"] == "What is free on 1 node is unknown."
    assert page.context["groups"][0].markup.count('class="unknown"') == 2 and "<u>" not in page.text


@pytest.mark.parametrize("release", ["1.30", "1.34"])
def test_the_maps_marks_agree_with_the_inventory(release):
    shared = build.node("sliced", labels={f"{PLUGIN}.count": "2", f"{PLUGIN}.replicas": "4"}, extra={PLUGIN: "8"})
    dump = read_snapshot([ROOT / f"tests/data/kubectl-dumps/{release}.yaml"])
    world = World(ObjectSet([*dump, shared, build.pod("one", nodeName="sliced", extra={PLUGIN: "1"})]))
    states = {node.name: [gpu.state for gpu in node.gpus] for node in build_roster(world).nodes}
    assert states["sliced"] == ["partial", "free"]
    counts = [(len(each), each.count("free")) for each in states.values()]
    assert counts == [(node.gpus, node.gpus_free) for node in survey(world).nodes]


def test_nodes_are_found_by_how_they_were_bought(viewer_api, viewer_client):
    kinds = {
        "eks": {"eks.amazonaws.com/capacityType": "ON_DEMAND", "node.kubernetes.io/instance-type": "p5.48xlarge"},
        "gke": {"cloud.google.com/gke-spot": "true"},
    }
    nodes = [build.node(name, labels=labels) for name, labels in kinds.items()]
    root = f"/snapshots/{stored([*nodes, build.node('old', version='v1.31.2')]).pk}/nodes/"
    for query, name in {"q=p5.48": "eks", "capacity_type=on-demand": "eks", "q=spot": "gke", "q=1.31": "old"}.items():
        assert [row["name"] for row in viewer_api.get(f"/api/v1{root}?{query}").json()["results"]] == [name]
    assert "Any capacity type" in viewer_client.get(root).text


def test_a_device_is_found_by_any_holder_and_by_its_address(viewer_api, viewer_client):
    gpu = build.device("gpu-0", **{"resource.kubernetes.io/pciBusID": "0000:3b:00.0"})
    _, claim = holder("p0", "n", "gpu-0")
    claim["status"]["reservedFor"] = [{"resource": "pods", "name": f"p{number}"} for number in range(5)]
    root = f"/snapshots/{stored([build.node('n'), build.node_slice('n', [gpu]), claim]).pk}/devices/"
    for query in ("p4", "3b:00"):
        (row,) = viewer_api.get(f"/api/v1{root}?q={query}").json()["results"]
        assert (row["pci_address"], row["holders"].count("default/")) == ("0000:3b:00.0", 5)
    assert "and 2 more" in viewer_client.get(root).text


def test_gpus_are_totalled_by_model_without_the_demo(viewer_client):
    for name in ("east", "west", "demo"):
        stored(small_cluster(), name)
    Cluster.objects.filter(name="demo").update(is_demo=True)
    totals = gpu_totals(Cluster.objects.all())
    assert [(stock.model, stock.total, stock.free, len(places)) for stock, places in totals.models] == [
        ("H100", 8, 6, 2),
        ("NVIDIA L40S", 8, 2, 2),
    ]
    for address in ("/", "/fleet/imported-clusters/"):
        assert "latest snapshots of 2 clusters" in viewer_client.get(address).text


def test_gpus_that_a_driver_and_a_plugin_both_offer_are_drawn_once():
    trainer, held = holder("trainer", "n", "gpu-0")
    held["status"]["allocation"]["devices"]["results"][0]["driver"] = NVIDIA
    server = build.pod("server", nodeName="n", extra={PLUGIN: "1"})
    world = World(ObjectSet([*dra_node("n", "aaa", "", extra={PLUGIN: "3"}), trainer, held, server]))
    roster = build_roster(world)
    drawn = [(gpu.state, [each.pod for each in gpu.holders]) for gpu in roster.nodes[0].gpus]
    assert drawn == [("allocated", ["trainer"]), ("allocated", ["server"]), ("free", [])]
    assert survey(world).summary.totals.gpus.free == 1
    answer = simulate(world, [build.pod("new", extra={PLUGIN: "1"})])
    (cell,) = cells_after(roster.nodes, roster.pods, answer)
    assert [mark.state for mark in cell.marks] == ["allocated", "allocated", "proposed"]


def test_zones_are_listed_by_what_is_free_in_one(drawn, viewer_client):
    demo = next(each for each in edge.clusters() if each.name == "edge-north")
    snapshot = drawn(demo.snapshots[0].objects)
    route, every = f"/snapshots/{snapshot.pk}/zones/", snapshot.typed_summary.numa.zones
    assert f'href="{route}"' in viewer_client.get(f"/snapshots/{snapshot.pk}/").text

    def listed(**needs):
        rows = csv.DictReader(viewer_client.get(route, needs | {"format": "csv"}).text.splitlines())
        return {(row["node"], int(row["zone"])) for row in rows}

    most = max(zone.free.get("cpu", 0) for zone in every)
    assert len(listed()) == len(every) > len(listed(cpu=most // 1000)) > 0
    assert listed(cpu=most // 1000) == {(zone.name, zone.zone) for zone in every if zone.free.get("cpu") == most}
    assert listed(memory=100) == {(zone.name, zone.zone) for zone in every if zone.free.get("memory", 0) >= 100 << 30}
    assert "No zones match" in viewer_client.get(route, {"cpu": most // 1000 + 1}).text
    assert "CPUs: Enter a number." in viewer_client.get(route, {"cpu": "many"}).text
