import itertools
import random

import pytest

from planner.kube.errors import InputError
from planner.questions.strategies import configured
from tests.questions.hardware import CLASSES, NICS, NVIDIA, PAIR, PLUGIN_GPU, USES_PAIR, asked, dra_node, plugin_node
from tests.support.build import ZONE, changes, node, pod, workload
from tests.support.simulation import answer_for, running

FULL = [node("a"), running("old", "a", cpu="7"), running("agent", "a", "DaemonSet/agent")]


def added(answer):
    return {addition.like: addition.count for addition in answer.add}


def test_the_fewest_nodes_with_daemon_overhead():
    # The DaemonSet leaves 7 CPUs, so a node takes three pods of 2 rather than four.
    answer = asked("size", FULL, [workload("web", 10, cpu="2")], candidates=[{"like": "a"}])
    assert added(answer) == {"a": 4}
    assert answer.summary == "Add 4 nodes like a. With one node fewer, 1 pod would not fit."
    assert (answer.confirmation, answer.offers[0].daemon_requests["cpu"]) == ("All 10 pods fit, on 4 nodes.", 1000)


def test_pending_pods_count_and_hopeless_ones_are_set_aside():
    answer = asked(
        "size", [*FULL, pod("waiting", cpu="7"), pod("huge", cpu="99")], [pod("p")], candidates=[{"like": "a"}]
    )
    assert (added(answer), answer.verdict, answer.unhelped) == ({"a": 2}, "fits", ["default/huge"])


def test_nothing_is_added_when_it_fits():
    answer = asked("size", [node("a")], [pod("p")], candidates=[{"like": "a"}])
    assert (answer.add, answer.verdict) == ([], "fits")


def test_it_says_when_no_number_would_help():
    answer = asked("size", FULL, [pod("p", nodeSelector={ZONE: "mars"}), pod("q")], candidates=[{"like": "a"}])
    assert (answer.add, answer.verdict, answer.partial[0].count) == ([], "does-not-fit", 1)
    assert answer.summary.startswith("No number of these nodes would help: 1 pod matches no node's labels.")


def test_a_gang_needs_all_of_its_nodes():
    job = workload("job", 12, cpu="7")
    assert added(asked("size", FULL, [job], {"all_or_nothing": True}, candidates=[{"like": "a"}])) == {"a": 12}


def test_the_cheapest_mix():
    cluster = [plugin_node("big", 8, cpu="64", unschedulable=True), plugin_node("small", 2, unschedulable=True)]
    candidates = [{"like": "big", "price": 10}, {"like": "small", "price": 3}]
    answer = asked("size", cluster, [workload("job", 10, extra={PLUGIN_GPU: 1})], candidates=candidates)
    assert (added(answer), answer.cost, answer.cheapest_proved) == ({"big": 1, "small": 1}, 13, True)
    assert [offer.alone for offer in answer.offers] == [2, 5]


def test_hardware_that_we_do_not_own():
    groups = [{"count": 8, "driver": NVIDIA, "model": "B300", "memory": "288Gi"}, {"count": 4, "driver": NICS}]
    hardware = {"name": "b300", "cpus": 16, "memory": "1Ti", "devices": groups}
    cluster = [*CLASSES, *dra_node("a", "x", "y"), running("agent", "a", "DaemonSet/agent", cpu="3")]
    draft = [PAIR, workload("job", 9, resourceClaims=USES_PAIR)]
    answer = asked("size", cluster, draft, candidates=[{"like": "a"}, {"hardware": hardware}])
    assert (added(answer), [offer.alone for offer in answer.offers]) == ({"b300": 3}, [None, 3])
    # Of 16 CPUs, 2 are reserved and the DaemonSet takes 3.
    assert added(asked("size", cluster, [workload("web", 4, cpu="6")], candidates=[{"hardware": hardware}])) == {
        "b300": 4
    }


def test_new_hardware_meets_its_kubelet():
    hardware = {"name": "edge", "cpus": 16, "memory": "64Gi", "topology_policy": "single-numa-node"}
    answer = asked("size", FULL, [pod("p", cpu="10", guaranteed=True)], candidates=[{"hardware": hardware}])
    assert answer.verdict == "does-not-fit"
    one_zone = hardware | {"sockets": 1}
    assert added(asked("size", FULL, [pod("p", cpu="10", guaranteed=True)], candidates=[{"hardware": one_zone}])) == {
        "edge": 1
    }


def test_a_bad_candidate_names_its_field():
    with pytest.raises(InputError, match=r"candidates\[0\].like: there is no Node b"):
        asked("size", FULL, [pod("p")], candidates=[{"like": "b"}])


@pytest.mark.parametrize("seed", range(12))
def test_the_search_agrees_with_trying_every_mix(seed):
    rng = random.Random(seed)
    prices, sizes, needed = [rng.randint(1, 9) for _ in "abc"], [rng.randint(1, 8) for _ in "abc"], rng.randint(1, 14)
    cluster = [plugin_node(name, gpus, cpu="64", unschedulable=True) for name, gpus in zip("abc", sizes, strict=True)]
    candidates = [{"like": name, "price": price} for name, price in zip("abc", prices, strict=True)]
    answer = asked("size", cluster, [workload("job", needed, extra={PLUGIN_GPU: 1})], candidates=candidates)

    def total(mix, each):
        return sum(count * value for count, value in zip(mix, each, strict=True))

    enough = (mix for mix in itertools.product(range(needed + 1), repeat=3) if total(mix, sizes) >= needed)
    assert (answer.cost, answer.cheapest_proved) == (min(total(mix, prices) for mix in enough), True)


@pytest.mark.parametrize("seed", range(6))
def test_the_answer_holds_in_a_plain_simulation_and_one_fewer_does_not(seed):
    rng = random.Random(seed)
    cluster = [plugin_node(name, rng.choice([2, 4, 8]), cpu=str(rng.randint(8, 32))) for name in "ab"]
    cluster += [running("old", "a", cpu="5"), running("agent", "b", "DaemonSet/agent", cpu="500m")]
    cluster += [pod(f"waits-{i}", str(rng.randint(1, 7))) for i in range(rng.randint(0, 3))]
    draft = {
        f"{kind}/w{i}": workload(
            f"w{i}", rng.randint(1, 9), kind, cpu=str(rng.randint(1, 7)), extra={PLUGIN_GPU: rng.randint(0, 2)}
        )
        for i, kind in enumerate(rng.choices(["Deployment", "StatefulSet"], k=3))
    }
    answer = asked("size", cluster, draft.values(), candidates=[{"like": n, "price": rng.randint(2, 9)} for n in "ab"])
    applied = [draft[title] for title in answer.order or draft]
    applied += [configured([], "MostAllocated", [PLUGIN_GPU])] * answer.packing

    def fits(counts):
        steps = [{"addNodes": {"like": like, "count": count}} for like, count in counts.items()]
        return set(answer_for(cluster, [changes(*steps), *applied]).counts) == {"scheduled"}

    assert answer.verdict == "fits"
    assert fits(added(answer))
    assert not any(fits(added(answer) | {like: count - 1}) for like, count in added(answer).items())


def test_of_equal_mixes_one_kind_of_node_is_chosen_and_pending_pods_are_counted_aloud():
    full = [node(name) for name in "ab"] + [running(name, name, cpu="8") for name in "ab"]
    candidates = [{"like": "a"}, {"like": "b"}]
    answer = asked("size", [*full, pod("waits", cpu="8")], [workload("w", 3, cpu="8")], candidates=candidates)
    assert answer.summary.startswith("Add 4 nodes like a. That also makes room for 1 pod already pending.")
