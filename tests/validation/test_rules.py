"""Rules beyond the recorded cases: advice, wrong types, templates, and releases that have no recording."""

import copy
import json
import random

import pytest

from planner.kube.validation import validate
from planner.kube.validation.served import default_release
from tests.support.build import places
from tests.validation.objects import DRIVER, claim, dra, faults, merged, pod, pod_spec, selecting

REQUEST = "spec.devices.requests[0]"
POOL = {"driver": DRIVER, "nodeName": "n1", "pool": {"name": "n1", "resourceSliceCount": 1}}
COUNTERS = {"counters": {"memory": {"value": "1Gi"}}}


def only_error(obj, version=(1, 34)):
    [error] = validate(obj, version)
    return error


@pytest.mark.parametrize(
    ("obj", "field", "advice"),
    [
        (pod(nodeSelecter={}), "spec.nodeSelecter", 'did you mean "nodeSelector"?'),
        (pod({"limit": {}}), "spec.containers[0].resources.limit", 'did you mean "limits"?'),
        (pod(nodeAffinity={}), "spec.nodeAffinity", 'belongs under "affinity"'),
        (claim(deviceClassName=None, deviceclassname="x"), f"{REQUEST}.exactly.deviceclassname", '"deviceClassName"'),
        (claim(count="2"), f"{REQUEST}.exactly.count", "without quotes"),
        (claim(allocationMode="all"), f"{REQUEST}.exactly.allocationMode", 'did you mean "All"?'),
        (pod(nodeSelector={"gpu": True}), "spec.nodeSelector[gpu]", "put it in quotes"),
        (pod({"requests": {"cpu": "1,5"}}), "spec.containers[0].resources.requests[cpu]", "did you mean 1.5?"),
        (pod({"limits": {"memory": "16GB"}}), "spec.containers[0].resources.limits[memory]", "16Gi"),
        (pod() | {"kind": "Deploymnet", "apiVersion": "apps/v1"}, "kind", '"Deployment"'),
        (pod() | {"kind": "Deployment"}, "apiVersion", "apps/v1"),
        (claim() | {"apiVersion": "resource.k8s.io/v2"}, "apiVersion", "resource.k8s.io/v1"),
        (
            pod(resourceClaims=[{"name": "gpu", "source": {"resourceClaimName": "x"}}]),
            "spec.resourceClaims[0].source",
            "{name: gpu, resourceClaimName: x}",
        ),
        (
            dra("ResourceClaim", spec={"devices": {"requests": [{"name": "a", "deviceClassName": "b"}]}}),
            REQUEST,
            "move deviceClassName under `exactly`",
        ),
    ],
)
def test_one_mistake_is_one_error_with_advice(obj, field, advice):
    error = only_error(obj)
    assert error.field == field
    assert advice in error.message


def test_source_is_the_spelling_of_1_30():
    assert faults(pod(resourceClaims=[{"name": "gpu", "source": {"resourceClaimName": "x"}}]), (1, 30)) == []
    flat = pod(resourceClaims=[{"name": "gpu", "resourceClaimName": "x"}])
    assert "source: {resourceClaimName: x}" in only_error(flat, (1, 30)).message


def test_all_errors_come_at_once():
    assert faults(merged(claim(count=-1, adminAccess="yes", colour=1), {"metadata": {"name": "A"}})) == [
        "metadata.name Invalid",
        f"{REQUEST}.exactly.adminAccess TypeInvalid",
        f"{REQUEST}.exactly.colour UnknownField",
        f"{REQUEST}.exactly.count Invalid",
    ]


def workloads(resources):
    """Each kind of workload, with the path of its pod template."""
    template = {"metadata": {"labels": {"app": "a"}}, "spec": pod_spec(resources)}
    managed = {"selector": {"matchLabels": {"app": "a"}}, "template": template}
    job = {"template": merged(template, {"spec": {"restartPolicy": "Never"}})}
    role = {"replicas": 2, "template": template}
    for api, kind, path, spec in (
        *(("apps/v1", kind, "template", managed) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")),
        ("v1", "ReplicationController", "template", {"template": template}),
        ("batch/v1", "Job", "template", job),
        ("batch/v1", "CronJob", "jobTemplate.spec.template", {"schedule": "@daily", "jobTemplate": {"spec": job}}),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            "replicatedJobs[0].template.spec.template",
            {"network": {}, "replicatedJobs": [{"name": "a", "template": {"spec": job}}]},
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            "leaderWorkerTemplate.workerTemplate",
            {"leaderWorkerTemplate": {"size": 2, "workerTemplate": template}},
        ),
        (
            "kubeflow.org/v1",
            "PyTorchJob",
            "pytorchReplicaSpecs[Worker].template",
            {"pytorchReplicaSpecs": {"Worker": role}},
        ),
        ("kubeflow.org/v2beta1", "MPIJob", "mpiReplicaSpecs[Worker].template", {"mpiReplicaSpecs": {"Worker": role}}),
        ("ray.io/v1", "RayCluster", "headGroupSpec.template", {"headGroupSpec": role}),
    ):
        yield {"apiVersion": api, "kind": kind, "metadata": {"name": "w"}, "spec": spec}, f"spec.{path}"


def test_pod_rules_apply_in_every_template():
    for obj, _ in workloads({"requests": {"cpu": 1}}):
        assert faults(obj) == []
    for obj, path in workloads({"requests": {"cpu": -1}}):
        assert faults(obj) == [f"{path}.spec.containers[0].resources.requests[cpu] Invalid"]


