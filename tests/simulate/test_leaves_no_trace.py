"""Any question leaves a worker's cached World as it found it: the same state, the same answers, no more memory."""

import gc
import random
from types import FunctionType, ModuleType

import msgspec
import pytest

from planner.engine.world import World
from planner.inventory import worlds
from planner.kube.errors import InputError
from planner.questions import ask
from tests.support.build import (
    ZONE,
    changes,
    claim,
    claim_template,
    device,
    device_class,
    node,
    node_slice,
    pod,
    workload,
)
from tests.support.simulation import budget, priority_class, running
from tests.support.snapshots import stored
from tests.support.workloads import changed, daemon_set, job, live, quota, rolling, stateful_set, version
from tests.topology.machines import machine, pinned

pytestmark = pytest.mark.django_db

USES = [{"name": "gpu", "resourceClaimTemplateName": "one"}]
WEB, DB, AGENT = workload("web", 3, cpu="2"), stateful_set("db", 2), daemon_set("agent", cpu="100m")


def cluster():
    result = {"request": "gpu", "driver": "gpu.example.com", "pool": "a", "device": "gpu-0"}
    held = {"allocation": {"devices": {"results": [result]}}, "reservedFor": [{"resource": "pods", "name": "train"}]}
    return [
        *(node(name, labels={"pool": "gpu", ZONE: zone}) for name, zone in ("ax", "bx", "cy")),
        *(node_slice(name, [device("gpu-0"), device("gpu-1")]) for name in "abc"),
        *machine("n"),
        *(device_class(), claim_template("one"), claim("held") | {"status": held}),
        running("train", "a", "Job/train", resourceClaims=[{"name": "gpu", "resourceClaimName": "held"}]),
        *(*live(WEB, "abc"), *live(DB, "ab"), *live(AGENT, "abcn"), *live(job("batch", backoffLimit=0), "c")),
        *(budget("web", maxUnavailable=1), quota({"pods": "30"}), priority_class("high", 9), pod("waiting", cpu="7")),
    ]


def question(rng):
    """Names, labels and resources are new each time, so that whatever is kept by them would pile up."""
    new, name = f"x{rng.getrandbits(40):x}", rng.choice("abc")
    one = [
        workload(new, rng.randint(1, 4), cpu=str(rng.randint(1, 7))),
        workload(new, 2, resourceClaims=USES),
        pod(new, cpu="7", labels={new: "y"}, priorityClassName="high"),
        pod(new, extra={f"example.com/{new}": "1"}, nodeSelector={new: "y"}, namespace=new),
        pinned(new, rng.randint(1, 4), nodeName="n"),
    ]
    others = [changed(version(WEB, new), strategy=rolling(1, rng.randint(0, 1))), version(DB, new), version(AGENT, new)]
    steps = [
        {"drain": {"nodes": [name]}},
        {"removeNodes": {"nodes": [name]}},
        {"addNodes": {"like": rng.choice("an"), "labels": {new: "y"}}},
        {"label": {"nodes": [name], "set": {new: "y"}}},
        {"taint": {"nodes": [name], "add": [{"key": new, "effect": "NoExecute"}]}},
        {"failDevice": {"node": name, "device": "gpu-0"}},
        {"kubeletConfig": {"nodes": ["n"], "set": {"topologyManagerPolicy": "none"}}},
        {"scale": {"kind": "Deployment", "name": "web", "replicas": rng.randint(0, 6)}},
        {"delete": {"kind": "StatefulSet", "name": "db"}},
        {"upgrade": {"selector": {"pool": "gpu"}, "maxSurge": rng.randint(0, 2)}},
    ]
    change = changes(*rng.sample(steps, rng.randint(0, 3)))
    anything = [*rng.sample([*one[:3], claim(f"{new}-claim"), *others], 2), change]
    return rng.choice(
        [
            *[("simulate", anything, {})] * 6,
            ("fit", [rng.choice(one), change], {}),
            ("domains", [rng.choice(one)], {"label": ZONE}),
            ("size", [rng.choice(one)], {"candidates": [{"like": name}]}),
            ("lose", [rng.choice(one)], {"nodes": [name], "drain": True}),
            ("sweep", anything, {"mode": rng.choice(["drain", "remove"])}),
            ("upgrade", [], {"pool": "gpu"}),
            ("waste", anything, {}),
            ("why", [], {"name": "default/waiting"}),
        ]
    )


def answered(world, name, draft, params):
    try:
        return msgspec.json.encode(ask(name, world, draft, params))
    except InputError as error:  # such as a step that names a node which an earlier one removed
        return str(error)


def state(world):
    cluster = world.cluster
    return (
        msgspec.json.encode(list(cluster.objects)),
        (cluster.nodes.names, cluster.nodes.labels, cluster.present.tolist(), cluster.cordoned.tolist()),
        (dict(cluster.row_of_pod), [cluster.free(name).tolist() for name in cluster.nodes.resources]),
        (dict(world.devices.claims), list(world.devices.ledger.usage), world.journal.mark()),
        [(found := world.kubelets.state(row)) and dict(found.holdings) for row in range(cluster.nodes.size)],
    )


def weight(world):
    """How many objects it keeps alive, and how long its lists are."""
    gc.collect()
    seen, left, lengths = {id(world)}, [world], 0
    while left:
        each = left.pop()
        lengths += len(each) if type(each).__name__ in ("list", "array") else 0
        found = [
            o
            for o in gc.get_referents(each)
            if id(o) not in seen and not isinstance(o, type | ModuleType | FunctionType)
        ]
        seen.update(map(id, found))
        left += found
    return len(seen) + lengths


def test_a_cached_world_is_as_it_was_after_every_question():
    snapshot, rng = stored(cluster()), random.Random(1)
    world = worlds.load_world(snapshot)
    before = state(world)
    for _ in range(60):
        asked = question(rng)
        assert answered(world, *asked) == answered(World(worlds.load_objects(snapshot)), *asked), asked
        assert state(world) == before, asked


def test_a_cached_world_does_not_grow():
    world, rng, weights = worlds.load_world(stored(cluster())), random.Random(2), []
    for questions in (60, 120):
        for _ in range(questions):
            answered(world, *question(rng))
        weights.append(weight(world))
    assert weights[1] - weights[0] < 120, "that is an object or more for each question"
