"""What a new node is like, and purchases that depend on how a draft is applied."""

import pytest

from planner.kube.errors import InputError
from tests.questions.hardware import CLASSES, PAIR, PLUGIN_GPU, USES_PAIR, asked, dra_node, plugin_node
from tests.support.build import ZONE, changes, node, obj, pod, workload
from tests.support.simulation import answer_for, priority_class, running

TYPE = "node.kubernetes.io/instance-type"
WHOLE = {"extra": {PLUGIN_GPU: 8}}
COPY = changes({"addNodes": {"like": "a"}})


def sized(snapshot, draft, like="a", **params):
    return asked("size", snapshot, draft, candidates=[{"like": name} for name in like.split()], **params)


def count(answer):
    return sum(each.count for each in answer.add)


def test_a_failed_gpu_is_not_copied():
    sick = plugin_node("a", 8)
    sick["status"]["allocatable"] = sick["status"]["capacity"] | {PLUGIN_GPU: "7"}
    assert count(sized([sick], [workload("job", 3, **WHOLE)])) == 3


def test_a_vanished_device_is_taken_from_the_pools_other_nodes():
    pool = {"labels": {"pool": "gpu"}, "unschedulable": True}
    plugins = [plugin_node("a", 7, **pool), plugin_node("b", 8, **pool), plugin_node("c", 8, **pool)]
    assert count(sized(plugins, [workload("job", 2, **WHOLE)])) == 2
    typed = {"labels": {TYPE: "big"}, "unschedulable": True}
    claimed = [*CLASSES, *dra_node("a", "x", "xy", **typed), *dra_node("b", "xy", "xy", **typed)]
    assert count(sized(claimed, [PAIR, workload("job", 4, resourceClaims=USES_PAIR)])) == 2


def test_a_pool_that_mixes_sizes_keeps_them():
    mixed = [plugin_node(name, n, labels={"pool": "gpu"}, unschedulable=True) for name, n in (("a", 1), ("b", 2))]
    assert count(sized(mixed, [workload("job", 2, extra={PLUGIN_GPU: 1})])) == 2


@pytest.mark.parametrize(
    ("taint", "verdict"),
    [
        ("karpenter.sh/disrupted", "fits"),
        ("node.cilium.io/agent-not-ready", "fits"),
        ("cloud.google.com/impending-node-termination", "fits"),
        ("startup-taint.cluster-autoscaler.kubernetes.io/driver", "fits"),
        ("dedicated", "does-not-fit"),
    ],
)
def test_only_lasting_taints_are_copied(taint, verdict):
    assert answer_for([node("a", taints=[{"key": taint, "effect": "NoSchedule"}])], [COPY, pod("p")]).verdict == verdict


def static_pod():
    made = running("kube-proxy-a", "a", "Node/a", cpu="500m")
    made["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "x"}
    return made


def pending_daemon():
    made = running("agent-x", "", "DaemonSet/agent", cpu="500m") | {"status": {}}
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    made["spec"]["affinity"] = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    }
    return made


@pytest.mark.parametrize("comes", [static_pod(), pending_daemon(), workload("agent", None, "DaemonSet", cpu="500m")])
def test_what_comes_with_a_node_takes_its_room(comes):
    assert count(sized([node("a", "2"), running("old", "a", cpu="1600m"), comes], [workload("w", 4)])) == 4


def test_a_drafted_daemon_set_is_on_each_new_node_first():
    draft = [workload("w", 4), workload("agent", None, "DaemonSet", cpu="500m")]
    answer = sized([node("a", "2"), running("old", "a")], draft)
    assert (count(answer), answer.verdict) == (4, "fits")


def test_a_new_label_draws_a_daemon_set():
    driver = running("driver-b", "b", "DaemonSet/driver", cpu="4", nodeSelector={"gpu": "yes"})
    cluster = [node("a"), node("b", labels={"gpu": "yes"}), driver]
    draft = [changes({"addNodes": {"like": "a", "labels": {"gpu": "yes"}}}), pod("p", "6", nodeSelector={"gpu": "yes"})]
    assert answer_for(cluster, draft).verdict == "does-not-fit"


