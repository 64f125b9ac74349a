"""Explanations, warnings and decisions. The recorded cases in tests/conformance check the choices themselves."""

import copy

import pytest

from planner.engine.fleet import amounts
from planner.engine.fleet.draft import FLEET_KINDS
from planner.engine.fleet.groups import placement_decisions
from planner.engine.fleet.manifests import binding, cluster_set, deletion, score
from planner.engine.fleet.overview import overview
from planner.engine.fleet.schema import GROUP_INDEX_LABEL, UNREACHABLE
from planner.kube.errors import InputError
from planner.kube.objects import SnapshotInfo
from planner.sources.files import read_draft, read_snapshot
from tests.fleet.hubs import MAIN, add_on, built_in, cluster, decision, placement, reasons, run

DOWN = {"key": UNREACHABLE, "effect": "NoSelect", "timeAdded": "2026-03-01T11:00:00Z"}
TWO = [*MAIN, cluster("a"), cluster("b")]


def test_the_funnel_gives_every_cluster_its_reason():
    hub = [
        *MAIN,
        cluster_set("lab"),
        cluster("stray", None),
        cluster("lab-1", "lab"),
        cluster("dev", env="dev"),
        cluster("no-gpu", env="prod"),
        cluster("down", env="prod", gpu="l4", taints=[DOWN]),
        cluster("small", cpu=4, env="prod", gpu="l4"),
        cluster("large", cpu=64, env="prod", gpu="l4"),
    ]
    cel = "managedCluster.metadata.labels.gpu != ''"
    wanted = placement(count=1, labels={"env": "prod"}, cel=[cel], rank=[built_in("ResourceAllocatableCPU", 2)])
    result = run(hub, wanted).placements[0]
    assert [stage.remaining for stage in result.funnel] == [7, 5, 3, 2, 1]
    found = reasons(result)
    assert found.pop("no-gpu").startswith("CEL fails, which OCM counts as no match")
    assert found == {
        "stray": "belongs to no ManagedClusterSet",
        "lab-1": "is in lab, which no binding brings into namespace apps",
        "dev": "needs label env=prod, but it has env=dev",
        "down": f"has the taint {UNREACHABLE}:NoSelect, which is not tolerated",
        "small": "scores too low",
    }
    assert result.scores == {"large": 300, "small": -100}
    assert (result.prioritizers[2].weight, result.prioritizers[2].scores) == (2, {"large": 100, "small": -100})


def test_pitfall_the_only_match_is_unreachable():
    answer = run([*MAIN, cluster("a", gpu="l4", taints=[DOWN]), cluster("b")], placement(labels={"gpu": "l4"}))
    assert answer.placements[0].conditions["PlacementSatisfied"].reason == "NoManagedClusterMatched"
    assert UNREACHABLE in reasons(answer.placements[0])["a"]
    assert "no such label" in reasons(answer.placements[0])["b"]
    assert UNREACHABLE in answer.summary
    assert answer.verdict == "does-not-fit"


def test_pitfall_an_expired_score_counts_as_zero():
    scores = [score("a", "usage", {"value": 100}, "2026-03-01T11:59:59Z"), score("b", "usage", {"value": 10})]
    answer = run([*TWO, *scores], placement(count=1, rank=[add_on("usage")]))
    assert answer.placements[0].clusters == ["b"]
    assert answer.warnings == ["Placement apps/web: The score usage/value has expired on a, and counts as 0."]


@pytest.mark.parametrize(("seconds", "chosen"), [(3600, []), (3601, ["a"]), (9 * 10**9, ["a"])])
def test_a_toleration_lasts_from_the_time_of_the_taint(seconds, chosen):
    toleration = {"key": UNREACHABLE, "operator": "Exists", "tolerationSeconds": seconds}
    result = run([*MAIN, cluster("a", taints=[DOWN])], placement(tolerations=[toleration])).placements[0]
    assert result.clusters == chosen
    assert chosen or reasons(result)["a"].endswith("ran out at 2026-03-01T12:00:00Z")


@pytest.mark.parametrize(
    ("spec", "warning"),
    [
        ({"sortBy": "Score"}, "sortBy"),
        ({"spreadPolicy": {"spreadConstraints": [{"topologyKey": "zone", "topologyKeyType": "Label"}]}}, "not spread"),
        ({"clusterSets": ["main", "typo"]}, "no such ManagedClusterSet"),
        ({"tolerations": [{"key": "x", "operator": "exists"}]}, "matches no taint"),
        ({"rank": [built_in("Steady"), built_in("Steady", 3)]}, "only its last weight"),
        ({"rank": [built_in("Steady", 3)]}, "decide nothing"),
        ({"rank": [add_on("usage")]}, "missing on a"),
        ({}, "ignores PreferNoSelect"),
    ],
)
def test_what_ocm_ignores_is_pointed_out(spec, warning):
    hub = [*MAIN, cluster("a", taints=[{"key": "old", "effect": "PreferNoSelect"}])]
    assert warning in " ".join(run(hub, placement(**spec)).placements[0].warnings)


