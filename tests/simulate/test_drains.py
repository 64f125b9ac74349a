"""Drains, losses and upgrades: what the eviction API allows, and which pods come back."""

import pytest

from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.render.answer_text import answer_text
from tests.support.build import HOST, ZONE, changes, node, obj, pod_spec, workload
from tests.support.simulation import answer_for, budget, nodes_of, priority_class, running
from tests.support.workloads import job, live, owned_by, pod_of, replica_set, stateful_set

NODES = [node("a"), node("b")]
DRAIN = {"drain": {"nodes": ["a"]}}


def drained(snapshot, *before, **options):
    return answer_for(snapshot, [changes(*before, DRAIN)], **options)


def statuses(answer):
    return {each.name: each.status for each in answer.pods}


def test_a_drain_ends_before_the_next_step():
    steps = changes(DRAIN, {"uncordon": {"nodes": ["a"]}})
    snapshot = [node("a", cpu="64"), node("b"), *live(workload("web", 1), "a")]
    assert nodes_of(answer_for(snapshot, [steps])) == {"web-v1-0": "b"}


def test_a_budget_follows_a_scale_before_the_drain():
    snapshot = [*NODES, *live(workload("web", 1), "a"), budget("web", 0, minAvailable=1)]
    assert drained(snapshot).blocked_evictions
    scale = {"scale": {"kind": "Deployment", "name": "web", "replicas": 2}}
    assert drained(snapshot, {"cordon": {"nodes": ["a"]}}, scale).verdict == "fits"


def test_a_budget_expects_the_pods_that_are_pending():
    snapshot = [node("a"), node("b"), *live(workload("web", 3, cpu="8"), ["a", "b", None])]
    (blocked,) = answer_for(snapshot, [budget("web", maxUnavailable=1), changes(DRAIN)]).blocked_evictions
    assert blocked.pods == ["default/web-v1-0"]


@pytest.mark.parametrize(
    ("rule", "blocked"),
    [
        ({"minAvailable": 2}, True),
        ({"minAvailable": 1}, False),
        ({"minAvailable": 2, "unhealthyPodEvictionPolicy": "AlwaysAllow"}, False),
    ],
)
def test_a_pod_that_is_not_ready_goes_by_the_policy(rule, blocked):
    web = workload("web", 2, "ReplicaSet")
    snapshot = [*NODES, web, pod_of(web, "sick", "a", ready=False), pod_of(web, "well", "b"), budget("web", **rule)]
    assert bool(drained(snapshot).blocked_evictions) == blocked


def test_two_budgets_on_a_pod_refuse_it():
    second = budget("web", minAvailable=0) | {"metadata": {"name": "again"}}
    answer = drained([*NODES, *live(workload("web", 2), "ab"), budget("web", minAvailable=0), second])
    assert "two cover" in answer.blocked_evictions[0].message


def test_a_budget_cannot_count_the_pods_of_a_job():
    answer = drained([*NODES, *live(job("web", parallelism=2), "ab"), budget("web", maxUnavailable=1)])
    assert "scale" in answer.blocked_evictions[0].message


def test_a_blocked_drain_is_a_no_beside_a_fleet_object():
    clusters = obj("cluster.open-cluster-management.io/v1beta2", "ManagedClusterSet", "all")
    snapshot = [*NODES, *live(workload("web", 1), "a"), budget("web", minAvailable=1)]
    assert answer_for(snapshot, [clusters, changes(DRAIN)]).verdict == "does-not-fit"


