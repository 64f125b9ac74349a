"""What the recordings do not reach: provisioning, zone labels and inline disks."""

import pytest

from tests.support.build import ZONE, changes, node, obj, pod, workload
from tests.support.simulation import answer_for, hidden, nodes_of, running

NODES = [node("a", labels={ZONE: "east"}), node("b", labels={ZONE: "west"})]
SIZE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}


def storage_class(mode="WaitForFirstConsumer", zones=None):
    made = obj("storage.k8s.io/v1", "StorageClass", "disk", provisioner="disk.example.com", volumeBindingMode=mode)
    made["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    return made | (
        {"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": zones}]}]} if zones else {}
    )


def volume_claim(**spec):
    return obj("v1", "PersistentVolumeClaim", "data", "default", spec=SIZE | spec)


def mounting(name, **spec):
    return pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}], **spec)


def test_provisioning_stays_within_allowed_topologies():
    answer = answer_for([*NODES, storage_class(zones=["west"])], [volume_claim(), mounting("p")])
    assert nodes_of(answer) == {"p": "b"}


def test_a_second_pod_follows_the_provisioned_volume():
    answer = answer_for([*NODES, storage_class()], [volume_claim(), mounting("first"), mounting("second")])
    assert nodes_of(answer) == {"first": "a", "second": "a"}


def test_each_stateful_pod_gets_its_own_volume():
    database = workload("db", 2, kind="StatefulSet")
    database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": SIZE}]
    assert nodes_of(answer_for([*NODES, storage_class()], [database])) == {"db-0": "a", "db-1": "b"}


def test_reported_capacity_limits_provisioning():
    driver = obj("storage.k8s.io/v1", "CSIDriver", "disk.example.com", spec={"storageCapacity": True})
    space = {"storageClassName": "disk", "capacity": "5Gi", "nodeTopology": {}}
    capacity = obj("storage.k8s.io/v1", "CSIStorageCapacity", "c", "default", **space)
    answer = answer_for([*NODES, storage_class(), driver, capacity], [volume_claim(), mounting("p")])
    assert answer.pods[0].message == "0/2 nodes are available: 2 node(s) did not have enough free storage."


def test_where_an_immediate_class_puts_a_new_volume_is_unknown():
    draft = [volume_claim(), mounting("p")]
    assert answer_for([*NODES, storage_class("Immediate")], draft).pods[0].status == "unknown"
    assert answer_for([NODES[0], storage_class("Immediate")], draft).pods[0].status == "scheduled"


def test_a_volumes_zone_label_pins_the_pod():
    volume = obj("v1", "PersistentVolume", "pv", labels={"failure-domain.beta.kubernetes.io/zone": "west"}, spec={})
    assert nodes_of(answer_for([*NODES, volume, volume_claim(volumeName="pv")], [mounting("p")])) == {"p": "b"}


def test_an_inline_disk_has_one_writer_per_node():
    disk = [{"name": "d", "gcePersistentDisk": {"pdName": "d"}}]
    answer = answer_for([NODES[0], running("writer", "a", volumes=disk)], [pod("p", volumes=disk)])
    assert answer.pods[0].message == "0/1 nodes are available: 1 node(s) had no available disk."


def test_hidden_claims_are_not_taken_as_missing():
    assert answer_for([*NODES, hidden("PersistentVolumeClaim")], [mounting("p")]).pods[0].status == "unknown"


@pytest.mark.parametrize(
    ("held", "version", "status"),
    [(False, "1.34", "unschedulable"), (False, "1.31", "scheduled"), (True, "1.34", "scheduled")],
)
def test_an_attachment_counts_toward_the_limit_unless_it_goes_with_its_pod(held, version, status):
    api, driver = "storage.k8s.io/v1", "disk.example.com"
    volume = {"csi": {"driver": driver, "volumeHandle": "h"}, "claimRef": {"namespace": "default", "name": "old"}}
    attached = {"attacher": driver, "nodeName": "a", "source": {"persistentVolumeName": "pv"}}
    cluster = [
        NODES[0],
        storage_class(),
        obj(api, "CSINode", "a", spec={"drivers": [{"name": driver, "allocatable": {"count": 1}}]}),
        obj("v1", "PersistentVolume", "pv", spec=volume),
        obj("v1", "PersistentVolumeClaim", "old", "default", spec=SIZE | {"volumeName": "pv"}),
        obj(api, "VolumeAttachment", "va", spec=attached),
    ]
    draft = [volume_claim(), mounting("p")]
    if held:
        cluster.append(running("user", "a", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "old"}}]))
        draft.append(changes({"delete": {"kind": "Pod", "name": "user"}}))
    assert [each.status for each in answer_for(cluster, draft, kube_version=version).pods] == [status]
