"""Create, update and status update of Kubernetes 1.30's ResourceClaims, and its other kinds."""

import pytest

from planner.kube.validation import examine
from planner.kube.validation.report import Examination
from tests.validation.objects import DRIVER, dra, faults, merged

V130 = (1, 30)
NOON = "2026-01-31T12:00:00Z"
PARAMETERS = {"kind": "GpuConfig", "name": "small"}
CLAIM = dra("ResourceClaim", "v1alpha2", spec={"resourceClassName": "gpu", "allocationMode": "Immediate"})
HANDLES = "status.allocation.resourceHandles"


def users(count):
    return [{"resource": "pods", "name": f"p{number}", "uid": f"u{number}"} for number in range(count)]


def allocated(*handles, **fields):
    allocation = {"resourceHandles": list(handles) or [{"driverName": DRIVER}], "shareable": True, **fields}
    return {"driverName": DRIVER, "allocation": allocation}


def handle(**fields):
    return {"driverName": DRIVER, **fields}


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, []),
        ({"name": None}, ["metadata.name Required"]),
        ({"name": "my claim"}, ["metadata.name Invalid"]),
        ({"generateName": "gpu-"}, []),
        ({"name": None, "generateName": "gpu-"}, []),
        ({"uid": "0b7c"}, []),
        ({"resourceVersion": "12"}, []),
        ({"generation": 3}, []),
        ({"creationTimestamp": NOON}, []),
        ({"deletionGracePeriodSeconds": 5}, []),
        ({"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}]}, []),
        ({"finalizers": ["example.com/hold"]}, []),
        ({"managedFields": [{"manager": "m", "operation": "Apply", "fieldsType": "FieldsV1"}]}, []),
        ({"labels": {"example.com/team": "ml"}}, []),
        ({"labels": {"team": "two words"}}, ["metadata.labels Invalid"]),
        ({"annotations": {"note": "two words"}}, []),
        ({"annotations": {"why?": "x"}}, ["metadata.annotations Invalid"]),
    ],
)
def test_metadata_on_create(metadata, expected):
    assert faults(merged(CLAIM, {"metadata": metadata}), V130) == expected


def test_namespace_is_required_when_there_is_no_default():
    [error] = examine(CLAIM, Examination(V130), namespace="").errors
    assert (error.field, error.reason) == ("metadata.namespace", "FieldValueRequired")


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"resourceClassName": "Big GPU"}, ["spec.resourceClassName Invalid"]),
        ({"allocationMode": "Later"}, ["spec.allocationMode NotSupported"]),
        ({"parametersRef": PARAMETERS}, []),
        ({"parametersRef": {"name": "small"}}, ["spec.parametersRef.kind Required"]),
        ({"parametersRef": {"kind": "GpuConfig"}}, ["spec.parametersRef.name Required"]),
    ],
)
def test_spec_on_create(spec, expected):
    assert faults(merged(CLAIM, {"spec": spec}), V130) == expected


@pytest.mark.parametrize(
    "change", [{}, {"resourceClassName": "other"}, {"parametersRef": None}, {"allocationMode": "WaitForFirstConsumer"}]
)
def test_spec_is_immutable(change):
    old = merged(CLAIM, {"spec": {"parametersRef": PARAMETERS}})
    assert faults(merged(old, {"spec": change}), V130, old) == (["spec Invalid"] if change else [])


