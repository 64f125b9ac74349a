"""Gangs that start again whole, and the budgets that preemption reads once pods have moved."""

import pytest

from tests.questions.hardware import asked
from tests.support.build import changes, node, obj, pod, pod_spec
from tests.support.simulation import answer_for, budget, nodes_of, priority_class, running
from tests.support.workloads import job, owned_by, pod_of

LWS, JOB_SET = "leaderworkerset.sigs.k8s.io", "jobset.sigs.k8s.io"
RACKS = [node(name, labels={"rack": name[0]}) for name in ("a0", "a1", "b0", "b1")]


def step(name, *nodes):
    return changes({name: {"nodes": list(nodes)}})


def group(policy="RecreateGroupOnPodRestart"):
    """As the controller leaves it: the workers' StatefulSet is tied to the leader's rack."""
    labels = {f"{LWS}/name": "llm", f"{LWS}/group-index": "0", f"{LWS}/group-key": "k"}
    spec = {"size": 2, "restartPolicy": policy, "workerTemplate": {"spec": pod_spec("8")}}
    top = obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "llm", "default", spec={"leaderWorkerTemplate": spec})
    top["metadata"]["annotations"] = {f"{LWS}/exclusive-topology": "rack"}

    def pods(name, first, **more):
        template = {"metadata": {"labels": labels}, "spec": pod_spec("8", **more)}
        body = {"replicas": 1, "ordinals": {"start": first}, "template": template}
        made = obj("apps/v1", "StatefulSet", name, "default", spec=body)
        return made, pod_of(made, f"{name}-{first}", f"a{first}", labels={f"{LWS}/worker-index": str(first)})

    leaders, leader = pods("llm", 0)
    workers, worker = pods("llm-0", 1, nodeSelector={"rack": "a"})
    return [top, owned_by(leaders, top), leader, owned_by(workers, leader), worker]


def job_set(restarts):
    part = job("s-w-0", "8", backoffLimit=0, parallelism=2)
    spec = {"replicatedJobs": [{"name": "w", "template": {"spec": part["spec"]}}]}
    spec["failurePolicy"] = {"maxRestarts": restarts}
    top = obj("jobset.x-k8s.io/v1alpha2", "JobSet", "s", "default", spec=spec)
    owned_by(part, top)
    return [top, part, *(pod_of(part, f"p{n}", f"a{n}", labels={f"{JOB_SET}/job-key": "k"}) for n in range(2))]


@pytest.mark.parametrize("how", ["drain", "removeNodes"])
def test_a_group_moves_whole_to_another_rack(how):
    shunned = node("a0", labels={"rack": "a"}, taints=[{"key": "old", "effect": "PreferNoSchedule"}])
    answer = answer_for([shunned, *RACKS[1:], *group()], [step(how, "a1")])
    assert (answer.verdict, nodes_of(answer)) == ("fits", {"llm-0": "b0", "llm-0-1": "b1"})
    assert [each.name for each in answer.interrupted] == ["llm"]


def test_a_group_that_does_not_restart_keeps_its_rack_unless_the_leader_goes():
    cluster = [*RACKS, *group("None")]
    assert nodes_of(answer_for(cluster, [step("drain", "a1")])) == {"llm-0-1": None}
    assert nodes_of(answer_for(cluster, [step("drain", "a0", "a1")])) == {"llm-0": "b0", "llm-0-1": "b1"}


def test_a_job_set_makes_all_its_pods_again_and_spends_one_restart_on_each_loss():
    both = answer_for([*RACKS, *job_set(1)], [step("drain", "a0", "a1")])
    assert nodes_of(both) == {"p0": "b0", "p1": "b1"}
    assert nodes_of(answer_for([*RACKS, *job_set(1)], [step("drain", "a0")])).keys() == {"p0", "p1"}
    twice = answer_for([*RACKS, *job_set(1)], [step("drain", "a0"), step("drain", "a1")])
    assert [each.status for each in twice.pods] == ["lost", "lost"]
    assert asked("sweep", [*RACKS, *job_set(1)]).verdict == "fits"


def test_preempting_two_pods_of_a_job_set_is_one_restart():
    cluster = [node("a0", "16"), node("b0"), node("b1"), priority_class("high", 9), *job_set(1)]
    cluster[-1]["spec"]["nodeName"] = "a0"
    answer = answer_for(cluster, [pod("big", "16", priorityClassName="high")])
    assert nodes_of(answer) == {"big": "a0", "p0": "b0", "p1": "b1"}


def guarded():
    """`web` may lose one pod. Preempting `batch` costs more, unless that one has gone."""
    web = [running(f"web-{name}", name, "ReplicaSet/web", cpu="8", labels={"app": "web"}) for name in "ab"]
    batch = running("batch", "c", "ReplicaSet/batch", cpu="8", priority=1, preemptionPolicy="Never")
    return [*map(node, "abc"), *web, batch, budget("web", 1, minAvailable=1)]


def victims(answer):
    return [each.rpartition("/")[2] for pod in answer.pods for each in pod.preempted]


@pytest.mark.parametrize("how", ["drain", "removeNodes"])
def test_preemption_spares_a_budget_that_a_loss_has_used_up(how):
    urgent = running("urgent", "d", "ReplicaSet/urgent", cpu="8", priority=9)
    cluster = [*guarded(), node("d"), urgent]
    assert victims(answer_for(cluster, [step(how, "d")])) == ["web-a"]
    assert victims(answer_for(cluster, [step(how, "a", "d")])) == ["batch"]


def test_a_budget_allows_a_preemption_again_once_the_drained_pod_is_back():
    urgent = running("urgent", "d", "ReplicaSet/urgent", cpu="8", priority=9, nodeSelector={"old": "yes"})
    cluster = [*guarded(), node("d"), node("spare"), urgent]
    for each in cluster[:3]:
        each["metadata"]["labels"]["old"] = "yes"
    assert victims(answer_for(cluster, [step("drain", "a"), step("drain", "d")])) == ["web-b"]


def test_what_preemption_remembers_of_a_node_goes_when_its_budget_changes():
    urgent = [running(f"urgent-{name}", name, "ReplicaSet/urgent", cpu="8", priority=9) for name in "de"]
    filler = running("filler", "f", "ReplicaSet/filler", cpu="8", priority=-1)
    cluster = [*guarded(), *map(node, "def"), *urgent, filler]
    answer = answer_for(cluster, [step("drain", "d"), step("drain", "a", "e")])
    assert victims(answer) == ["filler", "batch"]
