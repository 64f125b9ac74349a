"""Workloads whose pods are reached through other objects, which a dump may lack."""

import pytest

from tests.support.build import changes, node, obj, pod_spec, workload
from tests.support.simulation import answer_for, running
from tests.support.workloads import changed, job, owned_by, replica_set

TEMPLATE = {"spec": pod_spec("3")}
LWS = "leaderworkerset.sigs.k8s.io"


def rollout():
    made = obj("argoproj.io/v1alpha1", "Rollout", "w", "default", spec=workload("w", 1, cpu="3")["spec"])
    between, pod = replica_set(made, "v1", ["a"])
    for labels in (pod["metadata"]["labels"], between["spec"]["template"]["metadata"]["labels"]):
        labels["rollouts-pod-template-hash"] = labels.pop("pod-template-hash")
    return made, [between], [pod]


def job_set():
    part = job("w-main-0", "3")
    spec = {"replicatedJobs": [{"name": "main", "template": {"spec": part["spec"]}}]}
    made = obj("jobset.x-k8s.io/v1alpha2", "JobSet", "w", "default", spec=spec)
    labels = {"app": "w-main-0", "jobset.sigs.k8s.io/jobset-name": "w"}
    return made, [owned_by(part, made)], [owned_by(running("w-main-0-0", "a", cpu="3", labels=labels), part)]


def leader_workers():
    spec = {"replicas": 1, "leaderWorkerTemplate": {"size": 2, "workerTemplate": TEMPLATE}}
    made = obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "w", "default", spec=spec)

    def member(name, host, index):
        labels = {f"{LWS}/name": "w", f"{LWS}/group-index": "0", f"{LWS}/worker-index": index}
        return running(name, host, cpu="3", labels=labels)

    leaders = owned_by(workload("w", 1, "StatefulSet", cpu="3"), made)
    leader = owned_by(member("w-0", "a", "0"), leaders)
    workers = owned_by(changed(workload("w-0", 1, "StatefulSet", cpu="3"), ordinals={"start": 1}), leader)
    return made, [leaders, workers], [leader, owned_by(member("w-0-1", "b", "1"), workers)]


def knative():
    made = obj("serving.knative.dev/v1", "Service", "w", "default", spec={"template": TEMPLATE})
    configuration = owned_by(made | {"kind": "Configuration", "metadata": dict(made["metadata"])}, made)
    revision = owned_by(obj("serving.knative.dev/v1", "Revision", "w-1", "default"), configuration)
    deployment = owned_by(workload("w-1-deployment", 1, cpu="3"), revision)
    between, pod = replica_set(deployment, "v1", ["a"])
    pod["metadata"]["labels"]["serving.knative.dev/service"] = "w"
    return made, [configuration, revision, deployment, between], [pod]


def ray_service():
    spec = {"headGroupSpec": {"rayStartParams": {}, "template": TEMPLATE}}
    made = obj("ray.io/v1", "RayService", "w", "default", spec={"rayClusterConfig": spec})
    cluster = owned_by(obj("ray.io/v1", "RayCluster", "w-x7k2p", "default", spec=spec), made)
    return made, [cluster], [owned_by(running("head", "a", cpu="3", labels={"ray.io/node-type": "head"}), cluster)]


def mpi_job():
    roles = {"Launcher": {"replicas": 1, "template": TEMPLATE}}
    made = obj("kubeflow.org/v2beta1", "MPIJob", "w", "default", spec={"mpiReplicaSpecs": roles})
    launcher, labels = owned_by(job("w-launcher", "3"), made), {"training.kubeflow.org/job-name": "w"}
    return made, [launcher], [owned_by(running("w-launcher-x", "a", cpu="3", labels=labels), launcher)]


@pytest.mark.parametrize("build", [rollout, job_set, leader_workers, knative, ray_service, mpi_job])
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_workload_knows_its_pods_with_or_without_the_objects_between(build, is_whole):
    made, between, pods = build()
    snapshot = [node("a", "4"), node("b", "4"), made, *(between if is_whole else ()), *pods]
    again = answer_for(snapshot, [made])
    assert (again.verdict, again.pods, again.removed) == ("fits", [], [])
    kind = "Service.serving.knative.dev" if build is knative else made["kind"]
    assert len(answer_for(snapshot, [changes({"delete": {"kind": kind, "name": "w"}})]).removed) == len(pods)
