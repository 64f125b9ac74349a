"""What a draft may hold that must not be stored, or not be shown to everyone."""

import json
import re
import textwrap

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.urls import get_resolver

from planner.kube.errors import InputError
from planner.scenarios import services, shapes
from planner.scenarios.credentials import storable_draft, taken_out
from planner.scenarios.models import FormValues, Result, Run, Scenario, Shape
from planner.sources.files import parse_draft

POD = """\
# the token was PRIVATE-comment
apiVersion: v1
kind: Pod
metadata:
  name: trainer-xyz
  annotations: {example.com/key: PRIVATE-annotation}
spec:
  containers:
    - name: main
      image: app
      command: [run, PRIVATE-command]
      args: [--token=PRIVATE-argument]
      env: [{name: TOKEN, value: PRIVATE-env}]
      livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: PRIVATE-header}]}}
      resources: {requests: {cpu: 250m}}
"""
OTHER_KIND = "apiVersion: example.com/v1\nkind: Release\nmetadata: {name: r}\nspec: {password: PRIVATE-value}\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData: {password: hunter2}\n"
SECRET_OBJECT = parse_draft(SECRET)[0].obj
KUBECONFIG = """\
apiVersion: v1
kind: Config
clusters: [{name: c, cluster: {server: "https://cluster.invalid"}}]
users:
- name: u
  user:
    token: hunter2
"""
NESTED = {"apiVersion": "work.example.com/v1", "kind": "Work", "spec": {"manifests": [SECRET_OBJECT]}}
APPLIED = "{name: keys, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}"


def everything_stored():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            yield from map(repr, cursor.fetchall())


@pytest.mark.parametrize(
    "text",
    [
        f"{POD}---\n# Source: chart/secret.yaml\n{SECRET}",
        f"{SECRET}---\n{POD}".replace("\n", "\r\n"),
        SECRET + POD,
        textwrap.indent(f"{POD}---\n{SECRET}", "    "),
        f"```yaml\n{SECRET}```\n",
        SECRET.replace("Secret", "ConfigMap").replace("stringData", "binaryData"),
        SECRET.replace("stringData", "Data"),
        SECRET.replace("{name: keys}", APPLIED),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [SECRET_OBJECT]}),
        json.dumps({"apiVersion": "v1", "kind": "SecretList", "items": [SECRET_OBJECT | {"kind": None}]}),
        json.dumps(NESTED),
        f"{SECRET}---\nkind: Pod\n  broken: [",
    ],
)
def test_the_data_of_a_secret_is_taken_out_however_it_was_pasted(text):
    stored = storable_draft(text)
    assert "hunter2" not in stored and taken_out(stored) in (["Secret/keys"], ["ConfigMap/keys"])
    assert storable_draft(stored) == stored
    assert ("PRIVATE-env" in stored) == ("PRIVATE-env" in text)


def test_the_other_documents_stay_as_typed():
    reference = "apiVersion: x/v1\nkind: Gateway\nspec: {refs: [{kind: Secret, name: tls, group: ''}]} # mine\n"
    stored = storable_draft(f"{POD}---\n{SECRET}---\n{reference}")
    assert stored.startswith(POD) and stored.endswith(f"---\n{reference}")


def test_an_anchor_in_a_secret_still_serves_a_later_document():
    text = SECRET.replace("{name: keys}", "&meta {name: keys}") + "---\napiVersion: v1\nkind: Pod\nmetadata: *meta\n"
    assert parse_draft(storable_draft(text))[1].obj["metadata"] == {"name": "keys"}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (KUBECONFIG, "kubeconfig"),
        (f"{POD}---\n{KUBECONFIG}", "kubeconfig"),
        (KUBECONFIG.replace("kind: Config\n", ""), "kubeconfig"),
        (KUBECONFIG + "\tbroken", "kubeconfig"),
        (json.dumps({"users": [{"name": "u", "user": {"token": "hunter2"}}]}), "kubeconfig"),
        (SECRET + "  broken: [", "cannot be taken out"),
        (SECRET.replace("kind: Secret\n", ""), "cannot be taken out"),
    ],
)
def test_what_cannot_be_made_safe_is_refused(text, why):
    with pytest.raises(InputError, match=why):
        storable_draft(text)


