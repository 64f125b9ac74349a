"""A draft is applied as kubectl apply would."""

import pytest

from planner.kube.errors import InputError
from tests.support.build import claim, device, device_class, node, node_slice, obj, pod, pod_spec, workload
from tests.support.simulation import answer_for, nodes_of, priority_class, running

NODES = [node("a"), node("b")]
TEMPLATE = {"spec": pod_spec(restartPolicy="Never")}


def live_web():
    """A Deployment of two, as the API server and its controllers leave it."""
    deployment = workload("web", 2, cpu="1000m", dnsPolicy="ClusterFirst", securityContext={})
    deployment["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] = "IfNotPresent"
    labels = {"app": "web", "pod-template-hash": "5f6"}
    return [deployment, *(running(f"web-5f6-{n}", n, "ReplicaSet/web-5f6", labels=labels) for n in "ab")]


def test_the_same_template_schedules_only_the_difference():
    answer = answer_for([*NODES, *live_web()], [workload("web", 3)])
    assert (list(nodes_of(answer)), answer.removed) == (["web-2"], [])


def test_fewer_replicas_end_pods_and_no_replicas_change_nothing():
    assert len(answer_for([*NODES, *live_web()], [workload("web", 1)]).removed) == 1
    unchanged = answer_for([*NODES, *live_web()], [workload("web", None)])
    assert (unchanged.pods, unchanged.removed) == ([], [])


def test_another_template_is_rolled_out():
    answer = answer_for([*NODES, *live_web()], [workload("web", 2, cpu="7")])
    assert nodes_of(answer) == {"web-0": "a", "web-1": "b"}
    assert answer.removed == ["default/web-5f6-a", "default/web-5f6-b"]


def test_a_changed_pod_replaces_its_namesake_and_an_unchanged_one_stays():
    snapshot = [node("a"), running("p", "a", cpu="8")]
    changed = answer_for(snapshot, [pod("p", cpu="7")])
    assert (nodes_of(changed), changed.removed, "immutable" in changed.warnings[0]) == ({"p": "a"}, ["default/p"], True)
    same = answer_for(snapshot, [pod("p", cpu="8")])
    assert (same.pods, same.removed, same.verdict) == ([], [], "fits")


def test_a_daemon_set_gets_one_pod_on_each_node_that_it_tolerates():
    nodes = [*NODES, node("c", unschedulable=True), node("d", taints=[{"key": "gpu", "effect": "NoSchedule"}])]
    answer = answer_for([*nodes, running("full", "b", cpu="8")], [workload("agent", None, kind="DaemonSet")])
    assert nodes_of(answer) == {"agent-0": "a", "agent-1": None, "agent-2": "c"}
    assert "1 Insufficient cpu, 3 node(s) didn't satisfy plugin(s) [NodeAffinity]" in answer.pods[1].message


JOB = {"parallelism": 5, "completions": 2, "template": TEMPLATE}
ROLES = {"Master": {"template": TEMPLATE}, "Worker": {"replicas": 2, "template": TEMPLATE}}
RAY_GROUP = {"groupName": "gpu", "replicas": 1, "numOfHosts": 2, "template": TEMPLATE}


@pytest.mark.parametrize(
    ("api", "kind", "spec", "names"),
    [
        ("batch/v1", "Job", JOB, "w-0 w-1"),
        ("batch/v1", "CronJob", {"schedule": "@daily", "jobTemplate": {"spec": JOB}}, "w-0 w-1"),
        ("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": ROLES}, "w-master-0 w-worker-0 w-worker-1"),
        ("kubeflow.org/v2beta1", "MPIJob", {"mpiReplicaSpecs": {"Launcher": ROLES["Master"]}}, "w-launcher-0"),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            {"replicatedJobs": [{"name": "j", "replicas": 2, "template": {"spec": JOB}}]},
            "w-j-0-0 w-j-0-1 w-j-1-0 w-j-1-1",
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            {"leaderWorkerTemplate": {"size": 3, "workerTemplate": TEMPLATE}},
            "w-0 w-0-1 w-0-2",
        ),
        (
            "ray.io/v1",
            "RayCluster",
            {"headGroupSpec": {"template": TEMPLATE}, "workerGroupSpecs": [RAY_GROUP]},
            "w-head-0 w-gpu-0 w-gpu-1",
        ),
    ],
)
def test_workloads_expand_into_their_pods(api, kind, spec, names):
    answer = answer_for(NODES, [obj(api, kind, "w", spec=spec)])
    assert (list(nodes_of(answer)), answer.verdict) == (names.split(), "fits")


