"""Pods that the scheduler places, and that do not run all the same."""

import pytest

from tests.support.build import node, obj, pod, workload
from tests.support.simulation import answer_for

OS = "kubernetes.io/os"
NODES = [node("linux", cpu="2", labels={OS: "linux"}), node("windows", labels={OS: "windows"})]


def test_the_scheduler_ignores_the_os_field_and_the_kubelet_does_not():
    answer = answer_for(NODES, [pod("p", os={"name": "linux"})])
    assert (answer.pods[0].node, answer.pods[0].admission.reason) == ("windows", "PodOSNotSupported")
    assert (answer.verdict, answer.explanations[0].admitting_nodes) == ("does-not-fit", ["linux"])
    assert answer_for(NODES, [pod("p", os={"name": "linux"}, nodeSelector={OS: "linux"})]).verdict == "fits"


@pytest.mark.parametrize(
    ("mode", "attaches", "cpu", "stuck"),
    [("ReadWriteOnce", True, "5", 1), ("ReadWriteMany", True, "5", 0), ("ReadWriteOnce", False, "5", 0)],
)
def test_a_volume_is_attached_to_one_node(mode, attaches, cpu, stuck):
    storage = [
        obj("v1", "PersistentVolumeClaim", "data", "default", spec={"accessModes": [mode], "volumeName": "pv"}),
        obj("v1", "PersistentVolume", "pv", spec={"accessModes": [mode], "csi": {"driver": "disk.example.com"}}),
        obj("storage.k8s.io/v1", "CSIDriver", "disk.example.com", spec={"attachRequired": attaches}),
    ]
    volumes = [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]
    answer = answer_for([node("a"), node("b"), *storage], [workload("w", 2, cpu=cpu, volumes=volumes)])
    assert sum("Multi-Attach" in result.stuck for result in answer.pods) == stuck
    assert answer.verdict == ("does-not-fit" if stuck else "fits")


@pytest.mark.parametrize(("asked", "verdict"), [(None, "fits"), ("1", "does-not-fit"), ("2", "fits")])
def test_each_attachment_needs_a_function(asked, verdict):
    function = "example.com/sriov_vf"
    network = obj("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "fast", "default")
    network["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/resourceName": function}
    drafted = pod("p", extra={function: asked} if asked else None)
    drafted["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/networks": "fast@n3, fast@n6"}
    answer = answer_for([node("a", extra={function: "8"}), network], [drafted])
    assert answer.verdict == verdict and (function in answer.summary) == (asked == "1")
