"""What a result says first, and in which words."""

import pytest

from planner.render.headlines import banner_of
from planner.scenarios.models import Scenario
from tests.scenarios.cluster import text
from tests.scenarios.test_pages import words
from tests.support import build
from tests.support.snapshots import stored

OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True}
DRAIN = "apiVersion: stowplan/v1\nkind: Changes\nsteps: [drain: {nodes: [a]}]\n"


@pytest.mark.parametrize(
    "headline",
    [
        "2.5 GPUs of nvidia.com/gpu are free.",
        'The selector fails with "no such key. Try has()".',
        "Add 1 node (about 3 Fr. an hour), e.g. gpu-1.",
        'A lone " or ( ends nothing.',
    ],
)
def test_a_headline_is_one_whole_sentence(headline):
    assert banner_of(f"{headline} web-0 waits.") == (headline, "web-0 waits.", [])


def test_a_banner_has_one_more_line_and_drops_nothing():
    long = "Many " * 30 + "pods."
    assert banner_of(f"Yes. One. Two. {long} Three.") == ("Yes.", "One. Two.", [long, "Three."])
    assert banner_of(f"No. {long} Three.") == ("No.", long, ["Three."])
    assert banner_of(f"No. 1 fits; 2 wait; {long}") == ("No.", "1 fits; 2 wait…", [f"…{long}"])
    assert banner_of("") == ("", "", [])


def test_pods_that_fail_for_one_cause_share_a_card(viewer_client, answered):
    draft = [build.workload(f"big-{cpu}", 2, cpu=str(cpu)) for cpu in (100, 200, 300)]
    run = answered(text(*draft, build.workload("fat", 1, memory="9Ti")), on=stored([build.node("a")], cluster="one"))
    page = viewer_client.get(run.get_absolute_url())
    assert page.text.count('<details class="card explanation"') == 2
    assert page.text.count('<details class="card explanation" open') == 1
    assert "and 5 more find no node with enough free CPU" in words(page)
    assert "For others, see" in words(page)


@pytest.mark.parametrize(("nodes", "said"), [("ab", "survives"), ("a", "strands pods")])
def test_a_drain_is_not_said_to_fit(viewer_client, answered, nodes, said):
    pod = build.pod("web-1", cpu="1", nodeName="a")
    pod["metadata"]["ownerReferences"] = [OWNER]
    snapshot = stored([*map(build.node, nodes), pod], cluster="drained")
    answered(DRAIN, on=snapshot)
    assert f"{said}</span>" in viewer_client.get("/scenarios/").text


def test_a_guessed_version_is_shown_as_one(viewer_client, answered):
    node = build.node("a")
    node["status"]["nodeInfo"] = {"kubeletVersion": "v1.34.1"}
    assert "a guess" not in viewer_client.get(stored([node], cluster="known").get_absolute_url()).text
    del node["status"]["nodeInfo"]
    snapshot = stored([node], cluster="guessed")
    for each in (snapshot, answered(text(build.workload("web", 1)), on=snapshot)):
        assert f"Kubernetes {snapshot.kube_version} a guess" in words(viewer_client.get(each.get_absolute_url()))


WEB = {"source": "yaml", "copies": 1, "draft": text(build.workload("web", 1))}


@pytest.mark.parametrize(
    ("typed", "field", "message"),
    [
        ({"question": "why", "why_name": "ml/no"}, "why_name", "The snapshot has no pod, workload or job ml/no."),
        ({"question": "domains", "label": "rak", **WEB}, "label", "No node has the label rak."),
        ({"question": "sweep", "each": "label", "sweep_label": "rak"}, "sweep_label", "No node has these labels."),
        ({"question": "lose", "target": "labelled", "labelled": "a=b"}, "labelled", "No node has these labels."),
    ],
)
def test_a_name_that_the_snapshot_lacks_returns_to_its_field(planner_client, snapshot, run_jobs, typed, field, message):
    started = planner_client.post(f"/snapshots/{snapshot.pk}/plan/", typed)
    run_jobs()
    page = planner_client.get(started.url, follow=True)
    assert [form.errors for form in page.context["page"].sections if form.errors] == [{field: [message]}]
    assert f'value="{typed[field]}"' in page.text
    assert not Scenario.objects.exists() and not page.context["runs"]


