"""The resource scores are kept in columns, and refreshed node by node or many at once."""

import random
from itertools import product

import numpy as np
import pytest

from planner.engine.cluster.arithmetic import MANY, ONE
from planner.engine.scheduler.plugins.noderesourcesbalancedallocation import _deviation
from tests.support.build import node, pod
from tests.support.simulation import answer_for, configuration

GPU = "example.com/gpu"
RESOURCES = [{"name": "cpu", "weight": 1}, {"name": "memory", "weight": 2}, {"name": GPU, "weight": 3}]
CURVE = {"shape": [{"utilization": 0, "score": 0}, {"utilization": 60, "score": 10}, {"utilization": 100, "score": 4}]}
STRATEGIES = {
    "default": {},
    "least": {"type": "LeastAllocated", "resources": RESOURCES},
    "most": {"type": "MostAllocated", "resources": RESOURCES},
    "curve": {"type": "RequestedToCapacityRatio", "resources": RESOURCES, "requestedToCapacityRatio": CURVE},
}


def profile(strategy):
    balanced = {"resources": [each | {"weight": 1} for each in RESOURCES]} if strategy else {}
    return {
        "pluginConfig": [
            {"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}},
            {"name": "NodeResourcesBalancedAllocation", "args": balanced},
        ]
    }


@pytest.mark.parametrize("version", ["1.34", "1.36"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_pod_goes_where_fresh_scores_are_highest(strategy, version):
    chance = random.Random(f"{strategy} {version}")
    nodes = [
        node(f"n{number:02}", str(chance.choice([16, 48, 96])), f"{chance.choice([60, 250])}Gi", extra=gpus)
        for number, gpus in enumerate(chance.choices([None, {GPU: "4"}, {GPU: "8"}], k=60))
    ]
    sizes = [(f"{chance.randrange(100, 6000)}m", f"{chance.randrange(1, 20)}Gi", number % 2) for number in range(8)]
    # Some sizes come often and some seldom, so that their columns fall behind by few nodes and by many.
    drawn = chance.choices(sizes, [2**-number for number in range(8)], k=250)
    draft = [pod(f"p{i}", cpu, memory, extra={GPU: 1} if gpu else None) for i, (cpu, memory, gpu) in enumerate(drawn)]
    answer = answer_for(
        [*nodes, configuration(profile(STRATEGIES[strategy]))], draft, explain=True, kube_version=version
    )
    placed = [result for result in answer.pods if result.node]
    assert len(placed) > 200
    for result in placed:
        totals = {name: sum(verdict.scores.values()) for name, verdict in result.nodes.items() if verdict.scores}
        best = sorted(name for name, total in totals.items() if total == max(totals.values()))
        assert (result.node, result.ties) == (best[0], len(best) - 1)


def test_one_node_and_many_round_a_deviation_alike():
    nodes = list(product([0.0, 0.1, 0.4, 0.9], repeat=4))
    together = _deviation(MANY, list(np.array(nodes).T), [np.ones(len(nodes), bool)] * 4)
    assert together.tolist() == [_deviation(ONE, list(shares), [True] * 4) for shares in nodes]
