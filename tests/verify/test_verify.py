from pathlib import Path

import pytest

from planner.engine.world import World
from planner.kube.admission import admitted_shape
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.questions import ask
from planner.sources.files import read_snapshot
from tests.conformance.replay import read_cases
from tests.support.build import HOST, node, pod
from tests.support.simulation import budget, hidden, running

TESTS, GPU = Path(__file__).parent.parent, "nvidia.com/gpu"


def verified(objects):
    return ask("verify", World(ObjectSet(objects)), [])


def named(objects):
    return [each.name for each in verified(objects).disagreements]


def refused(made, message, **status):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    return made | {"status": {"phase": "Pending", "conditions": [condition], **status}}


SITE = "0/1 nodes are available: 1 node(s) refused by a site plugin."
SHORT = (
    "0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available: 1 No preemption victims found."
)


@pytest.mark.parametrize(
    ("waiting", "ours"),
    [
        (refused(pod("p"), SITE), "would place it on a"),
        (refused(pod("p", "9"), SITE), "other reasons"),
        (refused(pod("p", "6", priority=10), SHORT), "preempt 1 pod"),
        (refused(pod("p", volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "x"}}]), SHORT), "not found"),
        (refused(pod("p", "9"), SHORT), ""),
        (refused(pod("p", "9"), SITE.replace("0/1", "0/7")), ""),
    ],
)
def test_a_pending_pod_must_be_refused_for_reasons_that_we_know(waiting, ours):
    answer = verified([node("a"), running("low", "a", cpu="4"), waiting])
    assert answer.by_topic == {"pending": 1, "running": 1}
    assert [ours in each.stowplan for each in answer.disagreements] == ([True] if ours else [])
    assert answer.verdict == ("does-not-fit" if ours else "fits")


def test_a_nominated_pod_keeps_its_room_and_pods_without_a_verdict_are_not_checked():
    waiting = [refused(pod("first", "6"), SHORT, nominatedNodeName="a"), refused(pod("second", "6"), SHORT)]
    answer = verified([node("a"), *waiting, pod("new"), refused(pod("other", schedulerName="volcano"), SITE)])
    assert (answer.checked, answer.disagreements) == (1, [])


def test_running_pods_must_pass_the_filters_that_last():
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "db"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    objects = [
        *map(node, "abc"),
        node("d", taints=[{"key": "site", "effect": "NoExecute"}]),
        running("elsewhere", "a", nodeSelector={"pool": "gpu"}),
        running("by-an-extender", "a", extra={"example.com/fpga": "1"}),
        *(running(f"big-{number}", "b", cpu="5") for number in range(2)),
        *(running(f"db-{number}", "c", labels={"app": "db"}, affinity=apart) for number in range(2)),
        running("intolerant", "d"),
    ]
    assert sorted(named(objects)) == ["big-1", "by-an-extender", "db-0", "db-1", "elsewhere", "intolerant"]


def test_what_happened_after_a_pod_was_placed_is_no_disagreement():
    taints = [{"key": "new", "effect": "NoSchedule"}, {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]
    sick = node("a", extra={GPU: "2"}, unschedulable=True, taints=taints)
    sick["status"]["allocatable"] = sick["status"]["capacity"] | {GPU: "1"}
    answer = verified([sick, running("p", "a", extra={GPU: "2"})])
    assert (answer.checked, answer.verdict) == (1, "fits")


def test_hidden_pods_leave_it_unknown():
    assert verified([node("a"), hidden("Pod")]).verdict == "unknown"


def test_an_answer_says_which_disagreements_it_touches():
    world = World(ObjectSet([node("a"), node("b"), running("odd", "a", nodeSelector={"pool": "gpu"})]))

    def warned(question, draft):
        return any("default/odd" in warning for warning in ask(question, world, draft).warnings)

    assert [warned("simulate", [pod("p", nodeSelector={HOST: name})]) for name in "ab"] == [True, False]
    assert warned("fit", [pod("p")])


@pytest.mark.parametrize("dump", sorted((TESTS / "data/kubectl-dumps").iterdir()), ids=lambda path: path.stem)
def test_real_clusters_agree(dump):
    answer = ask("verify", World(read_snapshot([str(dump)])), [])
    assert (answer.by_topic["pending"], answer.disagreements) == (1, [])


@pytest.mark.parametrize("suite", ["resources", "affinity"])
def test_what_the_real_scheduler_left_behind_agrees(suite):
    """Each recorded case, as its cluster was when the last pod was refused."""
    pending = 0
    for case in read_cases(TESTS / f"conformance/cases/{suite}.jsonl.gz"):
        drafted = {each["metadata"]["name"]: each for each in case["draft"] if each["kind"] == "Pod"}
        objects = [*case["snapshot"], *(each for each in case["draft"] if each["kind"] != "Pod")]
        for verdict in case["expect"]["pods"]:
            if verdict["name"] not in drafted:
                break
            written = Pod.from_object(drafted[verdict["name"]])
            made = written.replace(shape=admitted_shape(written, ObjectSet(objects))).to_object()
            if verdict["node"]:
                objects.append(made | {"spec": made["spec"] | {"nodeName": verdict["node"]}})
            elif said := case["messages"].get(f"{verdict['namespace']}/{verdict['name']}"):
                answer = verified([*objects, refused(made, said)])
                assert answer.disagreements == [], case["name"]
                pending += answer.by_topic.get("pending", 0)
    assert pending > 5


@pytest.mark.parametrize(("allowed", "disagreeing"), [(1, []), (0, ["web"])])
def test_a_budgets_allowance_is_worked_out_again(allowed, disagreeing):
    condition = {"type": "DisruptionAllowed", "status": str(bool(allowed))}
    guard = budget("web", minAvailable=1) | {"status": {"disruptionsAllowed": allowed, "conditions": [condition]}}
    pods = [running(f"web-{name}", name, "ReplicaSet/web", labels={"app": "web"}) for name in "ab"]
    objects = [node("a"), node("b"), guard, *pods]
    assert (verified(objects).by_topic["budget"], named(objects)) == (1, disagreeing)
    drained = ask("lose", World(ObjectSet(objects)), [], {"nodes": ["a"], "drain": True})
    assert any("disagrees" in warning for warning in drained.warnings) == bool(disagreeing)


@pytest.mark.parametrize("suite", ["rollouts", "upgrades"])
def test_snapshots_that_real_controllers_wrote_agree(suite):
    answers = [verified(case["snapshot"]) for case in read_cases(TESTS / f"conformance/cases/{suite}.jsonl.gz")]
    assert sum(answer.checked for answer in answers) > 300 and not any(answer.disagreements for answer in answers)
