"""Setting a source up, over REST and in the form."""

import pytest
from django.core import serializers
from django.core.files.uploadedfile import SimpleUploadedFile

from planner.accounts.models import AuditEntry
from planner.inventory.models import Cluster, Snapshot
from planner.kube.errors import InputError
from planner.live import connections
from planner.live.models import Source
from planner.sources.files import parse_draft, read_draft
from tests.support import build
from tests.support.programs import ROOT
from tests.support.stand_in_api import TOKEN

SOURCES, PROD, TESTS = "/api/v1/sources/", "/api/v1/sources/prod/", "/api/v1/connection-tests/"
HTMX = {"HX-Request": "true"}


@pytest.fixture
def fields(api):
    api.objects = [build.node("n1"), build.node_slice("n1", [build.device("gpu-0")]), build.claim("held")]
    return {"cluster": "prod", "method": "token", "server": api.url, "token": TOKEN, "schedule": "1h"}


def test_a_source_over_rest(fields, admin_api, planner_api, run_jobs):
    made = admin_api.post(SOURCES, fields)
    assert (made.status_code, made.json()["cluster"], made.json()["last_import"]["state"]) == (201, "prod", "queued")
    assert planner_api.post(f"{PROD}imports/").status_code == 409
    run_jobs()
    assert planner_api.get(PROD).json()["last_import"]["snapshot"] == Snapshot.objects.get().pk
    assert admin_api.patch(PROD, {"schedule": "0 6 * * *"}).json()["next_run_at"].endswith("T06:00:00Z")
    assert admin_api.patch(PROD, {"schedule": ""}).json()["next_run_at"] is None
    assert planner_api.post(f"{PROD}imports/").status_code == 202
    run_jobs()
    assert planner_api.get(f"{PROD}imports/?state=succeeded").json()["count"] == 2
    assert "already has a source" in admin_api.post(SOURCES, fields).json()["detail"]
    assert admin_api.delete(PROD).status_code == 204
    assert (Source.objects.count(), Snapshot.objects.ready().count()) == (0, 2)


def test_the_shipped_role_is_the_one_that_the_form_offers_and_only_lists(viewer_client):
    shipped = [document.obj for document in read_draft([ROOT / "deploy/clusterrole.yaml"])]
    assert [document.obj for document in parse_draft(viewer_client.get("/sources/clusterrole.yaml").text)] == shipped
    assert {verb for each in shipped for rule in each.get("rules", ()) for verb in rule["verbs"]} == {"list"}


def test_only_admins_set_or_test_an_address(fields, api, planner_api, planner_client):
    for answer in (planner_api.post(SOURCES, fields), planner_api.post(TESTS, fields)):
        assert answer.status_code == 403
    assert planner_client.post("/sources/new/", fields | {"test": 1}).status_code == 403
    assert not api.requests


def test_credentials_are_encrypted_and_never_shown(fields, admin_api, admin_client, run_jobs, caplog):
    caplog.set_level("DEBUG")
    answers = [admin_api.post(SOURCES, fields), admin_api.patch(PROD, {"token": TOKEN}), admin_api.post(TESTS, fields)]
    run_jobs()
    answers += [admin_api.get(SOURCES), admin_client.post("/sources/new/", fields | {"kubeconfig": TOKEN, "ca": TOKEN})]
    answers += [
        admin_client.get(page) for page in ("/sources/", "/clusters/prod/source/", "/clusters/prod/source/edit/")
    ]
    assert [answer.status_code for answer in answers] == [201, 200, 200, 200, 422, 200, 200, 200]
    audit = serializers.serialize("json", AuditEntry.objects.all())
    assert "credentials replaced" in audit
    assert TOKEN not in "".join([audit, caplog.text, *(answer.text for answer in answers)])
    assert TOKEN.encode() not in bytes(Source.objects.get().credentials)


