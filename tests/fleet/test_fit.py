"""The workload on each candidate cluster, from the command line."""

import json

import pytest
import yaml
from click.testing import CliRunner

from planner.cli.main import stowplan
from planner.engine.fleet.manifests import deletion
from planner.kube.errors import InputError
from tests.fleet.hubs import MAIN, add_on, built_in, cluster, decision, placement
from tests.support import build

HUB = [*MAIN, cluster("large", cpu=64), cluster("small", cpu=16), cluster("unseen", cpu=8)]
BY_CPU = placement(count=1, rank=[built_in("ResourceAllocatableCPU")])
WORKLOAD = build.workload("web", 8, cpu="1")
LARGE = [build.node("n1", cpu="64"), build.pod("hog", cpu="61", nodeName="n1"), build.pod("waiting", cpu="100")]
SMALL = [build.node("n1", cpu="16")]


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*args, **files):
        for name, objects in (
            {"hub": HUB, "draft": [BY_CPU, WORKLOAD], "large": LARGE, "small": SMALL} | files
        ).items():
            (tmp_path / name).write_text(yaml.safe_dump_all(objects))
        return CliRunner().invoke(stowplan, args, catch_exceptions=False)

    return invoke


FIT = ("fleet", "fit", "-f", "draft", "-c", "large=large", "-c", "small=small")


def test_pitfall_the_largest_cluster_is_not_the_one_with_room(fleet):
    result = fleet(*FIT, "-s", "hub", "-o", "json")
    (found,) = json.loads(result.stdout)["placements"]
    assert {row["cluster"]: row["text"] for row in found["candidates"]} == {
        "large": "chosen, but only 3 of 8 replicas fit",
        "small": "not chosen, and all would fit",
        "unseen": "not chosen; whether it fits is unknown",
    }
    assert "by what a cluster has, not by what is free" in result.stderr
    assert result.exit_code == 1


def test_the_exported_scores_steer_a_placement_to_where_it_fits(fleet):
    scores = list(yaml.safe_load_all(fleet(*FIT, "-s", "hub", "--scores", "fit", "--valid-hours", "2").stdout))
    assert {each["metadata"]["namespace"]: each["status"]["scores"][1]["value"] for each in scores} == {
        "large": 37,
        "small": 100,
    }
    steered = placement(count=1, rank=[add_on("fit", "allFit", 3)])
    result = fleet(*FIT, "-s", "hub", hub=[*HUB, *scores], draft=[steered, WORKLOAD])
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, "apps/web: The workload fits every chosen cluster.")


def test_without_a_hub_the_given_clusters_are_the_fleet(fleet):
    assert "large is chosen, but only 3 of 8 replicas fit. small is not chosen" in fleet(*FIT).stdout


def test_without_a_hub_labels_come_from_the_command(fleet):
    result = fleet(*FIT, "-l", "small:env=prod", draft=[placement(labels={"env": "prod"}), WORKLOAD])
    assert (result.exit_code, "large" in result.stdout) == (0, False)
    with pytest.raises(InputError, match="NAME:KEY=VALUE"):
        fleet(*FIT, "-l", "env=prod")


def test_a_fit_needs_a_workload(fleet):
    with pytest.raises(InputError, match="needs a Placement and a workload"):
        fleet(*FIT, draft=[BY_CPU])


def test_show_and_decisions(fleet):
    hub = [*HUB, BY_CPU, decision("web", "large")]
    assert ["apps/web", "1", "large"] in map(
        str.split, fleet("fleet", "show", "-s", "hub", hub=hub).stdout.splitlines()
    )
    result = fleet(
        "fleet", "decisions", "-s", "hub", "-f", "draft", hub=hub, draft=[deletion("ManagedCluster", "large")]
    )
    assert yaml.safe_load(result.stdout)["status"]["decisions"] == [{"clusterName": "small", "reason": ""}]


def test_simulate_prints_what_a_change_moves(fleet):
    files = {"hub": [*HUB, BY_CPU, decision("web", "large")], "draft": [deletion("ManagedCluster", "large")]}
    result = fleet("simulate", "-s", "hub", "-f", "draft", "--explain", **files)
    assert result.exit_code == 0
    assert "set main → binding apps/main   +small -large" in result.stdout
    assert "unseen: scores too low" in result.stdout


def test_simulate_does_not_pass_a_workload_that_it_has_not_tried(fleet):
    result = fleet("simulate", "-s", "hub", "-f", "draft", "-o", "json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["verdict"], answer["placements"][0]["state"]) == (1, "unknown", "satisfied")
    assert "stowplan fleet fit" in answer["summary"]
    assert fleet("simulate", "-s", "hub", "-f", "draft", "--placement-only").exit_code == 0


def test_steps_beside_a_placement_are_played_on_the_hub(fleet):
    hub = [*HUB, *SMALL, build.pod("bare", nodeName="n1")]
    draft = [BY_CPU, build.changes({"drain": {"nodes": ["n1"]}})]
    result = fleet("simulate", "-s", "hub", "-f", "draft", hub=hub, draft=draft)
    assert result.exit_code == 1 and "bare would be lost" in result.stdout


def test_a_kind_that_is_not_read_is_unknown_on_each_cluster(fleet):
    result = fleet(*FIT, draft=[BY_CPU, build.obj("example.com/v1", "Trainer", "mine")])
    assert result.exit_code == 1 and "Whether the workload fits large is unknown" in result.stdout
