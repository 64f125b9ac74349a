"""Order, retries, preemption's aftermath and gangs."""

from tests.support.build import HOST, node, obj, pod, workload
from tests.support.simulation import answer_for, nodes_of, priority_class, running

HIGH = priority_class("high", 100)


def near(app):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOST}
    return {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def test_pods_queue_by_priority_then_snapshot_then_written_order():
    answer = answer_for([node("a"), HIGH, pod("waiting")], [pod("z"), pod("y"), pod("top", priorityClassName="high")])
    assert [result.name for result in answer.pods] == ["top", "waiting", "z", "y"]


def test_a_pod_is_tried_again_once_its_neighbour_lands():
    draft = [pod("cache", affinity=near("db")), pod("db", labels={"app": "db"})]
    assert nodes_of(answer_for([node("a")], draft)) == {"cache": "a", "db": "a"}
    assert nodes_of(answer_for([node("a")], draft, no_retry=True)) == {"cache": None, "db": "a"}


def test_a_nominated_node_is_kept():
    waiting = pod("p") | {"status": {"nominatedNodeName": "b"}}
    assert nodes_of(answer_for([node("a"), node("b"), waiting], [])) == {"p": "b"}


def test_a_preempted_replica_is_replaced_elsewhere_if_it_can_be():
    snapshot = [node("big"), node("small", cpu="2"), HIGH, running("web-1", "big", "ReplicaSet/web", cpu="2")]
    answer = answer_for(snapshot, [pod("p", cpu="8", priorityClassName="high")])
    assert answer.pods[0].preempted == ["default/web-1"]
    assert nodes_of(answer) == {"p": "big", "web-1": "small"}
    assert answer.pods[1].preempted_by == "default/p"


def test_all_or_nothing_leaves_the_room_for_others():
    answer = answer_for([node("a")], [workload("job", 3, cpu="3"), pod("after", cpu="8")], all_or_nothing=True)
    assert nodes_of(answer) == {"job-0": None, "job-1": None, "job-2": None, "after": "a"}
    assert "only 2 fit" in answer.pods[0].message


def test_a_failed_gang_preempts_nobody():
    snapshot = [node("a"), HIGH, running("low", "a", cpu="8")]
    answer = answer_for(snapshot, [workload("job", 2, cpu="8", priorityClassName="high")], all_or_nothing=True)
    assert [(result.status, result.preempted) for result in answer.pods] == [("unschedulable", [])] * 2


RACKS = [node(name, labels={"rack": name[0]}) for name in ("a1", "b1", "b2", "c1", "c2", "c3")]


def test_within_takes_the_tightest_domain_that_holds_the_whole_workload():
    assert set(nodes_of(answer_for(RACKS, [workload("job", 2, cpu="8")], within="rack")).values()) == {"b1", "b2"}
    answer = answer_for(RACKS, [workload("job", 4, cpu="8")], within="rack")
    assert set(nodes_of(answer).values()) == {None}
    assert "only 3 fit in rack=c" in answer.pods[0].message


def group(least, **spec):
    policy = {"schedulingPolicy": {"gang": {"minCount": least}}}
    return obj("scheduling.k8s.io/v1beta1", "PodGroup", "train", "default", spec=policy | spec)


def members(count):
    return workload("train", count, cpu="8", schedulingGroup={"podGroupName": "train"})


def test_a_pod_group_needs_its_min_count():
    nodes = [node("a"), node("b")]
    assert answer_for(nodes, [group(2), members(3)]).counts == {"scheduled": 2, "unschedulable": 1}
    assert answer_for(nodes, [group(3), members(3)]).counts == {"unschedulable": 3}
    assert answer_for(nodes, [group(3), members(2)]).counts == {"gated": 2}
    assert "does not exist" in answer_for(nodes, [members(1)]).pods[0].message


def test_running_members_count_and_fix_the_domain():
    member = running("first", "c1", cpu="8", schedulingGroup={"podGroupName": "train"})
    answer = answer_for([*RACKS, member, group(2, schedulingConstraints={"topology": [{"key": "rack"}]})], [members(1)])
    assert nodes_of(answer) == {"train-0": "c2"}


def test_a_gang_of_a_1_35_workload():
    groups = [{"name": "workers", "policy": {"gang": {"minCount": 2}}}]
    parent = obj("scheduling.k8s.io/v1alpha1", "Workload", "w", "default", spec={"podGroups": groups})
    pods = workload("train", 2, cpu="8", workloadRef={"name": "w", "podGroup": "workers"})
    assert answer_for([node("a")], [parent, pods]).counts == {"unschedulable": 2}


def test_a_bare_pod_is_kept_within_a_domain_too():
    cluster = [node("a-bare"), *RACKS]
    assert nodes_of(answer_for(cluster, [pod("alone")], within="rack"))["alone"] != "a-bare"
    answer = answer_for(cluster, [pod("alone")], within="rak")
    assert answer.verdict == "does-not-fit"
    assert "rak" in answer.summary
