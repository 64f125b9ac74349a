from datetime import UTC, datetime, timedelta

import pytest

from planner.demo import gpu
from planner.engine.world import World
from planner.kube.accelerators.vendors import category_of
from planner.kube.objects import ObjectSet
from planner.survey.diff import DiffSide, diff_snapshots
from planner.survey.holdings import wanted_gpus
from planner.survey.pools import node_pool
from planner.survey.snapshot import survey
from planner.survey.trend import trends
from tests.inventory.clusters import PLUGIN, gpu_node, holder, small_cluster
from tests.support.build import claim, device_class, node, obj, pod


def surveyed(objects):
    return survey(World(ObjectSet(objects)))


def counts(stock):
    return stock.total, stock.used, stock.free


def forbidding(kind):
    return {"apiVersion": "stowplan/v1", "kind": "SnapshotInfo", "kinds": {kind: "forbidden"}}


def test_dra_and_device_plugin_gpus_both_count():
    summary = surveyed(small_cluster()).summary
    assert counts(summary.totals.gpus) == (8, 4, 4)
    assert {s.model: counts(s) for s in summary.totals.devices} == {"H100": (4, 1, 3), "NVIDIA L40S": (4, 3, 1)}
    assert [(pool.name, pool.nodes, pool.cpu_used) for pool in summary.pools] == [
        ("serve", 1, 2000),
        ("train", 2, 1000),
        ("general", 1, 0),
    ]
    assert [(group.name, group.requests["cpu"]) for group in summary.pending] == [("waiting", 64000)]


def test_the_demo_counts_partitions_towards_their_gpu_and_has_no_warnings():
    found = surveyed(gpu.clusters()[0].snapshots[-1].objects)
    pools = {pool.name: pool for pool in found.summary.pools}
    assert (pools["a100-mig"].gpus.total, pools["a100-mig"].gpus.free) == (24, 7)
    assert (pools["h100-training"].gpus.total, pools["h100-training"].gpus.unavailable) == (192, 1)
    assert pools["h100-training"].gpus.free_unschedulable == 8
    assert [(group.owner, group.count) for group in found.summary.pending] == [("Job/llm-pretrain", 3)]
    assert not {"overcommitted", "pod-without-node"} & {group.code for group in found.report.suspicious}


@pytest.mark.parametrize("told_by", ["labels", "topology"])
def test_time_sliced_shares_show_both_counts(told_by):
    labels = {f"{PLUGIN}.replicas": "4"} if told_by == "labels" else {}
    objects = [node("n", labels=labels, extra={PLUGIN: "8"}), pod("p", nodeName="n", extra={PLUGIN: "1"})]
    if told_by == "topology":
        ids = [f"GPU-{gpu}::{share}" for gpu in "ab" for share in range(4)]
        reply = {"devices": [{"resourceName": PLUGIN, "deviceIds": ids}]}
        objects.append(obj("stowplan/v1", "NodeTopology", "n", allocatable=reply))
    (stock,) = surveyed(objects).summary.totals.devices
    assert (*counts(stock), stock.shares, stock.shares_used) == (2, 0.25, 1, 8, 1)


def test_a_device_plugins_partitions_are_not_extra_gpus():
    small, large = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb"
    mixed = node("n", labels={f"{PLUGIN}.count": "2"}, extra={PLUGIN: "1", small: "4", large: "1"})
    totals = surveyed([mixed, pod("p", nodeName="n", extra={large: "1"})]).summary.totals
    assert counts(totals.gpus) == (2, pytest.approx(3 / 7, abs=1e-3), 1)
    assert {s.driver: counts(s) for s in totals.devices if s.partitions} == {small: (4, 0, 4), large: (1, 1, 0)}


def test_unhealthy_devices_are_not_free_and_finished_pods_hold_nothing():
    sick = node("n", extra={PLUGIN: "4"})
    sick["status"]["allocatable"] = sick["status"]["capacity"] | {PLUGIN: "3"}
    done = pod("done", nodeName="n", extra={PLUGIN: "2"}) | {"status": {"phase": "Succeeded"}}
    gpus = surveyed([sick, done]).summary.totals.gpus
    assert (*counts(gpus), gpus.unavailable) == (4, 0, 3, 1)


