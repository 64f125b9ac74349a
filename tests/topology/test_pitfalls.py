"""Situations that people running NUMA-pinned workloads have reported."""

import pytest

from planner.engine.kubelet.multus import inject, network_warnings
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.kube.topology.replies import read_allocatable, read_list
from planner.survey.node.numa import numa_summaries
from planner.survey.node.view import node_detail
from planner.web.topology.drawing import drawing_file
from planner.web.topology.marks import pod_tags
from tests.support import build
from tests.topology.machines import VF, admit, answer, container, devices, machine, on, pinned, world, zone_totals

FRAGMENTED = machine(held={"old": {"cpuIds": [4]}})


def test_scheduled_then_rejected_and_a_controller_loops():
    result = answer(
        [
            *FRAGMENTED,
            *machine("spare", cores=5),
            pinned("old", 1, nodeName="n"),
            build.pod("load", "4", nodeName="spare"),
        ],
        build.workload("du", 1, cpu="4", guaranteed=True),
    )
    (pod,) = result.pods
    assert (pod.status, pod.node, pod.admission.reason) == ("rejected", "n", "TopologyAffinityError")
    assert result.explanations[pod.explanation].admitting_nodes == ["spare"]
    assert any("loop" in warning for warning in result.warnings)


def test_a_refusal_says_how_many_cpus_would_be_admitted():
    (found,) = answer([*FRAGMENTED, pinned("old", 1, nodeName="n")], pinned("p", 4)).explanations
    assert [each.text.partition(" for ")[0] for each in found.suggestions] == ["With 3 CPUs instead of 4"]


def test_a_topology_aware_scheduler_skips_the_node_that_would_refuse():
    objects = [*FRAGMENTED, *machine("spare", cores=5), build.pod("load", "4", nodeName="spare")]
    (pod,) = answer(objects, pinned("p", 4), topology_aware=True).pods
    assert (pod.status, pod.node) == ("scheduled", "spare")


def test_a_dra_nic_on_another_zone_is_admitted_with_a_warning():
    nics = [build.node_slice("n", [build.device("nic-0", numaNode=0)], "dra.net"), build.device_class("dra.net")]
    claim = build.claim("nic", build.request("nic", "dra.net"))
    result = answer(
        [*machine(), *nics], claim, pinned("p", 4, resourceClaims=[{"name": "n", "resourceClaimName": "nic"}])
    )
    (pod,) = result.pods
    assert (pod.status, pod.admission.numa) == ("scheduled", [1])
    assert any("take no part in the Topology Manager" in text for text in result.warnings + pod.admission.warnings)


def test_a_resource_that_zones_do_not_list_is_checked_against_the_node():
    place = world(build.node("n", extra={VF: "2"}), zone_totals(cpu=[(4, 4), (4, 4)]))
    assert admit(place, pinned("first", 2, vfs=2)).admitted
    assert admit(place, pinned("second", 2, vfs=1)).reason == f"OutOf{VF}"


@pytest.mark.parametrize(
    "objects",
    [machine(vfs=[(0,)] * 4 + [(1,)] * 4), [build.node("n", extra={VF: "8"}), zone_totals(vf=[(4, 4), (4, 4)])]],
    ids=["exact", "zone totals"],
)
def test_each_simulated_pod_is_subtracted(objects):
    pods = [build.pod(f"p{n}", "100m", extra={VF: str(count)}) for n, count in enumerate((3, 3, 2))]
    assert [pod.status for pod in answer(objects, *pods).pods] == ["scheduled", "scheduled", "rejected"]


@pytest.mark.parametrize(
    ("topology", "zones"),
    [({"nodes": [{}]}, (0,)), (None, ()), ({}, ()), (on(-1), ()), ({"nodes": [{"id": 1}]}, (1,)), (on(1), (1,))],
)
def test_an_empty_numa_entry_is_zero_and_a_missing_one_unknown(topology, zones):
    for entry in ({"resourceName": VF, "deviceIds": ["a"]}, {"resource_name": VF, "device_ids": ["a"]}):
        assert read_allocatable({"devices": [entry | {"topology": topology}]}).devices[0].zones == zones


def test_a_succeeded_pod_holds_nothing_and_each_cpu_counts_once():
    done = pinned("done", 4, nodeName="n") | {"status": {"phase": "Succeeded"}}
    held = {"done": {"cpuIds": [4, 5, 6, 7]}, "next": {"cpuIds": [4, 5]}, "twin": {"cpuIds": [5]}}
    assert [zone.free["cpu"] for zone in numa_summaries(world(*machine(held=held), done))["n"].zones] == [3000, 2000]


