"""Claims that mix MIG profiles on a node of H100s."""

import random

import pytest

from planner.engine.dra import bounds, search
from tests.dra.support import ask, attribute, cluster, given, held, sliced
from tests.support.build import cel, device, node_slice, request

# Each profile's multiprocessors, memory slices, and the slices that it can start at.
PROFILES = {
    "1g": (16, 1, range(7)),
    "1g-20gb": (16, 2, (0, 2, 4, 6)),
    "2g": (32, 2, (0, 2, 4)),
    "3g": (60, 4, (0, 4)),
    "4g": (64, 4, (0,)),
    "7g": (132, 8, (0,)),
}


def partition(card, profile, start):
    cores, size, _ = PROFILES[profile]
    made = device(f"{card}-{profile}-{start}", profile=profile) | sliced(start, size, card)
    made["consumesCounters"][0]["counters"]["multiprocessors"] = {"value": str(cores)}
    return made


def h100s(count):
    cards = [f"gpu-{index}" for index in range(count)]
    devices = [partition(card, name, start) for card in cards for name in PROFILES for start in PROFILES[name][2]]
    sets = [{"name": card, "counters": partition(card, "7g", 0)["consumesCounters"][0]["counters"]} for card in cards]
    return node_slice("a", devices, sharedCounters=sets)


def ask_for(snapshot, mix):
    """The profile "any" takes whichever comes."""
    selectors = {name: cel(f'{attribute("profile")} == "{name}"') for name in PROFILES}
    return ask(snapshot, *(request(f"r{name}", count=n, selectors=selectors.get(name, [])) for name, n in mix.items()))


@pytest.mark.parametrize("mix", [{"1g-20gb": 2, "2g": 2, "7g": 2, "4g": 8}, {"3g": 8, "1g": 3, "4g": 2, "7g": 3}])
def test_a_mix_that_eight_gpus_cannot_hold_needs_no_search(mix, monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 0)
    assert ask_for(cluster(h100s(8)), mix).pods[0].status == "unschedulable"


def test_a_mix_that_fits_only_after_a_long_dead_end_warns_of_the_real_timeout():
    answer = ask_for(cluster(h100s(8)), {"1g": 7, "2g": 3, "4g": 8})
    assert len(given(answer)) == 18 and any("10 s timeout" in warning for warning in answer.warnings)
    assert not ask_for(cluster(h100s(8)), {"4g": 8, "2g": 3, "1g": 7}).warnings


def test_counting_mixes_never_changes_what_the_search_finds(monkeypatch):
    rng, published, found = random.Random(0), h100s(2), set()
    for _ in range(30):
        snapshot = cluster(published, held("old", rng.choice(published["spec"]["devices"])["name"]))
        mix = {name: rng.randint(1, 2) for name in rng.sample([*PROFILES, "any"], 3)}
        pruned = ask_for(snapshot, mix)
        with monkeypatch.context() as patch:
            patch.setattr(bounds, "could_pack", lambda *_: True)
            plain = ask_for(snapshot, mix)
        assert (pruned.pods[0].status, given(pruned)) == (plain.pods[0].status, given(plain))
        found.add(plain.pods[0].status)
    assert found == {"scheduled", "unschedulable"}