def test_a_training_job_is_placed_whole():
    job = obj("kubeflow.org/v1", "PyTorchJob", "w", spec={"pytorchReplicaSpecs": ROLES})
    assert answer_for([node("a", cpu="2")], [job]).counts == {"unschedulable": 3}


def test_the_default_priority_class_applies():
    snapshot = [node("a"), priority_class("usual", 5, globalDefault=True), running("old", "a", cpu="8")]
    assert answer_for(snapshot, [pod("p")]).pods[0].preempted == ["default/old"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"priorityClassName": "gone"}, "no PriorityClass with name gone"),
        ({"runtimeClassName": "gone"}, 'RuntimeClass "gone" not found'),
        ({"cpu": "4", "guaranteed": True}, "cpu limit of at most 2"),
    ],
)
def test_a_pod_that_the_api_server_would_refuse_is_an_error(spec, cause):
    limits = obj("v1", "LimitRange", "r", "default", spec={"limits": [{"type": "Container", "max": {"cpu": "2"}}]})
    result = answer_for([*NODES, limits], [pod("p", **spec)]).pods[0]
    assert result.status == "error"
    assert cause in result.message


def test_a_pod_that_names_a_full_node_is_rejected_there():
    answer = answer_for(NODES, [pod("p", cpu="9", nodeName="b")])
    assert (answer.verdict, answer.pods[0].status, answer.pods[0].node) == ("does-not-fit", "rejected", "b")
    assert answer.pods[0].admission.reason == "OutOfcpu"


def test_an_unused_claim_is_tried_after_the_pods():
    snapshot = [node("a"), device_class(), node_slice("a", [device("gpu-0")])]
    user = pod("p", resourceClaims=[{"name": "gpu", "resourceClaimName": "used"}])
    alone = answer_for(snapshot, [claim("alone")])
    assert (alone.verdict, [held.device for held in alone.claims[0].devices]) == ("fits", ["gpu-0"])
    both = answer_for(snapshot, [claim("alone"), claim("used"), user])
    assert (both.pods[0].status, both.claims[0].status, both.verdict) == ("scheduled", "unschedulable", "does-not-fit")


def test_a_kueue_queue_is_a_warning():
    job = obj("batch/v1", "Job", "w", labels={"kueue.x-k8s.io/queue-name": "gpus"}, spec=JOB | {"suspend": True})
    assert "Kueue queue gpus" in " ".join(answer_for(NODES, [job]).warnings)


def test_other_kinds_are_skipped_with_a_note():
    config = obj("v1", "ConfigMap", "settings")
    draft = [config, obj("v1", "ConfigMap", "more"), obj("v1", "Secret", "keys"), pod("p")]
    assert answer_for(NODES, draft).warnings == ["Skipped, as they make no pods: ConfigMap (2) and Secret."]
    (misspelt,) = answer_for(NODES, [obj("kueue.x-k8s.io/v1beta2", "ClusterQeue", "gpus")]).warnings
    assert "did you mean ClusterQueue" in misspelt
    assert answer_for(NODES, [config]).summary == "The draft changes no workload."


def test_too_many_replicas_are_refused_at_once():
    with pytest.raises(InputError, match="limit"):
        answer_for(NODES, [workload("web", 2_000_000_000)])


def test_a_forgotten_namespace_is_pointed_out():
    cluster, draft = [*NODES, workload("web", 0, namespace="shop")], [workload("web", 1, namespace=None)]
    (warning,) = answer_for(cluster, draft).warnings
    assert "To change shop/Deployment/web, give the namespace with -n" in warning
    assert answer_for(cluster, draft, namespace="shop").warnings == []
