"""No placement that the indexes leave out would have changed, unless the answer says why."""

import random
from collections import Counter

from planner.engine.fleet.changes import apply
from planner.engine.fleet.decide import decide
from planner.engine.fleet.hub import Hub
from planner.engine.fleet.manifests import binding, cluster_set, deletion, score
from planner.engine.fleet.simulate import simulate_fleet
from planner.kube.objects import ObjectSet
from tests.fleet.hubs import NOW, add_on, built_in, cluster, decision, placement

CLUSTERS, SETS, NAMESPACES, SCORES = list("abcdef"), ["s1", "s2", "s3"], ["n1", "n2", "n3"], ["usage", "cost"]


def some_cluster(rng, name):
    taints = [{"key": "t", "effect": rng.choice(["NoSelect", "NoSelectIfNew"])}] * (rng.random() < 0.15)
    return cluster(name, rng.choice(SETS), rng.randint(1, 9), taints, env=rng.choice("xy"))


def some_set(rng, name):
    return cluster_set(name, rng.choices([None, {}, {"env": "x"}, {"not a key": "x"}], [12, 6, 6, 1])[0])


def some_binding(rng, namespace, name):
    return binding(namespace, name) | {"spec": {"clusterSet": name if rng.random() < 0.85 else rng.choice(SETS)}}


def some_score(rng, name, resource):
    return score(name, resource, {"value": rng.randint(-100, 100)})


def some_placement(rng, name):
    ranks = [add_on("usage", weight=5), add_on("cost", weight=-5), built_in("ResourceAllocatableCPU", 3)]
    return placement(
        name,
        rng.choice(NAMESPACES),
        count=rng.choice([None, 1, 2]),
        labels=rng.choice([None, None, {"env": "x"}]),
        cel=["managedCluster.scores('usage')[0].value > 0"] * (rng.random() < 0.2),
        rank=rng.sample([*ranks, built_in("Steady", 0)], rng.randint(0, 2)),
        clusterSets=rng.sample(SETS, rng.randint(0, 2)),
    )


def some_change(rng):
    name, set_name, namespace, resource = map(rng.choice, (CLUSTERS, SETS, NAMESPACES, SCORES))
    return rng.choice(
        [
            some_cluster(rng, name),
            some_set(rng, set_name),
            some_binding(rng, namespace, set_name),
            some_score(rng, name, resource),
            deletion("ManagedCluster", name),
            deletion("ManagedClusterSet", set_name),
            deletion("ManagedClusterSetBinding", set_name, namespace),
            deletion("AddOnPlacementScore", resource, name),
        ]
    )


def some_hub(rng):
    parts = [
        *(some_cluster(rng, name) for name in CLUSTERS),
        *(some_set(rng, name) for name in SETS),
        *(some_binding(rng, namespace, name) for namespace in NAMESPACES for name in SETS),
        *(some_score(rng, name, resource) for name in CLUSTERS for resource in SCORES),
    ]
    objects = ObjectSet([part for part in parts if rng.random() < 0.75])
    for number in range(6):
        objects.add(some_placement(rng, f"p{number}"))
    hub = Hub(objects, NOW)
    for key in [*hub.placements] * 2:
        hub.record(key, decide(hub, key).groups)
        objects.add(decision(key[1], *hub.decided(key), namespace=key[0]))
    return objects


def test_a_full_rescan_finds_nothing_that_the_answer_missed():
    seen = Counter()
    for seed in range(300):
        rng = random.Random(seed)
        objects = some_hub(rng)
        draft = [some_change(rng) for _ in range(rng.randint(1, 3))]
        answer = simulate_fleet(objects, draft, NOW)

        before, after = Hub(objects, NOW), Hub(apply(objects, draft, NOW).objects, NOW)
        requeued = {(each.namespace, each.name): each for each in answer.placements}
        for key, result in requeued.items():
            after.record(key, result.groups)
        moved = {
            key
            for key in after.placements.keys() - requeued
            if decide(after, key).clusters not in (before.decided(key), decide(before, key).clusters)
        }
        assert moved == {(each.namespace, each.name) for each in answer.impact.latent}, seed
        seen.update(each.why[:7] for each in answer.impact.latent)
        seen["left out"] += answer.impact.untouched
    # The hubs must be varied enough to meet every way of being overlooked.
    assert seen.keys() == {"Balance", "OCM doe", "the inv", "it read", "left out"}
    assert seen["left out"] > 500