RELEASING = allocated() | {"deallocationRequested": True}
IN_USE = allocated() | {"reservedFor": users(1)}
RESULT = {"namedResources": {"name": "gpu-0"}}
STATUS_UPDATES = {
    "nothing": ({}, {}, []),
    "driver": ({}, {"driverName": DRIVER}, []),
    "allocation without driver": ({}, {"allocation": {}}, ["status.driverName Required"]),
    "largest data": ({}, allocated(handle(data="x" * 16384)), []),
    "too much data": ({}, allocated(handle(data="x" * 16385)), [f"{HANDLES}[0].data TooLong"]),
    "structured without results": ({}, allocated(handle(structuredData={"nodeName": "n1"})), []),
    "structured without node": ({}, allocated(handle(structuredData={"results": [RESULT]})), []),
    "structured with results": ({}, allocated(handle(structuredData={"nodeName": "n1", "results": [RESULT]})), []),
    "structured with bad node": (
        {},
        allocated(handle(structuredData={"nodeName": "N 1"})),
        [f"{HANDLES}[0].structuredData.nodeName Invalid"],
    ),
    "result without model": (
        {},
        allocated(handle(structuredData={"results": [{}]})),
        [f"{HANDLES}[0].structuredData.results[0] Required"],
    ),
    "both kinds of data": ({}, allocated(handle(data="x", structuredData={})), [f"{HANDLES}[0] Invalid"]),
    "too many handles": ({}, allocated(*[handle()] * 33), [f"{HANDLES} TooLong"]),
    "bad handle driver": ({}, allocated({"driverName": "a b"}), [f"{HANDLES}[0].driverName Invalid"]),
    "empty node selector": (
        {},
        allocated(availableOnNodes={}),
        ["status.allocation.availableOnNodes.nodeSelectorTerms Required"],
    ),
    "reserve": (allocated(), {"reservedFor": users(32)}, []),
    "allocate and reserve": ({}, allocated() | {"reservedFor": users(32)}, []),
    "too many users": (allocated(), {"reservedFor": users(33)}, ["status.reservedFor TooLong"]),
    "same user twice": (allocated(), {"reservedFor": users(1) * 2}, ["status.reservedFor[1].uid Duplicate"]),
    "not shareable": (allocated(shareable=False), {"reservedFor": users(2)}, ["status.reservedFor Forbidden"]),
    "reserve unallocated": ({}, {"reservedFor": users(1)}, ["status.reservedFor Forbidden"]),
    **{
        f"user without {key}": (
            allocated(),
            {"reservedFor": [users(1)[0] | {key: ""}]},
            [f"status.reservedFor[0].{key} Required"],
        )
        for key in ("resource", "name", "uid")
    },
    "reserve while releasing": (RELEASING, {"reservedFor": users(1)}, ["status.reservedFor Forbidden"]),
    "ask to release": (allocated(), {"deallocationRequested": True}, []),
    "release": (RELEASING, {"deallocationRequested": False, "allocation": None}, []),
    "withdraw release": (RELEASING, {"deallocationRequested": False}, ["status.deallocationRequested Forbidden"]),
    "change allocation": (allocated(), allocated(handle(data="new")), ["status.allocation Invalid"]),
    "release in use": (IN_USE, {"deallocationRequested": True}, ["status.deallocationRequested Forbidden"]),
    "release unallocated": ({}, {"deallocationRequested": True}, ["status Forbidden"]),
    "release but keep asking": (RELEASING, {"allocation": None}, ["status Forbidden"]),
}


@pytest.mark.parametrize(("before", "change", "expected"), STATUS_UPDATES.values(), ids=STATUS_UPDATES)
def test_status_update(before, change, expected):
    old = CLAIM | {"status": before}
    assert faults(merged(old, {"status": change}), V130, old, "status") == expected


def test_deleted_claim_loses_users_but_gains_none():
    old = merged(CLAIM, {"metadata": {"deletionTimestamp": NOON}, "status": IN_USE})
    assert faults(merged(old, {"status": {"reservedFor": []}}), V130, old, "status") == []
    more = merged(old, {"status": {"reservedFor": users(2)}})
    assert faults(more, V130, old, "status") == ["status.reservedFor Forbidden"]


def test_parameters_use_the_named_resources_variables():
    def parameters(selector):
        requests = [{"driverName": DRIVER, "requests": [{"namedResources": {"selector": selector}}]}]
        return dra("ResourceClaimParameters", "v1alpha2", driverRequests=requests)

    assert faults(parameters('attributes.int["index"] < 4'), V130) == []
    field = "driverRequests[0].requests[0].namedResources.selector"
    assert faults(parameters('device.driver == "x"'), V130) == [f"{field} Invalid"]


def test_class_needs_a_driver():
    assert faults(dra("ResourceClass", "v1alpha2", driverName=DRIVER), V130) == []
    assert "driverName Required" in faults(dra("ResourceClass", "v1alpha2"), V130)
