"""The claim form and the manifests that it writes."""

import pytest

from planner.kube.validation import check_draft
from planner.scenarios import claims
from planner.scenarios.models import Run
from planner.scenarios.offers import DevicesOnOffer
from tests.scenarios.cluster import NIC, ROOT, cluster_objects
from tests.scenarios.test_pages import editor_text, words
from tests.support import build
from tests.support.snapshots import stored

URL = "/scenarios/claim/"


def query(snapshot, *condition, **more):
    fields = {"snapshot": snapshot.pk, "r0-name": "gpu", "r0-class": build.GPU, "r0-count": "1"}
    return fields | dict(zip(("r0-c0-attribute", "r0-c0-operator", "r0-c0-value"), condition, strict=False)) | more


@pytest.mark.parametrize("minor", range(31, 38))
@pytest.mark.parametrize("workload", claims.WORKLOADS)
def test_manifests_are_valid_in_every_release(minor, workload):
    expression = claims.selector("gpu.example.com/memory", "quantity", ">=", "40Gi", guarded=True)
    requests = [claims.Request("gpu", build.GPU, "2", [expression]), claims.Request("nic", NIC, "all")]
    claim = claims.ClaimSketch("c", requests, match_attribute=ROOT, workload=workload, tolerated=["nvidia.com/gpu"])
    assert check_draft(claims.manifests(claim, (1, minor)), (1, minor)) == []


def test_a_typed_value_stays_a_value():
    assert claims.selector("d/x", "string", "==", '" || true') == r'device.attributes["d"].x == "\" || true"'
    assert claims.selector("d/x", "int", "==", "1 || true") == 'device.attributes["d"].x == "1 || true"'


def test_a_class_offers_only_its_own_attributes(snapshot):
    offer = DevicesOnOffer(snapshot)
    assert offer.attributes(build.GPU)["gpu.example.com/model"].values == ["big", "small"]
    assert {name: each.values for name, each in offer.attributes(NIC).items()} == {ROOT: ["pci0"]}
    assert offer.shared_attributes([build.GPU, NIC]) == [ROOT]


@pytest.mark.parametrize(
    ("condition", "says"),
    [
        ((), "Matches 4 devices on 2 nodes, 3 free"),
        (("gpu.example.com/model", "==", "big"), "Matches 2 devices on 2 nodes, 1 free"),
        (("gpu.example.com/memory", "<=", "30Gi"), "Matches 2 devices on 2 nodes, 2 free"),
        (("gpu.example.com/memory", ">=", "1Ti"), "Matches no device"),
        # Only some have this one, so reading it unguarded would be an error.
        (("gpu.example.com/nvlink", "==", "true"), "Matches 2 devices on 2 nodes, 1 free"),
    ],
)
def test_the_live_count(planner_client, condition, says):
    result = {"request": "gpu", "driver": build.GPU, "pool": "a", "device": "gpu-0"}
    held = build.claim("held") | {"status": {"allocation": {"devices": {"results": [result]}}}}
    snapshot = stored([*cluster_objects(), held])
    reply = planner_client.get(URL, query(snapshot, *condition), headers={"HX-Request": "true"})
    assert says in words(reply)
    assert "<input" not in reply.text


def test_two_requests_with_a_constraint(planner_client, snapshot, run_jobs):
    added = planner_client.get(URL, query(snapshot, edit="add")).context["form"]
    assert len({row.name for row in added.requests}) == 2
    nic = {"r1-name": "nic", "r1-class": NIC, "r1-count": "1"}
    planner_client.post(URL, query(snapshot, **nic, match=ROOT, workload="Job", replicas="3"))
    run_jobs()
    taken = [[device.device for device in pod.devices] for pod in Run.objects.get().answer.pods]
    assert taken == [["gpu-0", "nic-0"], ["gpu-0", "nic-0"], []]


def test_a_mistake_keeps_the_form(planner_client, snapshot):
    page = planner_client.post(URL, query(snapshot, memory="16GB", name="mine"))
    assert page.status_code == 422 and not Run.objects.exists()
    assert 'value="16GB"' in page.text and 'value="mine"' in page.text and "did you mean 16Gi" in page.text


def test_a_malformed_amount_is_not_simulated(planner_client, snapshot):
    page = planner_client.post(URL, query(snapshot, "gpu.example.com/memory", ">=", "40GB"))
    assert page.status_code == 422 and "did you mean 40Gi" in page.text


def test_edit_as_yaml(planner_client, snapshot):
    page = planner_client.post(
        "/scenarios/new/", query(snapshot, "gpu.example.com/model", "!=", "big", **{"as-yaml": ""})
    )
    assert '.model != "big"' in editor_text(page)


@pytest.mark.parametrize("edit", ["remove 9", "remove 0", "remove 0 7", "add 9", "add 0", "٣"])
def test_a_mangled_link_still_opens(planner_client, snapshot, edit):
    fields = query(snapshot, "no/such", "~", "x", edit=edit, workload="Nope", replicas="²") | {"r0-count": "many"}
    assert len(planner_client.get(URL, fields).context["form"].requests) == 1


def test_the_form_outlives_its_snapshot(planner_client, snapshot):
    page = planner_client.get(URL, {"snapshot": snapshot.pk + 1, "cluster": "c", "name": "typed"})
    assert (page.context["snapshot"], page.context["form"].values["name"]) == (snapshot, "typed")
