"""What a result says first, and in which words."""

import pytest

from planner.render.headlines import banner_of
from planner.scenarios.models import Run
from tests.scenarios.cluster import text
from tests.scenarios.test_pages import words
from tests.support import build
from tests.support.snapshots import stored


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
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True}
    pod = build.pod("web-1", cpu="1", node="a")
    pod["metadata"]["ownerReferences"] = [owner]
    snapshot = stored([*map(build.node, nodes), pod], cluster="drained")
    answered("apiVersion: stowplan/v1\nkind: Changes\nsteps: [drain: {nodes: [a]}]\n", on=snapshot)
    assert f"{said}</span>" in viewer_client.get("/scenarios/").text


def test_a_guessed_version_is_shown_as_one(viewer_client, answered):
    node = build.node("a")
    node["status"]["nodeInfo"] = {"kubeletVersion": "v1.34.1"}
    assert "a guess" not in viewer_client.get(stored([node], cluster="known").get_absolute_url()).text
    del node["status"]["nodeInfo"]
    snapshot = stored([node], cluster="guessed")
    for each in (snapshot, answered(text(build.workload("web", 1)), on=snapshot)):
        assert f"Kubernetes {snapshot.kube_version} a guess" in words(viewer_client.get(each.get_absolute_url()))


def test_a_name_that_the_snapshot_lacks_returns_to_its_field(viewer_client, snapshot, run_jobs):
    viewer_client.post(f"/snapshots/{snapshot.pk}/plan/", {"question": "why", "why_name": "ml/nothing"})
    run_jobs()
    page = viewer_client.get(Run.objects.get().get_absolute_url(), follow=True)
    form = page.context["page"].derived["why"]
    assert form.errors == {"why_name": ["The snapshot has no pod, workload or job ml/nothing."]}
    assert 'value="ml/nothing"' in page.text
