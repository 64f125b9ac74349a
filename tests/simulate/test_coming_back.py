"""What takes the place of a pod that goes: today's admission, other projects' failure policies, and migration."""

import pytest

from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from tests.support.build import (
    DRA,
    GPU,
    HOST,
    changes,
    claim,
    claim_template,
    device,
    device_class,
    node,
    node_slice,
    obj,
    pod,
    pod_spec,
    request,
    workload,
)
from tests.support.simulation import answer_for, nodes_of, priority_class, running
from tests.support.workloads import changed, job, live, owned_by, pod_of, quota, stateful_set

NODES = [node("a"), node("b", "2")]
DRAIN, LOSE = (changes({step: {"nodes": ["a"]}}) for step in ("drain", "removeNodes"))


def statuses(snapshot, *draft):
    return [each.status for each in answer_for([*NODES, *snapshot], list(draft)).pods]


def defaulting(cpu):
    return obj("v1", "LimitRange", "r", "default", spec={"limits": [{"type": "Container", "default": {"cpu": cpu}}]})


def namespace(annotations=None, **more):
    made = obj("v1", "Namespace", "default", **more)
    made["metadata"]["annotations"] = annotations or {}
    return made


@pytest.mark.parametrize("made", [workload("w", 1), stateful_set("w", 1), job("w")], ids=lambda made: made["kind"])
@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ([defaulting("3")], "unschedulable"),
        ([quota({"requests.cpu": "9"})], "error"),
        ([quota({"requests.cpu": "9"}), defaulting("1")], "scheduled"),
        ([namespace({"openshift.io/node-selector": "team=x"})], "unschedulable"),
        ([namespace(status={"phase": "Terminating"})], "error"),
    ],
)
def test_a_replacement_meets_rules_that_are_newer_than_its_pod(made, rules, status):
    made["spec"]["template"]["spec"]["containers"][0].pop("resources", None)
    assert statuses([*live(made, "a"), *rules], DRAIN) == [status]


def test_a_replacement_needs_its_priority_class_only_where_the_dump_has_classes():
    snapshot = live(workload("w", 1, priorityClassName="gone"), "a")
    assert statuses(snapshot, DRAIN) == ["scheduled"]
    assert statuses([*snapshot, priority_class("other", 1)], DRAIN) == ["error"]


@pytest.mark.parametrize(
    ("templates", "status"),
    [
        ([], "scheduled"),
        ([claim_template("t")], "scheduled"),
        ([claim_template("t", request(count=2))], "unschedulable"),
        ([claim_template("other")], "unschedulable"),
    ],
)
def test_a_replacements_claim_is_made_from_todays_template(templates, status):
    *owners, user = live(workload("w", 1, resourceClaims=[{"name": "g", "resourceClaimTemplateName": "t"}]), "a")
    user["status"]["resourceClaimStatuses"] = [{"name": "g", "resourceClaimName": "made"}]
    result = {"request": "gpu", "driver": GPU, "pool": "a", "device": "g"}
    held = claim("made") | {"apiVersion": DRA, "status": {"allocation": {"devices": {"results": [result]}}}}
    hardware = [device_class(), *(node_slice(name, [device("g")]) for name in "ab")]
    assert statuses([*hardware, *owners, user, held, *templates], DRAIN) == [status]


def test_a_drafted_pod_that_names_its_node_is_there_for_the_drain():
    assert statuses([], pod("p", nodeName="a"), DRAIN) == ["lost"]


def test_a_template_that_names_its_node_keeps_a_drain_from_emptying_it():
    answer = answer_for([*NODES, *live(workload("w", 1, nodeName="a"), "a")], [DRAIN])
    assert (answer.verdict, [each.kind for each in answer.blocked_evictions]) == ("does-not-fit", ["Deployment"])


def test_a_pod_that_names_its_node_gets_no_claim_allocated():
    user = pod("p", nodeName="a", resourceClaims=[{"name": "g", "resourceClaimName": "c"}])
    answer = answer_for([*NODES, device_class(), node_slice("a", [device("g")])], [claim("c"), user])
    assert answer.verdict == "does-not-fit"
    assert "ResourceClaims" in answer.pods[0].stuck


