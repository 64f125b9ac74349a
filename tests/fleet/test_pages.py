"""The fleet page, its forms, a run's result, and the same over REST."""

import html

import pytest
import yaml

from planner.engine.fleet.manifests import cluster_set, score
from planner.engine.fleet.overview import overview
from planner.engine.fleet.schema import SET_LABEL, UNREACHABLE
from planner.fleets import drafts
from planner.fleets.models import Fit
from planner.inventory.models import Snapshot
from planner.inventory.worlds import load_objects
from planner.kube.objects import ObjectSet
from planner.scenarios import watch
from planner.scenarios.models import Run, Scenario, VerdictChange
from tests.fleet.hubs import MAIN, built_in, cluster, decision, placement
from tests.support import build
from tests.support.snapshots import stored

pytestmark = pytest.mark.django_db
HTMX = {"HX-Request": "true"}
DOWN = {"key": UNREACHABLE, "effect": "NoSelect"}
WORKLOAD = build.workload("web", 8, cpu="1")
BY_CPU = placement("new", count=1, rank=[built_in("ResourceAllocatableCPU", 5)])


@pytest.fixture
def members():
    return {
        "large": stored([build.node("n1", cpu="64"), build.pod("hog", cpu="61", nodeName="n1")], "large"),
        "small": stored([build.node("n1", cpu="16")], "small"),
    }


@pytest.fixture
def hub(members):
    clusters = [
        cluster("large", cpu=64, env="prod", claims={"note": "<b>bold</b>"}),
        cluster("small", cpu=16, env="prod"),
        cluster("unseen", cpu=8),
        cluster("down", taints=[DOWN]),
    ]
    standing = [placement(count=1), decision("web", "large"), score("small", "cost", {"price": 5, "tax": 1})]
    return stored([*MAIN, *clusters, *standing], "hub")


def text(response):
    return html.unescape(response.content.decode())


def answered(response, run_jobs):
    assert response.status_code == 302, text(response)
    run_jobs()
    return Run.objects.get(pk=response.url.split("/")[2])


def test_an_empty_fleet_offers_an_import(viewer_client):
    assert "No clusters yet" in text(viewer_client.get("/fleet/"))


def test_the_page_links_clusters_to_their_snapshots_and_keeps_text_as_text(hub, members, viewer_client):
    page = viewer_client.get("/fleet/").content.decode()
    assert f'href="/snapshots/{members["large"].pk}/">large</a>' in page
    assert "&lt;b&gt;bold" in page
    assert "What if retired?" not in page
    found = text(viewer_client.get("/fleet/hub/?q=unreachable", headers=HTMX))
    assert ("down" in found, "large" in found, "<h1>" in found) == (True, False, False)
    assert viewer_client.get("/fleet/large/").status_code == 404


def test_a_hub_that_cannot_be_read_says_why(viewer_client):
    stored([placement(count="two")], "hub")
    assert "Placement apps/web: spec.numberOfClusters" in text(viewer_client.get("/fleet/"))


@pytest.mark.parametrize(
    ("button", "moves"),
    [
        ({"delete": "ManagedCluster//large"}, (["small"], ["large"])),
        ({"delete": "ManagedClusterSet//main"}, ([], ["large"])),
        ({"delete": "ManagedClusterSetBinding/apps/main"}, ([], ["large"])),
        ({"explain": "Placement/apps/web"}, ([], [])),
    ],
)
def test_each_button_starts_its_simulation(hub, planner_client, run_jobs, button, moves):
    run = answered(planner_client.post("/fleet/hub/what-if/", button), run_jobs)
    assert [(each.gained, each.lost) for each in run.answer.placements] == [moves]
    assert "apps/web" in text(planner_client.get(f"/runs/{run.pk}/fleet/", headers=HTMX))


