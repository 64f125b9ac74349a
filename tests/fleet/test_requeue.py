"""Which placements a change re-queues, and through what."""

import pytest

from planner.engine.fleet.manifests import binding, cluster_set, deletion, manifest, score
from planner.engine.fleet.results import Route
from planner.kube.errors import InputError
from tests.fleet.hubs import MAIN, add_on, cluster, decision, placement, run

# In "apps", one placement takes any set and one each set. "other" asks for a set that is not bound there.
PLACEMENTS = [
    placement("any"),
    placement("on-main", clusterSets=["main"]),
    placement("on-spare", clusterSets=["spare"]),
    placement("elsewhere", "other", clusterSets=["main"]),
]
SPARE = [cluster_set("spare"), binding("apps", "spare")]
HUB = [*MAIN, *SPARE, *PLACEMENTS, cluster("a"), cluster("b", "spare")]


def without(kind, name):
    return [obj for obj in HUB if (obj["kind"], obj["metadata"]["name"]) != (kind, name)]


def requeued(snapshot, *draft):
    return {each.name: each for each in run(snapshot, *draft).impact.requeued}


@pytest.mark.parametrize(
    ("snapshot", "change"),
    [
        pytest.param(HUB, cluster_set("main"), id="changed"),
        pytest.param(HUB, cluster_set("main", {"cloud": "aws"}), id="changed to a label selector"),
        pytest.param(without("ManagedClusterSet", "main"), cluster_set("main"), id="added"),
        pytest.param(without("ManagedClusterSet", "main"), cluster_set("main", {"a": "b"}), id="added with a selector"),
        pytest.param(HUB, deletion("ManagedClusterSet", "main"), id="deleted"),
        pytest.param(without("ManagedClusterSet", "main"), deletion("ManagedClusterSet", "main"), id="only a key"),
    ],
)
def test_a_set_reaches_placements_through_its_bindings(snapshot, change):
    found = requeued(snapshot, change)
    assert found.keys() == {"any", "on-main"}
    assert found["any"].through == [Route(0, "main", "apps/main")]


UNBOUND = without("ManagedClusterSetBinding", "main")
UNBIND = deletion("ManagedClusterSetBinding", "main", "apps")


@pytest.mark.parametrize(
    ("snapshot", "change"),
    [
        pytest.param(HUB, binding("apps", "main"), id="changed"),
        pytest.param(UNBOUND, binding("apps", "main"), id="added"),
        pytest.param(PLACEMENTS, binding("apps", "main"), id="to a set that does not exist"),
        pytest.param(HUB, UNBIND, id="deleted"),
        pytest.param(UNBOUND, UNBIND, id="only a key"),
    ],
)
def test_a_binding_reaches_only_its_own_namespace(snapshot, change):
    found = requeued(snapshot, change)
    assert found.keys() == {"any", "on-main"}
    assert found["on-main"].through == [Route(0, binding="apps/main")]


SCORED = [
    cluster("a"),
    cluster_set("main"),
    *(binding(namespace, "main") for namespace in ("one", "two", "three")),
    binding("four", "spare"),
    placement("first", "one", rank=[add_on("usage")]),
    placement("other-score", "two", rank=[add_on("cost")]),
    placement("third", "three", rank=[add_on("usage")]),
    placement("other-set", "four", rank=[add_on("usage")]),
    placement("unbound", "five", rank=[add_on("usage")]),
]
USAGE = score("a", "usage", {"value": 10})


@pytest.mark.parametrize(
    ("snapshot", "change"),
    [
        pytest.param(SCORED, USAGE, id="added"),
        pytest.param([*SCORED, USAGE], score("a", "usage", {"value": 20}), id="changed"),
        pytest.param([*SCORED, USAGE], deletion("AddOnPlacementScore", "usage", "a"), id="deleted"),
        pytest.param(SCORED, deletion("AddOnPlacementScore", "usage", "a"), id="only a key"),
    ],
)
def test_a_score_reaches_its_users_where_its_cluster_is_bound(snapshot, change):
    found = requeued(snapshot, change)
    assert found.keys() == {"first", "third"}
    assert found["first"].through == [Route(0, "main", "one/main", "a/usage")]


def test_a_score_of_an_unknown_cluster_reaches_nothing():
    assert not requeued(SCORED, score("nowhere", "usage", {"value": 1}))


def test_a_key_that_the_snapshot_lacks_is_pointed_out():
    assert "apps/main is not in the snapshot" in run(UNBOUND, UNBIND).warnings[0]


