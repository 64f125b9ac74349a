"""Situations that people running DRA have reported."""

import itertools

import pytest

from planner.engine.dra import search, views
from planner.engine.dra.findings import findings
from planner.kube.errors import InputError
from planner.sources.files import read_draft
from tests.dra.support import ask, attribute, cluster, given, gpus, held, partitioned, user, why, world
from tests.support.build import GPU, cel, claim, claim_template, device, device_class, node, node_slice, pod, request
from tests.support.simulation import answer_for, priority_class

NVIDIA = "gpu.nvidia.com"
HALVES = {"whole": ("", 0, 2), "low": ("half", 0, 1), "high": ("half", 1, 1)}


def sample(shared, folder, *names):
    return [document.obj for document in read_draft([shared / "samples" / folder / f"{name}.yaml" for name in names])]


def dranet(shared, folder, *more):
    objects = sample(shared, f"dranet/{folder}", "resourceslice-gpu", "resourceslice-dranet", *more)
    names = {each["spec"]["nodeName"] for each in objects if each["kind"] == "ResourceSlice"}
    return [*map(node, names), device_class(NVIDIA), device_class("dra.net"), *objects]


def test_no_slices_is_not_the_same_as_busy():
    assert "No driver publishes devices" in why(ask(cluster())).summary


def test_a_node_without_its_peers_slice_is_flagged():
    snapshot = cluster(node_slice("a", gpus(1)), node_slice("b", gpus(1)), nodes="abc")
    assert [(note.code, note.node) for note in findings(world(snapshot).devices)] == [("slice-missing", "c")]


def test_an_absent_attribute_is_an_error_with_near_names_and_has():
    answer = ask(cluster(node_slice("a", gpus(2))), request(selectors=cel(attribute("indx") + " == 1")))
    assert answer.pods[0].status == "error"
    note = why(answer).notes[0]
    assert all(part in note for part in ("0 of the 2 devices", f"{GPU}/index", f"has({attribute('indx')})"))
    assert why(answer).suggestions[0].text == f"With {GPU}/index in place of {GPU}/indx, 1 node would fit."


def test_nvidias_quickstart_reads_an_attribute_that_aws_lacks(shared):
    answer = answer_for(
        dranet(shared, "aws_eks_examples/gpu-efa"), sample(shared, "nvidia-dra/quickstart/v1", "gpu-test6")
    )
    assert answer.counts == {"error": 4}
    assert "no such key: index" in answer.pods[0].message
    assert all(part in why(answer).notes[0] for part in ("index exists on 0 of the", "has("))


def test_a_class_is_its_selectors_not_its_name():
    snapshot = cluster(node_slice("a", gpus(1), NVIDIA), device_class("mig.nvidia.com", NVIDIA))
    assert given(ask(snapshot, request(device_class="mig.nvidia.com"))) == ["gpu-0"]
    assert "driver's name" in why(ask(snapshot, request(device_class=NVIDIA))).notes[1]


@pytest.mark.parametrize(("version", "status"), [("1.34", "scheduled"), ("1.35", "unschedulable")])
def test_an_incomplete_pool_is_usable_up_to_1_34(version, status):
    pool = {"name": "a", "generation": 2, "resourceSliceCount": 2}
    snapshot = cluster(node_slice("a", gpus(1), pool=pool), version=version)
    answer = ask(snapshot)
    assert answer.pods[0].status == status
    assert any("declares 2 slices and has 1" in warning for warning in answer.warnings)
    assert "currently being updated" in ask(snapshot, request(allocationMode="All")).pods[0].message


@pytest.mark.parametrize("version", ["1.34", "1.36"])
def test_contradicting_slices_warn_and_answer_alike_in_any_order(version):
    slices = [
        node_slice("a", [device(name)], pool={"name": "a", "generation": 1, "resourceSliceCount": count})
        | {"metadata": {"name": name}}
        for name, count in (("x", 1), ("y", 3), ("z", 2))
    ]
    answers = [ask(cluster(*order, version=version)) for order in itertools.permutations(slices)]
    assert all(answer == answers[0] for answer in answers)
    assert any("disagree" in warning for warning in answers[0].warnings)


