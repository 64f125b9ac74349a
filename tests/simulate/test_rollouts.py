"""What the built-in controllers make of a drafted workload."""

import pytest

from planner.engine.cluster.owners import Ref
from planner.kube.errors import InputError
from planner.questions.remedies import with_remedy
from tests.support.build import HOST, changes, node, obj, pod, workload
from tests.support.simulation import answer_for, nodes_of, running
from tests.support.workloads import (
    changed,
    daemon_set,
    job,
    live,
    pod_of,
    replica_set,
    rolling,
    stateful_set,
    version,
)

NODES = [node("a"), node("b")]
WHOLE_NODES = workload("web", 2, cpu="8")


def state(answer):
    (rollout,) = answer.rollouts
    return rollout.status, rollout.updated, rollout.old


def test_a_surge_pod_that_finds_no_room_stalls_the_rollout():
    answer = answer_for([*NODES, *live(WHOLE_NODES, "ab")], [version(WHOLE_NODES, 2)])
    assert (answer.verdict, state(answer), answer.removed) == ("does-not-fit", ("stuck", 0, 2), [])
    assert answer.summary.startswith("The rollout of web is stuck at 0 of 2.")
    assert answer.rollouts[0].waits_for.startswith("It waits for web-0, which finds no node with enough free CPU")


def test_each_remedy_completes_when_it_is_followed():
    snapshot, draft = [*NODES, *live(WHOLE_NODES, "ab")], [version(WHOLE_NODES, 2)]
    remedies = answer_for(snapshot, draft).rollouts[0].remedies
    assert [each.text for each in remedies] == [
        "maxUnavailable: 1 completes.",
        "With 1 more node like a, it completes.",
    ]
    for remedy in remedies:
        answer = answer_for(snapshot, with_remedy(draft, Ref("Deployment", "default", "web"), remedy))
        assert (answer.verdict, state(answer)) == ("fits", ("complete", 2, 0))


@pytest.mark.parametrize("strategy", [rolling(0, 1), rolling("50%", "50%"), {"type": "Recreate"}])
def test_a_strategy_that_frees_room_first_completes(strategy):
    answer = answer_for([*NODES, *live(WHOLE_NODES, "ab")], [changed(version(WHOLE_NODES, 2), strategy=strategy)])
    assert (answer.verdict, state(answer), len(answer.removed)) == ("fits", ("complete", 2, 0), 2)


def test_a_timeline_keeps_within_the_strategy():
    web = changed(workload("web", 6), strategy=rolling(1, 1))
    timeline = answer_for([*NODES, *live(web, "ababab")], [version(web, 2)]).rollouts[0].timeline
    assert [(frame.updated, frame.old) for frame in (timeline[0], timeline[-1])] == [(0, 6), (6, 0)]
    assert all(f.updated + f.old >= 5 and f.updated + f.starting + f.old <= 7 for f in timeline)


def test_other_arguments_alone_are_a_rollout():
    drafted = version(WHOLE_NODES, 1)
    drafted["spec"]["template"]["spec"]["containers"][0]["args"] = ["--fast"]
    assert state(answer_for([*NODES, *live(WHOLE_NODES, "ab")], [drafted])) == ("stuck", 0, 2)


def stuck_web():
    old, new = workload("web", 1, cpu="8"), version(workload("web", 1, cpu="8"), 2)
    return old, new, [node("a"), new, *replica_set(old, "v1", "a"), *replica_set(new, "v2", [None])]


def test_a_rollout_that_is_stuck_already_stays_so_until_it_is_rolled_back():
    old, new, snapshot = stuck_web()
    again = answer_for(snapshot, [new])
    assert (again.verdict, state(again)) == ("does-not-fit", ("stuck", 0, 1))
    back = answer_for(snapshot, [old])
    assert (back.verdict, state(back), back.pods, back.removed) == ("fits", ("complete", 1, 0), [], [])


def test_another_node_frees_a_rollout_that_is_not_drafted():
    answer = answer_for(stuck_web()[2], [changes({"addNodes": {"like": "a"}})])
    assert (nodes_of(answer), answer.removed) == ({"web-v2-0": "a-new-1"}, ["default/web-v1-0"])


def test_a_paused_deployment_does_not_roll():
    answer = answer_for(
        [*NODES, *live(workload("web", 2), "ab")], [changed(version(workload("web", 2), 2), paused=True)]
    )
    assert (state(answer), answer.pods, answer.rollouts[0].waits_for) == (("stuck", 0, 2), [], "It is paused.")