@pytest.mark.parametrize(
    ("what", "data", "change"),
    [
        ("cluster", {"name": "large", "labels": f"{SET_LABEL}=main", "taints": "down"}, "change ManagedCluster large"),
        ("cluster", {"name": "new", "labels": f"{SET_LABEL}=main", "cpu": "9"}, "add ManagedCluster new"),
        ("set", {"name": "main", "labels": "env notin (prod, dev)"}, "change ManagedClusterSet main"),
        ("binding", {"name": "main", "namespace": "ml"}, "add ManagedClusterSetBinding ml/main"),
        (
            "score",
            {"name": "small", "resource": "cost", "score": "price", "value": 9},
            "change AddOnPlacementScore small/cost",
        ),
    ],
)
def test_each_change_has_a_form(hub, planner_client, run_jobs, what, data, change):
    assert planner_client.get(f"/fleet/hub/change/{what}/?name={data['name']}").status_code == 200
    run = answered(planner_client.post(f"/fleet/hub/change/{what}/", data), run_jobs)
    assert list(map(str, run.answer.impact.changes)) == [change]


def test_the_placement_form_writes_what_was_asked(hub, planner_client):
    data = {
        "name": "api", "namespace": "ml", "bind": "on", "count": 2, "labels": "env=prod, tier in (a, b), !old",
        "claims": "cloud!=aws", "cel": "true\r\n1 < 2", f"tolerate-{UNREACHABLE}": "on", "seconds": 0, "steady": 0,
        "balance": 1, "score": "cost/price", "score_weight": 2, "per_group": "50%", "canary": "canary", "edit": "",
    }  # fmt: skip
    assert planner_client.post("/fleet/hub/placement/", data).url == Scenario.objects.get().get_absolute_url()
    binding, written = yaml.safe_load_all(Scenario.objects.get().draft)
    assert binding["metadata"] == {"name": "main", "namespace": "ml"}
    assert written["spec"] == yaml.safe_load(f"""
        numberOfClusters: 2
        predicates:
        - requiredClusterSelector:
            labelSelector:
              matchLabels: {{env: prod}}
              matchExpressions: [{{key: tier, operator: In, values: [a, b]}}, {{key: old, operator: DoesNotExist}}]
            claimSelector: {{matchExpressions: [{{key: cloud, operator: NotIn, values: [aws]}}]}}
            celSelector: {{celExpressions: ["true", "1 < 2"]}}
        tolerations: [{{key: {UNREACHABLE}, operator: Exists, tolerationSeconds: 0}}]
        prioritizerPolicy:
          configurations:
          - {{scoreCoordinate: {{type: BuiltIn, builtIn: Steady}}, weight: 0}}
          - {{scoreCoordinate: {{type: AddOn, addOn: {{resourceName: cost, scoreName: price}}}}, weight: 2}}
        decisionStrategy:
          groupStrategy:
            clustersPerDecisionGroup: 50%
            decisionGroups:
            - groupName: canary
              groupClusterSelector: {{labelSelector: {{matchExpressions: [{{key: canary, operator: Exists}}]}}}}
    """)


def test_the_form_previews_and_keeps_a_mistake_for_mending(hub, planner_client):
    data = {"name": "api", "namespace": "apps", "labels": "env=prod"}
    assert "chooses large and small" in text(planner_client.post("/fleet/hub/placement/", data, headers=HTMX))
    refused = planner_client.post("/fleet/hub/placement/", data | {"labels": "env is prod", "workload": "a: ["})
    assert refused.status_code == 422
    assert all(kept in text(refused) for kept in ('value="env is prod"', "a: [", "key in (a, b)"))
    assert not Scenario.objects.exists()


def test_imported_clusters_are_a_fleet_with_labels_of_their_own(members, planner_client, run_jobs):
    assert planner_client.post("/fleet/small/labels/", {"labels": "not a label"}).status_code == 422
    planner_client.post("/fleet/small/labels/", {"labels": f"env=prod\r\n{SET_LABEL}=edge"})
    assert "env=prod" in text(planner_client.get("/fleet/?set=edge"))
    data = {"name": "web", "namespace": "ml", "bind": "on", "labels": "env=prod"}
    runs = [answered(planner_client.post("/fleet/imported-clusters/placement/", data), run_jobs) for _ in range(2)]
    assert runs[0].answer.placements[0].clusters == ["small"]
    assert runs[0].snapshot == runs[1].snapshot
    retired = answered(planner_client.post(f"/runs/{runs[0].pk}/fleet/retire/", {"cluster": "small"}), run_jobs)
    assert retired.answer.impact.drafted[0].lost == ["small"]


