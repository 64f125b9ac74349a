"""Quotas, and what the API server's plugins and webhooks add to a pod."""

import pytest

from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from tests.support.build import (
    GPU,
    changes,
    claim,
    claim_template,
    device,
    device_class,
    node,
    node_slice,
    obj,
    pod,
    workload,
)
from tests.support.simulation import answer_for, hidden, nodes_of, priority_class, running
from tests.support.workloads import changed, daemon_set, live, quota, rolling, version

NODES = [node("a"), node("b")]
PLUGIN_GPU = {"nvidia.com/gpu": "1"}


def scaled(replicas):
    return [changes({"scale": {"kind": "Deployment", "name": "web", "replicas": replicas}})]


@pytest.mark.parametrize("used", [None, {"requests.cpu": "2"}])
def test_a_quota_stops_pods_from_being_made(used):
    answer = answer_for(
        [*NODES, quota({"requests.cpu": "4"}, used), running("old", "a", cpu="2")], [workload("web", 3)]
    )
    assert (answer.verdict, answer.counts) == ("does-not-fit", {"scheduled": 2, "error": 1})
    assert "ResourceQuota default/team allows 4 CPUs for requests.cpu" in answer.pods[2].message


def test_a_quota_counts_only_what_is_in_its_scope():
    scope = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}
    snapshot = [*NODES, priority_class("high", 9), quota({"pods": "1"}, scopeSelector=scope)]
    assert answer_for(snapshot, [workload("web", 3)]).verdict == "fits"
    assert answer_for(snapshot, [workload("web", 3, priorityClassName="high")]).counts == {"scheduled": 1, "error": 2}


def test_a_quota_on_limits_needs_them_stated():
    assert "must state it" in answer_for([*NODES, quota({"limits.cpu": "9"})], [pod("p")]).pods[0].message


def test_a_full_quota_stalls_a_surge_and_lets_a_replacement_through():
    web = workload("web", 2)
    snapshot = [*NODES, quota({"pods": "2"}), *live(web, "ab")]
    assert answer_for(snapshot, [version(web, 2)]).rollouts[0].status == "stuck"
    assert answer_for(snapshot, [changed(version(web, 2), strategy=rolling(1, 1))]).verdict == "fits"
    assert answer_for(snapshot, [changes({"drain": {"nodes": ["a"]}})]).verdict == "fits"


def test_a_quota_counts_devices():
    limit = quota({f"{GPU}.deviceclass.resource.k8s.io/devices": "1"})
    snapshot = [node("a"), device_class(), node_slice("a", [device("gpu-0"), device("gpu-1")]), limit]
    pods = workload("web", 2, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}])
    assert answer_for(snapshot, [claim_template("one"), pods]).counts == {"scheduled": 1, "error": 1}
    assert [each.status for each in answer_for(snapshot, [claim("x"), claim("y")]).claims] == ["scheduled", "error"]


@pytest.mark.parametrize(("hard", "count", "named"), [("5", 5, "default/team"), ("99", 16, "")])
def test_fit_stops_at_a_quota(hard, count, named):
    answer = ask("fit", World(ObjectSet([*NODES, quota({"requests.cpu": hard})])), [pod("p")])
    assert (answer.count, answer.quota) == (count, named)


@pytest.mark.parametrize("annotation", ["openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector"])
def test_a_namespace_confines_its_pods(annotation):
    namespace = obj("v1", "Namespace", "default")
    namespace["metadata"]["annotations"] = {annotation: "team=x"}
    snapshot = [node("a"), node("b", labels={"team": "x"}), namespace]
    assert nodes_of(answer_for(snapshot, [pod("p")])) == {"p": "b"}
    assert answer_for(snapshot, [pod("p", nodeSelector={"team": "y"})]).pods[0].status == "error"


def test_a_gpu_taint_is_tolerated_only_where_the_snapshot_shows_the_plugin():
    def gpu_node(**more):
        return node(
            "a", extra={"nvidia.com/gpu": "8"}, taints=[{"key": "nvidia.com/gpu", "effect": "NoSchedule"}], **more
        )

    draft, shown = [pod("p", extra=PLUGIN_GPU)], live(workload("web", 1, extra=PLUGIN_GPU), "a")
    shown[-1]["spec"]["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]
    assert answer_for([gpu_node()], draft).verdict == "does-not-fit"
    assert answer_for([gpu_node(), *shown], draft).verdict == "fits"
    assert answer_for([gpu_node(version="v1.33.4-gke.1172000")], draft).verdict == "fits"


def meshed():
    snapshot = live(workload("web", 1), "a")
    snapshot[-1]["spec"]["containers"].append({"name": "proxy", "resources": {"requests": {"cpu": "2"}}})
    return [node("a"), *snapshot]


def test_new_pods_get_the_sidecar_of_the_running_ones():
    answer = answer_for(meshed(), scaled(3))
    assert (answer.counts, answer.pods[0].requests["cpu"]) == ({"scheduled": 1, "unschedulable": 1}, 3000)
    assert "New pods get the container proxy, which admission added to default/web-v1-0." in answer.assumptions
    assert answer_for(meshed(), [version(workload("web", 1, cpu="2"), 2)]).pods[0].requests["cpu"] == 4000


def test_a_template_can_opt_out_of_its_sidecar():
    web = workload("web", 1)
    web["spec"]["template"]["metadata"] = {"labels": {"app": "web", "sidecar.istio.io/inject": "false"}}
    assert answer_for(meshed(), [web]).pods[0].requests["cpu"] == 1000


def test_an_injected_request_is_added_and_a_dropped_one_is_not():
    snapshot = [node("a", extra={"example.com/vf": "4"}), *live(workload("web", 1), "a")]
    snapshot[-1]["spec"]["containers"][0]["resources"]["requests"]["example.com/vf"] = "1"
    assert answer_for(snapshot, scaled(2)).pods[0].resources == {"example.com/vf": 1}
    with_gpu = [node("a", extra=PLUGIN_GPU), *live(workload("web", 1, extra=PLUGIN_GPU), "a")]
    assert answer_for(with_gpu, [workload("web", 1)]).pods[0].resources == {}


def test_a_raised_quota_lets_a_workload_make_the_pods_that_it_lacks():
    web, replicas, first = live(workload("web", 3), "a")
    snapshot = [*NODES, quota({"pods": "1"}), web, changed(replicas, replicas=3), first]
    assert answer_for(snapshot, [quota({"pods": "2"})]).counts == {"scheduled": 1, "error": 1}


def test_quotas_that_could_not_be_listed_leave_the_verdict_unknown():
    answer = answer_for([*NODES, hidden("ResourceQuota")], [workload("web", 1)])
    assert (answer.verdict, answer.counts) == ("unknown", {"scheduled": 1})


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("requests.nvidia.com/gpu", "does-not-fit"), ("limits.nvidia.com/gpu", "fits"), ("nvidia.com/gpu", "fits")],
)
def test_a_quota_limits_devices_only_by_their_requests(name, verdict):
    snapshot = [node("a", extra={"nvidia.com/gpu": "8"}), quota({name: "1"})]
    assert answer_for(snapshot, [pod("p", extra={"nvidia.com/gpu": "2"})]).verdict == verdict


def test_an_openshift_daemon_set_keeps_to_its_projects_nodes():
    project = obj("v1", "Namespace", "default")
    project["metadata"]["annotations"] = {"openshift.io/node-selector": "team=x"}
    answer = answer_for([node("a"), node("b", labels={"team": "x"}), project], [daemon_set("agent")])
    assert (answer.verdict, nodes_of(answer)) == ("fits", {"agent-0": "b"})
