import pytest

from planner.kube.errors import InputError
from tests.support.build import node, pod
from tests.support.simulation import answer_for, configuration, hidden, nodes_of, priority_class, running

NODES = [node("a"), node("b"), running("busy", "b", cpu="4", memory="16Gi")]
PACKING = [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}]


def test_each_pod_gets_the_profile_that_it_names():
    config = configuration({"schedulerName": "packer", "pluginConfig": PACKING})
    answer = answer_for([*NODES, config], [pod("packed", schedulerName="packer"), pod("spread")])
    assert nodes_of(answer) == {"packed": "b", "spread": "a"}


def test_a_drafted_configuration_replaces_the_snapshots():
    answer = answer_for([*NODES, configuration({})], [configuration({"pluginConfig": PACKING}), pod("p")])
    assert nodes_of(answer) == {"p": "b"}


def test_a_plugin_can_be_disabled_at_one_point():
    tainted = node("a", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    config = configuration({"plugins": {"filter": {"disabled": [{"name": "TaintToleration"}]}}})
    answer = answer_for([tainted, config], [pod("p")], explain=True)
    assert answer.pods[0].nodes["a"].scores["TaintToleration"] == 300


def test_only_the_enabled_scores_count():
    score = {"disabled": [{"name": "*"}], "enabled": [{"name": "NodeResourcesFit", "weight": 2}]}
    answer = answer_for([*NODES, configuration({"plugins": {"score": score}})], [pod("p")], explain=True)
    assert answer.pods[0].nodes["a"].scores == {"NodeResourcesFit": 2 * ((87 + 96) // 2)}


def test_preemption_can_be_disabled():
    config = configuration({"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}})
    snapshot = [node("a"), running("low", "a", cpu="8"), priority_class("high", 10), config]
    assert answer_for(snapshot, [pod("p", priorityClassName="high")]).pods[0].status == "unschedulable"


def test_balance_is_scored_by_its_change_from_1_36():
    def balance(version):
        answer = answer_for([node("a")], [pod("p", cpu="4", memory="0")], explain=True, kube_version=version)
        return answer.pods[0].nodes["a"].scores["NodeResourcesBalancedAllocation"]

    assert (balance("1.35"), balance("1.36")) == (75, 50 + (50 + 75 - 100) // 2)


@pytest.mark.parametrize(
    ("extra", "spec", "cause"),
    [
        ([], {"schedulerName": "volcano"}, "volcano"),
        ([configuration({"plugins": {"multiPoint": {"enabled": [{"name": "Coscheduling"}]}}})], {}, "Coscheduling"),
        ([configuration(extenders=[{"filterVerb": "filter"}])], {}, "extender"),
        ([hidden("Pod")], {}, "list Pods"),
        ([hidden("PriorityClass")], {"priorityClassName": "high"}, "PriorityClass"),
    ],
)
def test_what_is_not_modelled_or_hidden_is_unknown(extra, spec, cause):
    answer = answer_for([*NODES, *extra], [pod("p", **spec)])
    assert (answer.verdict, answer.pods[0].status) == ("unknown", "unknown")
    assert cause in answer.pods[0].message


def test_a_bad_strategy_names_its_field():
    config = configuration({"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "X"}}}]})
    with pytest.raises(InputError, match=r"profiles\[0\].pluginConfig\[0\].args.scoringStrategy.type"):
        answer_for(NODES, [config, pod("p")])


def test_the_topology_aware_option_stands_in_for_that_plugin():
    config = configuration({"plugins": {"multiPoint": {"enabled": [{"name": "NodeResourceTopologyMatch"}]}}})
    assert "topology-aware option" in answer_for(NODES, [config, pod("p")]).pods[0].message
    answer = answer_for(NODES, [config, pod("p")], topology_aware=True)
    assert answer.verdict == "fits" and any("stands in for" in warning for warning in answer.warnings)
