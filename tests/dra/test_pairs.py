"""Eight GPUs that each need a NIC on their own PCIe root."""

import itertools
import random

import pytest

from planner.engine.dra import search
from tests.dra.support import NIC, PCIE, ask, cluster, user, why
from tests.support.build import claim, device, node_slice, request
from tests.support.simulation import answer_for


def machine(gpu_roots, nic_roots):
    gpus, nics = (
        [device(f"{kind}-{index}", **{PCIE: f"pci{root}"}) for index, root in enumerate(roots)]
        for kind, roots in (("gpu", gpu_roots), ("nic", nic_roots))
    )
    return cluster(node_slice("a", gpus), node_slice("a", nics, NIC))


def pairs(snapshot, count, gpus_each=1):
    requests = [request(f"g{n}", count=gpus_each) for n in range(count)] + [request(f"n{n}", NIC) for n in range(count)]
    constraints = [{"matchAttribute": PCIE, "requests": [f"g{n}", f"n{n}"]} for n in range(count)]
    return ask(snapshot, *requests, constraints=constraints)


@pytest.mark.parametrize(("gpu_roots", "nic_roots"), [("01234567", "01234569"), ("00112233", "01122333")])
def test_one_pair_too_many_needs_no_search(gpu_roots, nic_roots, monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 0)
    snapshot = machine(gpu_roots, nic_roots)
    assert pairs(snapshot, 8).pods[0].status == "unschedulable"
    claims = [claim(f"c{n}", request(), request("nic", NIC), constraints=[{"matchAttribute": PCIE}]) for n in range(8)]
    answer = answer_for(snapshot, [*claims, user("p", *(f"c{n}" for n in range(8)))])
    assert answer.pods[0].status == "unschedulable"


@pytest.mark.parametrize(("seed", "gpus_each"), list(itertools.product(range(6), (1, 2))))
def test_exactly_as_many_pairs_fit_as_the_roots_hold(seed, gpus_each):
    rng = random.Random(seed)
    gpu_roots, nic_roots = (rng.choices(range(4), k=8) for _ in range(2))
    most = sum(min(gpu_roots.count(root) // gpus_each, nic_roots.count(root)) for root in range(4))
    snapshot = machine(gpu_roots, nic_roots)
    found = [pairs(snapshot, count, gpus_each).pods[0].status for count in (most, most + 1)]
    assert found == ["scheduled", "unschedulable"]


def test_like_constraints_are_explained_once():
    found = why(pairs(machine("0123", "0129"), 4))
    assert len(found.constraints) == 1 and "4 such constraints cannot all be met" in found.summary
    assert [each.text for each in found.suggestions] == ["Without one of the pcieRoot constraints, 1 node would fit."]
