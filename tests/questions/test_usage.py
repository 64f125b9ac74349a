"""Who uses the GPUs, on clusters small enough to count by hand."""

from decimal import Decimal

import pytest

from planner.demo import gpu
from planner.engine.money import Price, PriceList
from planner.kube.errors import InputError
from tests.questions.hardware import CLASSES, NVIDIA, PLUGIN_GPU, asked, dra_node, plugin_node
from tests.support import build

KUEUE, QUEUE = "kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/queue-name"
NOW = {"now": "2026-03-01T12:00:00Z"}


def gpu_pod(name, gpus, namespace, node="", labels=None, since=None):
    pod = build.pod(name, namespace=namespace, labels=labels, extra={PLUGIN_GPU: gpus}, nodeName=node)
    pod["metadata"]["creationTimestamp"] = since
    return pod | {"status": {"phase": "Running" if node else "Pending"}}


def queued(name, pods, **status):
    pod_set = {"name": "main", "count": pods, "template": {"spec": build.pod_spec(extra={PLUGIN_GPU: 2})}}
    return build.obj(
        KUEUE, "Workload", name, "speech", spec={"queueName": "local", "podSets": [pod_set]}, status=status
    )


FLAVORS = [{"name": name, "resources": [{"name": PLUGIN_GPU, "nominalQuota": 5}]} for name in "ab"]
CLUSTER = [
    plugin_node("a", 8),
    plugin_node("b", 8),
    build.obj("v1", "Namespace", "vision", labels={"team": "eyes"}),
    build.obj("v1", "ResourceQuota", "q", "vision", spec={"hard": {f"requests.{PLUGIN_GPU}": "12", "cpu": "9"}}),
    build.obj(KUEUE, "LocalQueue", "local", "speech", spec={"clusterQueue": "research"}),
    build.obj(KUEUE, "ClusterQueue", "research", spec={"resourceGroups": [{"flavors": FLAVORS}]}),
    gpu_pod("s", 6, "speech", "a", {QUEUE: "local", "team": "ears"}),
    gpu_pod("v", 4, "vision", "b"),
    gpu_pod("w", 8, "vision", since="2026-03-01T09:00:00Z"),
    gpu_pod("done", 2, "vision", "b") | {"status": {"phase": "Succeeded"}},
    queued("waits", 3),
    queued("ended", 9, conditions=[{"type": "Finished", "status": "True"}]),
]


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("namespace", {"speech": (6, 6, None, {}), "vision": (4, 8, 10_800, {PLUGIN_GPU: 12})}),
        ("queue", {"research": (6, 6, None, {PLUGIN_GPU: 10}), "(none)": (4, 8, 10_800, {})}),
        ("label:team", {"ears": (6, 0, None, {}), "eyes": (4, 8, 10_800, {}), "(none)": (0, 6, None, {})}),
    ],
)
def test_each_group_holds_waits_and_has_a_quota(by, groups):
    answer = asked("usage", CLUSTER, options=NOW, by=by)
    assert {g.name: (g.gpus, g.gpus_waiting, g.oldest_wait, g.quota) for g in answer.groups} == groups
    assert [(model.total, model.used, model.free) for model in answer.models] == [(16, 10, 6)]


def test_a_claim_that_pods_share_counts_once():
    def pod(name, claim, **spec):
        return build.pod(name, resourceClaims=[{"name": "c", "resourceClaimName": claim}], **spec)

    held, wanted = (build.claim(name, build.request("gpu", NVIDIA, count=n)) for name, n in (("held", 1), ("next", 2)))
    result = {"request": "gpu", "driver": NVIDIA, "pool": "n", "device": "gpu-0"}
    users = [{"resource": "pods", "name": name, "uid": name} for name in "ab"]
    held["status"] = {"allocation": {"devices": {"results": [result]}}, "reservedFor": users}
    pods = [pod("a", "held", nodeName="n"), pod("b", "held", nodeName="n"), pod("c", "next"), pod("d", "next")]
    answer = asked("usage", [*CLASSES, *dra_node("n", "aaaa", ""), held, wanted, *pods], by="workload")
    assert [(g.gpus, g.gpus_waiting) for g in answer.groups] == [(0.5, 0), (0.5, 0), (0, 2)]


def test_the_groups_add_up_to_the_models_with_partitions_and_slices():
    answer = asked("usage", gpu.clusters()[0].snapshots[-1].objects, by="workload")
    assert any(group.gpus % 1 for group in answer.groups)
    for model in answer.models:
        assert sum(group.models.get(model.name, 0) for group in answer.groups) == pytest.approx(model.used, abs=0.2)


@pytest.mark.parametrize("by", ["team", "label:", "label:not a key"])
def test_a_grouping_that_is_none_is_refused(by):
    with pytest.raises(InputError, match="by: "):
        asked("usage", CLUSTER, by=by)


def test_a_nodes_price_is_shared_among_its_gpus():
    nodes = [plugin_node(name, 8, labels={"pool": name}) for name in "ab"]
    prices = PriceList("USD", "hour", (Price(Decimal("21.96"), pool="a"),))
    answer = asked("usage", [*nodes, *CLUSTER[2:]], options={"prices": prices})
    assert [(row[0], row[-1]) for row in answer.table()[1]] == [("speech", Decimal("16.47")), ("vision", "no price")]
