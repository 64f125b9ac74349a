"""Which snapshot is a cluster's latest, and the order of its history."""

from datetime import timedelta

import pytest
from django.utils import timezone

from planner.inventory import history, selectors, services
from planner.inventory.models import Cluster, Snapshot
from planner.kube.objects import ObjectSet
from planner.kube.versions import show_time
from tests.inventory.clusters import as_json, gpu_node, holder
from tests.support.build import claim, device_class, node, pod, workload

pytestmark = pytest.mark.django_db


def ago(**span):
    return show_time(timezone.now() - timedelta(**span))


def beating(**span):
    return [node("n", status={"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": ago(**span)}]})]


def with_pod_made(**span):
    made = pod("p", nodeName="n")
    made["metadata"]["creationTimestamp"] = ago(**span)
    return [node("n"), made]


def recorded(**span):
    return [node("n"), {"apiVersion": "stowplan/v1", "kind": "SnapshotInfo", "takenAt": ago(**span)}]


@pytest.fixture
def upload(run_jobs):
    def run(objects):
        started = services.start_import("prod", [("dump.json", as_json(objects))], None)
        run_jobs()
        return Snapshot.objects.get(pk=started.pk)

    return run


@pytest.mark.parametrize("dump", [beating(hours=2), with_pod_made(days=9), recorded(minutes=35)])
def test_an_old_dump_joins_the_history(upload, dump):
    current = upload(beating(minutes=30))
    Cluster.objects.update(stale_reason="The last import failed")
    old = upload(dump)
    assert Cluster.objects.values_list("latest", "stale_reason").get() == (current.pk, "The last import failed")
    assert history.previous(current) == old
    assert f"Snapshot {current.pk}, from" in old.typed_report.suspicious[0].notes[0].message


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (with_pod_made(hours=1), with_pod_made(hours=5)),  # the newest pod has gone since
        (recorded(minutes=2), beating(minutes=5)),
        ([node("n")], beating(days=3)),
        (beating(hours=-20), beating(minutes=1)),  # a clock that ran ahead
    ],
)
def test_a_later_upload_that_only_seems_older_comes_later(upload, first, second):
    earlier, later = upload(first), upload(second)
    assert Cluster.objects.get().latest == later
    assert (history.previous(later), history.previous(earlier)) == (earlier, None)


def test_only_a_fresh_dump_ends_being_stale(upload):
    upload(beating(days=10))
    Cluster.objects.update(stale_reason="failed")
    newer = upload(beating(days=9))
    assert Cluster.objects.values_list("latest", "stale_reason").get() == (newer.pk, "failed")
    upload(beating(minutes=1))
    assert Cluster.objects.get().stale_reason == ""


def test_a_draft_does_not_replace_a_cluster(upload):
    current = upload([node("n")])
    assert "holds no Nodes" in upload([workload("web", 2)]).error
    assert Cluster.objects.get().latest == current


def test_deleting_the_latest_leaves_the_newest(upload):
    middle, last, _ = upload(beating(days=2)), upload(beating(days=1)), upload(beating(days=3))
    services.delete_snapshot(last, None)
    assert Cluster.objects.get().latest == middle


def test_the_inventory_does_not_count_devices_of_missing_claims_as_free(viewer_api):
    lacking, idle = holder("lacking", "a", "gpu-0")[0], holder("idle", "b")[0]
    objects = ObjectSet([device_class(), *gpu_node("a"), *gpu_node("b"), lacking, idle, claim("idle")])
    snapshot = services.commit(services.prepare_snapshot(objects), services.ensure_cluster("prod"))
    assert list(selectors.node_rows(snapshot).values_list("gpus_free", flat=True)) == [None, 2]
    for name, state in (("a", "unknown"), ("b", "free")):
        devices = viewer_api.get(f"/api/v1/snapshots/{snapshot.pk}/nodes/{name}/").json()["devices"]
        assert {device["state"] for device in devices} == {state}