def test_a_cordoned_node_is_no_domain_where_taints_are_honoured():
    spread = {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
    web = workload("web", 2, topologySpreadConstraints=[spread | {"labelSelector": {"matchLabels": {"app": "web"}}}])
    assert nodes_of(drained([*NODES, *live(web, "ab")])) == {"web-v1-0": "b"}


def test_a_replacement_comes_from_the_template_and_not_the_resized_pod():
    snapshot = [node("a"), node("b", cpu="2"), *live(workload("web", 1, cpu="4"), "a")]
    snapshot[-1]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1"
    assert statuses(drained(snapshot)) == {"web-v1-0": "unschedulable"}


def test_an_ephemeral_volume_is_made_anew():
    wanted = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "fast",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    web = workload("web", 1, volumes=[{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": wanted}}}])
    here = {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["x"]}]}]}
    }
    snapshot = [
        *(node(name, labels={ZONE: zone}) for name, zone in ("ax", "by")),
        obj("storage.k8s.io/v1", "StorageClass", "fast", provisioner="disk", volumeBindingMode="WaitForFirstConsumer"),
        obj("v1", "PersistentVolume", "old", spec={"nodeAffinity": here}),
        obj("v1", "PersistentVolumeClaim", "web-v1-0-tmp", "default", spec=wanted | {"volumeName": "old"}),
    ]
    assert nodes_of(drained([*snapshot, *live(web, "a")])) == {"web-v1-0": "b"}


def test_a_drain_says_whose_scratch_data_it_deletes():
    answer = drained([*NODES, *live(workload("web", 1, volumes=[{"name": "tmp", "emptyDir": {}}]), "a")])
    assert "emptyDir data of default/web-v1-0" in answer.warnings[0]


def test_a_stateful_pod_waits_for_an_earlier_one_that_is_not_ready():
    db = stateful_set("db", 2)
    answer = drained([*NODES, db, pod_of(db, "db-0", "b", ready=False), pod_of(db, "db-1", "a")])
    assert (answer.verdict, statuses(answer)) == ("does-not-fit", {"db-1": "gated"})


IGNORED = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}


@pytest.mark.parametrize(
    ("pods", "status"),
    [
        ([running("p", "a")], "lost"),
        ([running("p", "a", "Workflow/etl")], "lost"),
        ([running("p", "a", "SparkApplication/pi", labels={"spark-role": "driver"})], "lost"),
        ([running("p", "a", "Widget/w", restartPolicy="Never")], "unknown"),
        ([running("p", "a", "Widget/w")], "scheduled"),
        (live(job("p", backoffLimit=0), "a"), "lost"),
        (live(job("p", backoffLimit=1), "a"), "scheduled"),
        (live(job("p", backoffLimit=1) | {"status": {"failed": 1}}, "a"), "lost"),
        (live(job("p", backoffLimit=0, podFailurePolicy=IGNORED), "a"), "scheduled"),
    ],
)
@pytest.mark.parametrize("mode", ["drain", "remove"])
def test_lose_sweep_and_simulate_agree_on_which_pods_come_back(pods, status, mode):
    world = World(ObjectSet([*NODES, *pods]))
    simulated = ask("simulate", world, [changes({"drain" if mode == "drain" else "removeNodes": {"nodes": ["a"]}})])
    verdict = {"lost": "does-not-fit", "unknown": "unknown", "scheduled": "fits"}[status]
    assert ([each.status for each in simulated.pods], simulated.verdict) == ([status], verdict)
    assert ask("lose", world, [], {"nodes": ["a"], "drain": mode == "drain"}).verdict == verdict
    assert ask("sweep", world, [], {"mode": mode}).verdict == verdict


def test_a_job_that_fails_takes_its_other_pods_with_it():
    answer = drained([*NODES, *live(job("fit", parallelism=2, backoffLimit=0), "ab")])
    assert statuses(answer) == {"fit-0": "lost", "fit-1": "lost"}
    assert [(each.name, each.pod, each.fails) for each in answer.interrupted] == [("fit", "fit-0", True)]


