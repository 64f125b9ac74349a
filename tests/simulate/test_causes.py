"""The headline names what stops the nodes that come closest."""

import pytest

from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.questions import ask
from tests.dra.support import cluster, gpus, held, user
from tests.support.build import ZONE, claim, node, node_slice, obj, pod
from tests.support.simulation import answer_for, running

GPU, POOL = "nvidia.com/gpu", {"pool": "gpu"}
TAINTS = [{"key": "reserved", "effect": "NoSchedule"}]
MOUNT = [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]
EAST = {
    "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["east"]}]}]}
}
VOLUME = [
    obj("v1", "PersistentVolumeClaim", "data", "default", spec={"volumeName": "pv"}),
    obj("v1", "PersistentVolume", "pv", spec={"nodeAffinity": EAST}),
]


@pytest.mark.parametrize(
    ("snapshot", "drafted", "cause"),
    [
        ([node("a", labels=POOL, taints=TAINTS)], pod("p", nodeSelector=POOL), "does not tolerate the reserved taint"),
        ([node("a", labels=POOL, unschedulable=True)], pod("p", nodeSelector=POOL), "cordoned"),
        ([node("a", extra={GPU: "1"}, taints=TAINTS)], pod("p", extra={GPU: "1"}), "reserved taint"),
        ([node("a", labels={ZONE: "east"}, unschedulable=True), *VOLUME], pod("p", volumes=MOUNT), "cordoned"),
        ([node("a", taints=TAINTS)], pod("p", nodeSelector=POOL), "matches no node's labels"),
        ([node("a", taints=TAINTS), running("r", "b", cpu="6")], pod("p", "4"), "enough free CPU where it may run"),
        ([node("a", extra={"example.com/vcpu": "1"})], pod("p", extra={"example.com/vcpu": "2"}), "example.com/vcpu"),
    ],
)
def test_the_headline(snapshot, drafted, cause):
    answer = answer_for([*snapshot, node("b")], [drafted])
    assert cause in answer.summary


def test_a_tainted_node_with_the_devices_is_closer_than_one_without():
    snapshot = cluster(node("g", taints=TAINTS), node_slice("g", gpus(1)))
    answer = answer_for(snapshot, [claim("c"), user("p", "c")])
    assert "reserved taint" in answer.summary and answer.explanations[0].near_misses[0].node == "g"


def why(snapshot, *draft):
    return answer_for(snapshot, list(draft)).explanations[0].summary


def test_a_volume_says_where_it_is():
    assert f"{ZONE}=east" in why([node("a"), *VOLUME], pod("p", volumes=MOUNT))


@pytest.mark.parametrize(
    ("spec", "said"), [({}, "no default one"), ({"storageClassName": "fast"}, "StorageClass, fast, does not exist")]
)
def test_an_unbound_claim_says_what_it_waits_for(spec, said):
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}} | spec
    assert said in why(
        [node("a")], obj("v1", "PersistentVolumeClaim", "data", "default", spec=wanted), pod("p", volumes=MOUNT)
    )


def test_a_terminating_pod_that_holds_the_room_is_named():
    leaving = running("old", "a", cpu="6")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert "once default/old, which is terminating, has gone" in why([node("a"), leaving], pod("p", "4"))


def test_a_higher_priority_frees_no_devices():
    snapshot = cluster(
        node_slice("a", gpus(1)), held("old", "gpu-0", by="o"), user("o", "old", nodeName="a", priority=-5)
    )
    assert "preemption frees no DRA devices" in why(snapshot, claim("c"), user("p", "c"))


def test_a_sweep_of_no_nodes_says_so():
    with pytest.raises(InputError, match="the snapshot has no nodes"):
        ask("sweep", World(ObjectSet([node_slice("gone", gpus(1))])), [])


SICK = node("a", status={"capacity": {"cpu": "8", GPU: "8"}})


@pytest.mark.parametrize(
    ("only", "wish", "said"),
    [
        (node("a", labels={"pool": "gpu-a"}), {"nodeSelector": POOL}, "The nodes have pool only as gpu-a."),
        (node("a", labels={"nodepool": "x"}), {"nodeSelector": {"node-pool": "x"}}, "did you mean nodepool?"),
        (node("a", extra={"nvidia.com/mig-1g.5gb": "7"}), {"extra": {GPU: "1"}}, "They offer nvidia.com/mig-1g.5gb."),
        (SICK, {"extra": {GPU: "1"}}, "unhealthy"),
    ],
)
def test_it_says_what_the_nodes_have_instead(only, wish, said):
    assert said in why([only], pod("p", **wish))


def test_the_holder_of_a_host_port_is_named():
    old, new = running("old", "a"), pod("p")
    for each in (old, new):
        each["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    assert "as default/old does on a" in why([node("a"), old], new)
