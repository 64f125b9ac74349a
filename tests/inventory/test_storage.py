import random
import threading
import uuid

import pytest
from django.db import connection, transaction

from planner.inventory import blobs, selectors, services, worlds
from planner.inventory.models import Blob, Cluster, DeviceRow, NodeRow, Snapshot
from planner.inventory.signals import snapshot_imported
from planner.inventory.topologies import store_topologies
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.scenarios.services import create_scenario
from tests.inventory.clusters import gpu_node, holder, small_cluster
from tests.support.build import GPU, claim, device, node, node_slice, obj, pod, workload
from tests.support.snapshots import stored

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def empty_cache():
    worlds.forget_worlds()


def busy_cluster(changed=0.0):
    """Forty nodes with thirty pods each, of which a share has been replaced."""
    rng, items = random.Random(1), []
    for number in range(40):
        items += gpu_node(f"n-{number:02}", gpus=8)
        for slot in range(30):
            first, second = (str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(2))
            uid = second if rng.random() < changed else first
            items.append(pod(f"app-{slot}-{uid[:8]}", cpu="10m", memory="1Mi", nodeName=f"n-{number:02}"))
            items[-1]["metadata"]["uid"] = uid
    return items


def blob_bytes():
    return sum(len(data) for data in Blob.objects.values_list("data", flat=True))


def test_the_same_objects_add_no_blob_and_no_device_row():
    first = stored(small_cluster())
    counts = Blob.objects.count(), DeviceRow.objects.count()
    second = stored(small_cluster())
    assert (Blob.objects.count(), DeviceRow.objects.count()) == counts
    assert second.digest == first.digest and second.format_version == 2
    assert selectors.device_rows(second).count() == 5


def test_a_few_changed_pods_cost_little_although_most_nodes_change():
    first = stored(busy_cluster())
    size, devices = blob_bytes(), DeviceRow.objects.count()
    second = stored(busy_cluster(changed=0.05))
    assert second.nodes.exclude(occupancy__in=first.nodes.values("occupancy")).count() > 25
    assert blob_bytes() - size < size / 5
    assert DeviceRow.objects.count() == devices


def test_a_snapshot_outlives_the_one_that_it_was_stored_against(run_jobs):
    first = stored(busy_cluster())
    second = stored(busy_cluster(changed=0.05))
    services.delete_snapshot(first, None)
    run_jobs()
    expected = [pod.to_object() for pod in ObjectSet(busy_cluster(changed=0.05)).pods.values()]
    assert [pod.to_object() for pod in worlds.load_objects(second).pods.values()] == expected

    services.delete_snapshot(second, None)
    run_jobs()
    assert (Blob.objects.count(), DeviceRow.objects.count(), NodeRow.objects.count()) == (0, 0, 0)
    assert Cluster.objects.get().latest is None


def test_an_import_survives_a_collection_between_its_two_steps(run_jobs):
    first = stored(small_cluster())
    prepared = services.prepare_snapshot(ObjectSet(small_cluster()), first.cluster)
    services.delete_snapshot(first, None)
    run_jobs()
    assert not Blob.objects.exists()
    second = services.commit(prepared, first.cluster)
    assert worlds.load_objects(second).counts() == ObjectSet(small_cluster()).counts()


@pytest.mark.django_db(transaction=True)
def test_a_collection_waits_for_an_import_that_reuses_unused_blobs():
    if connection.vendor == "sqlite" and connection.is_in_memory_db():
        pytest.skip("needs a database that two connections can share: run with --postgres")
    first = stored(small_cluster())
    Snapshot.objects.filter(pk=first.pk).delete()

    def collect():
        blobs.collect_garbage(first.cluster_id)
        connection.close()

    collector = threading.Thread(target=collect)
    with transaction.atomic():
        second = stored(small_cluster())
        collector.start()
        collector.join(0.3)
        assert collector.is_alive()
    collector.join()
    assert len(worlds.load_objects(second).pods) == 3


def test_a_failure_in_the_last_step_leaves_nothing():
    def fail(**_):
        raise RuntimeError

    snapshot_imported.connect(fail)
    try:
        with pytest.raises(RuntimeError):
            stored(small_cluster())
    finally:
        snapshot_imported.disconnect(fail)
    assert not any(model.objects.exists() for model in (Snapshot, Blob, NodeRow, DeviceRow))


