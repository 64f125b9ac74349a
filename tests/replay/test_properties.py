"""What holds of every replay, on made-up clusters and traces."""

import random
from collections import Counter

import pytest

from planner.engine.replay.backlog import Backlog
from planner.engine.replay.timeline import Timeline
from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions.simulate import simulate
from tests.queues import build as kueue
from tests.queues.build import GPU, KEY, flavor, gpu_node, quotas, team
from tests.replay.replaying import replayed, row
from tests.support.simulation import priority_class

SEEDS, TEAMS, PRIORITIES = range(24), ("a", "b", "c"), (0, 10, 20)


def made_up(seed, at_once=False):
    """A cluster, each queue's most GPUs, and a trace. Odd seeds have Kueue."""
    rng, most = random.Random(seed), {}
    cluster = [gpu_node(f"n{index}", rng.choice([4, 8, 8])) for index in range(rng.randint(1, 5))]
    if seed % 2:
        cluster += [flavor(), kueue.configuration(**rng.choice([{}, {"fairSharing": {}}]))]
        for name in TEAMS:
            own, loan = rng.choice([4, 8, 12]), rng.choice([0, 4, 16])
            policies = {"withinClusterQueue": rng.choice(["Never", "LowerPriority"])}
            policies["reclaimWithinCohort"] = rng.choice(["Never", "LowerPriority", "Any"])
            strategy = rng.choice(["BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"])
            spec = {"cohortName": "all", "preemption": policies, "queueingStrategy": strategy}
            cluster += team(name, quotas(own, borrowingLimit=loan), **spec)
            most[name], most["all"] = own + loan, most.get("all", 0) + own
    rows = [
        row(
            f"j{index:02}",
            *(0, 10**9) if at_once else (rng.randrange(300), rng.randint(1, 120)),
            rng.choice([0, 1, 2, 4, 8]),
        )
        | {
            "pods": rng.choice([1, 1, 1, 2, 3]),
            "cpu": rng.choice([1, 20, 50]),
            "memory": f"{rng.choice([1, 1, 200, 300])}Gi",
        }
        | {"priority": rng.choice(PRIORITIES), "namespace": rng.choice(TEAMS), "queue": "main" * (seed % 2)}
        for index in range(14 if at_once else 40)
    ]
    return cluster, most, rows


@pytest.fixture
def moments(monkeypatch):
    """Each node's pods whenever the cluster has settled, with what the node has."""
    seen, play = [], Timeline.play

    def watched(self, runs, observe, progress):
        def note(clock):
            observe(clock)
            cluster = self.sim.cluster
            nodes = zip(cluster.nodes.objects, cluster.pods_on, strict=True)
            seen.append((clock.now, [(node["status"]["allocatable"], list(pods.values())) for node, pods in nodes]))

        play(self, runs, note, progress)

    monkeypatch.setattr(Timeline, "play", watched)
    return seen


@pytest.mark.parametrize("seed", SEEDS)
def test_no_node_or_quota_is_overfilled_and_no_job_is_lost(seed, moments):
    cluster, most, rows = made_up(seed)
    answer, written = replayed(cluster, rows), {each["name"]: each for each in rows}
    for now, nodes in moments:
        present, held = Counter(), Counter()
        for room, pods in nodes:
            jobs = [written[pod.name.partition("/")[0]] for pod in pods]
            assert sum(job["gpus"] for job in jobs) <= int(room[GPU])
            assert sum(int(job["memory"][:-2]) for job in jobs) <= int(room["memory"][:-2])
            assert sum(job["cpu"] for job in jobs) <= int(room["cpu"])
            for job in jobs:
                present[job["name"]] += 1
                held.update({job["namespace"]: job["gpus"], "all": job["gpus"]})
        assert all(held[name] <= limit for name, limit in most.items())
        assert all(count == written[name]["pods"] for name, count in present.items())
        assert all(job.name in present for job in answer.jobs if job.start is not None and job.start <= now < job.end)
    assert not any(pods for _, pods in moments[-1][1])
    assert [job.name for job in answer.jobs] == list(written)
    for job in answer.jobs:
        if job.start is None:
            assert job.why
            # Kueue can hold one job back for ever behind another. The scheduler only fails to find it room.
            assert most or replayed(cluster, [written[job.name]]).jobs[0].start is None
        else:
            assert job.submit <= job.start == job.end - written[job.name]["duration"]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tries_that_are_spared_change_nothing(seed, monkeypatch):
    cluster, _, rows = made_up(seed)
    quick = replayed(cluster, rows)
    monkeypatch.setattr(Backlog, "_room", lambda self, pod: None)
    assert replayed(cluster, rows) == quick


@pytest.mark.parametrize("seed", SEEDS)
def test_it_agrees_with_simulate_when_all_arrive_at_once_and_none_ends(seed):
    cluster, _, rows = made_up(seed, at_once=True)
    cluster += [make(f"p{value}", value) for value in PRIORITIES for make in (priority_class, kueue.priority)]
    draft = []
    for each in rows:
        rank = f"p{each['priority']}"
        own = {} if each["queue"] else {"priorityClassName": rank}
        own |= {"cpu": str(each["cpu"]), "memory": each["memory"]}
        job = kueue.job(each["name"], each["namespace"], each["pods"], each["gpus"], rank, **own)
        if not each["queue"]:
            del job["metadata"]["labels"][KEY + "queue-name"]
        draft.append(job)
    pods = simulate(World(ObjectSet(cluster)), draft, Options(all_or_nothing=True)).pods
    placed = {pod.workload.removeprefix("Job/") for pod in pods if pod.status == "scheduled"}
    assert {job.name for job in replayed(cluster, rows).jobs if job.start == 0} == placed