def test_the_order_that_needs_fewest_is_named():
    cluster, draft = (
        [plugin_node("a", 8, cpu="64")],
        [workload("small", 16, extra={PLUGIN_GPU: 1}), workload("big", 1, **WHOLE)],
    )
    answer = sized(cluster, draft)
    assert (count(answer), answer.as_written, answer.packing) == (2, 16, False)
    assert "in the order Deployment/big, Deployment/small. As written, it takes 16 nodes." in answer.summary
    assert count(sized(cluster, draft, as_written=True)) == 16
    assert (count(reversed_ := sized(cluster, draft[::-1])), reversed_.order) == (2, [])


def test_pending_pods_have_no_order_to_choose_but_the_scheduler_can_pack():
    waiting = [*(pod(f"small-{i}", extra={PLUGIN_GPU: 1}) for i in range(16)), pod("big", **WHOLE)]
    answer = sized([plugin_node("a", 8, cpu="64"), *waiting], [])
    assert (count(answer), answer.as_written, answer.packing) == (2, 16, True)


def test_it_preempts_only_when_asked():
    cluster = [node("a"), priority_class("high", 9), running("old", "a", cpu="8")]
    draft = [pod("urgent", "8", priorityClassName="high")]
    assert (count(sized(cluster, draft)), count(sized(cluster, draft, preempt=True))) == (1, 0)


def test_a_pool_grows_over_its_zones_unless_the_pods_choose_one():
    cluster = [node(zone, labels={"pool": "cpu", ZONE: zone}, unschedulable=True) for zone in "xy"]
    assert sized(cluster, [workload("w", 3, cpu="8")], "cpu").add[0].zones == {"x": 2, "y": 1}
    assert sized(cluster, [workload("w", 3, cpu="8", nodeSelector={ZONE: "y"})], "cpu").add[0].zones == {"y": 3}
    with pytest.raises(InputError, match="no pool of that name"):
        sized(cluster, [pod("p")], "gpu")


def test_pods_that_come_one_at_a_time_or_keep_apart_are_all_counted():
    full = [node("a"), running("old", "a", cpu="8")]
    assert count(sized(full, [workload("db", 9, "StatefulSet", cpu="5")])) == 9
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "w"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    assert count(sized(full, [workload("w", 30, cpu="100m", affinity=apart)])) == 30


def test_a_large_backlog_is_sized_pool_by_pool():
    cluster = [node(name, labels={"pool": name}, unschedulable=True) for name in "ab"]
    draft = [workload(name, 120, cpu=cpu, nodeSelector={"pool": name}) for name, cpu in (("a", "1"), ("b", "3"))]
    answer = sized(cluster, draft, "a b")
    assert ({each.like: each.count for each in answer.add}, answer.cheapest_proved) == ({"a": 15, "b": 60}, True)
    assert answer.trials <= 6


@pytest.mark.parametrize(("cpu", "words"), [("8", "must rise too"), ("16", "must rise, not the hardware")])
def test_a_quota_that_must_rise_is_named(cpu, words):
    quota = obj("v1", "ResourceQuota", "cpus", "default", spec={"hard": {"requests.cpu": "4"}})
    answer = sized([node("a", cpu), quota], [workload("w", 6, cpu="2")])
    assert (answer.verdict, answer.quotas, answer.add) == ("does-not-fit", {"default/cpus": 4}, [])
    assert f"The ResourceQuota default/cpus {words}" in answer.summary
    assert sum(each.count for each in answer.after_quotas) == (cpu == "8")


def test_each_hopeless_pod_has_its_own_cause():
    waiting = [pod("big", "99"), pod("lost", nodeSelector={ZONE: "mars"})]
    summary = sized([node("a"), *waiting], []).summary
    assert "1 pod finds no node with enough free CPU; 1 pod matches no node's labels" in summary


def test_copies_of_a_pod_that_names_its_node_stop_when_that_is_full():
    assert asked("fit", [node("a", "4")], [pod("p", nodeName="a")]).count == 4
