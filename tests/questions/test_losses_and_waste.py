from decimal import Decimal

import pytest

from planner.engine.money import Price, PriceList
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.questions.compare import compare
from tests.questions.hardware import (
    CLASSES,
    NICS,
    NVIDIA,
    PAIR,
    PLUGIN_GPU,
    USES_PAIR,
    asked,
    dra_node,
    numa_node,
    plugin_node,
)
from tests.support.build import HOST, ZONE, changes, claim_template, node, pod, request, workload
from tests.support.simulation import answer_for, budget, hidden, nodes_of, running

ZONES = [
    *(node(name, labels={ZONE: name[0]}) for name in ("a1", "a2", "b1")),
    running("big", "a1", "ReplicaSet/big", cpu="7", labels={"app": "big"}),
    running("small", "a2", "ReplicaSet/small", cpu="2"),
    running("other", "b1", "ReplicaSet/other", cpu="2"),
]


def test_a_sweep_ranks_the_losses_that_strand_pods():
    answer = asked("sweep", ZONES)
    assert [(loss.name, loss.stranded_pods) for loss in answer.losses] == [
        ("a1", ["default/big"]),
        ("a2", []),
        ("b1", []),
    ]
    assert answer.losses[0].cause == "1 pod finds no node with enough free CPU"
    by_zone = asked("sweep", ZONES, label=ZONE)
    assert [(loss.name, loss.displaced, loss.stranded) for loss in by_zone.losses] == [("a", 2, 1), ("b", 1, 0)]


def test_a_budget_blocks_a_drain_but_not_a_loss():
    cluster = [*ZONES, node("spare"), budget("big", 0)]
    assert asked("sweep", cluster).verdict == "fits"
    assert asked("sweep", cluster, mode="drain").losses[0].blocking_budgets == ["default/big"]


def gpu_pod(name, host, gpus=1, **more):
    return running(name, host, f"ReplicaSet/{name}", extra={PLUGIN_GPU: gpus}, **more)


RACKS = [*(plugin_node(name, 4, labels={"rack": name[0]}) for name in ("a1", "a2", "b1", "b2")), gpu_pod("old", "a1")]


def test_domains_show_free_gpus_and_where_a_job_fits_whole():
    assert [(d.value, d.free_gpus) for d in asked("domains", RACKS, label="rack").domains] == [("b", 8), ("a", 7)]
    answer = asked("domains", RACKS, [workload("job", 2, extra={PLUGIN_GPU: 4})], label="rack")
    assert [(d.value, d.fits, d.pods_placed) for d in answer.domains] == [("b", True, 2), ("a", False, 1)]
    assert answer.domains[0].placement == {"default/job-0": "b1", "default/job-1": "b2"}
    too_big = asked("domains", RACKS, [workload("job", 3, extra={PLUGIN_GPU: 4})], label="rack")
    assert too_big.verdict == "does-not-fit" and "takes 2 of its 3 pods; the other finds" in too_big.summary
    lone = asked("domains", RACKS, [workload("job", 1, extra={PLUGIN_GPU: 5})], label="rack")
    assert lone.summary.startswith("No domain of rack holds the pod, not even b: it finds")


def wasted(answer):
    return {found.cause: {each.node: each.gpus for each in found.nodes} for found in answer.causes}


def test_gpus_with_no_cpu_beside_them_or_too_few_for_a_pod():
    cluster = [plugin_node("a", 8), plugin_node("b", 3, cpu="64"), gpu_pod("x", "a", 2, cpu="4")]
    assert wasted(asked("waste", cluster)) == {"room": {"a": 4}, "too-few": {"b": 1}}


def test_gpus_with_no_aligned_nic():
    cluster = [*CLASSES, PAIR, *dra_node("a", "xxy", "xz"), pod("waiting", resourceClaims=USES_PAIR)]
    assert wasted(asked("waste", cluster)) == {"alignment": {"a": 2}}


def test_gpus_split_across_numa_zones():
    assert wasted(asked("waste", [*numa_node("a", 6), pod("waiting", extra={PLUGIN_GPU: 2})])) == {"numa": {"a": 2}}


def test_moves_free_a_whole_node():
    cluster = [
        plugin_node("a", 4),
        plugin_node("b", 4),
        plugin_node("empty", 4),
        gpu_pod("x", "a"),
        gpu_pod("y", "b", 3),
    ]
    (freed,) = asked("waste", cluster).freed
    assert (freed.node, [(move.pod, move.to) for move in freed.moves]) == ("a", [("default/x", "b")])


def test_waste_is_unknown_without_shapes_or_pods():
    assert asked("waste", [plugin_node("a", 4)]).verdict == "unknown"
    assert asked("waste", [*RACKS, hidden("ResourceClaim")]).verdict == "unknown"


