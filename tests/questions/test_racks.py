"""New nodes, and the racks and NVLink cliques that they go into."""

import pytest

from tests.questions.hardware import asked
from tests.support.build import ZONE, changes, node, workload
from tests.support.simulation import answer_for, running

CLIQUE = "nvidia.com/gpu.clique"
LIKE = [{"like": "a0"}]


def full(key=CLIQUE, **sizes):
    names = [(f"{value}{index}", value) for value, size in sizes.items() for index in range(size)]
    nodes = [node(name, labels={key: value}) for name, value in names]
    return [*nodes, *(running(f"on-{name}", name, "ReplicaSet/old", cpu="8") for name, _ in names)]


def gang(pods):
    return [workload("w", pods, cpu="8")]


@pytest.mark.parametrize("key", [CLIQUE, "topology.example.com/rack", "rack"])
def test_copies_fill_their_originals_rack_and_then_start_others_of_the_same_size(key):
    cluster, adding = full(key, a=2, b=3), changes({"addNodes": {"like": "a0", "count": 7}})
    assert answer_for(cluster, [adding, *gang(4)], within=key).verdict == "does-not-fit"
    answer = answer_for(cluster, [adding, *gang(3)], within=key)
    assert sorted(pod.node for pod in answer.pods) == ["a0-new-2", "a0-new-3", "a0-new-4"]
    assert any("up to 3" in text for text in answer.assumptions)


def test_a_label_that_is_given_or_is_no_rack_is_the_same_on_every_copy():
    given = changes({"addNodes": {"like": "a0", "count": 4, "labels": {CLIQUE: "big"}}})
    assert answer_for(full(a=2, b=2), [given, *gang(4)], within=CLIQUE).verdict == "fits"
    adding = changes({"addNodes": {"like": "a0", "count": 4}})
    assert answer_for(full("track", a=2, b=2), [adding, *gang(4)], within="track").verdict == "fits"


def test_a_step_puts_a_copy_in_the_place_of_a_node_that_was_removed():
    steps = changes({"removeNodes": {"nodes": ["a1"]}}, {"addNodes": {"like": "a0"}})
    answer = answer_for(full(a=2, b=2)[:4], [steps, workload("w", 2, cpu="8", nodeSelector={CLIQUE: "a"})])
    assert answer.verdict == "fits"


def mixed():
    """Rack a has one large node and b has two, each beside ten small ones."""

    def servers(size, cpu, **counts):
        labels = {"node.kubernetes.io/instance-type": size}
        return [node(f"{size}-{r}{n}", cpu, labels=labels | {"rack": r}) for r in counts for n in range(counts[r])]

    return [*servers("large", "8", a=1, b=2), *servers("small", "2", a=10, b=10)]


def test_other_kinds_of_node_in_a_rack_do_not_show_that_it_holds_more_of_this_kind():
    answer = asked("size", mixed(), gang(10), {"within": "rack"}, candidates=[{"like": "large-a0"}])
    assert answer.verdict == "unknown"
    assert "no rack has over 2 such nodes" in answer.summary


def test_a_mixed_rack_takes_copies_while_it_has_fewer_of_their_kind_than_another():
    adding = changes({"addNodes": {"like": "large-a0", "count": 3}})
    answer = answer_for(mixed(), [adding, workload("w", 3, cpu="8", nodeSelector={"rack": "a"})])
    assert [pod.node for pod in answer.pods] == ["large-a0", "large-a0-new-1", None]


@pytest.mark.parametrize("sizes", [{"true": 2}, {"true": 2, "false": 2}])
def test_a_label_that_says_yes_or_no_names_no_clique(sizes):
    key = "example.com/nvlink"
    draft = [workload("w", 3, cpu="8", nodeSelector={key: "true"})]
    answer = asked("size", full(key, **sizes), draft, candidates=[{"like": "true0"}])
    assert (answer.verdict, answer.add[0].count) == ("fits", 3)


def test_two_gangs_are_bought_a_clique_each_as_they_cannot_share_one():
    draft = [workload(name, 3, cpu="8") for name in "xy"]
    answer = asked("size", full(a=4, b=4), draft, {"within": CLIQUE}, candidates=LIKE)
    assert (answer.verdict, answer.add[0].count) == ("fits", 7)


def test_nothing_is_bought_for_a_pending_pod_that_must_join_a_full_clique():
    waiting = running("late", "", cpu="8", nodeSelector={CLIQUE: "a"}) | {"status": {"phase": "Pending"}}
    answer = asked("size", [*full(a=2, b=2), waiting], gang(3), candidates=LIKE)
    assert (answer.verdict, answer.add[0].count, answer.unhelped) == ("fits", 3, ["default/late"])


@pytest.mark.parametrize(
    ("sizes", "why"), [({"a": 2, "b": 2}, f"no {CLIQUE} has over 2 such"), ({"a": 2}, "nothing shows how many")]
)
def test_a_purchase_that_needs_a_larger_clique_than_any_known_is_unknown(sizes, why):
    answer = asked("size", full(**sizes), gang(3), {"within": CLIQUE}, candidates=LIKE)
    assert (answer.verdict, answer.add[0].count) == ("unknown", 3)
    assert why in answer.summary
    assert asked("size", full(**sizes), gang(3), candidates=LIKE).verdict == "fits"


def test_it_warns_when_the_copies_must_be_in_their_originals_zone():
    answer = asked("size", full(ZONE, a=1), gang(2), {"within": ZONE}, candidates=LIKE)
    assert answer.verdict == "fits"
    assert "the 2 new nodes like a0 would have to be in a" in answer.warnings[0]


def test_a_forecast_does_not_grow_a_workload_past_its_clique():
    cluster = [*full(a=1, b=1)[:2], running("p", "a0", "ReplicaSet/tied", cpu="8", nodeSelector={CLIQUE: "a"})]
    answer = asked("forecast", cluster, growth=[{"percent": 100}], periods=1)
    assert (answer.verdict, answer.added) == ("does-not-fit", 0)