def start(api, snapshot, *draft):
    scenario = api.post("/api/v1/scenarios/", {"name": "s", "snapshot": snapshot, "draft": yaml.safe_dump_all(draft)})
    return api.post("/api/v1/runs/", {"scenario": scenario.json()["id"]}).json()["id"]


def outcomes(response):
    return {row["cluster"]: row["text"] for row in response.json()["placements"][0]["candidates"]}


def test_the_workload_is_tried_on_every_candidate_in_a_job_of_its_own(hub, planner_api, planner_client, run_jobs):
    run = start(planner_api, hub.pk, BY_CPU, WORKLOAD)
    assert planner_api.get(f"/api/v1/runs/{run}/fleet-fit/").status_code == 409
    run_jobs()
    assert planner_api.get(f"/api/v1/runs/{run}/").json()["verdict"] == "does-not-fit"
    assert len({fit.job_id for fit in Fit.objects.all()}) == 2
    assert outcomes(planner_api.get(f"/api/v1/runs/{run}/fleet-fit/")) == {
        "large": "chosen, but only 3 of 8 replicas fit",
        "small": "not chosen, and all would fit",
        "unseen": "not chosen; whether it fits is unknown",
    }
    assert "only 3 of 8 replicas fit" in text(planner_client.get(f"/runs/{run}/fleet/fit/", headers=HTMX))
    scores = planner_api.get(f"/api/v1/runs/{run}/fleet-scores/?name=web-fit&valid_hours=1").json()["items"]
    assert [(each["metadata"]["namespace"], each["status"]["scores"][0]["value"]) for each in scores] == [
        ("large", -100),
        ("small", 100),
    ]
    assert planner_client.get(f"/runs/{run}/fleet/scores.yaml").content.count(b"stowplan-fit") == 2
    decisions = planner_api.get(f"/api/v1/runs/{run}/decisions/").json()["items"]
    assert decisions == list(yaml.safe_load_all(planner_client.get(f"/runs/{run}/fleet/decisions.yaml").content))


def test_only_a_cluster_with_a_newer_snapshot_is_tried_again(hub, planner_api, viewer_api, run_jobs):
    url = f"/api/v1/runs/{start(planner_api, hub.pk, BY_CPU, WORKLOAD)}/fleet-fit/"
    run_jobs()
    stored([build.node("n1", cpu="64")], "large")
    assert viewer_api.post(url).status_code == 403
    assert [planner_api.post(url).json()["pending"] for _ in range(2)] == [1, 1]
    assert planner_api.get(url.replace("fit", "scores")).status_code == 409
    assert outcomes(planner_api.delete(url))["large"] == "chosen; whether it fits is unknown"
    planner_api.post(url)
    run_jobs()
    assert outcomes(planner_api.get(url))["large"] == "chosen, and all fit"


def test_a_watch_goes_by_the_fit_too(hub, planner_api, run_jobs):
    start(planner_api, hub.pk, BY_CPU, WORKLOAD)
    Scenario.objects.update(watched=True)
    run_jobs()
    for cpus in ("3", "64"):
        stored([build.node("n1", cpu=cpus)], "large")
        stored(list(load_objects(hub)), "hub")
        watch.rerun_watched()
        run_jobs()
    assert list(VerdictChange.objects.values_list("previous_verdict", "verdict")) == [("does-not-fit", "fits")]