def test_pinned_and_used_snapshots_are_not_deleted():
    pinned, used, spare = (stored(small_cluster()) for _ in range(3))
    services.set_pinned(pinned, True, None)
    create_scenario("s", used, "")
    for snapshot, why in ((pinned, "pinned"), (used, "scenario")):
        with pytest.raises(services.InUse, match=why):
            services.delete_snapshot(snapshot, None)
    services.delete_snapshot(spare, None)
    assert Cluster.objects.get().latest == used


def test_a_nodes_objects_are_its_own_and_the_shared_ones(django_assert_num_queries):
    attached = node_slice("fabric", [device("disk-0")], driver="fabric.example.com", allNodes=True)
    del attached["spec"]["nodeName"]
    snapshot = stored([*small_cluster(), attached, workload("web", 1)])
    with django_assert_num_queries(3):
        objects = selectors.node_objects(snapshot, "dra-1")
    assert objects.counts() == {"DeviceClass": 1, "Node": 1, "Pod": 1, "ResourceClaim": 1, "ResourceSlice": 2}
    assert objects.pods["default", "trainer"].shape.requests["cpu"] == 1000
    assert selectors.device_rows(snapshot).filter(node="").get().name == "disk-0"
    with pytest.raises(NodeRow.DoesNotExist):
        selectors.node_objects(snapshot, "absent")


def test_objects_are_found_by_kind_and_name():
    snapshot = stored([*small_cluster(), workload("web", 3), claim("unused")])
    assert selectors.cluster_objects(snapshot, ["Deployment", "Job"]).counts() == {"Deployment": 1}
    assert selectors.cluster_objects(snapshot, ["Node"]).counts() == {"Node": 4}
    for kind, name in (("Deployment", "web"), ("ResourceClaim", "trainer"), ("ResourceClaim", "unused")):
        assert selectors.find_object(snapshot, kind, name, "default")["metadata"]["name"] == name
        assert selectors.find_object(snapshot, kind, name, "elsewhere") is None
    assert selectors.find_object(snapshot, "Node", "dra-2")["kind"] == "Node"
    assert [found.name for found in selectors.device_catalog(snapshot).classes] == [GPU]


def test_worlds_are_cached_by_content(django_assert_num_queries):
    first, same = stored(small_cluster()), stored(small_cluster(), cluster="other")
    different = stored([*small_cluster(), *holder("second", "dra-2", "gpu-1")])
    world = worlds.load_world(first)
    with django_assert_num_queries(0):
        assert worlds.load_world(same) is world
    assert worlds.load_world(different) is not world
    assert worlds.load_world(first, (1, 35)).cluster.version == (1, 35)


def test_a_newer_format_is_refused():
    snapshot = stored(small_cluster())
    snapshot.format_version += 1
    with pytest.raises(InputError, match="newer Stowplan"):
        worlds.load_objects(snapshot)


def topology(name, cpus):
    listed = [{"id": number, "core": number, "socket": 0, "numa": 0} for number in range(cpus)]
    return obj("stowplan/v1", "NodeTopology", name, cpus=listed)


def cpus_known(snapshot):
    return {t["metadata"]["name"]: len(t["cpus"]) for t in worlds.load_objects(snapshot).of("NodeTopology")}


def test_stored_topologies_join_later_snapshots(run_jobs):
    first = stored([node("a"), node("b"), topology("b", 2)])
    store_topologies(first.cluster, [topology("a", 2), topology("b", 8), topology("elsewhere", 2)])
    store_topologies(first.cluster, [topology("a", 4)])

    second = services.start_topology_snapshot(first.cluster, None)
    run_jobs()
    second.refresh_from_db()
    assert cpus_known(first) == {"b": 2}
    assert cpus_known(second) == {"a": 4, "b": 8}
    assert second.taken_at == first.taken_at
    assert cpus_known(stored([node("a"), node("b"), topology("b", 6)])) == {"a": 4, "b": 6}


def test_a_bad_topology_is_refused_before_it_can_spoil_an_import():
    cluster = services.ensure_cluster("c")
    with pytest.raises(InputError, match="cpus"):
        store_topologies(cluster, [topology("a", 2), topology("b", 2) | {"cpus": "many"}])
    assert not cluster.topologies.exists()
