"""A JSON dump's pods are decoded without the fields that are dropped. Nothing but the time may show it."""

import json
from pathlib import Path

import msgspec
import pytest

from planner.kube.errors import InputError
from planner.kube.kinds import with_field
from planner.kube.objects import ObjectSet
from planner.kube.pod_json import trimmed_pod
from planner.kube.structure import checked
from planner.sources.files import read_draft
from tests.sources.support import named, read
from tests.support import build

DUMPS = sorted((Path(__file__).parents[1] / "data/kubectl-dumps").glob("*.yaml"))
APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
OWNED = [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "r", "controller": True, "blockOwnerDeletion": True}]
EDITED = [{"manager": "kubectl-edit", "fieldsV1": {"f:spec": {"f:nodeSelector": {}}}}]
RESIZED = [{"name": "app", "resources": {"requests": {"cpu": "250m"}}}]
CONTAINER = {
    "name": "app",
    "env": [{"name": "TOKEN", "value": "hidden"}],
    "resources": {"requests": {"cpu": "1"}},
    "ports": [{"name": "http", "containerPort": 80}],
    "volumeMounts": [{"name": "a", "mountPath": "/a"}, {"name": "b", "mountPath": "/b", "bindMountOptions": ["ro"]}],
}
POD = build.pod("p", containers=[CONTAINER], nodeSelector={"pool": "a"})
VOLUMES = [
    {"name": "a", "secret": {"secretName": "hidden"}},
    {"name": "b", "gitRepo": {"repository": "https://hidden@example.com"}},
    {"name": "c", "ephemeral": {"volumeClaimTemplate": {"metadata": {"annotations": {"key": "hidden"}}}}},
]


def is_trimmed(pod):
    return trimmed_pod(msgspec.Raw(json.dumps(pod))) is not None


def assert_read_alike(pods):
    kept = list(read(json.dumps({"apiVersion": "v1", "kind": "List", "items": pods})))
    assert kept == list(ObjectSet(map(checked, pods)))
    return kept


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_the_pods_of_a_real_server(dump):
    pods = [each.obj for each in read_draft([dump]) if each.obj["kind"] == "Pod"]
    owned = [with_field(pod, ("metadata", "ownerReferences"), OWNED) for pod in pods]
    assert owned and all(map(is_trimmed, owned))
    assert json.dumps(assert_read_alike(pods)) == json.dumps(list(ObjectSet(pods)))  # stored parts go by their bytes
    assert_read_alike(owned)


@pytest.mark.parametrize(
    ("path", "value", "trimmed"),
    [
        ("spec.volumes", VOLUMES, True),
        ("spec.volumes", VOLUMES[:1], True),
        ("metadata.annotations", {"key": "hidden", "stowplan/note": "kept"}, True),
        ("metadata.creationTimestamp", None, True),
        ("metadata", POD["metadata"] | {"ownerReferences": OWNED, "managedFields": EDITED}, True),
        ("status", {"resize": "Infeasible", "containerStatuses": RESIZED}, True),
        ("status", {"conditions": [{"reason": "Infeasible"}], "containerStatuses": RESIZED}, True),
        ("status", {"containerStatuses": RESIZED}, True),
        ("metadata.resourceVersion", "hidden", True),
        ("status.nodeAllocatableResourceClaimStatuses", [{"resourceClaimName": "c", "containers": ["app"]}], True),
        ("status.resourceClaimStatuses", [{"name": "gpu", "newerThanUs": True}], False),
        ("metadata.managedFields", EDITED, False),
        ("metadata.annotations", {APPLIED: json.dumps(build.pod("p"))}, False),
        ("spec.tolerations", [{"key": "a", "newerThanUs": True}], False),
        ("spec.priority", 2.0, False),
        ("spec.affinity", None, False),
        ("status.startTime", "2026-01-01T01:00:00+01:00", False),
    ],
)
def test_whatever_a_pod_holds(path, value, trimmed):
    pod = with_field(POD, tuple(path.split(".")), value)
    assert is_trimmed(pod) == trimmed
    assert "hidden" not in json.dumps(assert_read_alike([pod]))


@pytest.mark.parametrize("versions", [("9", "5"), ("5", "9")])
def test_the_newer_of_two_copies_is_kept(versions):
    copies = [with_field(build.pod("p", nodeName=each), ("metadata", "resourceVersion"), each) for each in versions]
    assert all(map(is_trimmed, copies))
    assert read(json.dumps(copies)).pods["default", "p"].node == "9"


def test_a_source_that_is_null_does_not_hide_a_volume():
    volume = {"name": "v", "persistentVolumeClaim": {"claimName": "c"}}
    pod = with_field(POD, ("spec", "volumes"), [volume | {"secret": None}])
    assert (
        read(json.dumps(pod)).pods["default", "p"].volumes == ObjectSet([pod]).pods["default", "p"].volumes == [volume]
    )


def test_the_items_of_a_pod_list_need_no_kind():
    bare = {key: POD[key] for key in ("metadata", "spec")}
    assert list(read(json.dumps({"apiVersion": "v1", "kind": "PodList", "items": [bare]}))) == list(ObjectSet([POD]))


def test_a_wrong_field_is_still_named():
    with pytest.raises(InputError, match=r"Pod default/p.*spec\.priority"):
        read(json.dumps(with_field(POD, ("spec", "priority"), "high")))


def test_a_draft_keeps_every_field():
    assert [each.obj for each in read_draft([named(json.dumps(POD))])] == [POD]
