from planner.engine.results import Options
from planner.render.answer_text import answer_text
from tests.support.build import HOST, changes, node, pod, workload
from tests.support.simulation import answer_for, explanation_of, running

TAINTED = node("gpu", cpu="64", taints=[{"key": "dedicated", "value": "ml", "effect": "NoSchedule"}])
CLUSTER = [node("a"), node("b"), TAINTED, running("x", "a", cpu="2500m"), running("y", "b", cpu="6")]


def test_the_summary_counts_what_fits_and_names_the_cause():
    answer = answer_for(CLUSTER, [workload("web", 5, cpu="2")])
    assert answer.summary == "3 of 5 pods fit; 2 find no node with enough free CPU where they may run."
    assert [found.pods for found in answer.explanations] == [2]


def test_reasons_near_misses_and_checked_suggestions():
    found = explanation_of(answer_for(CLUSTER, [pod("p", cpu="7")]), "p")
    assert [(reason.reason, reason.nodes) for reason in found.reasons] == [
        ("Insufficient cpu", ["a", "b"]),
        ("node(s) had untolerated taint(s)", ["gpu"]),
    ]
    assert (found.near_misses[0].node, found.near_misses[0].lacks) == ("a", ["It is short by 1.5 CPUs."])
    assert [suggestion.text for suggestion in found.suggestions] == [
        "Tolerating dedicated=ml:NoSchedule, 1 node would fit.",
        "Asking for 5.5 CPUs instead of 7 CPUs, 1 node would fit.",
    ]


def test_a_change_that_would_not_be_enough_is_not_suggested():
    found = explanation_of(answer_for(CLUSTER, [pod("p", cpu="65", nodeSelector={"pool": "none"})]), "p")
    assert found.suggestions == []


def test_anti_affinity_is_explained():
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": HOST}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    found = explanation_of(answer_for(CLUSTER[:2], [workload("web", 3, affinity=apart)]), "web-2")
    assert f"A pod with app=web runs in the same {HOST}." in found.summary
    assert [suggestion.nodes for suggestion in found.suggestions] == [2]


def test_pending_pods_are_explained_without_a_draft():
    answer = answer_for([*CLUSTER, pod("stuck", cpu="7")], [])
    assert (answer.verdict, answer.summary) == (
        "does-not-fit",
        "The pending pod stuck finds no node with enough free CPU where it may run.",
    )


def test_one_pods_scores_on_demand():
    answer = answer_for(CLUSTER, [pod("p"), pod("q")], explain_pod="default/q")
    assert answer.pods[0].nodes is None
    verdict = answer.pods[1].nodes["a"]
    assert verdict.score == sum(verdict.scores.values())
    assert answer.pods[1].nodes["gpu"].plugin == "TaintToleration"


def test_ties_are_reported():
    answer = answer_for([node("b"), node("a"), node("c")], [pod("p")])
    assert (answer.pods[0].node, answer.pods[0].ties) == ("a", 2)
    assert "picks at random" in answer.assumptions[0]


def test_a_shortage_names_the_nodes_that_have_room_but_are_ruled_out():
    nodes = [node("small", cpu="1", labels={"pool": "a"}), node("big", cpu="8")]
    answer = answer_for(nodes, [pod("p", "4", nodeSelector={"pool": "a"})])
    assert answer.summary == "The pod p finds no node with enough free CPU where it may run."
    assert (
        "1 other node (big) would have room, but is ruled out by the pod's node selector"
        in answer.explanations[0].summary
    )


def test_a_drained_node_is_spoken_of_as_one_node():
    cluster = [node("a"), node("b"), running("full", "b", cpu="8"), running("p", "a", "ReplicaSet/web", cpu="4")]
    (found,) = answer_for(cluster, [changes({"drain": {"nodes": ["a"]}})]).explanations
    assert "1 other node (a) would have room, but is ruled out by a cordon." in found.summary
    assert ["It is cordoned."] in [miss.lacks for miss in found.near_misses]


def test_a_cluster_with_no_node_left_says_so():
    answer = answer_for([node("a"), running("p", "a", "ReplicaSet/web")], [changes({"removeNodes": {"nodes": ["a"]}})])
    assert answer.summary == "The displaced pod p finds no node in the cluster."


def test_a_terminal_gets_one_of_many_explanations_for_each_cause_and_the_one_asked_for():
    draft = [*(pod(f"p{number}", cpu=str(20 + number)) for number in range(30)), pod("fat", memory="1Ti")]
    text = answer_text(answer_for([node("a")], draft, explain_pod="default/p7"), Options())
    told = [line for line in text.splitlines() if line.startswith(("Why not", "And "))]
    assert told[:3] == ["Why not default/p0:", "Why not default/p7:", "Why not default/fat:"]
    assert told[3].startswith("And 28 more pods;")


def test_a_label_that_no_node_has_is_named():
    answer = answer_for([node("a")], [workload("web", 2)], within="rak")
    assert (answer.verdict, answer.summary) == ("does-not-fit", "Both pods find no node with the label rak.")


def test_pods_that_were_pending_already_come_last_and_briefly():
    cluster = [node("a"), node("b"), pod("small"), pod("huge", cpu="99")]
    assert answer_for(cluster, [pod("p")]).summary.endswith(". Of 2 pods that were already pending, 1 fits.")
    assert answer_for(cluster, [changes({"cordon": {"nodes": ["a"]}})]).summary.startswith(
        "No running pod is displaced."
    )