def test_a_gang_that_loses_a_member_is_interrupted():
    worker = {"replicas": 2, "template": {"spec": pod_spec()}}
    train = obj("kubeflow.org/v1", "PyTorchJob", "train", "default", spec={"pytorchReplicaSpecs": {"Worker": worker}})
    snapshot = [*NODES, train, *(owned_by(running(f"worker-{name}", name), train) for name in "ab")]
    answer = drained(snapshot)
    assert (answer.verdict, [each.name for each in answer.interrupted]) == ("fits", ["train"])
    assert drained(snapshot, strict=True).verdict == "does-not-fit"


def test_a_drain_that_strands_a_pod_by_preemption_is_a_no():
    important = running("big", "a", "ReplicaSet/big", cpu="8", priority=9)
    snapshot = [*NODES, priority_class("high", 9), important, running("small", "b", "ReplicaSet/small")]
    answer = drained(snapshot)
    assert (answer.verdict, nodes_of(answer)) == ("does-not-fit", {"big": "b", "small": None})


def machine(migratable):
    status = {"conditions": [{"type": "LiveMigratable", "status": str(migratable)}]}
    made = obj("kubevirt.io/v1", "VirtualMachineInstance", "vm", "default", spec={"evictionStrategy": "LiveMigrate"})
    launcher = running("launcher", "a", labels={"app": "vm"}, restartPolicy="Never")
    return [made | {"status": status}, owned_by(launcher, made), owned_by(budget("vm", 0, minAvailable=1), made)]


def test_a_virtual_machine_blocks_a_drain_only_if_it_cannot_migrate():
    assert drained([*NODES, *machine(True)]).verdict == "fits"
    (blocked,) = drained([*NODES, *machine(False)]).blocked_evictions
    assert (blocked.kind, blocked.budget) == ("VirtualMachineInstance", "default/vm")


def full_pool():
    web = workload("web", 4, cpu="8")
    nodes = [node(name, labels={"pool": "gpu"}) for name in "abcd"]
    return [*nodes, web, *replica_set(web, "v1", "abcd"), budget("web", maxUnavailable=1)]


def upgraded(**step):
    return answer_for(full_pool(), [changes({"upgrade": {"selector": {"pool": "gpu"}} | step})])


def test_an_upgrade_with_surge_replaces_each_node():
    answer = upgraded(maxSurge=2)
    assert (answer.verdict, answer.upgrade.status, answer.upgrade.upgraded) == ("fits", "complete", list("abcd"))
    assert [(wave.nodes, wave.added) for wave in answer.upgrade.waves][1] == (["c", "d"], ["c-new-1", "d-new-1"])
    assert sorted(nodes_of(answer).values()) == [f"{name}-new-1" for name in "abcd"]


def test_a_node_that_comes_back_frees_the_drain_of_another_in_its_wave():
    assert [upgraded(maxUnavailable=size).upgrade.status for size in (1, 2)] == ["complete", "complete"]


def test_an_upgrade_blocks_where_an_evicted_pod_has_nowhere_to_go():
    web = workload("web", 4, cpu="4")
    snapshot = [*NODES, *live(web, "aabb"), budget("web", maxUnavailable=1)]
    blocked = answer_for(snapshot, [changes({"upgrade": {"nodes": ["a", "b"]}})]).upgrade
    assert (blocked.status, blocked.upgraded, blocked.blocked_at) == ("blocked", [], "a")
    assert blocked.why.startswith("PodDisruptionBudget default/web: It needs 3 healthy and has 3.")


def test_a_large_drain_prints_its_stranded_pods_first_and_only_some_of_the_rest():
    small = [running(f"p{number}", "a", "ReplicaSet/web", cpu="10m", memory="1Mi") for number in range(99)]
    cluster = [node("a", "16"), node("b"), *small, running("zz", "a", "ReplicaSet/big", cpu="9")]
    text = answer_text(answer_for(cluster, [changes({"drain": {"nodes": ["a"]}})]), Options())
    rows = [line for line in text.splitlines() if line.startswith("default/")]
    assert (len(rows), rows[0].split()[:2]) == (40, ["default/zz", "unschedulable"])
    assert "And 60 more; -o json lists them all." in text
