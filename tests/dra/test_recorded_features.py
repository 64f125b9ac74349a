"""What the recording of written scenarios holds besides placements: the allocations, and cause for warnings."""

from pathlib import Path

import pytest

from planner.engine.dra.eviction import evicted_by_taints
from tests.conformance.replay import read_cases
from tests.dra.support import ask, cluster, gpus, held, user, world
from tests.support.build import node_slice, obj, request
from tests.support.simulation import answer_for

CASES = {case["name"]: case for case in read_cases(Path(__file__).parents[1] / "conformance/cases/features.jsonl.gz")}


def replayed(name, version="1.34"):
    return answer_for(CASES[name]["snapshot"], CASES[name]["draft"], claims=True, no_retry=True, kube_version=version)


def in_device_order(allocation):
    """The real scheduler takes a pool's slices in random order."""
    if allocation and "results" in allocation["devices"]:
        allocation["devices"]["results"].sort(key=lambda result: result["device"])
    if allocation and "config" in allocation["devices"]:  # a snapshot does not keep that of its classes
        allocation["devices"]["config"] = [
            each for each in allocation["devices"]["config"] if each["source"] == "FromClaim"
        ]
    return allocation


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.get("allocations")])
def test_allocations_are_written_as_the_real_scheduler_writes_them(name):
    written = {each["metadata"]["name"]: each["status"].get("allocation") for each in replayed(name).resource_claims}
    for claim, recorded in CASES[name]["allocations"].items():
        assert in_device_order(written.get(claim)) == in_device_order(recorded)


def test_an_implicit_resource_gets_a_warning_in_1_34_and_a_device_later():
    for version, devices in (("1.34", 0), ("1.35", 1)):
        answer = replayed("features/extended-containers", version)
        assert len(next(pod for pod in answer.pods if pod.name == "implicit").devices) == devices
        assert any("without giving it a device" in warning for warning in answer.warnings) == (not devices)


def test_a_taint_rule_without_a_selector_blocks_claims_before_1_37_and_never_evicts():
    taint = {"key": "example.com/all", "effect": "NoExecute"}
    rule = obj("resource.k8s.io/v1alpha3", "DeviceTaintRule", "all", spec={"taint": taint})
    objects = [node_slice("a", gpus(2)), rule, held("old", "gpu-0", by="old"), user("old", "old", nodeName="a")]
    answer = ask(cluster(*objects), request())
    assert answer.pods[0].status == "unschedulable" and any("no deviceSelector" in each for each in answer.warnings)
    assert ask(cluster(*objects, version="1.37"), request()).pods[0].status == "scheduled"
    assert evicted_by_taints(world(cluster(*objects)).devices) == []
    rule["spec"]["deviceSelector"] = {}
    assert len(evicted_by_taints(world(cluster(*objects)).devices)) == 1