@pytest.mark.parametrize(
    ("spec", "state", "words"),
    [
        ({"count": 1, "rank": [built_in("Steady", -5)]}, "unstable", "never settles"),
        ({"count": -1}, "frozen", "crashes the controller"),
        ({"rank": [built_in("Spread")]}, "misconfigured", "configurations[0].scoreCoordinate"),
        ({"count": 3}, "unsatisfied", "gets 2 of the 3 clusters"),
    ],
)
def test_a_placement_that_cannot_work_says_so(spec, state, words):
    answer = run(TWO, placement(**spec))
    assert (answer.verdict, answer.placements[0].state) == ("does-not-fit", state)
    assert words in answer.summary


def test_a_hidden_kind_makes_the_answer_unknown_only_where_it_matters():
    hub = [*TWO, SnapshotInfo(kinds={"AddOnPlacementScore": "forbidden"}).to_object()]
    assert run(hub, placement()).verdict == "fits"
    assert run(hub, placement(rank=[add_on("usage")])).verdict == "unknown"


def test_decisions_hold_at_most_a_hundred_clusters_and_read_back():
    hub = [*MAIN, *(cluster(f"c{number:03}") for number in range(250))]
    wanted = placement(decisionStrategy={"groupStrategy": {"clustersPerDecisionGroup": 150}})
    result = run(hub, wanted).placements[0]
    objects = placement_decisions(result)
    assert [
        (obj["metadata"]["name"], obj["metadata"]["labels"][GROUP_INDEX_LABEL], len(obj["status"]["decisions"]))
        for obj in objects
    ] == [("web-decision-1", "0", 100), ("web-decision-2", "0", 50), ("web-decision-3", "1", 100)]
    assert run([*hub, *objects], wanted).placements[0].previous == result.clusters


def test_the_inputs_are_left_alone():
    hub = [*TWO, placement(count=1), decision("web", "a")]
    draft = [cluster("b", taints=[{"key": "x", "effect": "NoSelect"}]), deletion("ManagedCluster", "a")]
    originals = copy.deepcopy((hub, draft))
    run(hub, *draft)
    assert (hub, draft) == originals


def test_a_malformed_snapshot_object_is_named():
    with pytest.raises(InputError, match=r"Placement apps/web: spec\.numberOfClusters: expected .int"):
        run([placement(count="two")], cluster("a"))


@pytest.mark.parametrize(
    ("written", "seen"),
    [("16384Mi", "16Gi"), ("1.5Ti", "1536Gi"), ("0.5", "500m"), ("12000m", "12"), ("5e11", "500e9"), (2000, "2k")],
)
def test_cel_sees_canonical_quantities(written, seen):
    assert amounts.canonical(written) == seen


def test_the_public_samples_load_and_decide(shared):
    files = [path for path in sorted(shared.glob("samples/ocm*/**/*")) if path.suffix in (".yaml", ".json")]
    objects = read_snapshot(files)
    assert len(overview(objects).clusters) == len(objects.of("ManagedCluster")) > 0
    decided = 0
    for path in files:
        draft = [document.obj for document in read_draft([path])]
        assert {obj["kind"] for obj in draft} <= set(FLEET_KINDS)
        decided += sum(each.drafted for each in run(list(objects), *draft).placements)
    assert decided == 8


@pytest.mark.parametrize(
    ("expression", "state"),
    [
        ("managedCluster.metadata.labels.exists (key, key == 'env')", "satisfied"),
        ("size(managedCluster.metadata.labels) == 2 && managedCluster.metadata.labels.env == 'prod'", "satisfied"),
        ("[managedCluster].all(c, c.spec.leaseDurationSeconds == 60)", "satisfied"),
        ("has(managedCluster.spec.taints)", "unsatisfied"),
        ("managedCluster.metadata.labels.env.reverse() == 'dorp'", "satisfied"),
        ("'[2]'.parseJSON()[0] > 1", "satisfied"),
        ("2.0 > 1", "misconfigured"),
        ("sets.contains([1], [1])", "misconfigured"),
    ],
)
def test_cel_has_ocms_libraries_and_sees_all_that_it_reads(expression, state):
    assert run([*MAIN, cluster("a", env="prod")], placement(cel=[expression])).placements[0].state == state


def test_steps_that_change_nodes_are_not_dropped_in_silence():
    drain = {"apiVersion": "stowplan/v1", "kind": "Changes", "steps": [{"drain": {"nodes": ["n1"]}}]}
    assert "change nodes are left out" in run(TWO, placement(), drain).warnings[0]


@pytest.mark.parametrize(("others_set", "chosen"), [("main", ["new"]), (None, [])])
def test_a_drafted_cluster_joins_the_default_set_of_a_hub_that_uses_one(others_set, chosen):
    hub = [cluster_set("default"), binding("apps", "default"), cluster("a", others_set)]
    assert run(hub, cluster("new", None), placement()).placements[0].clusters == chosen
