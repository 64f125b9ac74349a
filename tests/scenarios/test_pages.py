"""The editor and a run's pages, without a browser."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from planner.scenarios import examples, services
from planner.scenarios.models import Run, Scenario
from tests.scenarios.cluster import ROOT, cluster_objects, gpu_draft, text
from tests.support import build
from tests.support.snapshots import stored


def words(response):
    return " ".join(html.unescape(strip_tags(response.text.replace("</td>", " </td>"))).split())


def editor_text(response):
    return html.unescape(re.search(r'<textarea name="draft"[^>]*>\n(.*?)</textarea>', response.text, re.S)[1])


def test_simulate_saves_runs_and_polls_until_the_answer(planner_client, snapshot, run_jobs):
    form = {"snapshot": snapshot.pk, "draft": gpu_draft(3, aligned=True).replace("\n", "\r\n"), "no_retry": "on"}
    waiting = planner_client.post("/scenarios/new/", form, follow=True)
    run = Run.objects.get()
    assert (run.scenario.name, run.options, run.draft) == ("Deployment train", {"no_retry": True}, gpu_draft(3, True))
    assert "Waiting for a worker" in waiting.text and "Cancel" in waiting.text
    assert planner_client.get(f"/jobs/{run.job_id}/").status_code == 200

    run_jobs()
    poll = planner_client.get(f"/jobs/{run.job_id}/")
    assert (poll.status_code, poll["HX-Refresh"]) == (286, "true")
    page = words(planner_client.get(run.get_absolute_url()))
    order = [page.index(part) for part in ("2 of 3 pods fit", "What rules the nodes out", "Where each pod went")]
    assert order == sorted(order)
    assert "Waiting for a worker" not in page


def test_a_constraint_is_explained_with_each_sides_values(viewer_client, answered):
    requests = build.request(selectors=build.cel('device.attributes["gpu.example.com"].model == "small"'))
    claim = build.claim("c", requests, build.request("nic", "nic.example.com"), constraints=[{"matchAttribute": ROOT}])
    page = words(viewer_client.get(answered(text(claim)).get_absolute_url()))
    assert "Request gpu pci1 × 1" in page and "Request nic pci0 × 1" in page
    assert "What would help" in page and "match the class gpu.example.com" in page


def test_a_rejected_pod_shows_the_zones_and_where_it_would_be_admitted(viewer_client, answered):
    def topology(node, zones):
        cpus = [{"id": cpu, "core": cpu, "socket": cpu * zones // 8, "numa": cpu * zones // 8} for cpu in range(8)]
        config = {"cpuManagerPolicy": "static", "topologyManagerPolicy": "single-numa-node", "reservedSystemCPUs": "0"}
        return build.obj("stowplan/v1", "NodeTopology", node, cpus=cpus, kubeletConfig=config)

    snapshot = stored([build.node("a"), build.node("b"), topology("a", 2), topology("b", 1)], cluster="numa")
    run = answered(text(build.workload("dpdk", 2, cpu="5", guaranteed=True)), on=snapshot)
    page = words(viewer_client.get(run.get_absolute_url()))
    assert "TopologyAffinityError" in page
    assert "Needed5 CPUs Free in zone 0 short 3 CPUs Free in zone 1 short 4 CPUs" in page
    assert "Would be admitted onb" in page

    run = answered(text(build.workload("dpdk", 1, cpu="5", guaranteed=True)), on=snapshot, topology_aware=True)
    assert "CPUs 1-5" in words(viewer_client.get(run.get_absolute_url()))
    assert "app 1-5" in words(viewer_client.get(f"/runs/{run.pk}/pods/0/"))


def test_a_draft_with_errors_is_saved_but_not_run(planner_client, snapshot):
    broken = "\nkind: [</textarea><script>\n"
    page = planner_client.post("/scenarios/new/", {"snapshot": snapshot.pk, "draft": broken}, follow=True)
    assert editor_text(page) == Scenario.objects.get().draft == broken
    assert "Saved, but not simulated" in page.text and not Run.objects.exists()


def test_a_form_error_keeps_the_text(planner_client, snapshot):
    page = planner_client.post("/scenarios/new/", {"snapshot": snapshot.pk, "draft": "# mine", "name": "x" * 201})
    assert (page.status_code, editor_text(page)) == (422, "# mine")


def test_a_conflict_keeps_both_texts_and_then_lets_one_replace_the_other(planner_client, snapshot, make_user):
    scenario = services.create_scenario("s", snapshot, "# first")
    services.update_scenario(scenario, 1, make_user("admin"), draft="# theirs")
    form = {"name": "s", "snapshot": snapshot.pk, "draft": "# mine", "revision": 1, "save": ""}
    page = planner_client.post(scenario.get_absolute_url(), form)
    assert (page.status_code, editor_text(page), Scenario.objects.get().draft) == (409, "# mine", "# theirs")
    assert "admin saved revision 2" in page.text and "-# theirs" in page.text
    assert '<input type="hidden" name="replaces" value="2">' in page.text
    planner_client.post(scenario.get_absolute_url(), form | {"replaces": 2})
    assert Scenario.objects.get().draft == "# mine"


@pytest.mark.parametrize(
    ("draft", "line", "says"),
    [
        ("kind: Pod\napiVersion: v1\nmetadata: {name: p}\nspec:\n  contaners: []\n", 5, "containers"),
        ("apiVersion: stowplan/v1\nkind: Changes\nsteps:\n- cordon: {nodes: [a]}\n- drian: {}\n", 5, "drain"),
        (
            "apiVersion: cluster.open-cluster-management.io/v1beta1\nkind: Placement\n"
            "metadata: {name: p}\nspec:\n  numberOfCluster: 1\n",
            5,
            "numberOfClusters",
        ),
        ("a: 1\nb: ]\nc: 2\n", 2, ""),
    ],
)
def test_the_check_marks_the_line(viewer_client, snapshot, draft, line, says):
    problems = viewer_client.post("/scenarios/check/", {"snapshot": snapshot.pk, "draft": draft}).json()["problems"]
    assert any((p["line"], p["severity"]) == (line, "error") and says in p["message"] for p in problems), problems


def test_every_example_works_on_its_snapshot(answered):
    tainted = build.node("p", extra={"nvidia.com/gpu": "2"}, taints=[{"key": "nvidia.com/gpu", "effect": "NoSchedule"}])
    snapshot = stored([*cluster_objects(), tainted], cluster="mixed")
    verdicts = {each.key: answered(each.draft, on=snapshot).verdict for each in examples.for_snapshot(snapshot)}
    assert verdicts == dict.fromkeys(["claim", "aligned", "plugin", "deployment", "drain", "pending"], "fits")


def test_pending_pods_are_explained_once(planner_client, run_jobs):
    snapshot = stored([build.node("a"), build.pod("huge", cpu="64")])
    first = planner_client.post(f"/snapshots/{snapshot.pk}/explain/")
    run_jobs()
    assert planner_client.post(f"/snapshots/{snapshot.pk}/explain/").url == first.url
    assert "Insufficient cpu" in words(planner_client.get(first.url))


def test_scores_on_demand(planner_client, answered, run_jobs):
    run = answered(gpu_draft(2))
    url = f"/runs/{run.pk}/pods/1/"
    assert "NodeResourcesFit" not in planner_client.get(url).text
    planner_client.post(url)
    planner_client.post(url)
    assert len(run_jobs()) == 1
    scores = planner_client.get(url).context["scores"]
    assert [node for node, _, _ in scores["rows"]] == ["b", "a"] and "NodeResourcesFit" in scores["plugins"]
    assert all(verdict.score == sum(points) for _, verdict, points in scores["rows"])
    assert list(Run.objects.listed()) == [run]


def test_pods_are_paged_and_searched_with_the_same_queries(viewer_client, answered):
    def queries(run):
        with CaptureQueriesContext(connection) as captured:
            viewer_client.get(run.get_absolute_url())
        return len(captured)

    few, many = (answered(text(build.workload("web", count, cpu="100m", memory="1Mi"))) for count in (2, 200))
    assert queries(few) == queries(many)
    assert "16–30 of 200 pods" in words(viewer_client.get(many.get_absolute_url(), {"page": 2}))
    assert "1–15 of 40 pods" in words(viewer_client.get(many.get_absolute_url(), {"status": "unschedulable"}))
    found = viewer_client.get(many.get_absolute_url(), {"q": "WEB-199"}).context["rows"]
    assert [pod.name for _, pod, _ in found] == ["web-199"]
    assert len(viewer_client.get(f"/runs/{many.pk}/report/").context["pods"]) == 200


def test_a_long_answer_is_summed_up_by_workload(viewer_client, answered):
    small, large = build.workload("web", 20, cpu="1m", memory="1Mi"), build.workload("web-2", 3, cpu="999")
    url = answered(text(small, large)).get_absolute_url()
    rows = viewer_client.get(url).context["workloads"]
    assert [(row.name, row.placed, row.missing, row.nodes) for row in rows] == [
        ("Deployment/web-2", 0, 3, 0),
        ("Deployment/web", 20, 0, 2),
    ]
    assert viewer_client.get(url, {"q": "default/Deployment/web"}).context["pods"].paginator.count == 20


def test_an_explanation_links_to_its_nodes(viewer_client, answered):
    run = answered(gpu_draft(5))
    link = f"/snapshots/{run.snapshot_id}/nodes/b/?run={run.pk}"
    assert f'<a class="chip" href="{link}">' in viewer_client.get(run.get_absolute_url()).text
    assert viewer_client.get(link).status_code == 200


def test_downloads(viewer_client, answered):
    run = answered(gpu_draft(1))
    assert viewer_client.get(f"/runs/{run.pk}/answer.json").json()["pods"][0]["node"] == "a"
    assert "Pod,default,train-0,Deployment/train,scheduled,a" in viewer_client.get(f"/runs/{run.pk}/pods.csv").text
    assert "reservedFor" in viewer_client.get(f"/runs/{run.pk}/claims.yaml").text


def test_the_comparison_waits_for_both_runs(planner_client, snapshot, run_jobs):
    scenario = services.create_scenario("s", snapshot, text(build.workload("web", 4)))
    form = {"snapshot": snapshot.pk, "draft": scenario.draft, "revision": 1, "strategies": ""}
    url = planner_client.post(scenario.get_absolute_url(), form).url
    assert planner_client.get(url).text.count("Waiting for a worker") == 2
    run_jobs()
    assert "bin-packing leaves 1 node empty and spreading none" in planner_client.get(url).text


def test_names_stay_text(viewer_client, answered):
    run = answered(gpu_draft(1), name='<b id="x">')
    for url in ("/scenarios/", "/scenarios/dashboard/", f"/scenarios/{run.scenario_id}/", f"/runs/{run.pk}/"):
        page = viewer_client.get(url).text
        assert "&lt;b id=" in page and '<b id="x">' not in page


def test_viewers_cannot_change_or_cancel(viewer_client, planner_client, snapshot):
    run = services.start_run(services.create_scenario("s", snapshot, ""))
    assert " readonly" in viewer_client.get(f"/scenarios/{run.scenario_id}/").text
    for url in (f"/scenarios/{run.scenario_id}/", f"/jobs/{run.job_id}/cancel/", "/demo/"):
        assert viewer_client.post(url).status_code == 403
    planner_client.post(f"/jobs/{run.job_id}/cancel/")
    assert "This was cancelled" in viewer_client.get(run.get_absolute_url()).text


def test_text_outlives_its_snapshot(planner_client, snapshot):
    gone = snapshot.pk + 1
    page = planner_client.post(f"/scenarios/new/?snapshot={gone}", {"snapshot": gone, "draft": "# mine"})
    assert (page.status_code, editor_text(page)) == (422, "# mine")


def test_options_outlive_saving(planner_client, snapshot):
    page = planner_client.post("/scenarios/new/", {"snapshot": snapshot.pk, "within": "rack", "save": ""}, follow=True)
    assert page.context["form"]["within"].value() == "rack"