def test_32_of_31_needs_no_search_and_warns_of_the_timeout(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 0)
    answer = ask(cluster(node_slice("a", gpus(31))), request(count=32))
    assert answer.pods[0].status == "unschedulable"
    assert any("10 s timeout" in warning for warning in answer.warnings)


def test_stranded_mig_slices_are_shown():
    parts = {f"1g-{at}": ("1g", at, 1) for at in range(7)} | {f"3g-{at}": ("3g", at, 4) for at in (0, 4)}
    snapshot = cluster(partitioned(parts), held("small", "1g-0", "1g-1", "1g-5", by="x"))
    explanation = why(ask(snapshot, request(selectors=cel(attribute("profile") + ' == "3g"'))))
    assert all(f"memory-slice-{at}" in explanation.notes[0] for at in (2, 3, 4, 6, 7))
    assert [holder.claim for holder in explanation.holders] == ["small"]


def test_partitions_are_not_extra_devices_and_admin_access_takes_nothing():
    snapshot = cluster(partitioned(HALVES, 2), held("half", "low"), held("watch", "high", adminAccess=True))
    found = views.device_views(world(snapshot).devices, 0)
    assert [(view.state, view.parent) for view in found] == [("partial", ""), ("allocated", "whole"), ("free", "whole")]
    assert [(total.total, total.used) for total in views.totals(found)] == [(1, 0.5)]


def test_the_scheduler_does_not_revisit_an_earlier_pod():
    options = [
        {"name": name, "deviceClassName": GPU, "selectors": cel(f'{attribute("profile")} == "{profile}"')}
        for name, profile in (("whole", ""), ("half", "half"))
    ]
    draft = [
        claim_template("t", {"name": "gpu", "firstAvailable": options}),
        user("p", template="t"),
        user("q", template="t"),
    ]
    answer = answer_for(cluster(partitioned(HALVES, 2)), draft)
    assert (given(answer, 0), given(answer, 1)) == (["whole"], [])
    assert any("does not revisit" in each.text for each in why(answer, 1).suggestions)


def test_aws_fits_four_aligned_pairs_and_explains_the_fifth(shared):
    snapshot = dranet(shared, "aws_eks_examples/gpu-efa", "device-class", "resource-claim-template")
    answer = answer_for(snapshot, [user(f"p{index}", template="gpu-efa-aligned") for index in range(5)])
    assert answer.counts == {"scheduled": 4, "unschedulable": 1}
    assert why(answer, 4).cause == "lack a free NIC"
    assert len(why(answer, 4).holders) == 4


@pytest.mark.parametrize(
    ("folder", "nics_have_it"), [("oci_oke_examples/BM.GPU.GB200-v3.4", True), ("azure_aks_examples/gb300", False)]
)
def test_oci_and_azure_fit_no_aligned_pair(shared, folder, nics_have_it):
    rdma = cel('"rdma" in device.attributes["dra.net"] && device.attributes["dra.net"].rdma')
    requests = request("gpu", NVIDIA), request("nic", "dra.net", selectors=rdma)
    answer = ask(dranet(shared, folder), *requests, constraints=[{"matchAttribute": "resource.kubernetes.io/pcieRoot"}])
    assert why(answer).cause == "lack a GPU beside their NIC"
    cards, nics = why(answer).constraints[0].sides
    assert cards.values and bool(nics.values) == nics_have_it and not cards.values.keys() & nics.values.keys()
    assert why(answer).suggestions[0].text.startswith("Without the pcieRoot constraint")


def test_preemption_frees_no_device():
    holder = user("low", "h", nodeName="a")
    snapshot = cluster(node_slice("a", gpus(1)), held("h", "gpu-0", by="low"), holder, priority_class("high", 100))
    result = answer_for(snapshot, [claim("c"), user("p", "c", priorityClassName="high")]).pods[0]
    assert (result.status, result.preempted) == ("unschedulable", [])


def test_the_1_30_spelling_of_a_pods_claim_is_pointed_out():
    old = pod("p", resourceClaims=[{"name": "gpu", "source": {"resourceClaimName": "c"}}])
    with pytest.raises(InputError, match=r"resourceClaims\[0\]\.source.*resourceClaimName"):
        answer_for(cluster(node_slice("a", gpus(1))), [claim("c"), old])
