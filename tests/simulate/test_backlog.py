"""The short cuts for a long backlog and for preemption give the outcomes that trying everything gives."""

import math
import random

import msgspec
import pytest

from benchmarks import untidy
from planner.cli.cores import over_cores
from planner.engine.scheduler.dead_ends import DeadEnds
from planner.engine.scheduler.prospects import Cost, Prospects
from planner.engine.simulation.placer import Placer
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask, sweep
from planner.questions.simulate import simulate
from tests.support.build import changes

NODES = 40
CLUSTER = untidy.cluster(NODES, seed=3, waiting=260)


def sized(name, replicas, priority):
    return untidy.deployment(name, replicas, untidy._spec(name, "general", 3000, 1024, priority))


def ending(kind, pool):
    """Steps that delete what runs on two nodes of a pool."""
    nodes = sorted({name for obj in CLUSTER if (name := obj.get("spec", {}).get("nodeName", "")).startswith(pool)})[:2]
    pods = [obj for obj in CLUSTER if obj["kind"] == "Pod" and obj["spec"].get("nodeName") in nodes]
    owners = {(pod["metadata"]["namespace"], pod["metadata"]["ownerReferences"][0]["name"]) for pod in pods}
    return [
        {"scale": {"kind": kind, "namespace": space, "name": name, "replicas": 0}} for space, name in sorted(owners)
    ]


DRAFTS = {
    "nothing": [],
    "one pod": untidy.one(NODES, 1),
    "ahead of the backlog": [sized("first", 5, "mid")],
    "preempting": untidy.preempt(NODES, 1),
    "taking the backlog's devices": [
        untidy.deployment("gpus", 3, untidy._spec("gpus", "h100", 1000, 1024, "mid", claim="t-1"))
    ],
    "freeing CPUs": [changes(*ending("ReplicaSet", "general"))],
    "freeing devices": [changes(*ending("ReplicaSet", "h100"), *ending("ReplicaSet", "mig"))],
    "new nodes": [changes({"addNodes": {"like": "l40-00016", "count": 2}})],
    "a drain and back": [changes({"drain": {"nodes": ["l40-00016"]}}, {"uncordon": {"nodes": ["l40-00016"]}})],
}


def fresh():
    return World(ObjectSet(CLUSTER))


def outcomes(answer):
    return sorted((pod.namespace, pod.name, pod.status, pod.node, pod.preempted) for pod in answer.pods)


@pytest.fixture(scope="module")
def warm():
    world = fresh()
    simulate(world, DRAFTS["preempting"])
    return world


@pytest.mark.parametrize("name", DRAFTS)
def test_a_warm_world_a_cold_one_and_trying_every_pod_agree(name, warm, monkeypatch):
    answer = simulate(warm, DRAFTS[name])
    assert msgspec.to_builtins(answer) == msgspec.to_builtins(simulate(fresh(), DRAFTS[name]))
    monkeypatch.setattr(DeadEnds, "of", lambda *_: None)
    assert outcomes(answer) == outcomes(simulate(fresh(), DRAFTS[name]))


@pytest.mark.parametrize("name", ["ahead of the backlog", "preempting", "a drain and back"])
def test_a_pod_that_fails_like_the_one_before_gets_the_answer_of_its_own_try(name, monkeypatch):
    draft = [*DRAFTS[name], sized("too-many", 300, "mid")]
    answer = simulate(fresh(), draft)
    assert sum(pod.workload == "Deployment/too-many" and not pod.node for pod in answer.pods) > 10
    monkeypatch.setattr(Placer, "_repeated", lambda *_: None)
    assert msgspec.to_builtins(answer) == msgspec.to_builtins(simulate(fresh(), draft))


def test_a_warm_world_tries_only_the_pods_that_could_fit(warm, monkeypatch):
    tried, place = [], Placer.place
    monkeypatch.setattr(Placer, "place", lambda self, entry: tried.append(entry) or place(self, entry))
    answer = simulate(warm, DRAFTS["one pod"])
    assert answer.counts["unschedulable"] > 200
    assert len(tried) == answer.counts["scheduled"]


@pytest.mark.parametrize("lost", [0, 8])
@pytest.mark.parametrize("seed", range(3))
def test_preemption_chooses_as_if_it_had_tried_every_node(seed, lost, monkeypatch):
    chance, objects = random.Random(seed), untidy.cluster(NODES, seed)
    for pod in (obj for obj in objects if obj["kind"] == "Pod"):
        pod["spec"]["priority"] = chance.choice([-5, 0, 0, 50, 100])
        pod["status"] |= chance.choice([{}, {"startTime": f"2026-05-0{chance.randrange(1, 4)}T00:00:00Z"}])
    for budget in [obj for obj in objects if obj["kind"] == "PodDisruptionBudget"]:
        budget["status"]["disruptionsAllowed"] = chance.choice([0, 1, 1, 2])
        if chance.random() < 0.2:
            objects.append(budget | {"metadata": budget["metadata"] | {"name": f"{budget['metadata']['name']}-too"}})
    # It must be rid of pods that are no help with room, and which need not be the least important.
    picky = untidy._spec("picky", "general", 2000, 1024, "high", anti=True)
    apps = [f"app-{number}" for number in range(1, 200, 7)]
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": apps}]}
    for terms in picky["affinity"]["podAntiAffinity"].values():
        terms[0] |= {"labelSelector": selector, "namespaceSelector": {}}
    draft = [*untidy.preempt(NODES, seed), sized("middling", 10, "mid"), untidy.deployment("picky", 12, picky)]
    if lost:  # which uses up budgets
        nodes = [obj["metadata"]["name"] for obj in objects if obj["kind"] == "Node"]
        draft.append(changes({"removeNodes": {"nodes": chance.sample(nodes, lost)}}))
    answer = simulate(World(ObjectSet(objects)), draft)
    assert sum(bool(pod.preempted) for pod in answer.pods) > 10
    no_bound = Cost(-1, 0, 0, 0, -math.inf, "")
    monkeypatch.setattr(Prospects, "best_first", lambda self, rows, *_: ((no_bound, row) for row in rows.tolist()))
    assert outcomes(answer) == outcomes(simulate(World(ObjectSet(objects)), draft))


def test_a_sweep_over_the_cores_gives_the_same_answer(warm, monkeypatch):
    monkeypatch.setattr(sweep, "_PODS_IN_A_PART", 50)
    shared = fresh()
    shared.spread = over_cores
    answer = ask("sweep", shared, [], {"mode": "drain"})
    assert len(answer.losses) == NODES
    assert answer == ask("sweep", warm, [], {"mode": "drain"})