@pytest.mark.parametrize(("kind", "unknown_on"), [("ResourceClaim", "dra-2"), ("Pod", "plugin-1")])
def test_what_a_forbidden_kind_hides_is_unknown_and_not_free(kind, unknown_on):
    found = surveyed([*(item for item in small_cluster() if item["kind"] != kind), forbidding(kind)])
    assert found.summary.totals.gpus.unknown == 4
    assert {node.name: node.gpus_free for node in found.nodes}[unknown_on] is None
    assert [(gap.kind, "unknown" in gap.effect) for gap in found.report.forbidden] == [(kind, True)]


def test_the_report_names_what_is_suspicious():
    objects = [
        *gpu_node("n"),
        *holder("ghost", "n", "gpu-9"),
        pod("big", cpu="9", nodeName="n"),
        pod("p", nodeName="x"),
    ]
    notes = {group.code: str(group.notes[0]) for group in surveyed(objects).report.suspicious}
    assert notes["overcommitted"] == "Node n: Its pods request 10 CPUs of cpu; it has 8 CPUs."
    assert "Node x" in notes["pod-without-node"]
    assert any("gpu-9" in text for text in notes.values())


def test_resources_and_pools_are_recognised():
    names = ["amd.com/gpu", "gpu.intel.com/i915", "nvidia.com/gpumem", "vpc.amazonaws.com/efa", "example.com/fpga"]
    assert [category_of(name) for name in names] == ["gpu", "gpu", "other", "nic", "other"]
    assert node_pool({"karpenter.sh/nodepool": "spot", "node.kubernetes.io/instance-type": "p5"}) == "spot"
    assert node_pool({"node-role.kubernetes.io/worker": ""}) == "worker"


START = datetime(2026, 3, 1, tzinfo=UTC)


def trend(*used, total=20):
    history = [(n, START + timedelta(days=n), [("p", "gpu", total, u, total - u, 0)]) for n, u in enumerate(used)]
    return trends(history)[0]


def test_a_straight_line_says_when_a_pool_runs_out():
    found = trend(4, 6, 8)
    assert (found.per_day, found.runs_out_at) == (2, START + timedelta(days=8))
    assert found.estimate == "Straight-line estimate: at 14 more a week, none is free by 9 March 2026."


@pytest.mark.parametrize(
    ("used", "said"), [((4, 6), "No estimate"), ((8, 6, 4), "not growing"), ((5, 5, 5), "not growing")]
)
def test_no_date_is_given_without_growth_or_enough_history(used, said):
    assert trend(*used).runs_out_at is None and said in trend(*used).estimate


def test_gpus_that_may_count_twice_are_flagged():
    report = surveyed(gpu_node("n", extra={PLUGIN: "2"})).report
    assert "gpus-offered-twice" in {group.code for group in report.suspicious}


def test_hidden_pods_are_not_reported_as_gone():
    hidden = [*(item for item in small_cluster() if item["kind"] != "Pod"), forbidding("Pod")]
    diff = diff_snapshots(
        *(DiffSide(s.summary, s.report.read, s.nodes) for s in map(surveyed, (small_cluster(), hidden)))
    )
    assert [(item.field, item.after) for item in diff.totals] == [("gpus_free", None)]
    assert diff.summary.endswith("their requests are not compared.")


def test_a_slice_that_outlived_its_node_does_not_hide_the_gpus_that_pods_wait_for():
    _, left_behind = gpu_node("z")
    waiting = pod("waiting", resourceClaims=[{"name": "gpu", "resourceClaimName": "c"}])
    objects = [device_class(), *gpu_node("n"), left_behind, waiting, claim("c")]
    assert [each.gpus for each in wanted_gpus(World(ObjectSet(objects)))] == [1]