def test_each_revision_has_its_own_hash():
    term = {"topologyKey": HOST, "labelSelector": {}, "matchLabelKeys": ["pod-template-hash"]}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    drafts = [workload(name, 2, affinity=apart) for name in ("stable", "canary")]
    assert answer_for(NODES, drafts).counts == {"scheduled": 4}


def autoscaler(least, most):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", "web", "default", spec=spec)


def test_an_autoscaler_keeps_its_target_within_bounds():
    assert len(answer_for(NODES, [workload("web", 1), autoscaler(4, 9)]).pods) == 4
    assert len(answer_for([*NODES, autoscaler(1, 3)], [workload("web", 5)]).pods) == 3
    assert len(answer_for([*NODES, *live(workload("web", 1), "a")], [autoscaler(3, 9)]).pods) == 2


def test_a_stateful_set_waits_for_each_pod_unless_it_is_parallel():
    ordered = answer_for([node("a")], [stateful_set("db", 3, cpu="5")])
    assert [each.status for each in ordered.pods] == ["scheduled", "unschedulable", "gated"]
    parallel = answer_for([node("a")], [stateful_set("db", 3, cpu="5", podManagementPolicy="Parallel")])
    assert parallel.counts == {"scheduled": 1, "unschedulable": 2}


@pytest.mark.parametrize(
    ("strategy", "replaced"),
    [
        ({}, ["db-2", "db-1", "db-0"]),
        ({"rollingUpdate": {"partition": 2}}, ["db-2"]),
        ({"type": "OnDelete"}, []),
    ],
)
def test_a_stateful_set_is_updated_from_its_highest_ordinal(strategy, replaced):
    db = stateful_set("db", 3, updateStrategy=strategy)
    answer = answer_for([*NODES, *live(db, "aba")], [version(db, 2)])
    assert (list(nodes_of(answer)), state(answer)) == (replaced, ("complete", len(replaced), 3 - len(replaced)))


def test_a_stateful_set_behind_a_broken_pod_needs_it_deleted():
    db = stateful_set("db", 2)
    answer = answer_for([*NODES, db, pod_of(db, "db-0", "a"), pod_of(db, "db-1", "b", ready=False)], [version(db, 2)])
    assert (answer.verdict, state(answer)) == ("does-not-fit", ("stuck", 0, 2))
    assert answer.rollouts[0].remedies[0].text == "After kubectl delete pod db-1, it completes."


