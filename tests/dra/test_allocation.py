"""What claims are given, by release."""

import pytest

from planner.engine.dra import search
from tests.dra.support import NIC, PCIE, ask, attribute, cluster, given, gpus, held, partitioned, shareable, user, why
from tests.support.build import (
    DRA,
    GPU,
    cel,
    claim,
    claim_template,
    device,
    device_class,
    node,
    node_slice,
    obj,
    pod,
    request,
    workload,
)
from tests.support.simulation import answer_for, hidden, nodes_of


def memory(size, **more):
    return request(capacity={"requests": {"memory": size}}, **more)


def test_the_search_goes_back_to_meet_a_constraint():
    cards = node_slice("a", [device(f"gpu-{i}", **{PCIE: f"pci{i}"}) for i in range(3)])
    nics = node_slice("a", [device("nic", **{PCIE: "pci2"})], NIC)
    answer = ask(cluster(cards, nics), request(), request("nic", NIC), constraints=[{"matchAttribute": PCIE}])
    assert given(answer) == ["gpu-2", "nic"]


def test_each_pod_gets_its_own_claim_from_a_template():
    uses = [{"name": "dev", "resourceClaimTemplateName": "t"}]
    answer = answer_for(cluster(node_slice("a", gpus(2))), [claim_template("t"), workload("w", 3, resourceClaims=uses)])
    found = [[(each.claim, each.device) for each in result.devices] for result in answer.pods]
    assert found == [[("w-0-dev", "gpu-0")], [("w-1-dev", "gpu-1")], []]


def test_a_template_does_not_take_over_a_claim_that_has_its_name():
    snapshot = cluster(node_slice("a", gpus(2)), held("p-dev", "gpu-0", by="other"))
    assert given(answer_for(snapshot, [claim_template("t"), user("p", template="t")])) == ["gpu-1"]


def test_pods_that_share_a_claim_follow_it():
    snapshot = cluster(node_slice("b", gpus(1)), nodes="ab")
    assert nodes_of(answer_for(snapshot, [claim("c"), user("p", "c"), user("q", "c")])) == {"p": "b", "q": "b"}


def test_a_network_attached_device_is_given_once_across_nodes():
    fabric = node_slice("rack", gpus(1), nodeName=None, allNodes=True)
    draft = [claim_template("t"), user("p", template="t"), user("q", template="t")]
    assert nodes_of(answer_for(cluster(fabric, nodes="ab"), draft)) == {"p": "a", "q": None}


def test_devices_may_each_name_their_node():
    devices = [device("x") | {"nodeName": "gone"}, device("y") | {"nodeName": "b"}]
    answer = ask(cluster(node_slice("rack", devices, nodeName=None, perDeviceNodeSelection=True), nodes="ab"))
    assert (answer.pods[0].node, given(answer)) == ("b", ["y"])


@pytest.mark.parametrize(("version", "chosen"), [("1.34", "a"), ("1.35", "b")])
def test_an_earlier_alternative_scores_from_1_35(version, chosen):
    snapshot = cluster(node_slice("a", gpus(1)), node_slice("b", gpus(2)), nodes="ab", version=version)
    options = [{"name": f"n{count}", "deviceClassName": GPU, "count": count} for count in (2, 1)]
    assert ask(snapshot, {"name": "gpu", "firstAvailable": options}).pods[0].node == chosen


def test_a_broken_device_does_harm_only_where_the_search_reaches_it():
    snapshot = cluster(node_slice("a", [*gpus(1), device("bare")]))
    selectors = cel(attribute("index") + " >= 0")
    assert given(ask(snapshot, request(selectors=selectors))) == ["gpu-0"]
    assert ask(snapshot, request(selectors=selectors, count=2)).pods[0].status == "error"


@pytest.mark.parametrize(("asked", "taken"), [("1Gi", "4Gi"), ("5Gi", "8Gi"), ("17Gi", None)])
@pytest.mark.parametrize(
    "policy", [{"validValues": ["4Gi", "8Gi", "16Gi"]}, {"validRange": {"min": "4Gi", "step": "4Gi", "max": "16Gi"}}]
)
def test_a_request_policy_rounds_up_or_refuses(policy, asked, taken):
    answer = ask(cluster(node_slice("a", [shareable("gpu", default="4Gi", **policy)])), memory(asked))
    assert [each.consumed for each in answer.pods[0].devices] == ([{"memory": taken}] if taken else [])


