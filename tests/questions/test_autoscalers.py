"""Karpenter's pools and the Cluster Autoscaler's groups."""

from decimal import Decimal

import pytest

from planner.engine.money import Price, PriceList
from planner.kube.errors import InputError
from planner.sources.documents import Document
from planner.sources.snapshots import SnapshotBuilder
from tests.questions.hardware import PLUGIN_GPU, asked, plugin_node
from tests.support.build import ZONE, changes, node, obj, pod, workload
from tests.support.simulation import answer_for, budget, running
from tests.support.workloads import quota

POOL, TYPE = "karpenter.sh/nodepool", "node.kubernetes.io/instance-type"
SYSTEM = node("sys", labels={ZONE: "z"})
JOB = workload("llm", 4, extra={PLUGIN_GPU: 8})
REPORT = """
time: 2026-01-01 00:00:00.0 +0000 UTC
nodeGroups:
- name: {name}
  health: {{status: Healthy, cloudProviderTarget: {target}, minSize: 0, maxSize: 3}}
  scaleUp: {{status: {state}, backoffInfo: {{errorMessage: hunter2}}}}
"""
OLD_REPORT = """Cluster-autoscaler status at 2026-01-01 00:00:00 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=1 registered=1)
  ScaleUp:     NoActivity (ready=1 registered=1)

NodeGroups:
  Name:        {name}
  Health:      Healthy (ready=1 registered=1 cloudProviderTarget={target} (minSize=0, maxSize=3))
               LastProbeTime:      2026-01-01 00:00:00 +0000 UTC
  ScaleUp:     {state} (ready=1 cloudProviderTarget={target})
"""


def node_pool(name="gpu", types=("p5.48xlarge",), taints=(), **spec):
    rules = [{"key": TYPE, "operator": "In", "values": list(types)}] if types else []
    inner = {"nodeClassRef": {"kind": "EC2NodeClass"}, "requirements": rules, "taints": list(taints)}
    return obj("karpenter.sh/v1", "NodePool", name, spec={"template": {"spec": inner}, **spec})


def imported(*objects):
    builder = SnapshotBuilder()
    for each in objects:
        builder.add(Document(each, "test", lambda path: None))
    return list(builder.finish())


