"""Random queues and jobs, checked against arithmetic that knows nothing of the engine's accounts."""

import random
from collections import Counter

import pytest

from planner.engine.kueue.intake import submission_of
from planner.engine.kueue.ledger import QuotaLedger
from planner.engine.kueue.queueing import Queueing
from planner.engine.kueue.state import Admitted
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.kube.workloads import pod_sets
from tests.queues import build
from tests.queues.build import API, GPU, HOST, KEY, RACK
from tests.support.build import obj

FLAVORS, TEAMS, RANKS = ("h100", "a100"), "abcd", {"low": 1, "mid": 2, "high": 3}


def random_cluster(rng):
    def limits(nominal):
        chosen = {"borrowingLimit": rng.randint(0, 8), "lendingLimit": rng.randint(0, nominal)}
        return {name: value for name, value in chosen.items() if rng.random() < 0.3}

    racked, fair = rng.random() < 0.3, rng.random() < 0.4
    objects = [build.configuration(**({"fairSharing": {}} if fair else {}))]
    objects += [build.priority(name, value) for name, value in RANKS.items()]
    objects.append(obj(API, "Topology", "racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]}))
    for name in FLAVORS:
        objects.append(build.flavor(name, nodeLabels={"pool": name}, **({"topologyName": "racks"} if racked else {})))
        objects += [build.gpu_node(f"{name}-{i}", 4, pool=name, rack=f"r{i % 2}") for i in range(5)]
    nested = rng.random() < 0.5
    for name in ("east", "west") if nested else ():
        own = rng.choice([0, 0, 4])
        groups = build.quotas(own, FLAVORS, **limits(own + 6))
        objects.append(obj(API, "Cohort", name, spec={"parentName": "all", "resourceGroups": groups}))
    for name in TEAMS:
        nominal = rng.randint(0, 10)
        preemption = {
            "withinClusterQueue": rng.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"]),
            "reclaimWithinCohort": rng.choice(["Never", "LowerPriority", "Any"]),
        }
        if preemption["reclaimWithinCohort"] != "Never" and rng.random() < 0.3:
            preemption["borrowWithinCohort"] = {"policy": "LowerPriority"}
        objects += build.team(
            name,
            build.quotas(nominal, FLAVORS, **limits(nominal)),
            cohortName=rng.choice(["east", "west", "all"]) if nested else "all",
            preemption=preemption,
            queueingStrategy=rng.choice(["BestEffortFIFO"] * 4 + ["StrictFIFO"]),
            fairSharing={"weight": rng.choice([0, 1, 1, 2])},
            flavorFungibility={"whenCanBorrow": rng.choice(["MayStopSearch", "TryNextFlavor"])},
        )
    return objects, racked


def history(seed):
    """Jobs arrive and end. Yields the cluster after each event, with the decisions that it caused."""
    rng = random.Random(seed)
    objects, racked = random_cluster(rng)
    queueing = Queueing(World(ObjectSet(objects)).cluster)
    yield objects, queueing, []
    for number in range(40):
        if queueing.kueue.jobs and rng.random() < 0.25:
            queueing.kueue.remove(rng.choice(sorted(queueing.kueue.jobs)))
        else:
            notes = {f"podset-{rng.choice(['required', 'preferred'])}-topology": RACK} if racked else None
            team, size = rng.choice(TEAMS), (rng.randint(1, 3), rng.choice([1, 2, 4]))
            made = build.job(f"j{number}", team, *size, rng.choice(list(RANKS)), notes)
            if rng.random() < 0.15:
                made["metadata"]["annotations"] = {KEY + "job-min-parallelism": "1"}
            queueing.submit(submission_of(("Job", team, f"j{number}"), made, "main", pod_sets(made)))
        yield objects, queueing, queueing.kueue.settle()


def assert_within_limits(objects, used, flavor):
    """Returns what a subtree lends to its parent, and what it takes from there."""
    specs = {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] in ("Cohort", "ClusterQueue")}

    def visit(name):
        spec = specs.get(name, {})
        written = spec["resourceGroups"][0]["flavors"][0]["resources"][-1] if spec else {"nominalQuota": 0}
        below = [visit(child) for child, s in specs.items() if name in (s.get("cohortName"), s.get("parentName"))]
        quota = written["nominalQuota"] + sum(lent for lent, _ in below)
        usage = used[name, flavor] + sum(taken for _, taken in below)
        assert usage <= quota + written.get("borrowingLimit", 0 if name == "all" else usage), name
        kept = max(0, quota - written.get("lendingLimit", quota))
        return quota - kept, max(0, usage - kept)

    visit("all")


def gpus_of(part):
    return part.pods.requests[GPU]


@pytest.mark.parametrize("seed", range(60))
def test_no_quota_limit_or_node_is_ever_exceeded(seed):
    for objects, queueing, decisions in history(seed):
        running = list(queueing.kueue.grants.values())
        used = Counter()
        for grant in running:
            used[grant.queue, grant.parts[0].flavors[GPU]] += grant.parts[0].size * gpus_of(grant.parts[0])
        for decision in [None, *reversed(decisions)]:  # every moment on the way, from the last to the first
            for part in decision.grant.parts if decision else ():
                sign = -1 if isinstance(decision, Admitted) else 1
                used[decision.grant.queue, part.flavors[GPU]] += sign * part.size * gpus_of(part)
            for flavor in FLAVORS:
                assert_within_limits(objects, used, flavor)
        on_nodes = Counter()
        for part in (part for grant in running for part in grant.parts if part.placed):
            assert sum(part.placed.domains.values()) == part.size
            on_nodes.update({host: pods * gpus_of(part) for (host,), pods in part.placed.domains.items()})
            racks = {int(host[-1]) % 2 for (host,) in part.placed.domains}
            assert len(racks) == 1 or part.pods.topology.style != "required"
        assert max(on_nodes.values(), default=0) <= 4


def outline(decisions):
    return [(type(each).__name__, each.grant.job.key, each.grant.usage) for each in decisions]


@pytest.mark.parametrize("seed", range(30))
def test_the_quick_refusal_changes_no_decision(seed, monkeypatch):
    quick = [outline(decisions) for _, _, decisions in history(seed)]
    monkeypatch.setattr(QuotaLedger, "ceiling", lambda *arguments: 10**30)
    assert quick == [outline(decisions) for _, _, decisions in history(seed)]


@pytest.mark.parametrize("seed", range(10))
def test_the_journal_undoes_every_decision(seed):
    def state(kueue):
        used = {name: +Counter(queue.used) for name, queue in (kueue.setup.queues | kueue.setup.cohorts).items()}
        lines = {queue.name: (line.in_order(), list(queue.running)) for queue, line in kueue.lines.items()}
        return dict(kueue.jobs), dict(kueue.grants), used, lines

    for step, (_, queueing, _) in enumerate(history(seed)):
        if step == 20:
            mark, before = queueing.cluster.journal.mark(), state(queueing.kueue)
    queueing.cluster.put(build.cluster_queue("a", build.quotas(30, FLAVORS), cohortName="all"))
    queueing.refresh()
    queueing.kueue.settle()
    queueing.cluster.journal.rollback(mark)
    assert state(queueing.kueue) == before