@pytest.mark.parametrize(("version", "devices"), [("1.34", []), ("1.35", ["second"])])
def test_1_34_checks_capacity_on_the_wrong_device_and_we_say_so(version, devices):
    full = held("h", "first", shareID="x", consumedCapacity={"memory": "80Gi"})
    answer = ask(
        cluster(node_slice("a", [shareable("first"), shareable("second")]), full, version=version), memory("1Gi")
    )
    assert given(answer) == devices
    assert any("wrong device" in warning for warning in answer.warnings) == (not devices)


def test_a_taint_rule_blocks_until_it_is_tolerated():
    spec = {"deviceSelector": {"device": "gpu-0"}, "taint": {"key": "example.com/hot", "effect": "NoSchedule"}}
    snapshot = cluster(node_slice("a", gpus(1)), obj(DRA, "DeviceTaintRule", "hot", spec=spec))
    assert why(ask(snapshot)).suggestions[0].text == "If request gpu tolerated example.com/hot, 1 node would fit."
    assert given(ask(snapshot, request(tolerations=[{"key": "example.com/hot", "operator": "Exists"}]))) == ["gpu-0"]


def test_list_attributes_match_on_a_common_value_and_are_distinct_without_one():
    lists = {"x": [0, 1], "y": [2], "z": [1, 3]}
    devices = [{"name": name, "attributes": {"numa": {"ints": zones}}} for name, zones in lists.items()]
    snapshot = cluster(node_slice("a", devices), version="1.37")
    assert given(ask(snapshot, request(count=2), constraints=[{"matchAttribute": f"{GPU}/numa"}])) == ["x", "z"]
    assert given(ask(snapshot, request(count=2), constraints=[{"distinctAttribute": f"{GPU}/numa"}])) == ["x", "y"]


def test_counters_may_be_in_a_slice_of_their_own():
    whole = partitioned({"whole": ("2g", 0, 2), "low": ("1g", 0, 1), "high": ("1g", 1, 1)}, 2)["spec"]
    pool = {"name": "a", "generation": 1, "resourceSliceCount": 2}
    counters = node_slice("a", [], pool=pool, sharedCounters=whole["sharedCounters"]) | {"metadata": {"name": "sets"}}
    snapshot = cluster(node_slice("a", whole["devices"], pool=pool), counters, version="1.35")
    assert given(ask(snapshot, request(count=2))) == ["low", "high"]


def test_devices_with_binding_conditions_are_tried_last():
    slow = node_slice("0", [device("slow") | {"bindingConditions": ["Attached"]}], nodeName="a")
    snapshot = cluster(slow, node_slice("a", gpus(1)))
    assert given(ask(snapshot)) == ["gpu-0"]
    assert any("Attached" in warning for warning in ask(snapshot, request(count=2)).warnings)


def test_a_class_backs_an_extended_resource_where_no_device_plugin_does():
    backing = device_class(extendedResourceName="example.com/gpu")
    snapshot = [node("a", extra={"example.com/gpu": "1"}), node("b"), backing, node_slice("b", gpus(1))]
    answer = answer_for(snapshot, [workload("w", 3, extra={"example.com/gpu": 1})])
    assert [(each.node, given(answer, index)) for index, each in enumerate(answer.pods)] == [
        ("a", []),
        ("b", ["gpu-0"]),
        (None, []),
    ]


def test_the_pods_of_a_group_share_its_claim():
    uses = [{"name": "dev", "resourceClaimTemplateName": "t"}]
    spec = {"resourceClaims": uses, "schedulingPolicy": {"basic": {}}}
    group = obj("scheduling.k8s.io/v1alpha2", "PodGroup", "g", "default", spec=spec)
    pods = [pod(name, resourceClaims=uses, schedulingGroup={"podGroupName": "g"}) for name in "pq"]
    answer = answer_for(cluster(node_slice("a", gpus(1)), version="1.36"), [claim_template("t"), group, *pods])
    assert [each.devices[0].claim for each in answer.pods] == ["g-dev", "g-dev"]


