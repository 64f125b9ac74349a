"""Kubernetes 1.30's named resources."""

import pytest

from planner.engine.dra.findings import findings
from planner.engine.dra.views import device_views
from tests.dra.support import given, world
from tests.support.build import GPU, node, obj, pod
from tests.support.simulation import answer_for, hidden

API, NIC = "resource.k8s.io/v1alpha2", "nic.example.com"


def reference(kind, name, **more):
    return {"apiGroup": "resource.k8s.io", "kind": kind, "name": name, **more}


def cluster(*objects, **parameters):
    ref = reference("ResourceClassParameters", "k", namespace="default")
    return [
        *(node(name, version="v1.30.0") for name in "ab"),
        obj(API, "ResourceClass", "k", driverName=GPU, structuredParameters=True, parametersRef=ref),
        obj(API, "ResourceClassParameters", "k", "default", **parameters),
        *objects,
    ]


def instances(on, *names, driver=GPU):
    listed = [{"name": name, "attributes": [{"name": "size", "int": size}]} for size, name in enumerate(names)]
    return obj(
        API, "ResourceSlice", f"{on}-{driver}", nodeName=on, driverName=driver, namedResources={"instances": listed}
    )


def wants(*selectors, driver=GPU):
    return {"driverName": driver, "requests": [{"namedResources": {"selector": each}} for each in selectors]}


def handle(on, *names, driver=GPU):
    return {
        "driverName": driver,
        "structuredData": {"nodeName": on, "results": [{"namedResources": {"name": n}} for n in names]},
    }


def holding(*handles, driver=GPU):
    status = {"driverName": driver, "allocation": {"resourceHandles": list(handles)}}
    return obj(API, "ResourceClaim", "held", "default", spec={"resourceClassName": "k"}, status=status)


def asking(*driver_requests, name="c"):
    spec = {"resourceClassName": "k", "parametersRef": reference("ResourceClaimParameters", name)}
    return [
        obj(API, "ResourceClaimParameters", name, "default", driverRequests=list(driver_requests)),
        obj(API, "ResourceClaim", name, "default", spec=spec),
        pod(name, resourceClaims=[{"name": "x", "source": {"resourceClaimName": name}}]),
    ]


def in_use(snapshot):
    devices = world(snapshot).devices
    return {(v.pool, v.driver, v.name) for row in (0, 1) for v in device_views(devices, row) if v.state == "allocated"}


GRID = [instances(on, "x", "y", driver=driver) for on in "ab" for driver in (GPU, NIC)]


def test_instances_are_listed_by_node_and_driver():
    assert device_views(world(cluster()).devices, 0) == []
    views = device_views(world(cluster(*GRID)).devices, 1)
    assert [(v.pool, v.driver, v.name) for v in views] == [
        ("b", driver, name) for driver in (GPU, NIC) for name in "xy"
    ]
    assert views[1].attributes == {f"{GPU}/size": 1}


def test_a_slice_of_an_unknown_model_publishes_nothing():
    snapshot = cluster(obj(API, "ResourceSlice", "s", nodeName="a", driverName=GPU), instances("b", "x"))
    assert answer_for(snapshot, asking(wants("true"))).pods[0].node == "b"


def test_slices_that_could_not_be_listed_give_no_answer():
    assert answer_for(cluster(hidden("ResourceSlice")), asking(wants("true"))).pods[0].status == "unknown"


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (holding(handle("a", "y")), {("a", GPU, "y")}),
        (holding(handle("a", "x", "y")), {("a", GPU, "x"), ("a", GPU, "y")}),
        (holding(handle("b", "x", driver=NIC), driver="meta.example.com"), {("b", NIC, "x")}),
        (holding(handle("b", "x"), handle("b", "x", driver=NIC)), {("b", GPU, "x"), ("b", NIC, "x")}),
        (holding({"data": "opaque"}), set()),
        (holding({"driverName": GPU, "structuredData": {"nodeName": "a", "results": [{}]}}), set()),
        (asking()[1], set()),
    ],
    ids=["one", "many results", "meta driver", "many handles", "opaque", "unknown model", "unallocated"],
)
def test_what_an_allocation_holds(claim, expected):
    assert in_use(cluster(*GRID, claim)) == expected


def test_an_orphaned_allocation_holds_nothing_and_is_reported():
    snapshot = cluster(holding(handle("b", "x")))
    assert in_use(snapshot) == set()
    assert "device-gone" in [note.code for note in findings(world(snapshot).devices)]


def test_an_allocation_in_flight_is_not_given_again():
    answer = answer_for(cluster(instances("a", "x")), [*asking(wants("true")), *asking(wants("true"), name="d")])
    assert [each.status for each in answer.pods] == ["scheduled", "unschedulable"]
    assert "(unsuitable)" in answer.pods[1].message


@pytest.mark.parametrize("requests", [(), ({"driverName": GPU},)])
def test_a_claim_for_nothing_gets_a_node_and_no_handle(requests):
    made = asking(*requests)
    answer = answer_for(cluster(*made[:2]), made[2:], claims=True)
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["a"]}]}
    assert answer.resource_claims[0]["status"]["allocation"] == {"availableOnNodes": {"nodeSelectorTerms": [term]}}
    assert answer.resource_claims[0]["status"]["driverName"] == GPU


def test_a_request_without_a_model_is_an_error():
    made = asking({"driverName": GPU, "requests": [{}]})
    assert answer_for(cluster(*made[:2]), made[2:]).pods[0].status == "error"


def test_without_instances_nothing_fits():
    assert answer_for(cluster(), asking(wants("true"))).pods[0].status == "unschedulable"


def test_broken_cel_names_the_node_and_driver():
    result = answer_for(cluster(instances("a", "x")), asking(wants('attributes.bool["ecc"]'))).pods[0]
    assert result.status == "error"
    assert (
        f'node "a" and resources of driver "{GPU}": evaluate request CEL expression: no such key: ecc' in result.message
    )


def test_a_class_filter_narrows_the_instances():
    filters = [{"driverName": GPU, "namedResources": {"selector": 'attributes.int["size"] == 1'}}]
    assert given(answer_for(cluster(instances("a", "x", "y"), filters=filters), asking(wants("true")))) == ["y"]


def test_there_is_no_backtracking():
    draft = asking(wants("true", 'attributes.int["size"] == 0'))
    assert given(answer_for(cluster(instances("a", "x", "y")), draft)) == []


def test_only_drafted_vendor_parameters_reach_the_handle():
    request = {"vendorParameters": {"of": "request"}, "namedResources": {"selector": "true"}}
    draft = asking({"driverName": GPU, "vendorParameters": {"of": "claim"}, "requests": [request]})
    snapshot = cluster(instances("a", "x"), vendorParameters=[{"driverName": GPU, "parameters": {"of": "class"}}])
    (written,) = answer_for(snapshot, draft, claims=True).resource_claims[0]["status"]["allocation"]["resourceHandles"]
    assert written["structuredData"] == {
        "vendorClassParameters": None,
        "vendorClaimParameters": {"of": "claim"},
        "nodeName": "a",
        "results": [{"vendorRequestParameters": {"of": "request"}, "namedResources": {"name": "x"}}],
    }