def test_every_way_in_refuses_a_kubeconfig_and_keeps_the_text(snapshot, planner_client, planner_api):
    draft, fields = f"{POD}---\n{KUBECONFIG}", {"name": "s", "snapshot": snapshot.pk}
    plan = {"question": "fit", "source": "yaml", "copies": 1, "shape_name": "s"}
    for url, form in [
        ("/scenarios/new/", fields | {"draft": draft}),
        (f"/snapshots/{snapshot.pk}/plan/", plan | {"draft": draft}),
        (f"/snapshots/{snapshot.pk}/plan/", plan | {"draft": draft, "save": ""}),
        ("/which-cluster/", {"draft": draft}),
        ("/fleet/imported-clusters/placement/", {"name": "p", "namespace": "default", "workload": draft}),
    ]:
        page = planner_client.post(url, form)
        assert (page.status_code, "is a kubeconfig" in page.text, "hunter2" in page.text) == (422, True, True), url
    for route in ("scenarios", "clusters/c/shapes", "which-cluster", f"snapshots/{snapshot.pk}/questions/fit"):
        body = {"draft": draft} | (fields if route in ("scenarios", "clusters/c/shapes") else {})
        assert "is a kubeconfig" in planner_api.post(f"/api/v1/{route}/", body).json()["detail"], route
    assert not Scenario.objects.exists() and not Shape.objects.exists()


def test_every_way_in_takes_a_secret_out_and_says_so(snapshot, planner_client, planner_api):
    draft, fields = f"{POD}---\n{SECRET}", {"name": "s", "snapshot": snapshot.pk}
    plan = {"question": "fit", "source": "yaml", "copies": 1, "shape_name": "s", "draft": draft}
    assert "will be taken out" in planner_client.post("/scenarios/check/", {"draft": draft}).text
    for url, form in [
        ("/scenarios/new/", fields | {"draft": draft, "save": ""}),
        ("/scenarios/new/", fields | {"draft": draft}),
        (f"/snapshots/{snapshot.pk}/plan/", plan),
        (f"/snapshots/{snapshot.pk}/plan/", plan | {"question": "size", "copies": 3, "copy.a": "on"}),
        (f"/snapshots/{snapshot.pk}/plan/", plan | {"save": ""}),
        ("/which-cluster/", {"draft": draft}),
    ]:
        assert "The data of Secret/keys was taken out" in planner_client.post(url, form, follow=True).text, form
    for route in ("scenarios", "clusters/c/shapes"):
        assert planner_api.post(f"/api/v1/{route}/", fields | {"draft": draft}).json()["taken_out"] == ["Secret/keys"]
    planner_client.post(f"/snapshots/{snapshot.pk}/plan/", plan | {"question": "waste"})
    kept = [row.draft for model in (Scenario, Run, Shape) for row in model.objects.all()]
    assert "hunter2" not in repr([*kept, *FormValues.objects.values_list("values")])


@pytest.fixture
def private(snapshot, answered, planner_client, run_jobs):
    """Private values in a scenario, a Plan question, a shape, and runs that succeeded and failed."""
    run = answered(f"{POD}---\n{OTHER_KIND}")
    for mistake in ("[TOKEN=PRIVATE-list]", "[{name: A, PRIVATE-key}]", "[{name: A, value: *PRIVATE-alias}]"):
        assert answered(POD.replace("[{name: TOKEN, value: PRIVATE-env}]", mistake)).state == "failed"
    answered(POD.replace("PRIVATE-env", "PRIVATE-other"), base=POD.replace("trainer", "earlier"))
    answered(POD, base=POD.replace("[{name: TOKEN, value: PRIVATE-env}]", "PRIVATE-base"))
    plan = {"question": "fit", "source": "yaml", "copies": 1, "draft": POD}
    assert planner_client.post(f"/snapshots/{snapshot.pk}/plan/", plan).status_code == 302
    shapes.save_shape(snapshot.cluster, "shape", POD)
    run_jobs()
    return run


def test_the_database_holds_no_draft_in_the_clear(private):
    assert not [row for row in everything_stored() if "PRIVATE" in row or "250m" in row]
    assert private.draft.startswith(POD) and Run.objects.filter(draft=private.draft).get() == private


