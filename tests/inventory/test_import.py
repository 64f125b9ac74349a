import gzip
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from planner.inventory import blobs, selectors
from planner.inventory.models import Blob, NodeRow, Snapshot, UploadChunk
from tests.inventory.clusters import as_json, small_cluster
from tests.support.build import node, obj, pod, workload
from tests.support.programs import ROOT

pytestmark = pytest.mark.django_db

SECRET = "never-store-this-value"


def upload(api, *contents, cluster="prod"):
    files = [SimpleUploadedFile(f"dump-{number}.json", content) for number, content in enumerate(contents)]
    return api.post("/api/v1/snapshots/", {"cluster": cluster, "file": files}, format="multipart")


def whole_database():
    """Every cell of every table, and the content of every blob."""
    found = list(blobs.read(list(Blob.objects.values_list("pk", flat=True))).values())
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            cells = (cell for row in cursor.fetchall() for cell in row)
            found += [bytes(cell) if isinstance(cell, bytes | memoryview) else str(cell).encode() for cell in cells]
    return b"\n".join(found).decode(errors="replace")


def test_several_files_become_one_snapshot_in_the_last_step(planner_api, run_jobs):
    cluster = small_cluster()
    started = upload(planner_api, as_json(cluster[:5]), gzip.compress(as_json(cluster[5:])))
    assert (started.status_code, started.json()["state"]) == (201, "queued")
    route = f"/api/v1/snapshots/{started.json()['id']}/"
    assert planner_api.get(route + "nodes/").status_code == 409
    assert planner_api.get("/api/v1/clusters/").json()["results"] == []

    run_jobs()

    snapshot = planner_api.get(route).json()
    assert (snapshot["state"], snapshot["node_count"], snapshot["pending_count"]) == ("succeeded", 4, 1)
    assert snapshot["report"]["read"]["ResourceSlice"] == 2
    assert planner_api.get("/api/v1/clusters/prod/").json()["latest"] == snapshot["id"]
    assert not UploadChunk.objects.exists()


def test_no_secret_env_value_or_argument_reaches_the_database(planner_api, run_jobs):
    running, deployment = pod("visible-name", nodeName="n"), workload("web", 1)
    for spec in (running["spec"], deployment["spec"]["template"]["spec"]):
        spec["containers"][0] |= {
            "env": [{"name": "PASSWORD", "value": SECRET}],
            "args": [f"--token={SECRET}"],
            "command": ["login", SECRET],
            "livenessProbe": {"exec": {"command": [SECRET]}},
        }
        spec["initContainers"] = [spec["containers"][0] | {"name": "init"}]
    for item in (running, deployment):
        item["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(item)}
    running["status"] = {"containerStatuses": [{"name": "app", "state": {"terminated": {"message": SECRET}}}]}
    hidden = [obj("v1", kind, "settings", "default", data={"key": SECRET}) for kind in ("Secret", "ConfigMap")]

    upload(planner_api, as_json([node("n"), running, deployment, *hidden]))
    assert UploadChunk.objects.exists()
    assert b"\x28\xb5\x2f\xfd" not in bytes(UploadChunk.objects.get().data)[:32], "compressed, but not encrypted"
    assert SECRET not in whole_database()
    run_jobs()

    assert Snapshot.objects.get().report["skipped"] == {"ConfigMap": 1, "Secret": 1}
    assert "visible-name" in whole_database()
    assert SECRET not in whole_database()


def test_a_bad_file_names_its_place_and_keeps_the_last_good_snapshot(planner_api, run_jobs):
    good = upload(planner_api, as_json(small_cluster())).json()["id"]
    run_jobs()
    counts = Blob.objects.count(), NodeRow.objects.count()
    bad = upload(planner_api, as_json([node("fine")]), as_json([pod("greedy", memory="16GB")])).json()["id"]
    run_jobs()

    failed = planner_api.get(f"/api/v1/snapshots/{bad}/").json()
    assert failed["state"] == "failed"
    assert all(part in failed["error"] for part in ("dump-1.json", "greedy", "memory", "16Gi"))
    assert selectors.clusters().get().latest_id == good
    assert (Blob.objects.count(), NodeRow.objects.count(), UploadChunk.objects.count()) == (*counts, 0)


@pytest.mark.parametrize("content", [b"", as_json([obj("v1", "Secret", "only")])])
def test_a_file_with_nothing_to_read_fails(planner_api, run_jobs, content):
    upload(planner_api, content)
    run_jobs()
    assert Snapshot.objects.get().state == "failed"
    assert "dump-0.json" in Snapshot.objects.get().error
    assert not selectors.clusters().exists()


def test_cancelling_deletes_the_upload(planner_api, run_jobs):
    started = upload(planner_api, as_json(small_cluster())).json()
    assert planner_api.post(f"/api/v1/snapshots/{started['id']}/cancel/").json()["state"] == "cancelled"
    run_jobs()
    assert not UploadChunk.objects.exists() and not Snapshot.objects.ready().exists()


def test_an_unusable_request_is_refused_at_once(planner_api, viewer_api):
    assert upload(planner_api, b"{}", cluster="../up").json()["field"] == "cluster"
    assert "file" in upload(planner_api).json()
    assert upload(viewer_api, b"{}").status_code == 403
    assert not Snapshot.objects.exists()


def test_text_that_a_database_cannot_hold_is_refused(planner_api, run_jobs):
    upload(planner_api, as_json([node("n", labels={"pool": "a\0b"})]))
    run_jobs()
    assert "Node n: a name or label holds a NUL" in Snapshot.objects.get().error


def test_pasted_text_is_imported_and_kept_when_the_form_is_refused(planner_client, run_jobs):
    text = as_json(small_cluster()).decode()
    refused = planner_client.post("/import/", {"cluster": "no spaces", "text": text})
    assert refused.status_code == 422 and "dra-1" in refused.text and "cannot name a cluster" in refused.text

    response = planner_client.post("/import/", {"cluster": "pasted", "text": text}, follow=True)
    assert "Cancel" in response.text
    run_jobs()
    assert "Node pools" in planner_client.get(response.redirect_chain[0][0]).text


def test_real_kubectl_dumps_import(planner_api, run_jobs):
    paths = sorted((ROOT / "tests/data/kubectl-dumps").glob("*.yaml"))
    assert len(paths) == 5
    for path in paths:
        started = upload(planner_api, path.read_bytes()).json()
        run_jobs()
        snapshot = Snapshot.objects.get(pk=started["id"])
        assert snapshot.ready, (path.name, snapshot.error)
        assert selectors.device_rows(snapshot).exists(), path.name
