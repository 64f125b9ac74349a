"""The editor's marks, and what its buttons act on."""

import csv
import io
import re

import pytest

from planner.accounts.models import Token
from planner.engine.fleet import manifests
from planner.scenarios import checking, services
from planner.scenarios.models import Run, Scenario, Shape
from tests.scenarios.cluster import ROOT, gpu_draft, text
from tests.support import build

WEB = text(build.workload("web", 4))
PLAN = {"question": "fit", "source": "yaml", "copies": 1, "draft": WEB}


def selecting(expression):
    return build.claim_template("t", build.request(selectors=[{"cel": {"expression": expression}}]))


@pytest.mark.parametrize(
    ("obj", "marked", "words"),
    [
        (build.claim_template("t", build.request("r", "gpu.exampel.com")), "exampel", "did you mean gpu.example.com?"),
        (build.pod("p", priorityClassName="urgent"), "urgent", "PriorityClass urgent"),
        (build.pod("p", resourceClaims=[{"name": "c", "resourceClaimTemplateName": "gone"}]), "gone", "default/gone"),
        (selecting("device.attributes['gpu.example.com'].modle == 'big'"), "modle", "mean gpu.example.com/model?"),
        (selecting('device.capacity["gpu.example.com"]["ram"].isInteger()'), "ram", "no device in the snapshot has"),
        (build.claim_template("t", build.request(), constraints=[{"matchAttribute": "x.io/y"}]), "x.io/y", "x.io/y"),
        (manifests.score("nowhere", "cost", {"price": 1}), "nowhere", "ManagedCluster nowhere"),
        (manifests.deletion("ManagedCluster", "nowhere"), "nowhere", "ManagedCluster nowhere"),
        (manifests.binding("ml", "unset"), "clusterSet: unset", "ManagedClusterSet unset"),
    ],
)
def test_what_the_snapshot_lacks_is_marked_on_its_line(snapshot, obj, marked, words):
    draft = text(obj)
    verdict = checking.check(draft, snapshot)
    (warning,) = verdict.warnings
    assert verdict.valid and words in warning.message and marked in draft.splitlines()[warning.line - 1]


def test_what_the_draft_or_the_snapshot_has_is_not_marked(snapshot):
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}
    pods = [build.pod(name, priorityClassName=name) for name in ("urgent", "system-node-critical")]
    domain, _, name = ROOT.partition("/")
    reads = f"device.attributes['{domain}'].{name} != '' && device.attributes['{domain}'].exists(k, k == 'a')"
    draft = f"{gpu_draft(1, aligned=True)}---\n{text(*pods, urgent, selecting(reads))}"
    assert checking.check(draft, snapshot).warnings == []


def test_a_repeated_key_is_marked():
    draft = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  labels: {name: name}\n  name: b\n"
    (warning,) = checking.check(draft, None).warnings
    assert (warning.line, warning.message) == (6, "`name` is written twice, so its value on line 4 is ignored")


def editor_form(scenario, **more):
    return {"name": scenario.name, "snapshot": scenario.snapshot_id, "draft": scenario.draft, "revision": 1, **more}


def test_saved_options_are_there_the_next_time_and_can_be_cleared(planner_client, answered):
    scenario = answered(WEB, no_retry=True).scenario
    url = scenario.get_absolute_url()
    for options in ({"within": "kubernetes.io/hostname"}, {}):
        planner_client.post(url, editor_form(scenario, save="", **options))
        form = planner_client.get(url).context["form"]
        assert (form["within"].value(), form["no_retry"].value()) == (options.get("within"), None)


def test_duplicate_and_the_strategies_take_the_draft_on_screen(planner_client, answered):
    run = answered(WEB)
    url, typed = run.scenario.get_absolute_url(), text(build.workload("typed", 2))
    planner_client.post(url, editor_form(run.scenario, draft=typed, duplicate=""))
    assert [(each.name, each.draft) for each in Scenario.objects.all()] == [("test (copy)", typed), ("test", WEB)]
    planner_client.post(url, editor_form(run.scenario, draft=typed, strategies=""))
    planner_client.post(f"/runs/{run.pk}/strategies/")
    drafts = [each.draft.split("\n---")[0] for each in Run.objects.exclude(variant="").order_by("id")]
    assert drafts == [typed, typed, WEB, WEB]