def routes(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern)
        yield from routes(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]


def test_no_route_shows_a_viewer_what_containers_are_given(private, viewer_client, planner_client):
    ids = {"runs": Run, "scenarios": Scenario, "shapes": Shape}
    urls = {f"/jobs/{run.job_id}/" for run in Run.objects.all()}
    for route in routes(get_resolver().url_patterns):
        route = route.replace("<int:other>", str(private.pk)).replace("<int:position>", "0").replace("<str:name>", "c")
        model = next((model for word, model in ids.items() if f"{word}/<" in route), None)
        for pk in model.objects.values_list("pk", flat=True) if model else [private.snapshot_id]:
            urls.add("/" + re.sub(r"<(int:\w+|pk)>", str(pk), route))
    pages = {url: viewer_client.get(url) for url in urls if "<" not in url and "schema" not in url}
    plan = f"/snapshots/{private.snapshot_id}/plan/"
    for pk in Run.objects.values_list("pk", flat=True):
        pages[f"from {pk}"] = viewer_client.get(plan, {"from": pk})
        form = {"question": "fit", "source": "scenario", "scenario": f"run:{pk}", "copies": 1}
        pages[f"about {pk}"] = viewer_client.post(plan, form, follow=True)
    assert sum(page.status_code == 200 for page in pages.values()) > 80
    assert [url for url, page in pages.items() if b"PRIVATE" in page.getvalue()] == []
    for url in (private.get_absolute_url(), private.scenario.get_absolute_url(), "/api/v1/clusters/c/shapes/"):
        assert "cpu: 250m" in pages[url].text and "PRIVATE-env" in planner_client.get(url).text


def test_a_run_is_deleted_with_all_that_it_held(answered, planner_client, planner_api, viewer_api, user):
    run = answered(POD)
    detail, queued = services.start_scores(run, "default/trainer-xyz", user), services.rerun(run, user)
    assert viewer_api.delete(f"/api/v1/runs/{run.pk}/").status_code == 403
    assert planner_client.post(f"/runs/{run.pk}/delete/").url == run.scenario.get_absolute_url()
    assert planner_api.delete(f"/api/v1/runs/{queued.pk}/").status_code == 204
    assert not Run.objects.exists() and not Result.objects.exists()
    for job in (detail.job, queued.job):
        job.refresh_from_db()
        assert job.state == "cancelled"


def test_an_earlier_key_opens_drafts_until_they_are_encrypted_anew(private, settings):
    services.set_webhook(private.scenario, "http://127.0.0.1:9/hook", None)
    earlier, settings.SECRET_KEY = settings.SECRET_KEY, "a new key"
    with pytest.raises(CommandError, match="need a key"):
        call_command("reencrypt")
    settings.SECRET_KEY_FALLBACKS = [earlier]
    assert Run.objects.get(draft=private.draft).answer.verdict == private.verdict
    call_command("reencrypt")
    settings.SECRET_KEY_FALLBACKS = []
    run = Run.objects.get(draft=private.draft)
    assert (run.summary, run.answer.summary) == (private.summary, private.summary)
    assert run.scenario.webhook_host == "127.0.0.1:9"


def test_without_the_key_lists_work_and_pages_say_why(private, settings, client_as):
    settings.SECRET_KEY = "a new key"
    client, scenario = client_as("planner"), private.scenario
    for url in ("/scenarios/", "/scenarios/dashboard/", "/api/v1/scenarios/", "/api/v1/runs/"):
        assert client.get(url).status_code == 200, url
    for url in (scenario.get_absolute_url(), private.get_absolute_url(), f"/api/v1/runs/{private.pk}/result/"):
        assert "STOWPLAN_OLD_SECRET_KEYS" in client.get(url).text, url
    client.post(scenario.get_absolute_url(), {"snapshot": private.snapshot_id, "draft": "# anew", "revision": 1})
    assert Scenario.objects.get(pk=scenario.pk).draft == "# anew"
    client.post(f"/scenarios/{scenario.pk}/delete/")
    assert not Scenario.objects.filter(pk=scenario.pk).exists()