def status(name, target=1, state="NoActivity", form=REPORT):
    data = {"status": form.format(name=name, target=target, state=state)}
    return obj("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data=data)


def grown(answer):
    return answer.verdict, {each.pool: each.count for each in answer.scale_up}


def test_a_pool_at_zero_grows_from_the_table():
    answer = answer_for([SYSTEM, node_pool()], [JOB])
    assert grown(answer) == ("fits", {"gpu": 4})
    assert answer.summary.startswith("It fits after 4 nodes are added to gpu.")
    assert grown(answer_for([SYSTEM, node_pool()], [JOB], no_scale_up=True)) == ("does-not-fit", {})
    assert grown(answer_for([SYSTEM, node_pool()], [pod("p")])) == ("fits", {})


def test_limits_count_the_nodes_that_it_has_and_a_draft_can_raise_them():
    cluster = [
        plugin_node("a", 8, labels={POOL: "gpu", TYPE: "own"}),
        node_pool(types=["own"], limits={PLUGIN_GPU: 24}),
    ]
    answer = answer_for(cluster, [JOB])
    assert grown(answer) == ("does-not-fit", {"gpu": 2})
    assert "gpu cannot grow past its limit of 24 GPUs." in answer.summary
    assert grown(answer_for(cluster, [JOB, node_pool(types=["own"], limits={PLUGIN_GPU: 32})])) == ("fits", {"gpu": 3})


def test_the_smallest_type_and_the_heaviest_pool_are_chosen():
    one = [pod("p", extra={PLUGIN_GPU: 1})]
    (like,) = answer_for([SYSTEM, node_pool(types=["g5.48xlarge", "g5.xlarge"])], one).added_nodes.values()
    assert "g5-xlarge" in like
    assert grown(answer_for([SYSTEM, node_pool("small", ["g5.xlarge"]), node_pool(weight=9)], one)) == (
        "fits",
        {"gpu": 1},
    )


@pytest.mark.parametrize(
    ("pool", "asks", "verdict"),
    [
        (node_pool(types=["x9.huge"]), {"extra": {PLUGIN_GPU: 1}}, "unknown"),
        (node_pool(types=()), {"cpu": "20"}, "unknown"),  # the table has no type without GPUs
        (node_pool(), {"extra": {"vpc.amazonaws.com/efa": 1}}, "unknown"),
        (node_pool(), {"extra": {PLUGIN_GPU: 9}}, "does-not-fit"),
        (node_pool(types=["m6i.large"]), {"extra": {PLUGIN_GPU: 1}}, "does-not-fit"),
        (node_pool(types=["x9.huge"]), {"nodeSelector": {"team": "a"}}, "does-not-fit"),
        (node_pool(taints=[{"key": "gpu", "effect": "NoSchedule"}]), {"cpu": "20"}, "does-not-fit"),
        (node_pool(replicas=0), {"cpu": "20"}, "does-not-fit"),
    ],
)
def test_hardware_that_is_not_known_is_unknown(pool, asks, verdict):
    assert grown(answer_for([SYSTEM, pool], [pod("p", **asks)])) == (verdict, {})


def test_no_node_is_added_for_a_pod_that_it_would_not_help():
    term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "absent"}}}
    lonely = pod("p", affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
    answer = answer_for([SYSTEM, node_pool()], [lonely])
    assert (grown(answer), answer.added_nodes) == (("does-not-fit", {}), {})


def test_a_drain_goes_on_when_the_pool_grows_but_not_into_a_lost_zone():
    member = {POOL: "gpu", TYPE: "own", ZONE: "z"}
    web = [running(f"web-{i}", "a", "ReplicaSet/web", cpu="4", labels={"app": "web"}) for i in (0, 1)]
    cluster = [node("a", labels=member), *web, budget("web", 1, minAvailable=1), node_pool(types=["own"])]
    assert grown(answer_for(cluster, [changes({"drain": {"nodes": ["a"]}})])) == ("fits", {"gpu": 1})
    answer = answer_for(
        [*cluster, node("b", "1", labels={ZONE: "y"})], [changes({"removeNodes": {"selector": {ZONE: "z"}}})]
    )
    assert (grown(answer), set(answer.added_nodes.values())) == (("fits", {"gpu": 1}), {"gpu-own-y-on-demand"})


def test_a_draft_pays_only_for_the_nodes_that_it_uses():
    prices = PriceList("USD", "hour", (Price(Decimal(5), pool="gpu"),))
    cluster = [SYSTEM, node_pool(), pod("waits", extra={PLUGIN_GPU: 8})]
    answer = answer_for(cluster, [JOB], prices=prices)
    assert (grown(answer), answer.bill.total) == (("fits", {"gpu": 5}), 20)


def test_other_questions_count_todays_nodes():
    assert asked("fit", [SYSTEM, node_pool()], [JOB]).count == 0


def test_size_stays_within_the_pools_limits():
    answer = asked("size", [SYSTEM, node_pool(limits={PLUGIN_GPU: 16})], [JOB], autoscaler=True)
    assert (answer.verdict, answer.add[0].count, answer.needed) == ("does-not-fit", 2, 4)
    assert answer.summary.startswith("gpu's limit of 16 GPUs allows 2 of the 4 nodes needed")
    assert asked("size", [SYSTEM, node_pool(types=["x9.huge"])], [JOB], autoscaler=True).verdict == "unknown"
    with pytest.raises(InputError, match="no Karpenter NodePool"):
        asked("size", [SYSTEM], [JOB], autoscaler=True)


@pytest.mark.parametrize("form", [REPORT, OLD_REPORT], ids=["yaml", "text"])
@pytest.mark.parametrize(
    ("group", "name", "labels"),
    [
        ("eks-gpu-1a2b-3c4d", "ip-10-0-0-1", {"eks.amazonaws.com/nodegroup": "gpu"}),
        ("aks-gpu-123-vmss", "aks-gpu-123-vmss000000", {"agentpool": "gpu"}),
        (
            "https://example.test/instanceGroups/gke-c-gp-40ce-grp",
            "gke-c-gp-40ce-t28s",
            {"cloud.google.com/gke-nodepool": "gpu"},
        ),
    ],
)
def test_the_cluster_autoscalers_groups(form, group, name, labels):
    cluster = imported(plugin_node(name, 8, labels=labels), status(group, form=form))
    assert grown(answer_for(cluster, [JOB])) == ("does-not-fit", {"gpu": 2})
    backing_off = imported(plugin_node(name, 8, labels=labels), status(group, state="Backoff", form=form))
    assert grown(answer_for(backing_off, [JOB])) == ("does-not-fit", {})


def test_a_group_at_zero_is_unknown_and_nothing_else_of_a_config_map_is_kept():
    cluster = imported(
        SYSTEM, status("eks-gpu-1a2b", 0), obj("v1", "ConfigMap", "other", "x", data={"status": "hunter2"})
    )
    assert "hunter2" not in str(cluster)
    assert answer_for(cluster, [JOB]).verdict == "unknown"
    assert (
        answer_for(cluster, [pod("p", nodeSelector={"eks.amazonaws.com/nodegroup": "web"})]).verdict == "does-not-fit"
    )


def busy_pool(**spec):
    nodes = [plugin_node(name, 8, labels={POOL: "gpu", TYPE: "own"}) for name in "abc"]
    pods = [running(f"on-{name}", name, "ReplicaSet/serve", extra={PLUGIN_GPU: 8}) for name in "abc"]
    return [*nodes, *pods, node_pool(types=["own"], **spec)]


@pytest.mark.parametrize("drain", [False, True])
@pytest.mark.parametrize("no_scale_up", [False, True])
@pytest.mark.parametrize("waiting", [0, 1])
@pytest.mark.parametrize("gpus", [16, 24, 32])
def test_a_sweep_and_a_loss_give_one_verdict(gpus, waiting, no_scale_up, drain):
    cluster = busy_pool(limits={PLUGIN_GPU: gpus}) + [pod("waits", extra={PLUGIN_GPU: 8})] * waiting
    options = {"no_scale_up": no_scale_up}
    swept = asked("sweep", cluster, [], options, mode="drain" if drain else "remove")
    lost = {name: asked("lose", cluster, [], options, nodes=[name], drain=drain).verdict for name in "abc"}
    assert {loss.name: loss.verdict for loss in swept.losses} == lost


def test_a_sweep_says_what_the_autoscaler_adds_for_each_loss():
    answer = asked("sweep", busy_pool(limits={PLUGIN_GPU: 24}))
    assert (answer.verdict, [loss.scale_up for loss in answer.losses]) == ("fits", [1, 1, 1])
    assert answer.summary.endswith("That counts up to 1 node that an autoscaler would add.")


def test_each_loss_of_a_sweep_can_add_more_nodes_than_are_in_stock():
    crowded = [node(name, "80", labels={"half": name}) for name in "xy"]
    pods = [running(f"{name}{n}", name, "ReplicaSet/web", cpu="8") for name in "xy" for n in range(10)]
    own = [node("a", labels={POOL: "gpu", TYPE: "m5.own"}), running("p", "a", "ReplicaSet/web", cpu="8")]
    answer = asked("sweep", [*crowded, *pods, *own, node_pool(types=["m5.own"])], label="half")
    assert [(loss.verdict, loss.scale_up) for loss in answer.losses] == [("fits", 10)] * 2


def test_a_forecast_says_when_the_growth_passes_a_limit_or_a_quota():
    cluster = [*busy_pool(limits={PLUGIN_GPU: 48}), quota({"pods": 12})]
    answer = asked("forecast", cluster, [], {"now": "2026-01-01T00:00:00Z"}, growth=[{"percent": 100}], periods=4)
    assert [(each.added, len(each.ceilings)) for each in answer.periods] == [(3, 0), (6, 1), (12, 1), (24, 0)]
    assert "By 1 July 2026: The autoscaler's limit of 48" in answer.summary
    assert "ResourceQuota default/" in answer.periods[2].ceilings[0]


def racked_pool():
    """Two racks of two full nodes. Each pod must stay in its rack."""
    names = ["a0", "a1", "b0", "b1"]
    nodes = [node(name, labels={POOL: "gpu", TYPE: "m5.own", "rack": name[0]}) for name in names]
    pods = [running(f"on-{n}", n, f"ReplicaSet/{n[0]}", cpu="8", nodeSelector={"rack": n[0]}) for n in names]
    return [*nodes, *pods, node_pool(types=["m5.own"])]


def test_neither_a_sweep_nor_a_loss_counts_on_a_new_node_in_the_lost_ones_rack():
    swept = {loss.name: loss.verdict for loss in asked("sweep", racked_pool()).losses}
    lost = {name: asked("lose", racked_pool(), nodes=[name]).verdict for name in swept}
    assert swept == lost == dict.fromkeys(["a0", "a1", "b0", "b1"], "does-not-fit")