def test_budgets_that_block_a_drain_share_a_card(viewer_client, answered):
    objects = [build.node("a"), build.node("b")]
    for name in (f"app-{number}" for number in range(7)):
        pod = build.pod(name, cpu="100m", memory="1Mi", nodeName="a", labels={"app": name})
        pod["metadata"]["ownerReferences"] = [OWNER | {"name": name}]
        spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": name}}}
        objects += [
            pod,
            {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec},
        ]
    page = viewer_client.get(answered(DRAIN, on=stored(objects, cluster="guarded")).get_absolute_url())
    assert page.text.count('<div class="muted small">PodDisruptionBudget</div>') == 5
    assert "of 7 that block it" in words(page)


def test_pending_pods_that_start_beside_a_draft_are_not_its_answer(viewer_client, answered):
    snapshot = stored([build.node("a"), build.pod("older", cpu="1")], cluster="backlog")
    address = answered(text(build.pod("huge", cpu="999")), on=snapshot).get_absolute_url()
    page = viewer_client.get(address)
    assert [pod.name for _, pod, _ in page.context["rows"]] == ["huge"] and not page.context["drawn"]
    assert viewer_client.get(address, {"pending": 1}).context["drawn"] == "a"


def test_runs_of_the_same_cluster_are_offered_first_for_comparing(viewer_client, answered):
    first, near = (answered(text(build.workload(name, 1))) for name in "ab")
    far = answered(text(build.workload("c", 1)), on=stored([build.node("a")], cluster="far"))
    assert list(viewer_client.get(f"/runs/{first.pk}/compare/").context["page"]) == [near, far]


def test_an_editor_with_no_snapshot_promises_nothing_of_an_empty_draft(planner_client, snapshot):
    assert planner_client.post("/scenarios/check/").json()["summary"] == ""
    assert "pending pods" in planner_client.post("/scenarios/check/", {"snapshot": snapshot.pk}).json()["summary"]


def test_a_long_drain_folds_its_pods_until_they_are_asked_for(viewer_client, answered):
    pods = [build.pod(f"web-{number}", cpu="100m", memory="1Mi", nodeName="a") for number in range(20)]
    for pod in pods:
        pod["metadata"]["ownerReferences"] = [OWNER]
    address = answered(DRAIN, on=stored([*map(build.node, "ab"), *pods], cluster="busy")).get_absolute_url()
    assert "<summary>Where each of 20 pods went</summary>" in viewer_client.get(address).text
    assert "Where each of" not in viewer_client.get(address, {"q": "web-1"}).text


def test_a_draft_without_pods_has_no_table_of_them(viewer_client, answered):
    snapshot = stored([build.node("a"), build.pod("huge", cpu="999")], cluster="backlog")
    assert 'id="pods"' not in viewer_client.get(answered(DRAIN, on=snapshot).get_absolute_url()).text


def test_a_label_to_remove_is_checked_beside_its_field(planner_client, snapshot):
    typed = {"question": "lose", "action": "label", "nodes": "a", "remove_labels": "rack, zone!"}
    page = planner_client.post(f"/snapshots/{snapshot.pk}/plan/", typed)
    assert list(page.context["page"].loss.errors) == ["remove_labels"]


def test_the_kubelet_is_not_said_to_admit_the_pods_that_were_pending(viewer_client, answered):
    cpus = [{"id": cpu, "core": cpu, "socket": 0, "numa": 0} for cpu in range(8)]
    config = {"cpuManagerPolicy": "static", "topologyManagerPolicy": "single-numa-node", "reservedSystemCPUs": "0"}
    topology = build.obj("stowplan/v1", "NodeTopology", "a", cpus=cpus, kubeletConfig=config)
    snapshot = stored([build.node("a"), topology, build.pod("huge", cpu="999")], cluster="pinned")
    run = answered(text(build.workload("dpdk", 2, cpu="2", guaranteed=True)), on=snapshot)
    assert "would admit the 2 pods that this places" in words(viewer_client.get(run.get_absolute_url()))
