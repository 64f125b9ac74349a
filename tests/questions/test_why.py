"""Why one thing waits, and the fewest moves that would let it start."""

import msgspec
import pytest

from planner.demo import queues
from planner.kube.errors import InputError
from tests.questions.hardware import PLUGIN_GPU, asked, plugin_node
from tests.questions.test_autoscalers import SYSTEM, node_pool
from tests.support import build, simulation

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def pod(name, gpus, node="", kind="ReplicaSet", owner=None):
    made = build.pod(name, cpu="100m", labels={"app": name}, extra={PLUGIN_GPU: gpus}, nodeName=node)
    reference = {"kind": kind, "name": owner or f"{name}-set", "controller": True}
    made["metadata"]["ownerReferences"] = [reference] if kind else []
    return made | {"status": READY if node else {"phase": "Pending"}}


def budget(app):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}
    return build.obj("policy/v1", "PodDisruptionBudget", app, "default", spec=spec)


NODES = [plugin_node(name, 8) for name in "abc"]
# Emptying a takes three moves, b two, and c one.
ON_A_AND_B = [*(pod(f"a{i}", 1, "a") for i in range(3)), pod("b0", 1, "b"), pod("b1", 2, "b")]


@pytest.mark.parametrize(
    ("on_c", "moved"),
    [
        ([pod("c0", 2, "c")], ["c0"]),
        ([pod("c0", 2, "c", kind="")], ["b0", "b1"]),
        ([pod("c0", 2, "c", kind="DaemonSet")], ["b0", "b1"]),
        ([pod("c0", 2, "c"), budget("c0"), budget("b1")], ["a0", "a1", "a2"]),
        ([pod("c0", 6, "c")], ["b0", "b1"]),  # no node has room for it
    ],
)
def test_the_fewest_pods_that_may_move(on_c, moved):
    answer = asked("why", [*NODES, *ON_A_AND_B, *on_c, pod("big", 8)], name="default/big")
    assert [move.pod.removeprefix("default/") for move in answer.moves] == moved
    assert (answer.verdict, answer.fewest) == ("does-not-fit", True)
    assert all(move.to != move.source for move in answer.moves)


def test_it_speaks_of_a_workloads_own_pods_alone():
    own = [pod(f"train-{i}", 8, kind="StatefulSet", owner="train") for i in range(3)]
    answer = asked("why", [*NODES, *ON_A_AND_B, pod("c0", 5, "c"), pod("stranger", 8), *own], name="sts/train")
    assert answer.summary.startswith("3 of the 3 pods of StatefulSet train wait: they find no node")
    assert answer.advice == "1 move would let 1 of its 3 waiting pods start."
    assert b"stranger" not in msgspec.json.encode(answer)


@pytest.mark.parametrize(
    ("subject", "verdict", "said"),
    [
        (pod("p", 8), "fits", "p can start now, on a."),
        (pod("p", 8, "b"), "fits", "p is not waiting: it runs on b."),
        (pod("p", 8, "b") | {"status": {"phase": "Pending"}}, "unknown", "p is not Ready on b"),
        (pod("p", 8, "b") | {"status": {"phase": "Succeeded"}}, "fits", "p has finished"),
        (build.workload("p", 0), "fits", "Deployment p asks for no pods"),
        (pod("p", 9), "does-not-fit", "No move of running pods would make room."),
    ],
)
def test_what_does_not_wait_or_never_could_start(subject, verdict, said):
    answer = asked("why", [*NODES, subject], name="p")
    assert answer.verdict == verdict and said in answer.text()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("default/weeb", "did you mean default/web?"),
        ("shop/web", "did you mean default/web?"),
        ("default/web", "say which web: default/Pod/web or default/Deployment/web"),
        ("a/b/c/d", "is not NAMESPACE/NAME"),
    ],
)
def test_a_name_that_stands_for_nothing_or_two(name, message):
    with pytest.raises(InputError) as raised:
        asked("why", [*NODES, pod("web", 1), build.workload("web", 1)], name=name)
    assert message in str(raised.value)


def test_a_deployment_whose_quota_refuses_its_pods():
    quota = build.obj("v1", "ResourceQuota", "small", "default", spec={"hard": {"pods": "0"}})
    answer = asked("why", [*NODES, quota, build.workload("web", 2)], name="web")
    assert answer.verdict == "does-not-fit" and "small" in answer.text() and not answer.advice


def test_a_job_that_kueue_holds_back():
    objects = queues.clusters()[0].snapshots[-1].objects
    first = asked("queues", objects).workloads[0]
    answer = asked("why", objects, name=first.full_name)
    assert answer.summary.startswith(f"Job {first.name} waits for Kueue, 1 of ") and first.summary in answer.summary
    assert answer.verdict == "does-not-fit" and "Checked: " in answer.text()


def test_a_pod_that_waits_for_the_autoscaler():
    answer = asked("why", [SYSTEM, node_pool(), pod("p", 8)], name="p")
    assert (answer.verdict, answer.summary) == (
        "fits",
        "p waits for the autoscaler, which would add 1 node for it to gpu.",
    )


def test_a_warning_about_another_pod_is_left_out():
    victim = simulation.running("old", "a", "ReplicaSet/old", cpu="8", labels={"app": "old"})
    waiting = [build.pod("urgent", cpu="8", priority=9), build.pod("mine", cpu="9")]
    snapshot = [build.node("a"), victim, simulation.budget("old", 0, minAvailable=1), *waiting]
    assert asked("why", snapshot, name="default/mine").warnings == []
    assert asked("why", snapshot, name="default/urgent").warnings == [
        "Preempting for default/urgent breaks a PodDisruptionBudget on a."
    ]
