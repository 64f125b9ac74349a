"""On seeded random clusters, the pruned allocator agrees with trying every combination and never over-allocates."""

import itertools
import random
from collections import Counter

import pytest

from planner.engine.dra.pod_claims import PodClaims
from planner.kube.pods import Pod
from tests.dra.support import attribute, cluster, shareable, sliced, user, world
from tests.support.build import GPU, cel, claim, device, node_slice, request

SIZE, SLICES = 4, 4  # of each shareable device, and of the card
TAINT = {"key": "example.com/hot", "effect": "NoSchedule"}


def random_devices(rng):
    devices = []
    for index in range(rng.randint(2, 6)):
        made = device(f"d{index}", kind=rng.randrange(2), **({"root": rng.randrange(3)} if rng.random() < 0.9 else {}))
        roll, start = rng.random(), rng.randrange(SLICES)
        if roll < 0.2:
            made |= shareable(made["name"], str(SIZE))
        elif roll < 0.55:
            made |= sliced(start, rng.randint(1, min(2, SLICES - start)))
        devices.append(made | ({"taints": [TAINT]} if rng.random() < 0.1 else {}))
    return devices


def random_claim(rng):
    """Requests, each a list of alternatives, and constraints."""
    requests = [
        [
            {"count": rng.randint(1, 2), "kind": rng.choice([None, None, 0, 1]), "size": rng.choice([0, 0, 0, 1, 3])}
            for _ in range(rng.choice([1, 1, 2]))
        ]
        for _ in range(rng.randint(1, 3))
    ]
    covered = [sorted(rng.sample(range(len(requests)), rng.randint(1, len(requests)))) for _ in range(rng.randrange(3))]
    return requests, [(rng.choice(["matchAttribute", "distinctAttribute"]), each) for each in covered]


def as_object(name, requests, constraints):
    def written(number, option):
        body = {"name": f"o{number}", "deviceClassName": GPU, "count": option["count"]}
        if option["kind"] is not None:
            body["selectors"] = cel(f"{attribute('kind')} == {option['kind']}")
        return body | ({"capacity": {"requests": {"memory": str(option["size"])}}} if option["size"] else {})

    listed = [
        {"name": f"r{i}", "firstAvailable": [written(*each) for each in enumerate(r)]} for i, r in enumerate(requests)
    ]
    rules = [{kind: f"{GPU}/root", "requests": [f"r{i}" for i in covered]} for kind, covered in constraints]
    return claim(name, *listed, constraints=rules)


def within_limits(picks):
    """`picks` are pairs of a device and the option that it was given for."""
    load = Counter()
    for each, option in picks:
        load[each["name"]] += (option["size"] or SIZE) if "capacity" in each else SIZE
        for use in each.get("consumesCounters", ()):
            load.update(dict.fromkeys(use["counters"], SIZE))
    return all(amount <= SIZE for amount in load.values())


def naive(devices, earlier, requests, constraints, repeats):
    def suits(each, option):
        sized = "capacity" in each or not option["size"]
        return sized and "taints" not in each and option["kind"] in (None, each["attributes"]["kind"]["int"])

    def holds(kind, picks):
        roots = [each["attributes"].get("root", {}).get("int") for each, _ in picks]
        return None not in roots and len(set(roots)) == (1 if kind == "matchAttribute" else len(roots))

    combine = itertools.combinations_with_replacement if repeats else itertools.combinations
    ways = [
        [[(d, o) for d in some] for o in options for some in combine([d for d in devices if suits(d, o)], o["count"])]
        for options in requests
    ]
    for chosen in itertools.product(*ways):
        picks = [pick for part in chosen for pick in part]
        met = all(holds(kind, [pick for i in covered for pick in chosen[i]]) for kind, covered in constraints)
        if met and within_limits(earlier + picks):
            return picks
    return None


@pytest.mark.parametrize("seed", range(8))
def test_the_allocator_finds_what_a_naive_search_finds_first(seed):
    rng, fitted = random.Random(seed), 0
    for _ in range(25):
        published, repeats = random_devices(rng), rng.random() < 0.5
        counters = [{"name": "card", "counters": sliced(0, SLICES)["consumesCounters"][0]["counters"]}]
        slices = [node_slice(name, published, sharedCounters=counters) for name in "ab"]
        devices = world(cluster(*slices, nodes="ab", version="1.37")).devices
        devices.hardware.behaviour = devices.hardware.behaviour._replace(repeats_shared=repeats)
        untouched, earlier = list(devices.ledger.usage), [[], []]
        with devices.journal.fork():
            for index in range(6):
                wanted, row = random_claim(rng), rng.randrange(2)
                devices.put(as_object(f"c{index}", *wanted))
                pod = Pod.from_object(user(f"p{index}", f"c{index}"))
                claims = PodClaims(devices, pod, [])
                demand = claims.batches[0].demand
                demand.refresh(devices.hardware.nodes.all())
                expected = naive(published, earlier[row], *wanted, repeats)
                assert demand.fits[row] == (expected is not None)
                if expected:
                    claims.reserve(row)
                    assert [each.device for each in devices.held_by(pod)] == [each["name"] for each, _ in expected]
                    earlier[row] += expected  # which the naive search has checked against every limit
                    fitted += 1
        assert devices.ledger.usage == untouched
    assert fitted > 10


def test_nodes_that_differ_only_in_ids_share_a_search_but_not_with_other_layouts():
    parents = {"a": "xxy", "b": "ppq", "c": "stu"}
    slices = [node_slice(on, [device(f"d{i}", parent=id) for i, id in enumerate(ids)]) for on, ids in parents.items()]
    devices = world(cluster(*slices, nodes="abc")).devices
    devices.put(claim("c", request(count=2), constraints=[{"matchAttribute": f"{GPU}/parent"}]))
    demand = PodClaims(devices, Pod.from_object(user("p", "c")), []).batches[0].demand
    demand.refresh(devices.hardware.nodes.all())
    assert demand.fits.tolist() == [True, True, False]
    assert demand.outcome(0) is demand.outcome(1)
