"""A malformed object is refused by field, and whatever Kubernetes accepts is read."""

import copy
import json

import pytest

from planner.kube.errors import InputError
from planner.kube.structure import checked
from tests.sources.support import OBJECTS, read, refusal
from tests.support import build
from tests.support.build import places

ANTI_AFFINITY = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {"matchExpressions": [{"key": "a", "operator": "in"}]}}
        ]
    }
}


@pytest.mark.parametrize(
    ("obj", "field", "advice"),
    [
        (build.pod("p", cpu="1,5"), "spec.containers[0].resources.requests[cpu]", "did you mean 1.5?"),
        (build.node("n", memory="16GB"), "status.capacity[memory]", "did you mean 16Gi"),
        (build.node("n", labels={"gpu": True}), "metadata.labels[gpu]", "expected text, not true; put it in quotes"),
        (build.node("n", taints={"key": "a"}), "spec.taints", "expected a list, not a map"),
        (build.node("n", taints=[{"effect": "noschedule"}]), "spec.taints[0].effect", "not one of NoSchedule"),
        (build.pod("p", priority="5"), "spec.priority", "without quotes"),
        (build.pod("p", priority=2**63), "spec.priority", "64 bits"),
        (build.pod("p", affinity=ANTI_AFFINITY), "labelSelector.matchExpressions[0].operator", "not one of In, NotIn"),
        (build.node_slice("n", [{}]), "spec.devices[0].name", "is missing"),
        (build.node_slice("n", [{"name": "d", "attributes": {"a": 1}}]), "attributes[a]", "expected a map"),
        (build.claim("c", build.request(count=1.5)), "requests[0].exactly.count", "whole number"),
        (build.node("n") | {"metadata": {"name": "n", "creationTimestamp": "May"}}, "creationTimestamp", "RFC 3339"),
    ],
)
def test_a_bad_field_is_named(obj, field, advice):
    error = refusal(json.dumps(obj))
    assert error.obj.startswith(obj["kind"])
    assert error.field.endswith(field)
    assert advice in error.message


def test_nulls_and_other_spellings_read_as_kubernetes_reads_them():
    pod = build.pod("p", cpu=0.5, memory="1e9", priority=7.0, affinity=None, tolerations=[None], future=None)
    pod["metadata"] |= {"labels": {"a": None}, "annotations": None, "creationTimestamp": "2026-01-31T17:30:00+05:30"}
    before = copy.deepcopy(pod)
    result = checked(pod)
    assert pod == before
    assert result["metadata"] == {
        "name": "p",
        "namespace": "default",
        "labels": {"a": ""},
        "creationTimestamp": "2026-01-31T12:00:00Z",
    }
    assert repr(result["spec"]) == repr(build.pod_spec(0.5, "1e9", priority=7, tolerations=[], future=None))


def test_a_well_formed_object_is_not_copied():
    assert all(checked(obj) is obj for obj in OBJECTS)


@pytest.mark.parametrize("wrong", [None, 3, "x", [], [1], {"a": []}, True], ids=repr)
def test_no_wrong_value_anywhere_crashes_the_import(wrong):
    objects = copy.deepcopy([*OBJECTS, build.claim("c"), build.workload("w", 2)])
    refused = 0
    for obj in objects:
        for parent, key in list(places(obj)):
            right, parent[key] = parent[key], wrong
            try:
                read(json.dumps([obj, obj])).taken_at()
            except InputError as error:
                assert error.source == "cluster.yaml"
                refused += 1
            parent[key] = right
    assert refused >= len(objects)