@pytest.mark.parametrize("kind", ["ManagedClusterSet", "ManagedClusterSetBinding", "AddOnPlacementScore"])
@pytest.mark.parametrize("name", ["", None, ["main"]])
def test_a_deletion_without_a_usable_key_is_refused(kind, name):
    with pytest.raises(InputError, match=r"steps\[0\]\.delete\.name"):
        run(HUB, deletion(kind, name, "apps"))


@pytest.mark.parametrize("kind", ["ManagedClusterSet", "ManagedClusterSetBinding"])
def test_a_namesake_of_another_api_reaches_nothing(kind):
    answer = run(HUB, manifest(kind, "main", "apps") | {"apiVersion": "example.com/v1"})
    assert (answer.placements, answer.impact) == ([], None)


def test_a_cluster_that_changes_sets_reaches_both():
    decided = [decision("any", "a", "b"), decision("on-main", "a"), decision("on-spare", "b")]
    answer = run([*HUB, *decided], cluster("a", "spare"))
    moves = {each.name: (each.gained, each.lost) for each in answer.impact.requeued}
    assert moves == {"any": ([], []), "on-main": ([], ["a"]), "on-spare": (["a"], [])}
    assert (answer.verdict, answer.impact.untouched) == ("does-not-fit", 1)
    assert answer.summary.endswith("leaving apps/on-main short of clusters.")


def test_retiring_a_cluster_moves_its_placements():
    hub = [*MAIN, cluster("a"), cluster("b"), placement(count=1), decision("web", "a")]
    answer = run(hub, deletion("ManagedCluster", "a"))
    assert answer.summary == "Deleting ManagedCluster a re-queues 1 placement and moves apps/web."
    assert (answer.verdict, answer.placements[0].gained, answer.placements[0].lost) == ("fits", ["b"], ["a"])


def test_a_cluster_known_only_by_name_is_found_in_the_decisions():
    found = requeued([*HUB, decision("on-main", "gone")], deletion("ManagedCluster", "gone"))
    assert {name: each.lost for name, each in found.items()} == {"on-main": ["gone"]}
    assert "out of date" in found["on-main"].note


def test_a_drafted_placement_is_compared_with_and_without_the_changes():
    answer = run([*MAIN, cluster("a"), cluster("b")], placement(count=1), deletion("ManagedCluster", "a"))
    assert [(each.gained, each.lost) for each in answer.impact.drafted] == [(["b"], ["a"])]
    assert answer.summary.startswith("Deleting ManagedCluster a")


def test_a_drafted_cluster_keeps_its_status_and_its_new_taint_is_dated_now():
    toleration = {"key": "down", "operator": "Exists", "tolerationSeconds": 300}
    needs_claim = ["managedCluster.status.clusterClaims[0].value == 'aws'"]
    hub = [*MAIN, cluster("a", claims={"cloud": "aws"}), placement(cel=needs_claim, tolerations=[toleration])]
    tainted = cluster("a", taints=[{"key": "down", "effect": "NoSelect"}])
    del tainted["status"]
    result = run(hub, tainted).placements[0]
    assert result.clusters == ["a"]
    assert "a will be dropped at 2026-03-01T12:05:00Z" in result.warnings[0]


def test_deleting_a_placement_frees_its_clusters_for_balance():
    hub = [*MAIN, cluster("a"), cluster("b"), placement("old"), decision("old", "a")]
    assert run(hub, placement(count=1)).placements[0].clusters == ["b"]
    assert run(hub, deletion("Placement", "old", "apps"), placement(count=1)).placements[0].clusters == ["a"]


def test_balance_couples_a_placement_that_is_not_requeued():
    hub = [*MAIN, cluster("a", zone="x"), cluster("b"), placement("old", count=1), decision("old", "a")]
    (latent,) = run(hub, placement(labels={"zone": "x"})).impact.latent
    assert (latent.name, latent.gained, latent.lost) == ("old", ["b"], ["a"])
    assert latent.why.startswith("Balance")


def test_ocm_does_not_watch_scores_that_cel_reads():
    hub = [*MAIN, cluster("a"), placement(cel=["managedCluster.scores('usage')[0].value > 5"])]
    impact = run(hub, USAGE).impact
    assert (impact.requeued, impact.latent[0].gained) == ([], ["a"])


def test_one_invalid_set_stops_cluster_changes_from_reaching_anything():
    answer = run([*HUB, cluster_set("broken", {"not a key": "x"})], cluster("c"))
    assert answer.impact.requeued == []
    assert {each.name for each in answer.impact.latent} == {"any", "on-main"}
    assert "ManagedClusterSet broken is invalid" in answer.warnings[0]