def test_the_editor_asks_a_plan_scenario_its_question(planner_client, snapshot):
    planner_client.post(f"/snapshots/{snapshot.pk}/plan/", PLAN | {"copies": 7})
    scenario = Scenario.objects.get()
    assert "Ask again" in planner_client.get(scenario.get_absolute_url()).text
    for button in ("simulate-only", "ask"):
        planner_client.post(scenario.get_absolute_url(), editor_form(scenario, **{button: ""}))
    asked = [(run.question, run.params.get("wanted")) for run in Run.objects.all()]
    assert asked == [("fit", 7), ("simulate", None), ("fit", 7)]


def test_the_list_shows_owners_and_keeps_plan_questions_apart(planner_client, snapshot, make_user, run_jobs):
    mine = services.create_scenario("mine", snapshot, "", make_user("planner", "olga"))
    services.update_scenario(mine, 1, make_user("admin"), description="edited by another")
    planner_client.post(f"/snapshots/{snapshot.pk}/plan/", PLAN | {"question": "better"})
    run_jobs()
    page = planner_client.get("/scenarios/").text
    assert ">olga<" in page and "Which is better" not in page
    page = planner_client.get("/scenarios/?q=better").text
    assert ">compared<" in page and "not run" not in page and "/compare/" in page


def test_a_comparisons_csv_names_its_sides_and_has_totals(planner_client, answered):
    first, second = answered(gpu_draft(1), name="one"), answered(gpu_draft(3), name="three")
    header, *rows = csv.reader(io.StringIO(planner_client.get(f"/runs/{first.pk}/compare/{second.pk}/?csv").text))
    assert [name.split(" of ")[0] for name in header[3:]] == ["one on c", "three on c"]
    assert rows[0] == ["Pod", "default/train-1", "only-second", "absent", "b"]
    assert ["Total", "Pods placed", "2", "1", "3"] in rows


def test_a_claim_alone_is_drawn(planner_client, answered):
    template = build.claim_template("alone", build.request())
    run = answered(text(template | {"kind": "ResourceClaim", "spec": template["spec"]["spec"]}))
    drawing = re.search(r'hx-get="([^"]*drawing[^"]*)"', planner_client.get(run.get_absolute_url()).text)[1]
    assert "default/alone" in planner_client.get(drawing).text


def test_a_form_sent_twice_acts_once(planner_client, snapshot):
    def twice(url, form):
        return [planner_client.post(url, form | {"csrfmiddlewaretoken": "of one showing"}) for _ in range(2)]

    for url, form in [
        ("/scenarios/new/", {"snapshot": snapshot.pk, "draft": WEB}),
        ("/scenarios/claim/", {"snapshot": snapshot.pk}),
        (f"/snapshots/{snapshot.pk}/plan/", PLAN),
        ("/fleet/imported-clusters/placement/", {"name": "p", "namespace": "default"}),
    ]:
        first, second = twice(url, form)
        assert first.url == second.url
    assert (Scenario.objects.count(), Run.objects.count()) == (4, 4)
    first, second = twice("/tokens/", {"name": "mine", "role": "viewer", "days": 1})
    assert (first.status_code, second.status_code, Token.objects.count()) == (200, 302, 1)
    assert [page.status_code for page in twice("/scenarios/new/", {"name": "x" * 300})] == [422, 422]


def test_a_shape_is_replaced_only_when_asked(planner_client, snapshot):
    url, other = f"/snapshots/{snapshot.pk}/plan/", text(build.pod("other"))
    form = PLAN | {"save": "", "shape_name": "worker"}
    planner_client.post(url, form)
    page = planner_client.post(url, form | {"draft": other})
    assert (page.status_code, Shape.objects.get().draft) == (422, WEB) and "Replace it" in page.text
    planner_client.post(url, form | {"draft": other, "shape_name": "typed since", "replace": "worker"})
    planner_client.post(url, form | {"draft": other, "replace": "worker"})
    assert [shape.draft for shape in Shape.objects.all()] == [other, other]
