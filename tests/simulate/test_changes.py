import msgspec
import pytest

from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.questions.simulate import simulate
from tests.support.build import (
    GPU,
    changes,
    claim,
    claim_template,
    device,
    device_class,
    node,
    node_slice,
    pod,
    workload,
)
from tests.support.simulation import answer_for, budget, nodes_of, running

WEB = {"app": "web"}
CLUSTER = [
    node("a", labels={"pool": "old"}),
    node("b", cpu="4"),
    workload("web", 2, kind="ReplicaSet", cpu="3"),
    running("web-x", "a", "ReplicaSet/web", cpu="3", labels=WEB),
    running("web-y", "a", "ReplicaSet/web", cpu="3", labels=WEB),
    running("agent-a", "a", "DaemonSet/agent"),
]


@pytest.mark.parametrize(
    "step",
    [
        {"drain": {"nodes": ["a"]}},
        {"removeNodes": {"selector": {"pool": "old"}}},
        {"delete": {"kind": "Node", "name": "a"}},
        {"taint": {"nodes": ["a"], "add": [{"key": "broken", "effect": "NoExecute"}]}},
    ],
)
def test_losing_a_node_moves_what_fits_and_strands_the_rest(step):
    answer = answer_for(CLUSTER, [changes(step)])
    assert nodes_of(answer) == {"web-x": "b", "web-y": None}
    assert {(result.origin, result.previous_node) for result in answer.pods} == {("displaced", "a")}
    assert answer.verdict == "does-not-fit"


def test_a_budget_blocks_a_drain_only_while_pods_stay_missing():
    drain = changes({"drain": {"nodes": ["a"]}})
    held_up = answer_for([*CLUSTER, node("c"), budget("web", 0)], [drain])
    (blocked,) = held_up.blocked_evictions
    assert held_up.verdict == "does-not-fit"
    assert (blocked.budget, blocked.pods) == ("default/web", ["default/web-x", "default/web-y"])
    assert answer_for([*CLUSTER, node("c"), budget("web", 1)], [drain]).blocked_evictions == []
    (stalled,) = answer_for([*CLUSTER, running("full", "b", cpu="4"), budget("web", 1)], [drain]).blocked_evictions
    assert (stalled.pods, "stalls" in stalled.message) == (["default/web-y"], True)


def test_a_drafted_budget_is_worked_out_from_the_pods_before_the_drain():
    drain = changes({"drain": {"nodes": ["a"]}})
    assert answer_for([*CLUSTER, node("c")], [budget("web", minAvailable="50%"), drain]).blocked_evictions == []
    assert answer_for([*CLUSTER, node("c")], [budget("web", minAvailable=2), drain]).blocked_evictions


def test_a_copy_is_empty_but_for_its_daemon_pods():
    add = changes({"addNodes": {"like": "a", "count": 2}})
    answer = answer_for(CLUSTER, [add, pod("too-big", cpu="8"), workload("new", 3, cpu="7")])
    assert nodes_of(answer) == {"too-big": None, "new-0": "a-new-1", "new-1": "a-new-2", "new-2": None}
    assert answer.added_nodes == {"a-new-1": "a", "a-new-2": "a"}


def test_cordon_uncordon_and_label():
    assert nodes_of(answer_for(CLUSTER, [changes({"cordon": {"nodes": ["b"]}}), pod("p")])) == {"p": "a"}
    closed = [
        node("a", unschedulable=True, taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}])
    ]
    assert nodes_of(answer_for(closed, [changes({"uncordon": {"nodes": ["a"]}}), pod("p")])) == {"p": "a"}
    relabel = changes({"label": {"nodes": ["b"], "set": {"pool": "new"}}})
    assert nodes_of(answer_for(CLUSTER, [relabel, pod("p", nodeSelector={"pool": "new"})])) == {"p": "b"}


def test_scale_and_delete_free_room():
    big = pod("p", cpu="7")
    for step in ({"scale": {"replicas": 0}}, {"delete": {}}):
        ((name, body),) = step.items()
        answer = answer_for(CLUSTER, [changes({name: body | {"kind": "ReplicaSet", "name": "web"}}), big])
        assert (nodes_of(answer), answer.removed) == ({"p": "a"}, ["default/web-x", "default/web-y"])
    up = changes({"scale": {"kind": "ReplicaSet", "name": "web", "replicas": 3}})
    assert nodes_of(answer_for(CLUSTER, [up])) == {"web-2": "b"}


def gpu_cluster():
    result = {"request": "gpu", "driver": GPU, "pool": "a", "device": "gpu-0"}
    status = {"allocation": {"devices": {"results": [result]}}, "reservedFor": [{"resource": "pods", "name": "train"}]}
    return [
        *(item for name in "ab" for item in (node(name), node_slice(name, [device("gpu-0")]))),
        device_class(),
        claim("held") | {"status": status},
        running("train", "a", "Job/train", resourceClaims=[{"name": "gpu", "resourceClaimName": "held"}]),
    ]


@pytest.mark.parametrize(
    "step",
    [
        {"drain": {"nodes": ["a"]}},
        {"failDevice": {"node": "a", "device": "gpu-0"}},
        {"taintDevice": {"node": "a", "device": "gpu-0", "taint": {"key": "xid", "effect": "NoExecute"}}},
    ],
)
def test_a_displaced_pod_gets_another_device(step):
    (moved,) = answer_for(gpu_cluster(), [changes(step)]).pods
    assert (moved.node, [(held.pool, held.device) for held in moved.devices]) == ("b", [("b", "gpu-0")])


def test_a_copy_has_its_own_devices():
    pods = workload("new", 3, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}])
    answer = answer_for(gpu_cluster(), [changes({"addNodes": {"like": "a"}}), claim_template("one"), pods])
    assert nodes_of(answer) == {"new-0": "a-new-1", "new-1": "b", "new-2": None}


def test_a_world_gives_the_same_answers_whatever_was_asked_before():
    drafts = [
        [changes({"drain": {"nodes": ["a"]}})],
        [claim("alone"), workload("new", 20)],
        [changes({"removeNodes": {"nodes": ["b"]}}, {"delete": {"kind": "Pod", "name": "train"}})],
    ]
    world = World(ObjectSet(gpu_cluster()))
    for draft in drafts * 2:
        assert msgspec.json.encode(simulate(world, draft)) == msgspec.json.encode(answer_for(gpu_cluster(), draft))


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ({"drian": {}}, r"steps\[0\]: .*did you mean drain"),
        ({"drain": {"nodes": ["nowhere"]}}, r"steps\[0\].drain.nodes: there is no Node nowhere"),
        ({"drain": {"node": "a"}}, r"steps\[0\].drain: unknown field"),
        ({"addNodes": {"like": "a", "count": -1}}, r"steps\[0\].addNodes.count"),
        ({"failDevice": {"node": "a", "device": "gpu-9"}}, r"steps\[0\].failDevice.device"),
    ],
)
def test_a_bad_step_names_its_field(step, error):
    with pytest.raises(InputError, match=error):
        answer_for(CLUSTER, [changes(step)])