def test_the_written_claim_carries_the_drafts_config_and_not_the_clusters():
    opaque = {"opaque": {"driver": GPU, "parameters": {"mode": "fast"}}}
    snapshot = [*cluster(node_slice("a", gpus(1)), version="1.35"), device_class(config=[opaque])]
    status = ask(snapshot, config=[opaque]).resource_claims[0]["status"]
    assert status["allocation"]["devices"]["config"] == [
        {"source": "FromClaim", **opaque},
    ]
    assert [each["name"] for each in status["reservedFor"]] == ["p"]


@pytest.mark.parametrize("kind", ["ResourceClaim", "ResourceSlice", "DeviceTaintRule"])
def test_a_hidden_kind_makes_the_answer_unknown(kind):
    result = ask(cluster(node_slice("a", gpus(1)), hidden(kind))).pods[0]
    assert result.status == "unknown"
    assert kind in result.message


def test_a_field_that_is_not_modelled_makes_the_answer_unknown():
    mapped = device("cpu") | {"fieldOfALaterRelease": True}
    result = ask(cluster(node_slice("a", [mapped]), version="1.37")).pods[0]
    assert result.status == "unknown"
    assert "fieldOfALaterRelease" in result.message


def test_an_impossible_constraint_on_sixteen_devices_needs_no_search(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 0)
    cards = node_slice("a", gpus(16, **{PCIE: "pci0"}))
    nics = node_slice("a", [device(f"nic-{i}", **{PCIE: "pci1"}) for i in range(16)], NIC)
    answer = ask(
        cluster(cards, nics), request(count=8), request("nic", NIC, count=8), constraints=[{"matchAttribute": PCIE}]
    )
    assert answer.pods[0].status == "unschedulable"


def test_a_search_that_runs_out_of_budget_is_unknown(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 1)
    result = ask(cluster(node_slice("a", gpus(4))), request(count=3)).pods[0]
    assert result.status == "unknown"
    assert "budget" in result.message


def test_a_missing_template_is_named():
    assert (
        why(answer_for(cluster(), [user("p", template="t")])).cause
        == "ask for the claim template t, which does not exist"
    )


def test_like_requests_are_explained_together():
    cards = gpus(4)
    cards[3]["taints"] = [{"key": "example.com/xid", "effect": "NoSchedule"}]
    explanation = why(ask(cluster(node_slice("a", cards)), request("x", count=2), request("y", count=2)))
    assert [(each.request, each.wanted, each.most_on_a_node) for each in explanation.funnels] == [("x, y", 4, 3)]
    assert [step.devices for step in explanation.funnels[0].steps] == [4, 4, 4, 4, 3, 3]
    assert explanation.near_misses[0].lacks == ["It can give 3 of 4 GPUs: gpu-3 is tainted example.com/xid."]


@pytest.mark.parametrize(("version", "second"), [("1.34", "gpu-1"), ("1.35", "other")])
def test_1_34_does_not_compare_distinct_values_and_we_say_so(version, second):
    snapshot = cluster(node_slice("a", [*gpus(2, root=0), device("other", root=1)]), version=version)
    answer = ask(snapshot, request("x"), request("y"), constraints=[{"distinctAttribute": f"{GPU}/root"}])
    assert given(answer) == ["gpu-0", second]
    assert any("despite distinctAttribute" in warning for warning in answer.warnings) == (second == "gpu-1")


def test_a_drafted_classs_config_reaches_the_written_claim():
    opaque = {"opaque": {"driver": GPU, "parameters": {"mode": "fast"}}}
    draft = [device_class(config=[opaque]), claim("c")]
    (written,) = answer_for(cluster(node_slice("a", gpus(1)), version="1.35"), draft, claims=True).resource_claims
    assert written["status"]["allocation"]["devices"]["config"] == [
        {"source": "FromClass", "requests": ["gpu"], **opaque}
    ]


def test_a_claim_with_config_can_be_drafted_again_although_the_snapshot_dropped_it():
    written = claim("c", config=[{"opaque": {"driver": GPU, "parameters": {"mode": "fast"}}}])
    assert answer_for([*cluster(node_slice("a", gpus(1))), written], [written]).verdict == "fits"