def test_a_stored_token_is_not_sent_to_a_new_address(fields, api, admin_api):
    admin_api.post(SOURCES, fields)
    assert admin_api.post(TESTS, {"cluster": "prod"}).status_code == 200
    moved = {"cluster": "prod", "server": f"{api.url}/moved"}
    for answer in (admin_api.patch(PROD, moved), admin_api.post(TESTS, moved)):
        assert (answer.status_code, answer.json()["field"]) == (400, "token")
    assert not api.asked_for("/moved/version")


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("https://169.254.1.1", "link-local"),
        ("https://[fe80::1]:6443", "link-local"),
        ("http://api.example.com", "unencrypted"),
        ("https://me:secret@api.example.com", "user name"),
        ("https://api.example.com/?x=", "query"),
        ("api.example.com", "must start with"),
    ],
)
def test_the_address_check_as_a_pure_function(address, reason):
    with pytest.raises(InputError, match=reason):
        connections.check_address(address)


def test_a_redirect_is_refused(fields, api, admin_api):
    api.interfere = lambda path, query: (307, b"", {"Location": f"{api.url}/elsewhere"})
    assert "redirect" in admin_api.post(TESTS, fields).json()["detail"]
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"cluster": "a/b"}, "cluster"),
        ({"token": ""}, "token"),
        ({"ca": "nonsense é"}, "ca"),
        ({"server": ""}, "server"),
        ({"schedule": "often"}, "schedule"),
        ({"keep_all_days": 10**12}, "keep_all_days"),
        ({"method": "kubeconfig", "kubeconfig": "a: ["}, "kubeconfig"),
        ({"method": "kubeconfig", "kubeconfig": "clusters: 3"}, "kubeconfig"),
        ({"method": "mounted", "mounted_file": "prod"}, "mounted_file"),
    ],
)
def test_bad_input_names_its_field_and_saves_nothing(fields, admin_api, change, field):
    answer = admin_api.post(SOURCES, fields | change)
    assert answer.status_code == 400
    assert answer.json().get("field") == field or field in answer.json()
    assert not Cluster.objects.exists()


def test_only_a_mounted_kubeconfig_may_refer_to_files(fields, api, admin_api, run_jobs, settings, tmp_path):
    settings.KUBECONFIG_DIR = str(tmp_path / "mounted")
    (tmp_path / "mounted").mkdir()
    (tmp_path / "token").write_text(TOKEN)
    kubeconfig = api.kubeconfig(tokenFile=str(tmp_path / "token"))
    for path in ("mounted/prod", "outside"):
        (tmp_path / path).write_text(kubeconfig)
    assert "refers to a file" in admin_api.post(SOURCES, {"cluster": "prod", "kubeconfig": kubeconfig}).json()["detail"]
    assert admin_api.post(SOURCES, {"cluster": "prod", "mounted_file": "../outside"}).status_code == 400
    assert admin_api.post(SOURCES, {"cluster": "prod", "mounted_file": "prod"}).json()["method"] == "mounted"
    assert run_jobs()[0].state == "succeeded"


def test_with_claims_forbidden_free_devices_are_unknown(fields, api, admin_client, run_jobs):
    api.interfere = lambda path, query: path.endswith("/resourceclaims") and 403
    tested = admin_client.post("/sources/new/", fields | {"test": 1, "cluster": ""}, headers=HTMX)
    assert "1 kind is forbidden" in tested.text
    assert "Which DRA devices are free is unknown" in tested.text
    assert not Cluster.objects.exists()
    assert admin_client.post("/sources/new/", fields, headers=HTMX)["HX-Redirect"] == "/clusters/prod/source/"
    run_jobs()
    node = Snapshot.objects.get().nodes.get()
    assert (node.gpus, node.gpus_free) == (1, None)


def test_the_form_takes_a_kubeconfig_file_and_keeps_it_through_an_edit(fields, api, admin_client, run_jobs):
    form = {"cluster": "prod", "method": "kubeconfig"}
    admin_client.post(
        "/sources/new/", form | {"kubeconfig_file": SimpleUploadedFile("config", api.kubeconfig().encode())}
    )
    assert admin_client.post("/clusters/prod/source/edit/", form | {"schedule": "30m"}).status_code == 302
    assert run_jobs()[0].state == "succeeded"
    assert "Every 30 minutes" in admin_client.get("/sources/").text
    admin_client.post("/clusters/prod/source/delete/")
    assert "has no live source" in admin_client.get("/clusters/prod/source/").text
