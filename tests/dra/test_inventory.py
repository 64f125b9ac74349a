"""Views of devices, the catalog, findings, edits to slices and evictions."""

import msgspec
import pytest

from planner.engine.dra import eviction
from planner.engine.dra.catalog import DeviceCatalog, MatchCount, build_catalog, count_matches
from planner.engine.dra.findings import findings
from planner.engine.dra.views import device_views, totals
from planner.kube.devices import edits
from planner.kube.errors import InputError
from tests.dra.support import NIC, PCIE, attribute, cluster, gpus, held, partitioned, user, world
from tests.support.build import GPU, device, node_slice
from tests.support.simulation import hidden


def test_a_gpu_takes_its_numa_node_from_a_nic_on_its_root():
    card = node_slice(
        "a", [device("gpu", productName="H100", **{PCIE: "pci1"}) | {"capacity": {"memory": {"value": "1Ki"}}}]
    )
    nic = node_slice("a", [device("nic", **{PCIE: "pci1", "dra.net/numaNode": 1})], NIC)
    found = [
        (v.category, v.model, v.memory, v.numa, v.numa_inferred)
        for v in device_views(world(cluster(card, nic)).devices, 0)
    ]
    assert found == [("gpu", "H100", 1024, 1, True), ("nic", "", None, 1, False)]


def test_hidden_claims_leave_devices_unknown():
    views = device_views(world(cluster(node_slice("a", gpus(2)), hidden("ResourceClaim"))).devices, 0)
    assert [(each.free, each.unknown) for each in totals(views)] == [(0, 2)]


def test_fixed_mig_instances_count_as_their_parent():
    parts = node_slice("a", gpus(2, type="mig", parentUUID="GPU-1"))
    views = device_views(world(cluster(parts, held("h", "gpu-0"))).devices, 0)
    assert [(each.total, each.used, each.free) for each in totals(views)] == [(1, 0.5, 0)]


def test_the_catalog_counts_matches_after_being_stored():
    snapshot = cluster(node_slice("a", gpus(4)), node_slice("b", gpus(2)), held("h", "gpu-3"), nodes="ab")
    catalog = msgspec.json.decode(msgspec.json.encode(build_catalog(world(snapshot).devices)), type=DeviceCatalog)
    assert count_matches(catalog, GPU, []) == MatchCount(6, 2, 5)
    assert count_matches(catalog, GPU, [attribute("index") + " > 1"]) == MatchCount(2, 1, 1)
    assert "no such key" in count_matches(catalog, GPU, [attribute("absent") + " > 1"]).error


def test_suspicious_pools_and_claims_are_reported():
    old = node_slice("a", gpus(1), pool={"name": "a", "generation": 0, "resourceSliceCount": 1}) | {
        "metadata": {"name": "old"}
    }
    snapshot = cluster(node_slice("a", gpus(1)), old, held("x", "gpu-0"), held("y", "gpu-0", "gpu-9"))
    assert {note.code for note in findings(world(snapshot).devices)} == {
        "pool-stale",
        "device-overallocated",
        "device-gone",
    }


def test_a_malformed_slice_names_its_field():
    with pytest.raises(InputError, match=r"ResourceSlice a-gpu.example.com: spec.devices\[0\].capacity\[memory\]"):
        device_views(
            world(cluster(node_slice("a", [{"name": "x", "capacity": {"memory": {"value": "8 GB"}}}]))).devices, 0
        )


def test_a_copied_slice_has_new_identities_that_still_agree():
    original = node_slice("a", [device("gpu", uuid="GPU-1"), device("mig", parentUUID="GPU-1")])
    (copy,) = edits.copy_slices([original], "a", "new")
    whole, part = (each["attributes"] for each in copy["spec"]["devices"])
    assert whole["uuid"] == part["parentUUID"] != {"string": "GPU-1"}
    assert (copy["spec"]["nodeName"], copy["spec"]["pool"]["name"], original["spec"]["nodeName"]) == ("new", "new", "a")


def test_a_failed_gpu_takes_its_partitions():
    slices = [partitioned({"whole": ("", 0, 2), "low": ("half", 0, 1)}, 2)]
    failed = edits.with_partitions(slices, edits.find_devices(slices, node="a", name="whole"))
    assert edits.remove_devices(slices, failed)[0]["spec"]["devices"] == []


@pytest.mark.parametrize(("effect", "evicted"), [("NoExecute", ["p"]), ("NoSchedule", [])])
def test_only_a_no_execute_taint_evicts(effect, evicted):
    slices = [node_slice("a", gpus(2))]
    tainted = edits.taint_devices(slices, edits.find_devices(slices, name="gpu-0"), {"key": "hot", "effect": effect})
    devices = world(cluster(*tainted, held("h", "gpu-0", by="p"), user("p", "h", nodeName="a"))).devices
    assert [each.pod.name for each in eviction.evicted_by_taints(devices)] == evicted


def test_a_device_is_freed_when_its_last_user_goes():
    pods = [user(name, "h", nodeName="a") for name in "pq"]
    made = world(cluster(node_slice("a", gpus(1)), held("h", "gpu-0"), *pods))
    assert [made.devices.release(pod) for pod in made.cluster.objects.pods.values()] == [False, True]
    assert device_views(made.devices, 0)[0].state == "free"