def test_a_sweep_agrees_with_each_drain_whatever_was_tried_before():
    """The first pod is small, and takes the only node that has room for the large one."""
    pods = [running(name, "a", f"ReplicaSet/{name}", cpu=cpu) for name, cpu in (("first", "2"), ("large", "7"))]
    world = World(ObjectSet([node("a", cpu="9"), node("b"), node("c", cpu="2"), *pods]))
    for _ in range(2):
        assert ask("sweep", world, [], {"mode": "drain"}).losses[0].stranded_pods == ["default/large"]
    drained = ask("simulate", world, [changes({"drain": {"nodes": ["a"]}})])
    assert [pod.name for pod in drained.pods if not pod.node] == ["large"]


def test_a_drafted_shape_is_tried_with_its_drafted_template():
    answer = asked("waste", [*CLASSES, *dra_node("a", "xxyy", "xy")], [PAIR, pod("p", resourceClaims=USES_PAIR)])
    assert (answer.free, wasted(answer)) == (3, {"alignment": {"a": 2}})


def test_a_pending_pod_is_a_shape_of_as_many_gpus_as_it_claims():
    def waiting(name, *requests):
        return claim_template(name, *requests), pod(
            name, resourceClaims=[{"name": "c", "resourceClaimTemplateName": name}]
        )

    pods = [*waiting("three", request("gpu", NVIDIA, count=3)), *waiting("no-gpu", request("nic", NICS))]
    answer = asked("waste", [*CLASSES, *dra_node("a", "xxyy", "xy"), *pods])
    assert [(shape.example, shape.gpus) for shape in answer.shapes] == [("default/three", 3)]
    assert wasted(answer) == {"too-few": {"a": 1}}


def holder(name, on, owner="ReplicaSet/web", **marks):
    made = running(name, on, owner, extra={PLUGIN_GPU: 1})
    made["metadata"]["annotations"] = marks
    return made


def test_every_shape_counts_however_many_are_lighter():
    lighter = [pod(f"p{i}", f"{i + 1}m", extra={PLUGIN_GPU: 1}, nodeSelector={"pool": "other"}) for i in range(150)]
    answer = asked("waste", [plugin_node("a", 4), holder("x", "a"), *lighter])
    assert (answer.free, answer.wasted) == (3, 0)


def test_moves_free_only_nodes_that_can_be_used_and_hold_as_a_draft():
    tainted = plugin_node("b", 4, taints=[{"key": "repair", "effect": "NoSchedule"}])
    cluster = [plugin_node("a", 4, unschedulable=True), tainted, *(plugin_node(name, 4) for name in "cde")]
    cluster += [holder(f"on-{name}", name) for name in "abcd"]
    answer = asked(
        "waste", cluster, options={"prices": PriceList("EUR", "day", (Price(Decimal("9.5"), pool="default"),))}
    )
    assert [freed.node for freed in answer.freed] == ["c"]
    assert answer.summary.endswith("The freed nodes cost 9.50 EUR a day.")
    assert nodes_of(answer_for(cluster, answer.draft)) == {"on-c": "d"}


@pytest.mark.parametrize(
    "protected",
    [
        holder("x", "a", **{"karpenter.sh/do-not-disrupt": "true"}),
        holder("x", "a", **{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}),
        holder("x", "a", "Job/once"),
        holder("x", "a", "PyTorchJob/train"),
    ],
)
def test_protected_pods_stay(protected):
    job = workload("once", 1, "Job")
    job["spec"]["backoffLimit"] = 0
    answer = asked("waste", [plugin_node("a", 4), plugin_node("b", 4), job, protected, holder("y", "b")])
    assert [move.pod for freed in answer.freed for move in freed.moves] == ["default/y"]


def test_a_comparison_counts_the_nodes_left_empty():
    cluster = [node("a"), node("b"), node("c"), running("x", "a"), running("y", "b")]
    onto_empty = answer_for(cluster, [pod(name, nodeSelector={HOST: "c"}) for name in "pq"])
    beside_others = answer_for(cluster, [pod("p", nodeSelector={HOST: "a"}), pod("q", nodeSelector={HOST: "b"})])
    summary = compare(onto_empty, beside_others, ("spreading", "packing")).summary
    assert summary == "Both place 2 pods; packing leaves 1 node empty and spreading none."


def test_a_sweep_is_no_yes_for_a_draft_that_does_not_fit():
    nodes, draft = [node("a"), node("b")], [workload("big", 1, cpu="9")]
    assert asked("sweep", nodes, draft).verdict == "does-not-fit"
    assert asked("sweep", [*nodes, pod("waiting", cpu="9")], [workload("small", 1)]).verdict == "fits"