def test_counters_moved_to_their_own_slices_in_1_35():
    device = {"name": "a", "consumesCounters": [{"counterSet": "gpu", **COUNTERS}]}
    together = dra("ResourceSlice", spec=POOL | {"devices": [device], "sharedCounters": [{"name": "gpu", **COUNTERS}]})
    apart = dra("ResourceSlice", spec=POOL | {"devices": [device]})
    assert (faults(together, (1, 34)), faults(together, (1, 35))) == ([], ["spec Invalid"])
    assert faults(apart, (1, 34)) == ["spec.devices[0].consumesCounters[0].counterSet Invalid"]
    assert faults(apart, (1, 35)) == []


@pytest.mark.parametrize(
    ("minor", "api", "attribute", "expected"),
    [
        (31, "v1alpha3", "numa", ".domain Required"),
        (32, "v1beta1", "numa", " Invalid"),
        (33, "v1beta2", "a.b/pci-id", " TypeInvalid"),
        (34, "v1", "a.b/pci-id", " Invalid"),
    ],
)
def test_reasons_follow_the_release(minor, api, attribute, expected):
    obj = dra("ResourceClaim", api, spec={"devices": {"constraints": [{"matchAttribute": attribute}]}})
    assert faults(obj, (1, minor)) == [f"spec.devices.constraints[0].matchAttribute{expected}"]


def test_list_attributes():
    def with_attribute(value):
        return dra("ResourceSlice", spec=POOL | {"devices": [{"name": "a", "attributes": {"numa": value}}]})

    assert faults(with_attribute({"ints": [0, 1]}), (1, 36)) == []
    assert faults(with_attribute({"ints": []}), (1, 36)) == ["spec.devices[0].attributes[numa].ints Invalid"]
    assert faults(with_attribute({"ints": list(range(49))}), (1, 36)) == ["spec.devices[0] Invalid"]


def test_taint_rule():
    rule = dra(
        "DeviceTaintRule", "v1alpha3", spec={"deviceSelector": {"pool": "a b"}, "taint": {"key": "k", "effect": "None"}}
    )
    assert faults(rule, (1, 35)) == ["spec.deviceSelector.pool Invalid"]
    assert "spec.taint.effect NotSupported" in faults(rule, (1, 34))


def test_a_release_refuses_new_expressions_that_need_its_own_additions():
    sorting = selecting("[2, 1].sort() == [1, 2]")
    assert faults(sorting, (1, 34)) == [f"{REQUEST}.exactly.selectors[0].cel.expression Invalid"]
    assert faults(sorting, (1, 35)) == []


def assert_survives_wrong_types(objects, rounds):
    chance = random.Random(1)
    junk = [None, True, -1, 2**70, 1.5, float("inf"), "", "x", [], [None], [[]], {}, {"x": None}, {1: 2}]
    for _ in range(rounds):
        old = chance.choice(objects)
        obj = copy.deepcopy(old)
        owner, key = chance.choice(list(places(obj)))
        owner[key] = chance.choice(junk)
        is_claim = obj["kind"] == old["kind"] == "ResourceClaim"
        for args in ((), (old,), (old, "status")) if is_claim else ((),):
            errors = validate(obj, (1, chance.randint(30, 37)), *args)
            assert all(error.field and error.message for error in errors)


def test_wrong_types_are_errors_and_never_crashes():
    device = {"name": "a", "attributes": {"n": {"int": 1}}, "capacity": {"m": {"value": 1}}}
    objects = [claim(count=2), dra("ResourceSlice", spec=POOL | {"devices": [device]})]
    assert_survives_wrong_types(objects + [obj for obj, _ in workloads({"limits": {"cpu": 1}})], 1500)
    assert faults(pod(containers={"name": "a"})) == ["spec.containers TypeInvalid"]


def test_every_field_of_kubernetes_own_fixtures_is_known(shared):
    objects = [json.loads(path.read_text()) for path in sorted(shared.glob("samples/k8s-api-fixtures/*/*.json"))]
    assert objects
    for obj in objects:
        errors = validate(obj, default_release(obj))
        assert [error for error in errors if error.reason in ("UnknownField", "FieldValueTypeInvalid")] == []
    assert_survives_wrong_types([obj for obj in objects if obj["kind"] != "Node"], 200)


def test_a_missing_selector_is_reported_as_the_api_server_does():
    def workload(kind):
        template = {"metadata": {"labels": {"app": "x"}}, "spec": pod_spec()}
        return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "x"}, "spec": {"template": template}}

    assert faults(workload("DaemonSet")) == ["spec.template.metadata.labels Invalid"]
    assert faults(workload("Deployment")) == ["spec.selector Required", "spec.template.metadata.labels Invalid"]


def test_an_indexed_job_needs_completions():
    spec = {"completionMode": "Indexed", "template": {"spec": pod_spec(restartPolicy="Never")}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "x"}, "spec": spec}
    assert faults(job) == []  # with neither count, both default to 1
    assert faults(merged(job, {"spec": {"parallelism": 2}})) == ["spec.completions Required"]


def test_only_built_in_kinds_need_a_domain_in_finalizers():
    metadata = {"name": "x", "finalizers": ["cleanup.example.com"]}
    member = {"apiVersion": "cluster.open-cluster-management.io/v1", "kind": "ManagedCluster", "metadata": metadata}
    assert faults(member) == []
    assert faults(pod() | {"metadata": metadata}) == ["metadata.finalizers[0] Invalid"]
