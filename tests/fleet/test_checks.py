"""The editor's marks on fleet objects."""

import pytest

from planner.engine.fleet.checks import check_fleet_draft
from planner.engine.fleet.manifests import binding, deletion, manifest, score
from tests.fleet.hubs import built_in, cluster, placement


def marks(*draft):
    return [(each.index, each.severity, each.field) for each in check_fleet_draft(list(draft))]


def test_all_errors_come_at_once_with_a_suggestion():
    wrong = placement(numberOfCluster=2, clusterSets="main", rank=[built_in("Steady", 11)])
    problems = check_fleet_draft([cluster("a"), wrong])
    assert {each.field: each.message for each in problems if each.index == 1} == {
        "spec.numberOfCluster": "unknown field; did you mean numberOfClusters?",
        "spec.clusterSets": "expected a list, not 'main'",
        "spec.prioritizerPolicy.configurations[0].weight": "must be between -10 and 10",
    }


@pytest.mark.parametrize(
    ("obj", "field"),
    [
        (manifest("Placement", "web"), "spec"),
        (placement("Web"), "metadata.name"),
        (placement() | {"apiVersion": "cluster.open-cluster-management.io/v1"}, "apiVersion"),
        (placement(count=True), "spec.numberOfClusters"),
        (placement(tolerations=[None]), "spec.tolerations[0]"),
        (placement(tolerations=[{"key": "a", "effect": "NoSchedule"}]), "spec.tolerations[0].effect"),
        (placement(labels={"gpu": True}), "spec.predicates[0].requiredClusterSelector.labelSelector.matchLabels.gpu"),
        (cluster("a", taints=[{"key": "a"}]), "spec.taints[0].effect"),
        (cluster("a", cpu="1,5") | {"status": {"capacity": {"cpu": "1,5"}}}, "status.capacity.cpu"),
        (cluster("a", env="not valid"), "metadata.labels"),
        (score("a", "usage", {"value": 101}), "status.scores[0].value"),
        (score("a", "usage", {}, "tomorrow"), "status.validUntil"),
        (deletion("AddOnPlacementScore", "usage"), "steps[0].delete.namespace"),
    ],
)
def test_what_a_hub_would_refuse_is_an_error(obj, field):
    assert marks(obj) == [(0, "error", field)]


@pytest.mark.parametrize(
    ("obj", "field"),
    [
        (placement(cel=["1 +"]), "spec.predicates[0].requiredClusterSelector.celSelector.celExpressions[0]"),
        (placement(mode="exact"), "spec.prioritizerPolicy.mode"),
        (placement(sortBy="Score"), "spec.sortBy"),
        (binding("apps", "main") | {"spec": {"clusterSet": "other"}}, "spec.clusterSet"),
    ],
)
def test_what_a_hub_accepts_to_no_effect_is_a_warning(obj, field):
    assert marks(obj) == [(0, "warning", field)]


def test_nulls_and_whole_floats_pass_as_at_the_api_server():
    assert marks(placement(predicates=None, count=2.0)) == []
