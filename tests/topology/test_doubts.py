"""Answers that rest on incomplete or contradictory topology say so, and drafted reservations reach the scheduler."""

import pytest

from planner.kube.errors import InputError
from tests.support import build
from tests.topology.machines import VF, answer, machine, pinned, zone_totals

CLOSEST = {"topologyManagerPolicy": "restricted", "topologyManagerPolicyOptions": {"prefer-closest-numa-nodes": "true"}}


def configured(**settings):
    return build.changes({"kubeletConfig": {"nodes": ["n"], "set": settings}})


@pytest.mark.parametrize(
    ("objects", "pod", "warning"),
    [
        (machine(cpuManagerPolicyOptions={"prefer-align-cpus-by-uncorecache": "true"}), pinned("p", 2), "L3 caches"),
        (machine(zones=4, **CLOSEST), pinned("p", 6), "distances between NUMA nodes"),
        ([build.node("n", "64"), machine()[1]], pinned("p", 16), "has 64 CPUs, but its topology has 8"),
        ([build.node("n", "4"), machine()[1]], pinned("p", 2), "has 4 CPUs, but its topology has 8"),
        ([build.node("n", extra={VF: "4"}), machine(vfs=[(0,)])[1]], pinned("p", 1, vfs=3), "its topology lists 1"),
        ([build.node("n", extra={VF: "4"}), machine()[1]], pinned("p", 1, vfs=3), f"lists no {VF} devices"),
    ],
)
def test_a_doubtful_topology_gets_one_warning(objects, pod, warning):
    assert [warning in each for each in answer(objects, pod).warnings] == [True]


def test_a_doubt_about_many_nodes_is_one_warning_and_each_pod_keeps_its_own():
    objects = [each for name in "abc" for each in (*machine(name), pinned(f"old-{name}", 3, nodeName=name))]
    result = answer(objects, *(pinned(f"new-{number}", 4) for number in range(3)))
    assert result.warnings == [
        "On a, b and c, the kubelet has not listed every pod; what they hold is worked out from their requests."
    ]
    assert all(f"has not listed default/old-{pod.node};" in pod.warnings[0] for pod in result.pods)


def test_a_cpu_list_without_cores_is_doubtful():
    node, topology = machine()
    topology["cpus"] = [{"id": cpu["id"], "numa": cpu["numa"]} for cpu in topology["cpus"]]
    assert "which CPUs share a core" in answer([node, topology], pinned("p", 2)).warnings[0]


def test_a_whole_topology_gets_none():
    assert answer(machine(vfs=[(0,)], memory=8), pinned("p", 2, vfs=1)).warnings == []


def test_restricted_says_why_an_empty_node_refuses():
    result = answer(machine(memory=8, topologyManagerPolicy="restricted"), pinned("p", 6))
    assert result.pods[0].status == "rejected"
    assert result.warnings[0].endswith("equally many NUMA nodes: cpu 2, memory 1.")


@pytest.mark.parametrize(
    ("settings", "most", "too_much"),
    [
        ({"reservedSystemCPUs": "0-5"}, {"cpu": "2"}, {"cpu": "2001m"}),
        ({"reservedSystemCPUs": "", "kubeReserved": {"cpu": "500m"}}, {"cpu": "7500m"}, {"cpu": "7501m"}),
        ({"systemReserved": {"memory": "12Gi"}}, {"memory": "500Gi"}, {"memory": "501Gi"}),
        ({"evictionHard": {"memory.available": "25%"}}, {"memory": "384Gi"}, {"memory": "385Gi"}),
    ],
)
def test_a_drafted_reservation_changes_what_the_scheduler_sees(settings, most, too_much):
    found = [answer(machine(), configured(**settings), build.pod("p", **size)).pods[0] for size in (most, too_much)]
    assert [pod.status for pod in found] == ["scheduled", "unschedulable"]


def test_named_cpus_replace_a_reservation_that_only_the_node_shows():
    node = build.node("n", status={"allocatable": {"cpu": "6", "memory": "8Gi", "pods": "9"}})
    objects = [node, zone_totals(cpu=[(4, 4), (4, 4)])]
    assert answer(objects, configured(reservedSystemCPUs="0"), build.pod("p", "7")).pods[0].status == "scheduled"


def test_a_running_pod_that_no_longer_fits_the_totals_is_refused():
    running = [build.pod(name, "2", nodeName="n") for name in "ba"]  # of equal age, the lower name is admitted first
    (pod,) = answer([*machine(), *running], configured(reservedSystemCPUs="0-5")).pods
    assert (pod.name, pod.admission.reason) == ("b", "OutOfcpu")


def test_more_than_eight_zones_must_be_allowed():
    objects, policy = machine(zones=9, cores=1, topologyManagerPolicy="none"), {"topologyManagerPolicy": "restricted"}
    with pytest.raises(InputError, match="9 NUMA nodes"):
        answer(objects, configured(**policy))
    allowed = configured(**policy, topologyManagerPolicyOptions={"max-allowable-numa-nodes": "9"})
    assert answer(objects, allowed, pinned("p", 1)).pods[0].admission.numa == [1]