def test_one_device_listed_under_two_zones_is_local_to_both():
    node, topology = machine(vfs=[(0,)])
    topology["allocatable"]["devices"] += devices(VF, (1,))
    place = world(node, topology)
    assert [device.numa for device in node_detail(place, "n").devices] == [[0, 1]]
    assert admit(place, pinned("p", 4, vfs=1)).containers["app"].cpus == [4, 5, 6, 7]


def test_time_sliced_ids_are_shares_of_one_device():
    node, topology = machine()
    topology["allocatable"]["devices"] = [{"resourceName": "nvidia.com/gpu", "deviceIds": ["GPU-a::0", "GPU-a::1"]}]
    detail = node_detail(world(node, topology), "n")
    assert [device.parent for device in detail.devices] == ["GPU-a", "GPU-a"]
    assert "2 of 2 free · shares of 1" in drawing_file(detail, "")


def test_misaligned_pods_are_named_with_the_cause():
    near, far = devices(VF, (0,), (0,))
    held = {
        "good": {"cpuIds": [1], "devices": [near]},
        "far": {"cpuIds": [4], "devices": [far]},
        "split": {"cpuIds": [2, 5]},
        "remote": {"cpuIds": [6], "memory": [{"memoryType": "memory", "size": "1", "topology": on(0)}]},
    }
    place = world(*machine(vfs=[(0,), (0,)], memory=8, held=held))
    assert {found.pod: found.message for found in numa_summaries(place)["n"].misaligned} == {
        "default/far": f"CPUs on NUMA 1, but {VF} on NUMA 0",
        "default/split": "2 CPUs split over NUMA 0-1",
        "default/remote": "CPUs on NUMA 1, but memory on NUMA 0",
    }
    assert list(pod_tags(node_detail(place, "n")).values()) == list("ABCD")


def test_dra_claims_in_a_list_reply_are_read():
    claim = {"claim_name": "c", "claim_namespace": "ml", "claim_resources": [{"driver_name": "d", "device_name": "g"}]}
    pods = read_list({"pod_resources": [{"name": "p", "containers": [{"dynamic_resources": [claim]}]}]})
    (held,) = pods["default", "p"][0].claims
    assert (held.namespace, held.claim, held.driver, held.device) == ("ml", "c", "d", "g")


def network(name, namespace="default"):
    found = build.obj("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", name, namespace)
    found["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/resourceName": VF}
    return found


def attached(text, vfs=0):
    pod = pinned("p", 2, vfs=vfs)
    pod["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/networks": text}
    return pod


@pytest.mark.parametrize("text", ["a, other/b@net1,a", '[{"name":"a"},{"name":"b","namespace":"other"},{"name":"a"}]'])
def test_each_attachment_asks_for_one_vf(text):
    objects = ObjectSet([network("a"), network("b", "other")])
    injected = inject(attached(text), objects)
    resources = injected["spec"]["containers"][0]["resources"]
    assert resources["requests"][VF] == resources["limits"][VF] == "3"
    assert inject(injected, objects) == injected


def test_a_stated_request_stays_and_a_missing_network_is_named():
    objects, pod = ObjectSet([network("a")]), attached("a,a,gone", vfs=1)
    assert inject(pod, objects) == pod
    assert ["default/gone" in warning for warning in network_warnings(pod, objects)] == [True]
    with pytest.raises(InputError, match=r"metadata\.annotations"):
        inject(attached("[{]"), objects)


def test_an_injected_vf_decides_the_zone():
    (pod,) = answer([*machine(vfs=[(1,)]), network("a")], attached("a")).pods
    assert pod.admission.numa == [1]


def test_a_lenient_policy_admits_a_device_far_from_the_cpus_with_a_warning():
    result = answer(machine(vfs=[(1,)], topologyManagerPolicy="none"), pinned("p", 2, vfs=1))
    assert result.verdict == "fits" and f"CPUs on NUMA node 0, but {VF} on NUMA node 1" in " ".join(result.warnings)


@pytest.mark.parametrize(
    ("policy", "drafted", "why"),
    [
        ("single-numa-node", pinned("p", 5), "never spans two"),
        ("single-numa-node", pinned("p", 4, initContainers=[container("prepare", 1)]), "init container prepare"),
        ("single-numa-node", pinned("p", 4, vfs=1), f"enough cpu on 1 and {VF} on 0"),
    ],
)
def test_a_refusal_says_why_nothing_aligns(policy, drafted, why):
    assert why in answer(machine(vfs=[(0,)], topologyManagerPolicy=policy), drafted).pods[0].admission.why


def test_restricted_does_not_span_for_what_one_empty_zone_would_hold():
    held = machine(held={"old": {"cpuIds": [4]}}, topologyManagerPolicy="restricted")
    assert "restricted policy" in answer([*held, pinned("old", 1, nodeName="n")], pinned("p", 4)).pods[0].admission.why