def test_rest_lists_hubs_and_stores_the_stand_in(hub, members, planner_api):
    assert [each["name"] for each in planner_api.get("/api/v1/fleets/").json()["results"]] == [
        "hub",
        "imported-clusters",
    ]
    clusters = {each["name"]: each for each in planner_api.get("/api/v1/fleets/hub/").json()["clusters"]}
    assert (clusters["large"]["snapshot"], clusters["large"]["placements"]) == (members["large"].pk, ["apps/web"])
    assert clusters["unseen"]["snapshot"] is None
    stand_in = planner_api.post("/api/v1/fleets/imported-clusters/snapshot/").json()["snapshot"]
    assert Snapshot.objects.get(pk=stand_in).typed_report.read["ManagedCluster"] == 2


@pytest.mark.parametrize(
    "selector",
    [
        {"matchLabels": {"env": "prod"}, "matchExpressions": [{"key": "old", "operator": "DoesNotExist"}]},
        {"matchExpressions": [{"key": "env", "operator": "NotIn", "values": ["dev", "test"]}]},
        {},
    ],
)
@pytest.mark.parametrize("query", ["?name=picked", ""])
def test_a_set_that_is_sent_back_unchanged_keeps_its_clusters(planner_client, selector, query):
    chosen = cluster_set("picked", {})
    chosen["spec"]["clusterSelector"]["labelSelector"] = selector
    others = [cluster("a", env="prod"), cluster("b", env="dev")]
    stored([chosen, *others], "hub")
    form = planner_client.get(f"/fleet/hub/change/set/{query}").context["form"]
    planner_client.post(f"/fleet/hub/change/set/{query}", {f.name: f.value() or "" for f in form} | {"name": "picked"})
    before, after = (
        overview(ObjectSet([each, *others]), None).sets for each in (chosen, yaml.safe_load(Run.objects.get().draft))
    )
    assert before[0].clusters == after[0].clusters != []


def test_which_cluster_fits_needs_no_placement(members, planner_client, planner_api, run_jobs):
    run = answered(planner_client.post("/which-cluster/", {"draft": yaml.safe_dump(WORKLOAD)}), run_jobs)
    assert (run.verdict, run.summary) == ("fits", "The workload fits small.")
    assert "Only 3 of 8 replicas fit" in text(planner_client.get(f"/runs/{run.pk}/fleet/fit/", headers=HTMX))
    assert "Placement" not in text(planner_client.get(run.get_absolute_url())).split("The draft of this run")[0]
    huge = planner_api.post("/api/v1/which-cluster/", {"draft": yaml.safe_dump(build.pod("p", cpu="99"))}).json()
    run_jobs()
    assert Run.objects.get(pk=huge["id"]).summary == "The workload fits none of 2 clusters."
    wrong = planner_client.post("/which-cluster/", {"draft": yaml.safe_dump(build.pod("p", cpu="lots"))})
    assert "cpu" in wrong.context["form"].errors["draft"][0]


def test_a_viewer_may_ask_which_cluster_fits_and_saves_nothing(members, viewer_client, viewer_api, run_jobs):
    assert "/which-cluster/" in text(viewer_client.get("/fleet/"))
    draft = {"draft": yaml.safe_dump(WORKLOAD)}
    assert viewer_api.post("/api/v1/which-cluster/", draft).status_code == 201
    run = answered(viewer_client.post("/which-cluster/", draft), run_jobs)
    assert (run.summary, Scenario.objects.count()) == ("The workload fits small.", 0)
    assert "Only 3 of 8 replicas fit" in text(viewer_client.get(f"/runs/{run.pk}/fleet/fit/", headers=HTMX))


def test_a_placement_and_its_workload_share_one_banner(hub, planner_client, run_jobs):
    run = drafts.simulate("both", hub, yaml.safe_dump_all([BY_CPU, WORKLOAD]), None)
    run_jobs()
    page = text(planner_client.get(run.get_absolute_url()))
    page += "".join(text(planner_client.get(f"/runs/{run.pk}/fleet/{part}", headers=HTMX)) for part in ("", "fit/"))
    assert page.count('<div class="answer ') == page.count('<div class="answer bad">') == 1
    assert "<h2>large is chosen, but only 3 of 8 replicas fit.</h2>" in page
    assert "Placement apps/new chooses large." in page