def test_ordinals_name_the_pods_and_their_claims():
    affinity = {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOST, "operator": "In", "values": ["b"]}]}]}
    }
    volume = obj("v1", "PersistentVolume", "disk", spec={"nodeAffinity": affinity})
    held = obj("v1", "PersistentVolumeClaim", "data-db-5", "default", spec={"volumeName": "disk"})
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    db = stateful_set(
        "db", 1, ordinals={"start": 5}, volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": wanted}]
    )
    db["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}]
    assert nodes_of(answer_for([*NODES, volume, held], [db])) == {"db-5": "b"}


def test_a_stateful_pod_can_be_selected_by_its_name():
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"statefulset.kubernetes.io/pod-name": "db-1"}}}
    near = pod("near", affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
    assert nodes_of(answer_for(NODES, [stateful_set("db", 2), near])) == {"db-0": "a", "db-1": "b", "near": "b"}


def test_a_daemon_set_tolerates_only_what_its_controller_adds():
    def tainted(name, condition):
        return node(name, taints=[{"key": f"node.kubernetes.io/{condition}", "effect": "NoSchedule"}])

    nodes = [tainted("a", "disk-pressure"), tainted("b", "unreachable"), tainted("c", "network-unavailable")]
    assert [*nodes_of(answer_for(nodes, [daemon_set("agent")])).values()] == ["a"]
    assert [*nodes_of(answer_for(nodes, [daemon_set("agent", hostNetwork=True)])).values()] == ["a", "c"]


def test_a_daemon_set_that_surges_needs_room_for_two():
    agent = daemon_set("agent", cpu="5")
    snapshot = [*NODES, *live(agent, "ab")]
    assert state(answer_for(snapshot, [version(agent, 2)])) == ("complete", 2, 0)
    surging = answer_for(snapshot, [changed(version(agent, 2), updateStrategy=rolling(1, 0))])
    assert state(surging) == ("stuck", 0, 2)
    assert surging.rollouts[0].remedies[0].text == "maxSurge: 0 with maxUnavailable: 1 completes."


def test_daemon_sets_follow_new_and_relabelled_nodes():
    agent = daemon_set("agent", cpu="2", nodeSelector={"pool": "gpu"})
    snapshot = [node("a", labels={"pool": "gpu"}), node("b", cpu="2"), *live(agent, "a")]
    added = changes({"addNodes": {"like": "a"}})
    assert nodes_of(answer_for(snapshot, [added, pod("p", cpu="7")])) == {"p": None}
    swapped = changes(
        {"label": {"nodes": ["a"], "remove": ["pool"]}}, {"label": {"nodes": ["b"], "set": {"pool": "gpu"}}}
    )
    answer = answer_for(snapshot, [swapped])
    assert (answer.removed, [*nodes_of(answer).values()]) == (["default/agent-0"], ["b"])


def test_a_job_makes_only_the_pods_that_it_still_needs():
    batch = job("batch", parallelism=1, completions=10)
    snapshot = [*NODES, batch | {"status": {"succeeded": 8}}, pod_of(batch, "batch-x", "a")]
    assert len(answer_for(snapshot, [changed(batch, parallelism=5)]).pods) == 1
    done = batch | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    assert answer_for([*NODES, done], [batch]).pods == []


def test_a_new_pod_waits_for_the_volume_that_the_old_one_holds():
    volume = obj(
        "v1", "PersistentVolume", "disk", spec={"accessModes": ["ReadWriteOnce"], "csi": {"driver": "disk.example"}}
    )
    held = obj("v1", "PersistentVolumeClaim", "data", "default", spec={"volumeName": "disk"})
    web = workload("web", 1, cpu="8", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    snapshot = [*NODES, volume, held, *live(web, "a")]
    assert "Multi-Attach" in answer_for(snapshot, [version(web, 2)]).rollouts[0].waits_for
    assert state(answer_for(snapshot, [changed(version(web, 2), strategy=rolling(1, 1))])) == ("complete", 1, 0)


def test_an_untouched_workload_stays_as_the_snapshot_shows_it():
    short = [workload("web", 5, "ReplicaSet"), running("web-x", "a", "ReplicaSet/web", labels={"app": "web"})]
    assert nodes_of(answer_for([*NODES, *short], [changes({"drain": {"nodes": ["a"]}})])) == {"web-x": "b"}


def test_a_dump_of_only_pods_takes_a_template_that_they_carry_as_unchanged():
    snapshot = [*NODES, *replica_set(WHOLE_NODES, "v1", "ab")[1:]]
    same = answer_for(snapshot, [WHOLE_NODES])
    assert (state(same), same.pods, "were not compared" in same.assumptions[0]) == (("complete", 2, 0), [], True)
    assert state(answer_for(snapshot, [version(WHOLE_NODES, 2)])) == ("stuck", 0, 2)


def test_a_drafted_daemon_set_gives_up_a_node_that_is_removed():
    answer = answer_for(NODES, [daemon_set("agent"), changes({"removeNodes": {"nodes": ["a"]}})])
    assert (answer.verdict, state(answer), answer.removed) == ("fits", ("complete", 1, 0), [])


def test_a_deployment_makes_its_replica_set_again():
    deleted = changes({"delete": {"kind": "ReplicaSet", "name": "web-v1"}})
    assert answer_for([*NODES, *live(WHOLE_NODES, "ab")], [deleted]).counts == {"scheduled": 2}
    scaled = changes({"scale": {"kind": "ReplicaSet", "name": "web-v1", "replicas": 0}})
    with pytest.raises(InputError, match="Deployment/web would scale it back"):
        answer_for([*NODES, *live(WHOLE_NODES, "ab")], [scaled])


@pytest.mark.parametrize(
    ("drafted", "field"),
    [
        (changed(WHOLE_NODES, strategy=rolling("a few", 1)), "strategy.rollingUpdate.maxSurge"),
        (changed(WHOLE_NODES, strategy=rolling(0, "0%")), "strategy.rollingUpdate.maxUnavailable"),
        (changed(WHOLE_NODES, strategy={"type": "recreate"}), "strategy.type"),
        (changed(daemon_set("agent"), updateStrategy=rolling(1, 1)), "updateStrategy.rollingUpdate.maxSurge"),
    ],
)
def test_a_strategy_that_the_api_server_refuses_names_its_field(drafted, field):
    with pytest.raises(InputError, match=f"spec.{field}"):
        answer_for(NODES, [drafted])