@pytest.mark.parametrize(
    ("policy", "restarts", "status"),
    [
        ({}, 0, "lost"),
        ({"maxRestarts": 2}, 1, "scheduled"),
        ({"maxRestarts": 2}, 2, "lost"),
        ({"maxRestarts": 2, "rules": [{"action": "FailJobSet"}]}, 0, "lost"),
        ({"maxRestarts": 2, "rules": [{"action": "FailJobSet", "targetReplicatedJobs": ["other"]}]}, 0, "scheduled"),
        ({"rules": [{"action": "RestartJobSetAndIgnoreMaxRestarts"}]}, 9, "scheduled"),
        (None, 0, "unknown"),
    ],
)
def test_a_job_set_restarts_as_its_failure_policy_says(policy, restarts, status):
    part = job("s-w-0", backoffLimit=0)
    spec = {"replicatedJobs": [{"name": "w", "template": {"spec": part["spec"]}}], "failurePolicy": policy}
    job_set = obj("jobset.x-k8s.io/v1alpha2", "JobSet", "s", "default", spec=spec)
    job_set["status"] = {"restarts": restarts, "restartsCountTowardsMax": restarts}
    member = pod_of(owned_by(part, job_set), "p", "a", labels={"jobset.sigs.k8s.io/replicatedjob-name": "w"})
    assert statuses([part, member, *([job_set] if policy is not None else [])], DRAIN) == [status]


@pytest.mark.parametrize(("policy", "status"), [("OnFailure", "scheduled"), ("Never", "lost")])
def test_a_training_job_that_never_restarts_fails_with_its_pod(policy, status):
    roles = {"Worker": {"restartPolicy": policy, "template": {"spec": pod_spec()}}}
    train = obj("kubeflow.org/v1", "PyTorchJob", "t", "default", spec={"pytorchReplicaSpecs": roles})
    worker = owned_by(running("p", "a", labels={"training.kubeflow.org/replica-type": "worker"}), train)
    answer = answer_for([*NODES, train, worker], [DRAIN])
    assert (answer.pods[0].status, answer.interrupted[0].fails) == (status, status == "lost")


@pytest.mark.parametrize(("step", "status"), [("etl[0].load(0)", "unknown"), ("etl[0].load(0:secret)", "lost")])
def test_an_argo_step_with_retries_may_come_back(step, status):
    made = running("p", "a", "Workflow/etl", restartPolicy="Never")
    made["metadata"]["annotations"] = {"workflows.argoproj.io/node-name": step}
    assert statuses([made], DRAIN) == [status]


def test_another_projects_daemon_stays_with_its_node():
    made = owned_by(running("p", "a"), obj("apps.kruise.io/v1alpha1", "DaemonSet", "agent"))
    assert statuses([made], DRAIN) == statuses([made], LOSE) == []


def machine(name, strategy, run=None, cpu="2"):
    spec = {"domain": {"resources": {"requests": {"memory": "1Gi"}}}, "evictionStrategy": strategy}
    instance = obj("kubevirt.io/v1", "VirtualMachineInstance", name, "default", spec=spec)
    owner = obj("kubevirt.io/v1", "VirtualMachine", name, "default", spec={"template": {"spec": spec}})
    owners = [changed(owner, runStrategy=run), owned_by(instance, owner)] if run else [instance]
    return [*owners, owned_by(running(name, "a", cpu=cpu), instance)]


@pytest.mark.parametrize(
    ("strategy", "run", "step", "status"),
    [
        ("LiveMigrate", None, DRAIN, "scheduled"),
        ("LiveMigrate", None, LOSE, "lost"),
        ("LiveMigrate", "Always", LOSE, "scheduled"),
        ("None", "Always", DRAIN, "scheduled"),
        ("None", "Manual", DRAIN, "lost"),
    ],
)
def test_a_machine_migrates_restarts_or_ends(strategy, run, step, status):
    assert statuses(machine("vm", strategy, run), step) == [status]


def test_a_machine_keeps_its_pod_until_there_is_room_for_its_target():
    answer = answer_for([*NODES, *machine("one", "LiveMigrate"), *machine("two", "LiveMigrate")], [DRAIN])
    assert nodes_of(answer) == {"one": "b"}
    assert [each.pods for each in answer.blocked_evictions] == [["default/two"]]


def test_a_migration_needs_quota_for_both_pods():
    answer = answer_for([*NODES, *machine("vm", "LiveMigrate"), quota({"pods": "1"})], [DRAIN])
    assert [each.pods for each in answer.blocked_evictions] == [["default/vm"]]


def test_a_job_that_has_failed_makes_no_pods_when_it_is_scaled():
    scale = changes({"scale": {"kind": "Job", "name": "j", "replicas": 2}})
    assert statuses(live(job("j", backoffLimit=0), "a"), DRAIN, scale) == ["lost"]


def test_a_loss_and_a_sweep_agree_on_a_pending_pod_that_is_placed_and_then_preempted():
    urgent = workload("urgent", 1, cpu="2", priority=9)
    waiting = workload("waiting", 1, cpu="2", nodeSelector={HOST: "b"})
    world = World(ObjectSet([*NODES, *live(urgent, "a"), *live(waiting, [None])]))
    swept = {loss.name: loss.verdict for loss in ask("sweep", world, []).losses}
    assert ask("lose", world, [], {"nodes": ["a"]}).verdict == swept["a"] == "does-not-fit"
